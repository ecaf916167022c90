//! The numbers of the lowerings in which a workgroup makes a block of outputs, from panels of factors in its memory.

use super::dispatch::{Digits, inverse};
use super::sides::{QUAD, Side, Sides, WIDEST_LOAD};
use super::vectors::{Lines, WORD_BYTES};
use super::walk::Walk;
use super::{Axis, Draft, MAX_REGISTERS, Mapping, PerAxis, Piece, Sizes, floor_power};
use crate::layout::Motion;

use crate::numbers::{Number, Settings, Uniform};
use tile_abi::{Lowering, MAX_RANK};

/// The most rounds of a thread. They are added one after another, which loses accuracy over many.
const MAX_ROUNDS: usize = 2048;
/// The most products in a round, which is unrolled.
pub const MAX_PRODUCTS: usize = 2048;
/// The most memory for the parts of one piece, and the most parts that one thread merges.
const MAX_SCRATCH: u64 = 1 << 28;
const MAX_PARTS: usize = 1024;

numbers! {
    /// A workgroup's outputs. Its threads are `down` by `across`, and each has `rows` by `columns` outputs.
    pub struct Block {
        down: usize,
        across: usize,
        rows: usize,
        columns: usize,
        /// The vectors of workgroup memory.
        cells: usize,
        /// Of one part.
        round_count: Uniform,
        /// The workgroups that share a block, and whether this dispatch saves their parts, or merges them.
        part_count: Uniform,
        saves: bool,
        merges: bool,
    }
}

numbers! {
    /// For each side, in one dispatch.
    pub struct Length {
        count: Uniform,
        blocks: Uniform,
    }
}

numbers! {
    /// For the outputs of each axis, and for its taps.
    pub struct Digit {
        side: usize,
        is_lowest: bool,
        /// As the `tiles` of an axis are.
        radix: Number,
        radix_inverse: Uniform,
        can_guess: bool,
    }
}

numbers! {
    /// For each factor: how a thread makes four by `deep` of its values.
    pub struct Patch {
        /// What the four lie along.
        along: usize,
        deep: usize,
        /// Whether loads, and neighbouring threads, go along the depth.
        is_lengthwise: bool,
        /// The positions that share all digits but the lowest, along the side and along the depth.
        side_grain: usize,
        depth_grain: usize,
        /// Whether a round can reach past the end of the depth.
        overruns: bool,
        /// Whether some of its taps are outside the input, and left out.
        skips: bool,
    }
}

numbers! {
    /// A round of a factor's values in workgroup memory: `lines` lines of `quads` vectors.
    pub struct Panel {
        quads: usize,
        lines: usize,
        first_cell: usize,
        pitch: usize,
        /// Those that a thread makes.
        patches: usize,
    }
}

impl Panel {
    /// The cell after it.
    pub fn end(self) -> usize {
        self.first_cell + self.lines * self.pitch
    }
}

impl Side {
    pub const ALL: [Self; 5] = [Self::Batch, Self::Rows, Self::Columns, Self::Depth, Self::Inner];

    pub fn name(self) -> &'static str {
        ["batch", "rows", "columns", "depth", "inner"][self as usize - 1]
    }
}

/// Each factor of a `Contraction`.
pub const FACTORS: [&str; 4] = ["left", "right", "queries", "keys"];

/// The shape of a block, and what has been settled of its factors.
#[derive(Clone)]
pub struct Blocks<'a> {
    pub sides: Sides<'a>,
    threads: usize,
    /// The rows and the columns of a block.
    size: [usize; 2],
    settings: Settings<'a>,
    /// For each access of a factor, the most elements that it may load at once.
    pub widths: Vec<Option<usize>>,
}

impl<'a> Blocks<'a> {
    pub fn new(sides: Sides<'a>, threads: usize, size: [usize; 2]) -> Self {
        let problem = &sides.problem;
        let (settings, widths) = (problem.arguments.settings(problem.pass), vec![None; problem.pass.accesses.len()]);
        Self { sides, threads, size, settings, widths }
    }

    pub fn set(&mut self, owner: &'a str, numbers: impl crate::numbers::Numbers) {
        self.settings.set_of(owner, [numbers]);
    }

    /// The access of a factor that moves the most.
    fn lead(&self, factor: usize) -> Option<usize> {
        let span = |access: &usize| self.sides.problem.operand_of(*access).map_or(0, |operand| operand.span);
        self.sides.contraction.factors[factor].iter().copied().max_by_key(span)
    }

    fn is_lengthwise(&self, factor: usize, sides: [Side; 2]) -> bool {
        let [along, down] = sides.map(|side| self.lead(factor).and_then(|lead| self.sides.stride(lead, side)));
        down.unwrap_or(usize::MAX) < along.unwrap_or(usize::MAX)
    }

    /// `sides` are the one that a patch's four lie along, and its depth.
    pub fn patch(&mut self, factor: usize, sides @ [along, down]: [Side; 2], deep: usize, overruns: bool) {
        let (contraction, is_lengthwise) = (self.sides.contraction, self.is_lengthwise(factor, sides));
        for &access in contraction.factors[factor].iter() {
            let users = contraction.factors.iter().chain([&contraction.finish]).filter(|list| list.contains(&access));
            let (side, most) = if is_lengthwise { (down, deep) } else { (along, QUAD) };
            self.widths[access] = Some(if users.count() > 1 { 1 } else { self.sides.width(access, side).min(most) });
        }
        let (side_grain, depth_grain) = (self.sides.grain(along, QUAD), self.sides.grain(down, deep));
        let problem = &self.sides.problem;
        let skips = factor == 0 && problem.pass.skips_outside && problem.axes.iter().any(Axis::is_padded);
        let patch = Patch { along: along as usize, deep, is_lengthwise, side_grain, depth_grain, overruns, skips };
        self.set(FACTORS[factor], patch);
    }

    /// Lays out a factor's `length` by `lines` values from a cell on. `None` if a thread would hold too many.
    pub fn panel(
        &mut self,
        factor: usize,
        sides: [Side; 2],
        [length, lines]: [usize; 2],
        first_cell: usize,
        overruns: bool,
    ) -> Option<Panel> {
        let (quads, is_lengthwise) = (length / QUAD, self.is_lengthwise(factor, sides));
        let lead = self.lead(factor).and_then(|lead| self.sides.problem.operand_of(lead));
        let is_narrow = lead.is_some_and(|operand| operand.dtype.size() < WORD_BYTES);
        let deepest = if is_lengthwise && is_narrow { WIDEST_LOAD } else { QUAD };
        let deep = floor_power(quads * lines / self.threads).min(deepest).min(lines);
        self.patch(factor, sides, deep, overruns);
        // Threads that go along the depth write down a column, and an odd pitch spreads that over the banks.
        let pitch = quads + usize::from(is_lengthwise && quads > 1);
        let panel = Panel { quads, lines, first_cell, pitch, patches: (quads * lines / deep).div_ceil(self.threads) };
        self.set(FACTORS[factor], panel);
        (panel.patches * deep * QUAD <= MAX_REGISTERS).then_some(panel)
    }

    /// The workgroups of a piece, without its parts.
    pub fn count(&self, outputs: &PerAxis) -> usize {
        [Side::Batch, Side::Rows, Side::Columns].into_iter().map(|side| self.length(side, outputs).blocks.0).product()
    }

    fn length(&self, side: Side, outputs: &PerAxis) -> Length {
        let count = self.sides.lengths(side, outputs).iter().product::<usize>();
        let block = [Side::Rows, Side::Columns].iter().position(|&own| own == side).map_or(1, |own| self.size[own]);
        Length { count: Uniform(count), blocks: Uniform(count.div_ceil(block)) }
    }

    /// One dispatch a piece, or two if there are several parts. A thread saves `words` words of a part.
    pub fn mapping(
        self,
        (lowering, name): (Lowering, &str),
        sizes: Sizes,
        block: Block,
        words: usize,
    ) -> Option<Mapping<'a>> {
        let (Sides { problem, run, cut, .. }, parts) = (&self.sides, block.part_count.0);
        let limits = problem.limits;
        // The module declares its scratch even where it uses none.
        let scratch_words = if parts == 1 {
            1
        } else {
            self.count(&cut.outputs).checked_mul(parts * block.down * block.across * words)?
        };
        let fits = block.round_count.0 <= MAX_ROUNDS
            && words <= MAX_REGISTERS
            && parts <= MAX_PARTS
            && problem.pass.bindings.len() < limits.storage_buffers
            && scratch_words as u64 <= MAX_SCRATCH.min(limits.binding_bytes).min(limits.buffer_bytes) / 4;
        let phase = |merges: bool| {
            let lines = [1, *run].map(|length| Lines { length, first: 0, spacing: length });
            let mut draft = Draft::new(problem, self.threads, lines, [1; MAX_RANK]);
            (draft.settings, draft.tiles_per_group) = (self.settings.clone(), 1);
            (draft.parts, draft.blocks) = (if merges { 1 } else { parts }, Some(Box::new(self.clone())));
            draft.settings.set(Walk::plain(self.threads).single_steps(problem, Number::fixed(1)));
            draft.settings.set(Block { saves: parts > 1 && !merges, merges, ..block });
            draft.finish(problem, name)
        };
        let phases = [false, true].into_iter().take(parts.min(2)).map(|merges| fits.then(|| phase(merges))?);
        let (phases, rearranged) = (phases.collect::<Option<_>>()?, Some(problem.clone()));
        Some(Mapping { lowering, sizes, cut: *cut, phases, scratch_words, rearranged })
    }

    /// Sets the numbers of one piece, and gives its workgroups.
    pub(super) fn set_piece(&self, settings: &mut Settings<'a>, piece: &Piece) -> usize {
        let (sides, problem) = (&self.sides, &self.sides.problem);
        let outputs = std::array::from_fn(|axis| piece.outputs.get(axis).map_or(1, ExactSizeIterator::len));
        // A position along the depth is taken apart in every round, so a pipeline is built for its radices.
        let digits = Side::ALL.map(|side| {
            settings.set_of(side.name(), [self.length(side, &outputs)]);
            let is_fixed = |axis: usize| side == Side::Depth && problem.axes[axis].has_fixed_size();
            Digits::new(sides.lengths(side, &sides.cut.outputs), sides.lengths(side, &outputs), is_fixed)
        });
        for (kind, owner) in ["outputs", "taps"].into_iter().enumerate() {
            let digit = |axis: usize| {
                let side = sides.of_axis(axis)[kind];
                let Digits { ref radices, can_guess, .. } = digits[side as usize - 1];
                let (radix, is_lowest) = (radices[axis], sides.lowest(side) == Some(axis));
                Digit { side: side as usize, is_lowest, radix, radix_inverse: inverse(radix), can_guess }
            };
            settings.set_of(owner, (0..problem.axes.len()).map(digit));
        }
        // Each factor has an inner axis of its own.
        for (access, described) in problem.pass.accesses.iter().enumerate() {
            let motion = |axis: usize| {
                let stride = problem.axes[axis].strides[access];
                Motion { stride: Number::fixed_if(stride <= 1, stride), by_tap: problem.moves_by_tap(access, axis) }
            };
            settings.set_of(&described.name, (0..problem.axes.len()).map(motion));
        }
        self.count(&outputs)
    }
}
