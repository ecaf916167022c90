//! Each thread makes several runs, one under another, and loads each line of inputs once for all the windows that hold
//! it. For windows that overlap, and are small or have weights. A schedule calls it `direct`, with `rows` above 1.
//!
//! ```text
//! for each tile of ROWS × WIDTH runs of RUN outputs, on one thread
//!     for each step along the other axes, for band in 0..BANDS
//!         for each line under the rows, for each line under the columns
//!             load SPAN inputs
//!             for each row and column whose window holds those lines, for r in 0..RUN, for c in 0..CHUNK
//!                 total[row][column][r] += value(inputs[r * STRIDE + c * DILATION])
//!     for each row and column, store
//! ```
//!
//! Where a tap's value is the same in every window, a line is folded along `c` and along the columns once, and not for
//! each row. With a stride of 1, neighbouring sums then share a core too.
//!
//! A *band* is some of a long window's taps along the rows' axis.

use super::{Lower, Sizes, in_one_phase};
use crate::launch::rows::{Bands, COLUMNS, ROWS, Runs, Side};
use crate::launch::vectors::{WORD_BYTES, alignment};
use crate::launch::walk::Walk;
use crate::launch::{Axis, Draft, MAX_REGISTERS, Mapping, Problem, floor_power, h100, halvings, walk_rule};
use crate::numbers::Number;
use tile_abi::{Lowering, Pass, Sharing, WindowAxis};

/// A window's taps are added one after another, which loses accuracy over long ones.
const MAX_TAPS: usize = 512;
/// The most words that a round combines, and the most lines that it loads along a side and in all. A round is unrolled.
const MAX_ROUND: usize = 4096;
const MAX_SIDE: usize = 40;
const MAX_LINES: usize = 200;

sizes! {
    pub struct Rows {
        threads,
        run,
        chunk,
        /// The runs of a thread: at least 2 rows, of `width` columns along another axis whose windows overlap.
        rows,
        width,
        /// The bands of its window.
        depth,
    }
}

fn overlaps(problem: &Problem, axis: usize) -> bool {
    problem.axes.get(axis).is_some_and(|Axis { window, taps, .. }| {
        window.size > window.stride && window.outputs > 1 && window.dilation == 1 && taps.len() == window.size
    })
}

/// The axis that a thread's rows would lie along. An outer one leaves neighbouring threads neighbouring loads.
fn down(problem: &Problem) -> Option<usize> {
    let can_share = (1..=MAX_TAPS).contains(&problem.taps()) && !problem.axes.iter().any(|axis| axis.window.adaptive);
    let outermost = if problem.axes[0].is_folded() { 1 } else { 2 };
    (1..=outermost).rfind(|&axis| can_share && overlaps(problem, axis))
}

/// The one that its columns would.
fn beside(problem: &Problem) -> Option<usize> {
    Some(3 - down(problem)?).filter(|&axis| overlaps(problem, axis))
}

/// A texture's loads cost more than their weights do.
fn is_weighted(problem: &Problem) -> bool {
    problem.pass.sharing == Sharing::Loads && !problem.leads_with_texture()
}

/// Halves that are loaded one at a time make every tap dear, and so do channels that are.
fn is_loose(problem: &Problem) -> bool {
    let has_channels = !problem.axes[0].is_folded() && problem.window(0).outputs >= h100::WARP;
    let is_dear = problem.element_bytes() == 2 || (problem.element_bytes() == WORD_BYTES && has_channels);
    is_dear && !is_weighted(problem) && problem.is_large() && alignment(problem, problem.lead) == 1
}

/// Whether the inner axis is so short that a thread's lines along the next one keep a warp's loads apart.
fn has_short_lines(problem: &Problem) -> bool {
    let (bytes, is_plain) = (problem.element_bytes(), !is_weighted(problem) && !problem.leads_with_texture());
    is_plain && bytes > 1 && problem.window(0).extent * bytes < h100::LINE_BYTES / 2
}

fn pays(problem: &Problem, down: WindowAxis) -> bool {
    let (bytes, shares_totals) = (problem.element_bytes(), problem.pass.sharing == Sharing::Totals);
    let has_halves = shares_totals && bytes == 2 && problem.is_large();
    let is_light = shares_totals && bytes == WORD_BYTES && !is_loose(problem) && !problem.leads_with_texture();
    let least_overlap = match () {
        _ if bytes == 2 && (is_loose(problem) || (has_halves && problem.words() > 1)) => h100::NARROW_ODD_OVERLAP,
        _ if is_loose(problem) || (has_halves && problem.axes[0].is_folded()) => h100::STAGED_OVERLAP,
        _ => h100::ROWS_OVERLAP as f32,
    };
    // Without rows, a warp loads such pixels as one stretch of memory.
    let has_whole_pixels = !problem.axes[0].is_folded() && alignment(problem, problem.lead) >= h100::WINDOW_RUN;
    down.size as f32 >= least_overlap * down.stride as f32
        && !(has_whole_pixels && has_short_lines(problem) && self::down(problem) == Some(1))
        && (is_weighted(problem) || h100::ROWS * down.size <= h100::ROW_LINES)
        && !(is_light && down.size <= h100::ROWS_OVERLAP)
        && !problem.pass.has_loops
}

impl Rows {
    /// One column of the usual height.
    fn usual(problem: &Problem) -> Self {
        let (inner, Walk { threads, run, chunk, .. }) = (&problem.axes[0], walk_rule::alone(problem, false));
        let is_wide = match problem.element_bytes() {
            1 => inner.is_folded(),
            2 if has_short_lines(problem) => false,
            2 => {
                inner.window.size > h100::SMALL_WINDOW && problem.pass.sharing == Sharing::Totals && problem.is_large()
            }
            _ => false,
        };
        let widest = if is_wide { h100::WIDEST_MOVE } else { h100::WINDOW_RUN };
        let dense = alignment(problem, problem.lead).min(widest);
        let run = if inner.window.stride == 1 && dense <= inner.window.outputs { run.max(dense) } else { run };
        Self { threads: threads.min(h100::ROWS_THREADS), run, chunk, rows: h100::ROWS, width: 1, depth: 1 }
    }

    fn unweighted(problem: &Problem, down: WindowAxis) -> Self {
        let (usual, has_texture) = (Self::usual(problem), problem.leads_with_texture());
        // Threads side by side had best load pixels side by side, and more rows share more of the loads.
        let run = if has_texture || is_loose(problem) { 1 } else { usual.run };
        let has_dense_halves = problem.element_bytes() == 2 && problem.axes[0].is_folded() && down.stride == 1;
        let rows = match () {
            _ if problem.element_bytes() == 1 || has_texture => (2 * h100::ROWS).min(h100::ROW_LINES / down.size),
            // A short run shares few loads, which rows must make up for.
            _ if has_dense_halves && problem.is_large() && run <= down.size / 2 => 2 * h100::ROWS,
            _ if has_dense_halves && has_short_lines(problem) && run >= h100::WINDOW_RUN => h100::ROWS / 2,
            _ => usual.rows,
        };
        Self { run, rows, ..usual }
    }

    /// Weighted taps share nothing but their loads, so they get as many rows as a round has room for.
    fn weighted(problem: &Problem, down: WindowAxis) -> Self {
        let (usual, inner, bytes) = (Self::usual(problem), &problem.axes[0], problem.element_bytes());
        if self::down(problem) == Some(1) && inner.window.outputs * bytes < h100::LINE_BYTES && !inner.is_folded() {
            let ((few, many), depth) = (h100::SHORT_LINE_ROWS, down.size.div_ceil(h100::SHORT_LINE_TAPS));
            return Self { rows: if depth > 1 { many } else { few }, depth, ..usual };
        }
        let room = h100::WEIGHTED_ROUND / (usual.run * usual.chunk * problem.words() * down.size.min(h100::BAND_TAPS));
        let most = match (inner.is_folded(), bytes) {
            (true, _) => h100::ROWS,
            (false, 1) => h100::WEIGHTED_ROWS,
            (false, _) => h100::WEIGHTED_ROWS.min(2 * down.size),
        };
        Self { rows: floor_power(room).clamp(2, most), depth: down.size.div_ceil(h100::BAND_TAPS), ..usual }
    }

    /// Tiles of several columns, the widest first, where small windows overlap along two outer axes.
    fn patches(self, problem: &Problem, down: WindowAxis) -> impl Iterator<Item = Self> {
        let side = beside(problem).map(|axis| problem.window(axis));
        let side = side.filter(|side| side.size.max(down.size) <= h100::PATCH_WINDOW && !problem.leads_with_texture());
        let (run, rows, widest) = side.map_or((1, 1, 1), |side| self.patch(problem, down, side));
        let outputs = side.map_or(1, |side| side.outputs);
        let evened = halvings(widest.max(1)).map(move |width| outputs.div_ceil(outputs.div_ceil(width)));
        evened.filter(|&width| width > 1).map(move |width| Self { run, rows, width, ..self })
    }

    /// The run, the rows and the most columns of such a tile.
    fn patch(self, problem: &Problem, down: WindowAxis, side: WindowAxis) -> (usize, usize, usize) {
        let (is_light, is_small) = (problem.element_bytes() == WORD_BYTES, down.size <= h100::SMALL_WINDOW);
        let is_dense = !is_light && down.stride == 1;
        let columns =
            |run: usize| (h100::PATCH_ROW / run).min(floor_power(side.size - side.stride + 2)).min(h100::PATCH_COLUMNS);
        if is_weighted(problem) {
            (self.run, h100::ROWS, h100::PATCH_COLUMNS)
        } else if problem.words() > 1 || (is_light && is_small) {
            (self.run, h100::ROWS, 1)
        } else if !is_dense {
            (self.run, h100::ROWS, columns(self.run))
        } else if !is_small {
            // A wide window gains most by its neighbours, so it takes the registers of a longer run.
            let run = self.run.min(h100::PATCH_ROW / h100::PATCH_COLUMNS);
            // Its rows share one core. More pay where each load is one element, and else only slow the pipeline's build.
            (run, if run == 1 && !has_short_lines(problem) { 2 * h100::ROWS } else { down.size }, columns(run))
        } else if problem.axes[0].is_folded() {
            // In a volume the run shares loads too, and is worth half the rows. Sums need its registers for their cores,
            // and a long dilated run is slow to build.
            let is_long = problem.pass.is_idempotent && problem.window(0).dilation == 1;
            let longest = if is_long { h100::WIDEST_MOVE } else { h100::WINDOW_RUN };
            (self.run.max(alignment(problem, problem.lead).min(longest)), h100::ROWS / 2, h100::PATCH_COLUMNS)
        } else if problem.taps() > down.size * side.size {
            // A volume loads its lines again for each tap of the third axis, so it can least afford their halo.
            (self.run, h100::ROWS, h100::PATCH_ROW / self.run)
        } else {
            (self.run, h100::ROWS, if has_short_lines(problem) { 2 } else { columns(self.run) })
        }
    }
}

impl Lower for Rows {
    const NAME: &str = "rows";
    const LOWERING: Lowering = Lowering::Direct;

    fn applies(pass: &Pass) -> bool {
        pass.sharing != Sharing::Nothing
    }

    #[cfg(feature = "write")]
    fn write(b: &mut crate::loops::Builder, w: crate::write::Writer) {
        crate::write::rows::module(b, w.with_columns(0.into()));
    }

    fn candidates(problem: &Problem) -> Vec<Self> {
        let Some(down) = down(problem).map(|down| problem.window(down)).filter(|&down| pays(problem, down)) else {
            return Vec::new();
        };
        let column = if is_weighted(problem) { Self::weighted(problem, down) } else { Self::unweighted(problem, down) };
        let lower = halvings(column.rows).map(|rows| Self { rows, ..column });
        let evened = |it: Self| Self { rows: down.outputs.div_ceil(down.outputs.div_ceil(it.rows)), ..it };
        let fills = |it: &Self| problem.outputs() / (it.run * it.rows * it.width) >= h100::FILL;
        column.patches(problem, down).chain(lower).map(evened).filter(fills).collect()
    }

    fn rival(_: &Problem, best: Sizes) -> Option<Sizes> {
        Some(Sizes { rows: best.rows.max(h100::ROWS), depth: if best.rows > 1 { best.depth } else { 1 }, ..best })
    }

    fn neighbours(self, problem: &Problem) -> Vec<Sizes> {
        let mut changed = walk_rule::neighbours(problem, self.into());
        for scale in Sizes::SCALINGS {
            changed.extend(
                [Self { depth: scale(self.depth), ..self }, Self { width: scale(self.width), ..self }].map(Sizes::from),
            );
        }
        changed
    }

    fn map<'a>(self, problem: &Problem<'a>) -> Option<Mapping<'a>> {
        let (Self { threads, run, chunk, rows, width, depth: bands }, down) = (self, down(problem)?);
        let (walk, taps) = (Walk { run, chunk, ..Walk::plain(threads) }, problem.window(down).size);
        let shares_totals = problem.pass.sharing == Sharing::Totals;
        if rows < 2 || (bands > 1 && (shares_totals || bands > taps)) {
            return None;
        }
        let rows = Side::new(problem, down, rows, bands);
        let columns = if width > 1 { Side::new(problem, beside(problem)?, width, 1) } else { Side::NONE };
        if rows.side_lines.max(columns.side_lines) > MAX_SIDE || run > MAX_REGISTERS || chunk > MAX_ROUND {
            return None;
        }
        let combined = match shares_totals {
            true => rows.side_lines * (columns.side_lines * chunk + columns.uses() - 1) + rows.uses() * width,
            false => chunk * rows.uses() * columns.uses(),
        };
        let words = run * problem.words();
        if rows.side_lines * columns.side_lines > MAX_LINES
            || rows.side_outputs * width * words > MAX_REGISTERS
            || combined * words > MAX_ROUND
        {
            return None;
        }
        let (mut tile, mut unstepped) = (walk.tile(), 0);
        for side in [&rows, &columns].into_iter().filter(|side| side.side_outputs > 1) {
            tile[side.side_axis] = side.side_outputs;
            unstepped |= 1 << side.side_axis;
        }
        let (mut draft, cut) =
            (Draft { unstepped, may_repeat_edges: true, ..walk.draft(problem, tile)? }, Walk::cut(problem, tile)?);
        let rounds = draft.step_counts(cut.taps).iter().product();
        let is_fixed = rounds == 1 || (0..problem.axes.len()).all(|axis| cut.has_fixed_steps(problem, axis));
        draft.settings.set(walk.single_steps(problem, Number::fixed_if(is_fixed, rounds)));
        draft.settings.set(Bands {
            bands,
            all_taps: taps,
            whole_taps: taps.saturating_sub((bands - 1) * rows.side_taps),
        });
        draft.settings.set(Runs::new(problem, run, chunk));
        draft.settings.set_of(ROWS, [rows]);
        draft.settings.set_of(COLUMNS, [columns]);
        in_one_phase(self, problem, cut, draft)
    }
}
