//! The numbers of windows that are put together from blocks, along one axis after another.

use super::slide::group;
use super::vectors::{Lines, VECTOR_BYTES, WORD_BYTES};
use super::walk::Walk;
use super::{Axis, Cut, Draft, MAX_REGISTERS, Mapping, PerAxis, Piece, Problem, h100};
use crate::layout::Lanes;
use crate::numbers::{Alias, Number, Settings, Uniform};
use tile_abi::{MAX_ELEMENTS, MAX_RANK, WindowAxis};

/// The most lines in the blocks that a thread unrolls, or a quarter of that through a border.
const MAX_LINES: usize = 128;
/// The totals of a tier that make one of the next. With fewer, the tiers outgrow workgroup memory.
pub const RADIX: usize = 8;

numbers! {
    pub struct Blocks {
        /// The axis that this dispatch folds along.
        along: usize,
        /// The outputs of an item along it, and the lines of outputs that the item has side by side.
        item_outputs: usize,
        side: usize,
        depth: usize,
        /// The taps of a block, and the loads that bring them.
        block_taps: usize,
        block_loads: usize,
        /// The whole blocks after an item's first that all of its windows hold, and the blocks after those.
        middle: usize,
        last_blocks: usize,
        /// The window without its middle, and the neighbours that share a core.
        short_size: usize,
        short_stride: usize,
        short_group: usize,
        /// Tier `t` has totals of `RADIX.pow(t)` blocks. A middle takes at most `TIER_READS` from one.
        tiers: usize,
        tier_reads: usize,
        /// The totals that a tile has in a tier, and how far apart those of two blocks and of two tiles are.
        entries: usize,
        entry_cells: usize,
        tile_cells: usize,
        cells: Alias,
        /// Whether its inputs are the totals that a dispatch before it saved, and whether it saves its own.
        reads_saved: bool,
        saves: bool,
        /// Whether it has lines in the padding, of which only the nearest were saved.
        skips_lines: bool,
        /// The totals in a cell of those, and the cells for each of their words.
        saved_cell: usize,
        saved_cells: Alias,
        saved_count: Uniform,
    }
}

numbers! {
    pub struct Saving {
        /// How far apart the saved totals are along an axis, in cells. Along axis 0 they are adjacent.
        saved_apart: Uniform,
    }
}

numbers! {
    /// The lines along the second axis that a piece saves: how many come before them under its windows, and their number.
    pub struct SavedLines {
        skipped_lines: Uniform,
        saved_lines: Uniform,
    }
}

impl SavedLines {
    fn set(settings: &mut Settings, problem: &Problem, _: &Mapping, piece: &Piece) {
        let axis = problem.axes.iter().rposition(Axis::is_folded).unwrap_or(0);
        let outputs = &piece.outputs[axis];
        let lines = problem.lines_under(axis, outputs);
        let skipped = lines.start - outputs.start * problem.window(axis).stride;
        settings.set(Self { skipped_lines: Uniform(skipped), saved_lines: Uniform(lines.len()) });
    }
}

/// The one or two axes that are folded, if a slide can take them.
pub fn courses(problem: &Problem) -> Option<Vec<usize>> {
    let axes = Vec::from_iter((0..problem.axes.len()).filter(|&axis| problem.axes[axis].is_folded()));
    let is_regular = problem.axes.iter().all(|axis| {
        let window = &axis.window;
        !window.adaptive && window.dilation == 1 && axis.taps.len() == window.size && window.size > 0
    });
    let fits = is_regular
        && (1..=2).contains(&axes.len())
        && (axes[0] == 0 || problem.window(0).is_plain())
        && problem.pass.buffers() < problem.limits.storage_buffers;
    fits.then_some(axes)
}

/// The sizes of one dispatch.
#[derive(Clone, Copy)]
pub struct Course {
    pub axis: usize,
    pub outputs: usize,
    pub side: usize,
    pub lanes: usize,
    pub depth: usize,
}

impl Course {
    fn run(self) -> usize {
        if self.axis == 0 { self.outputs } else { self.side }
    }

    fn tile(self) -> PerAxis {
        let mut tile = [1; MAX_RANK];
        tile[0] = self.side;
        tile[self.axis] = self.outputs.saturating_mul(self.lanes).saturating_mul(self.depth);
        tile
    }
}

pub struct Slide<'a> {
    threads: usize,
    courses: &'a [Course],
    cut: Cut,
}

impl<'a> Slide<'a> {
    /// `None` if the sizes make no sense for the problem.
    pub fn new(problem: &Problem, threads: usize, courses: &'a [Course]) -> Option<Self> {
        let is_sound = |&Course { axis, outputs, side, lanes, depth }: &Course| {
            let window = problem.window(axis);
            let block = outputs.saturating_mul(window.stride);
            [threads, outputs, side, lanes].iter().all(|size| size.is_power_of_two())
                && lanes <= threads.min(h100::MAX_THREADS)
                && side <= VECTOR_BYTES / WORD_BYTES
                && [block, depth].iter().all(|&size| size <= MAX_REGISTERS)
                && block * side * depth * problem.words() <= MAX_REGISTERS
                && window.reach(window.outputs + outputs * lanes * depth) + block * lanes <= MAX_ELEMENTS
        };
        let (first, last) = (courses[0], courses[courses.len() - 1]);
        if !courses.iter().all(is_sound) || first.run() < last.side {
            return None;
        }
        let tile = std::array::from_fn(|axis| first.tile()[axis].max(last.tile()[axis]));
        let grains = Cut { outputs: tile, taps: [usize::MAX; MAX_RANK] };
        let fitting = super::halvings(MAX_ELEMENTS).map_while(|outputs| Cut::new(problem, grains, outputs));
        fitting
            .map(|cut| Self { threads, courses, cut })
            .find(|it| it.pieces(problem).1 <= problem.limits.scratch_words())
    }

    /// With the words of the totals that are saved. A module has the binding even if there are none.
    pub fn pieces(&self, problem: &Problem) -> (Cut, usize) {
        let totals = self.saved(problem).map_or(0, |sides| sides.iter().fold(1, |all, &it| it.saturating_mul(all)));
        (self.cut, totals.saturating_mul(problem.words()).max(1))
    }

    /// The sides of the box of those totals.
    fn saved(&self, problem: &Problem) -> Option<PerAxis> {
        let ([first, second], mut sides) = (<[Course; 2]>::try_from(self.courses).ok()?, self.cut.outputs);
        sides[0] = sides[0].next_multiple_of(first.run());
        sides[second.axis] = problem.window(second.axis).reach(sides[second.axis]);
        Some(sides)
    }

    pub fn draft<'p>(&self, problem: &Problem<'p>, index: usize) -> Option<Draft<'p>> {
        let (course, next) = (self.courses[index], self.courses.get(index + 1));
        let (Course { axis, outputs, side, lanes, depth }, window) = (course, problem.window(course.axis));
        let block_taps = outputs * window.stride;
        let middle = (window.size / block_taps).saturating_sub(1);
        let short = WindowAxis { size: window.size - middle * block_taps, ..window };
        let last_blocks = short.reach(outputs).div_ceil(block_taps) - 1;
        let (span, block_loads) = if axis == 0 { (block_taps, 1) } else { (side, block_taps) };
        if (1 + last_blocks) * block_loads * depth > MAX_LINES / if problem.has_border() { 4 } else { 1 } {
            return None;
        }

        let run = course.run();
        let inputs = Lines { length: span, first: problem.window(0).start(0), spacing: span };
        let lines = [inputs, Lines { length: run, first: 0, spacing: run }];
        let mut draft = Draft::new(problem, self.threads, lines, course.tile());
        let tiles = self.threads / lanes;
        (draft.tiles_per_group, draft.unstepped) = (tiles, usize::MAX);
        (draft.unfolded, draft.piece_numbers) = (next.map(|next| next.axis), SavedLines::set);
        draft.settings.set(Walk::plain(self.threads).single_steps(problem, Number::fixed(1)));
        // Neighbouring threads must read neighbouring memory.
        draft.settings.set(Lanes { lanes, apart: if axis == 0 { 1 } else { tiles }, ..Lanes::ALONE });

        let top_reads = |tiers: usize| middle / RADIX.pow(tiers as u32 - 1);
        let tiers = (1..).find(|&tiers| top_reads(tiers) <= h100::TOP_TIER_READS)?;
        let entries = lanes * depth + middle;
        let (sides, saved_cell) = (self.saved(problem).unwrap_or([0; MAX_RANK]), self.courses.last()?.side);
        let cells_within = |axes: usize| sides[..axes].iter().product::<usize>() / saved_cell;
        draft.settings.set(Blocks {
            along: axis,
            item_outputs: outputs,
            side,
            depth,
            block_taps,
            block_loads,
            middle,
            last_blocks,
            short_size: short.size,
            short_stride: short.stride,
            short_group: group(short, outputs),
            tiers,
            tier_reads: top_reads(tiers).max(RADIX - 1),
            entries,
            entry_cells: if axis == 0 { 1 } else { tiles },
            tile_cells: if axis == 0 { entries } else { 1 },
            cells: Alias::vector(side),
            reads_saved: index > 0,
            saves: next.is_some(),
            skips_lines: index > 0 && problem.skips_padding(axis),
            saved_cell,
            saved_cells: Alias::vector(saved_cell),
            saved_count: Uniform(cells_within(MAX_RANK)),
        });
        draft
            .settings
            .set_axes((0..problem.axes.len()).map(|axis| Saving { saved_apart: Uniform(cells_within(axis)) }));
        Some(draft)
    }
}
