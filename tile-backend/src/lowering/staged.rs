//! Windows are folded down their columns into workgroup memory, and then along their rows out of it. For tall windows
//! that overlap, and for large tensors of odd width.
//!
//! ```text
//! for each tile of WIDTH × HEIGHT × DEPTH outputs, on one workgroup
//!     for each item of SPAN columns × ROWS outputs, on one thread
//!         for line in 0..COLUMN, load SPAN inputs
//!         for each column, slide down it, and stage ROWS totals
//!     barrier
//!     for each item of RUN outputs, on one thread
//!         read LINE totals, slide along them, and store
//! ```
//!
//! The middle of a long window, which all of an item's windows hold, is folded in a loop and then counts as one tap.
//!
//! The axis `ACROSS` is folded out of workgroup memory, and the next one into it. That is axis 0, unless it has no
//! window. A tile's extents are uniforms, so that one pipeline serves pictures of many widths.

use super::{Lower, Sizes, in_one_phase};
use crate::launch::items::{self, ITEM_BITS};
use crate::launch::slide::{Staging, group, without_middle};
use crate::launch::stage_rule::{self, across, is_safe_run, other_taps};
use crate::launch::vectors::{Lines, VECTOR_BYTES, WORD_BYTES};
use crate::launch::walk::Walk;
use crate::launch::{Draft, MAX_REGISTERS, Mapping, Problem, h100, halvings};
use crate::layout::Steps;
use crate::numbers::{Alias, Number};
use tile_abi::{Lowering, MAX_ELEMENTS, MAX_RANK, Pass, Sharing, gcd};

/// The most lines that an item loads, or a quarter of that through a border. A driver can take minutes over more.
const MAX_LINES: usize = 256;

sizes! {
    pub struct Staged {
        threads,
        run,
        /// The columns of an item.
        chunk,
        /// The outputs down each.
        rows,
        /// A tile's outputs along the three innermost axes.
        width,
        height,
        depth,
    }
}

impl Lower for Staged {
    const NAME: &str = "staged";
    const LOWERING: Lowering = Lowering::Staged;

    fn applies(pass: &Pass) -> bool {
        pass.sharing == Sharing::Totals
    }

    #[cfg(feature = "write")]
    fn write(b: &mut crate::loops::Builder, w: crate::write::Writer) {
        crate::write::staged::module(b, w);
    }

    fn candidates(problem: &Problem) -> Vec<Self> {
        let Some(across) = across(problem) else { return Vec::new() };
        let chunk = stage_rule::item_columns(problem, across);
        let (rows, width) = (stage_rule::item_rows(problem, across, chunk), stage_rule::channels(problem, chunk));
        let items = stage_rule::items(problem, across, chunk);
        let mut all = Vec::new();
        for (chunk, rows) in [(chunk, rows), (chunk.min(2), rows.min(h100::ITEM_ROWS.0)), (1, 1)] {
            let run = if across == 1 { chunk } else { stage_rule::run(problem, chunk) };
            for items in halvings(items).take_while(|&items| items >= h100::WARP) {
                if items * chunk * rows * problem.words() <= h100::STAGED_WORDS || items < h100::THREADS {
                    let threads = items.max(h100::MIN_THREADS);
                    all.push(Self { threads, run, chunk, rows, width, height: 1, depth: 1 }.tiled(problem, items));
                }
            }
        }
        all
    }

    fn neighbours(self, problem: &Problem) -> Vec<Sizes> {
        let (Self { threads, run, chunk, rows, width, .. }, [double, halve]) = (self, Sizes::SCALINGS);
        let (items, is_tied) = (self.items(problem), across(problem) == Some(1));
        let mut changed = Vec::new();
        for (scale, inverse) in [(double, halve), (halve, double)] {
            changed.push(Self { threads: scale(threads), ..self });
            let retiled = [
                (self, scale(items)),
                (Self { threads: scale(threads), ..self }, scale(items)),
                (Self { rows: scale(rows), ..self }, items),
                (Self { rows: scale(rows), threads: inverse(threads), ..self }, inverse(items)),
                (Self { chunk: scale(chunk), run: if is_tied { scale(chunk) } else { run }, ..self }, items),
                (if is_tied { Self { width: scale(width), ..self } } else { Self { run: scale(run), ..self } }, items),
            ];
            changed.extend(retiled.map(|(sizes, items)| sizes.tiled(problem, items)));
        }
        let runs = [run + 1, run + 2, run.saturating_sub(2).max(1)].into_iter().filter(|_| !is_tied);
        changed.extend(runs.map(|run| Self { run, ..self }.tiled(problem, items)));
        changed.into_iter().map(Sizes::from).collect()
    }

    fn map<'a>(self, problem: &Problem<'a>) -> Option<Mapping<'a>> {
        let (Self { threads, run, chunk: span, rows, width, height, depth }, across) = (self, across(problem)?);
        let (inner, side, down) = (problem.window(0), problem.window(across), problem.window(across + 1));
        let mut tile = [1; MAX_RANK];
        tile[..3].copy_from_slice(&[width, height, depth]);
        let fits = threads.is_power_of_two()
            && span.is_power_of_two()
            && width.is_multiple_of(run)
            && tile[across + 1].is_multiple_of(rows)
            && if across == 0 { is_safe_run(run, width) } else { span == run }
            && inner.extent + inner.pad_begin + span <= MAX_ELEMENTS
            && [side.size, side.stride, down.size, down.stride, run, rows, span]
                .iter()
                .all(|&size| size <= MAX_REGISTERS);
        let stage = Stage::new(self, problem, across).filter(|_| fits)?;
        let batch = h100::MIDDLE_BATCH / problem.words().min(2);
        let (down, down_rounds) = without_middle(down, rows, (1, batch), span * problem.words());
        let (side, across_rounds) = match across {
            0 => without_middle(side, run, (stage.cell, batch), problem.words()),
            _ => without_middle(side, 1, (1, batch), run * problem.words()),
        };
        let line = stage.line - if across == 0 { across_rounds * batch * stage.cell } else { 0 };
        let (column, unroll) = (down.reach(rows), other_taps(problem, across));
        let cells = (stage.row_cells() * stage.extents[1]).saturating_mul(stage.extents[2]).saturating_add(stage.gap);
        if column * unroll > MAX_LINES / if problem.has_border() { 4 } else { 1 }
            || (column * span).max(line) * problem.words() > MAX_REGISTERS
            || cells.saturating_mul(stage.cell) > 1 << (ITEM_BITS - 1)
        {
            return None;
        }

        let spacing = if width >= inner.outputs { 0 } else { width * inner.stride };
        let inputs = Lines {
            length: span,
            first: inner.start(0) + stage.pad as i64 - stage.lead as i64,
            spacing: gcd(spacing, span),
        };
        let mut draft = Draft::new(problem, threads, [inputs, Lines { length: run, first: 0, spacing: run }], tile);
        (draft.tiles_per_group, draft.unstepped) = (1, (1 << (across + 2)) - 1);
        draft.may_repeat_edges = true;
        draft.has_inner_spans = stage.pad > 0 && inner.extent.is_multiple_of(span);
        // Widths then share a pipeline. A longer run is bound by arithmetic, so its tests would cost too much.
        draft.tail |= run == h100::NARROW_ODD_RUN;
        let is_fixed = |axis: usize| (axis == 0 && problem.has_fixed_channels()) || (axis == 2 && depth == 1);
        (0..3).for_each(|axis| draft.tile[axis].is_fixed = is_fixed(axis));
        draft.settings.set(Steps { unroll, ..Walk::plain(threads).single_steps(problem, Number::fixed(1)) });
        draft.settings.set(Staging {
            across,
            across_size: side.size,
            across_stride: side.stride,
            down_size: down.size,
            down_stride: down.stride,
            across_group: group(side, run),
            down_group: group(down, rows),
            across_rounds,
            down_rounds,
            batch,
            rows,
            column,
            line,
            cell: stage.cell,
            cells: Alias::vector(stage.cell),
            stage_lead: stage.lead,
            stage_pad: stage.pad,
            line_lead: stage.line_lead,
            capacity: self.capacity(problem, cells, stage.cell),
            gap: Number::fixed_if(stage.gap == 0, stage.gap),
            row_cells: Number::fixed_if(is_fixed(0), stage.row_cells()),
            plane_cells: Number::varying(stage.row_cells() * stage.extents[1]),
        });
        let mut columns = stage.extents;
        (columns[0], columns[across + 1]) = (columns[0] / span, columns[across + 1] / rows);
        let gaps = [stage.gap, stage.extents[1] * stage.extents[2] + 1, 1];
        items::set(&mut draft, problem, "columns", columns, 1);
        items::set(&mut draft, problem, "runs", [width / run, height, depth], 0);
        items::set(&mut draft, problem, "gaps", gaps, 0);
        in_one_phase(self, problem, Walk::cut(problem, tile)?, draft)
    }
}

/// The totals that a workgroup keeps in its memory.
struct Stage {
    extents: [usize; 3],
    cell: usize,
    lead: usize,
    pad: usize,
    line_lead: usize,
    line: usize,
    /// In cells.
    gap: usize,
}

impl Stage {
    fn new(
        Staged { run, chunk: span, width, height, depth, .. }: Staged,
        problem: &Problem,
        across: usize,
    ) -> Option<Self> {
        let inner = problem.window(0);
        let fits = |&cell: &usize| span.is_multiple_of(cell) && run.saturating_mul(inner.stride).is_multiple_of(cell);
        let cell = halvings(VECTOR_BYTES / WORD_BYTES).find(fits)?;
        if across == 1 {
            let extents = [width, problem.window(1).reach(height), depth];
            return Some(Self { extents, cell, lead: 0, pad: 0, line_lead: 0, line: run, gap: 0 });
        }
        // A tile that spans its row stages no padding.
        let (lead, pad, row) =
            match width >= inner.outputs && problem.pass.skips_outside && inner.pad_begin > 0 && inner.extent > 0 {
                true => (0, inner.pad_begin, inner.extent.next_multiple_of(span)),
                false => {
                    let lead = inner.start(0).rem_euclid(span as i64) as usize;
                    (lead, 0, (lead + inner.reach(width)).next_multiple_of(span))
                }
            };
        let line_lead = (lead as i64 - pad as i64).rem_euclid(cell as i64) as usize;
        let line = (line_lead + inner.reach(run)).next_multiple_of(cell);
        let after = (width.saturating_sub(run) * inner.stride + line).saturating_sub(pad + line_lead + row);
        let gap = if pad > 0 { (pad + line_lead).max(after) / cell } else { 0 };
        Some(Self { extents: [row, height, depth], cell, lead, pad, line_lead, line, gap })
    }

    fn row_cells(&self) -> usize {
        self.extents[0] / self.cell + self.gap
    }
}

impl Staged {
    /// Gives the sizes a tile with about `items` columns' items: whole rows, then whole planes. Where the inner axis has
    /// no window, the width that they have is the most that they get.
    fn tiled(mut self, problem: &Problem, items: usize) -> Self {
        let [first, second, third] = [0, 1, 2].map(|axis| problem.window(axis));
        // The longest multiple of `grain` up to `room`, evened out over the tiles that it takes.
        let spread = |outputs: usize, room: usize, grain: usize| {
            let tiles = outputs.div_ceil((room / grain).max(1) * grain);
            outputs.div_ceil(tiles).next_multiple_of(grain)
        };
        let evened = |outputs: usize, rows: usize| outputs.div_ceil(outputs.div_ceil(rows + rows / h100::ROWS_SLACK));
        let columns = items * self.chunk;
        if across(problem) == Some(1) {
            self.rows = evened(third.outputs, self.rows);
            self.width = spread(first.outputs, self.width, self.run);
            let room = (columns / self.width).max(2 * second.size).saturating_sub(second.size - 1);
            self.height = spread(second.outputs, room / second.stride, 1);
            let row = self.width * second.reach(self.height);
            self.depth = spread(third.outputs, columns / row * self.rows, self.rows);
        } else {
            self.rows = evened(second.outputs, self.rows);
            let room = columns.max(h100::PIECE_WINDOWS * first.size) / first.stride;
            self.width = if first.outputs <= room.min(h100::WHOLE_ROW) {
                first.outputs.next_multiple_of(self.run)
            } else {
                // The halo comes out of the room, so that no thread has a second item.
                let halo = (first.size + self.chunk).div_ceil(first.stride);
                spread(first.outputs, room.min(h100::ROW_PIECE).saturating_sub(halo), self.run * self.chunk)
            };
            let bands = columns / first.reach(self.width).min(first.extent.max(1));
            self.height = spread(second.outputs, bands * self.rows, self.rows);
            let planes = bands * self.rows / self.height;
            self.depth = if self.height >= second.outputs { spread(third.outputs, planes, 1) } else { 1 };
        }
        self
    }

    /// About what [`tiled`](Self::tiled) was given.
    fn items(self, problem: &Problem) -> usize {
        let (first, second) = (problem.window(0), problem.window(1));
        let plane = match across(problem) {
            Some(0) => first.reach(self.width).min(first.extent) * self.height,
            _ => self.width * second.reach(self.height),
        };
        (plane * self.depth / (self.chunk * self.rows)).next_power_of_two()
    }

    /// At least `cells`, and most of what one item for each thread takes. Then as many more as leave the same number of
    /// workgroups on a multiprocessor.
    fn capacity(self, problem: &Problem, cells: usize, cell: usize) -> usize {
        let cell_bytes = cell * WORD_BYTES * problem.words();
        let usual = self.threads * self.chunk * self.rows / cell;
        let resident = h100::MULTIPROCESSOR_BYTES / (cells.max(usual * 3 / 4) * cell_bytes);
        let resident = resident.clamp(1, (h100::MULTIPROCESSOR_THREADS / self.threads).max(1));
        let share = h100::MULTIPROCESSOR_BYTES / resident / h100::MEMORY_PAGE * h100::MEMORY_PAGE;
        let bytes = share.max((cells * cell_bytes).next_multiple_of(h100::MEMORY_PAGE));
        cells.max(bytes.min(problem.limits.workgroup_bytes / VECTOR_BYTES * VECTOR_BYTES) / cell_bytes)
    }
}
