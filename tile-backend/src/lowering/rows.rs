//! Each thread makes several runs, one under another, and loads each line of inputs once for all the windows that hold
//! it. For windows that overlap, and are small or have weights. A schedule calls it `direct`, with `rows` above 1.
//!
//! ```text
//! for each tile of ROWS × RUN outputs, on one thread
//!     for each step along the other axes, for band in 0..BANDS
//!         for line in 0..COLUMN
//!             load SPAN inputs
//!             for each row whose window holds the line, for r in 0..RUN, for c in 0..CHUNK
//!                 total[row][r] += value(inputs[r * STRIDE + c * DILATION])
//!     for each row, store
//! ```
//!
//! Where a tap's value is the same in every window, a line is folded along `c` once, and not for each row.
//!
//! A *band* is some of a long window's taps along the rows' axis.

use super::{Lower, Sizes, in_one_phase};
use crate::launch::vectors::{WORD_BYTES, alignment};
use crate::launch::walk::Walk;
use crate::launch::{Axis, MAX_REGISTERS, Mapping, Problem, floor_power, h100, halvings, walk_rule};
use crate::numbers::Number;
use tile_abi::{Lowering, Pass, Sharing, WindowAxis};

/// A window's taps are added one after another, which loses accuracy over long ones.
const MAX_TAPS: usize = 512;
/// The most words that a round combines, and the most lines that it loads. A round is unrolled.
const MAX_ROUND: usize = 4096;
const MAX_COLUMN: usize = 40;

sizes! {
    pub struct Rows {
        threads,
        run,
        chunk,
        /// The runs of a thread: at least 2.
        rows,
        /// The bands of its window.
        depth,
    }
}

numbers! {
    struct Numbers {
        rows: usize,
        /// The lines under them.
        column: usize,
        /// The axis that they lie along, and its window.
        down: usize,
        down_size: usize,
        down_stride: usize,
        /// The bands, the taps of each, and how many of those are in the window in every band.
        bands: usize,
        band_taps: usize,
        whole_taps: usize,
        /// Whether every one of a thread's rows is in the grid.
        whole_rows: bool,
    }
}

/// The axis that a thread's rows would lie along. An outer one leaves neighbouring threads neighbouring loads.
fn down(problem: &Problem) -> Option<usize> {
    let overlaps = |axis: &Axis| {
        let window = &axis.window;
        window.size > window.stride && window.outputs > 1 && window.dilation == 1 && axis.taps.len() == window.size
    };
    let can_share = (1..=MAX_TAPS).contains(&problem.taps()) && !problem.axes.iter().any(|axis| axis.window.adaptive);
    let outermost = if problem.axes[0].is_folded() { 1 } else { 2 };
    (1..=outermost).rfind(|&index| can_share && problem.axes.get(index).is_some_and(overlaps))
}

impl Lower for Rows {
    const NAME: &str = "rows";
    const LOWERING: Lowering = Lowering::Direct;

    fn applies(pass: &Pass) -> bool {
        pass.sharing != Sharing::Nothing
    }

    #[cfg(feature = "write")]
    fn write(b: &mut crate::loops::Builder, w: crate::write::Writer) {
        text::module(b, w.with_columns(0.into()));
    }

    fn candidates(problem: &Problem) -> Vec<Self> {
        let Some(down) = down(problem).map(|down| problem.window(down)) else { return Vec::new() };
        let (inner, bytes, alone) = (&problem.axes[0], problem.element_bytes(), walk_rule::alone(problem, false));
        let is_light = problem.pass.sharing == Sharing::Totals
            && bytes == WORD_BYTES
            && down.size <= h100::ROWS_OVERLAP
            && !problem.leads_with_texture();
        // Where lines are as short as a pixel, rows would take neighbouring threads to different lines of the cache.
        let is_short = self::down(problem) == Some(1) && inner.window.outputs * bytes < h100::LINE_BYTES;
        let is_too_tall = h100::ROWS * down.size > h100::ROW_LINES;
        let is_heavy = problem.pass.sharing == Sharing::Loads && !problem.leads_with_texture();
        // Halves that are loaded one at a time make every tap dear.
        let is_dear = bytes == 2 && !is_heavy && problem.is_large() && alignment(problem, problem.lead) == 1;
        let least_overlap = if is_dear { h100::NARROW_ODD_OVERLAP } else { h100::ROWS_OVERLAP as f32 };
        if (down.size as f32) < least_overlap * down.stride as f32
            || (is_too_tall && (is_short || !is_heavy))
            || is_light
            || problem.pass.has_loops
        {
            return Vec::new();
        }
        let widest = if bytes == 1 && inner.is_folded() { h100::WIDEST_MOVE } else { h100::WINDOW_RUN };
        let dense = alignment(problem, problem.lead).min(widest);
        let run =
            if inner.window.stride == 1 && dense <= inner.window.outputs { alone.run.max(dense) } else { alone.run };
        // Threads side by side had best load pixels side by side, and more rows share more of the loads.
        let run = if problem.leads_with_texture() || is_dear { 1 } else { run };
        let is_tall = bytes == 1 || problem.leads_with_texture();
        let most = if is_tall { (2 * h100::ROWS).min(h100::ROW_LINES / down.size) } else { h100::ROWS };
        // Weighted taps share nothing but their loads, so they get as many rows as a round has room for.
        let room = h100::WEIGHTED_ROUND / (run * alone.chunk * problem.words() * down.size.min(h100::BAND_TAPS));
        let weighted = match (inner.is_folded(), bytes) {
            (true, _) => h100::ROWS,
            (false, 1) => h100::WEIGHTED_ROWS,
            (false, _) => h100::WEIGHTED_ROWS.min(2 * down.size),
        };
        let most = if is_heavy { floor_power(room).clamp(2, weighted) } else { most };
        let depth = if is_heavy { down.size.div_ceil(h100::BAND_TAPS) } else { 1 };
        let evened = halvings(most).map(|rows| down.outputs.div_ceil(down.outputs.div_ceil(rows)));
        let filling = evened.filter(|&rows| problem.outputs() / (run * rows) >= h100::FILL);
        filling
            .map(|rows| Self { threads: alone.threads.min(h100::ROWS_THREADS), run, chunk: alone.chunk, rows, depth })
            .collect()
    }

    fn neighbours(self, problem: &Problem) -> Vec<Sizes> {
        let mut changed = walk_rule::neighbours(problem, self.into());
        changed.extend(Sizes::SCALINGS.map(|scale| Sizes { depth: scale(self.depth), ..self.into() }));
        changed
    }

    fn map<'a>(self, problem: &Problem<'a>) -> Option<Mapping<'a>> {
        let (Self { threads, run, chunk, rows, depth: bands }, down) = (self, down(problem)?);
        let (walk, window) = (Walk { run, chunk, ..Walk::plain(threads) }, problem.window(down));
        let band_taps = window.size.div_ceil(bands);
        if bands > 1 && (problem.pass.sharing == Sharing::Totals || bands > window.size) {
            return None;
        }
        let (column, uses) = (WindowAxis { size: band_taps, ..window }.reach(rows), band_taps * rows);
        let combined = run.saturating_mul(if problem.pass.sharing == Sharing::Totals {
            column * chunk + uses
        } else {
            chunk * uses
        });
        let words = problem.words();
        if rows < 2 || column > MAX_COLUMN || run * rows * words > MAX_REGISTERS || combined * words > MAX_ROUND {
            return None;
        }
        let mut tile = walk.tile();
        tile[down] = rows;
        let (mut draft, cut) = (walk.draft(problem, tile)?, Walk::cut(problem, tile)?);
        draft.unstepped = 1 << down;
        let rounds = draft.step_counts(cut.taps).iter().product();
        let is_fixed = rounds == 1 || (0..problem.axes.len()).all(|axis| cut.has_fixed_steps(problem, axis));
        draft.settings.set(walk.single_steps(problem, Number::fixed_if(is_fixed, rounds)));
        let whole_rows = window.outputs.is_multiple_of(rows);
        draft.settings.set(Numbers {
            rows,
            column,
            down,
            down_size: window.size,
            down_stride: window.stride,
            bands,
            band_taps,
            whole_taps: window.size.saturating_sub((bands - 1) * band_taps),
            whole_rows,
        });
        in_one_phase(self, problem, cut, draft)
    }
}

#[cfg(feature = "write")]
mod text {
    use super::Numbers;
    use crate::layout::{Axis, Piece, Steps, Thread};
    use crate::loops::{Builder, Expr, select};
    use crate::write::{Place, Point, Share, Step, Tiles, Totals, Writer};
    use tile_abi::Sharing;

    pub fn module(b: &mut Builder, w: Writer) {
        let (Tiles { group, thread, .. }, level) = (Tiles::new(b, None), &w.body().levels[0]);
        let tile = b.bind("tile", group * Thread::threads() + thread);
        b.when(!tile.below(Piece::tile_count()), Builder::stop);
        let output = Tiles::first_output(b, tile);
        let down = Numbers::down();
        let place = w.place(b, output, true.into());

        let totals = level.identities(b, w, "total", Numbers::rows() * Thread::run());
        b.repeat("round", Steps::rounds(), |b, round| {
            let top = w.step(b, place, Share::all(), round, 0.into());
            let take_band = |b: &mut Builder, top: Step| {
                b.each("line", Numbers::column(), |b, line| {
                    let step = top.moved(b, down, line);
                    let loaded = w.load_inputs(b, &level.values, |b, id| w.load_input(b, id, place, step));
                    let point = Point::input(place, &loaded, step, 0.into());
                    match w.sharing {
                        Sharing::Totals => share_totals(b, w, point, (step, line), &totals),
                        _ => share_loads(b, w, point, (step, line), &totals),
                    }
                });
            };
            if w.sharing == Sharing::Totals {
                return take_band(b, top);
            }
            b.repeat("band", Numbers::bands(), |b, band| {
                let first = b.bind("first_tap", select(Numbers::bands().gt(1), band * Numbers::band_taps(), 0));
                let [tap, origin] =
                    [("band_tap", top.tap), ("band_origin", top.origin)].map(|(name, it)| b.var(name, it));
                [tap, origin].into_iter().for_each(|index| b.update(index.at(down), "+", first));
                take_band(b, Step { tap, origin, ..top });
            });
        });
        b.each("row", Numbers::rows(), |b, row| {
            let place = place_of_row(b, w, place, row);
            w.store_outputs(b, place, &[totals.from(row * Thread::run())], true.into());
        });
    }

    fn place_of_row(b: &mut Builder, w: Writer, first: Place, row: Expr) -> Place {
        let (output, down) = (b.var("row_output", first.output), Numbers::down());
        b.update(output.at(down), "+", row);
        let live = Numbers::whole_rows().or(row.eq(0)).or(output.at(down).below(Axis::end().along(down)));
        let live = b.bind("live", live);
        w.place(b, output, live)
    }

    /// The rows whose windows hold a line, each with the tap that the line is to it.
    fn each_holder(b: &mut Builder, line: Expr, body: impl FnOnce(&mut Builder, Expr, Expr)) {
        b.each("row", Numbers::rows(), |b, row| {
            let tap = b.bind("down_tap", line - row * Numbers::down_stride());
            b.when(tap.below(Numbers::band_taps()), |b| body(b, row, tap));
        });
    }

    fn share_totals(b: &mut Builder, w: Writer, point: Point, (step, line): (Step, Expr), totals: &Totals) {
        let level = &w.levels[0];
        let along = level.blank(b, w, "along", Thread::run());
        b.each("r", Thread::run(), |b, r| {
            b.each("c", Steps::chunk(), |b, c| {
                let k = b.bind("k", w.input_of(r, c));
                let value = w.input_total(b, level, Point::input(point.place, point.loaded, step, k));
                b.when(c.eq(0).or(step.has_tap(point.place, c)), |b| {
                    level.set_or_add(b, w, c.eq(0), &along.at(r), &value)
                });
            });
        });
        each_holder(b, line, |b, row, tap| {
            let [rounds, _] = Steps::rounds().halves();
            b.each("r", Thread::run(), |b, r| {
                level.set_or_add(b, w, rounds.eq(1).and(tap.eq(0)), &totals.at(row * Thread::run() + r), &along.at(r));
            });
        });
    }

    fn share_loads(b: &mut Builder, w: Writer, point: Point, (step, line): (Step, Expr), totals: &Totals) {
        each_holder(b, line, |b, row, down_tap| {
            let (place, tap) = (place_of_row(b, w, point.place, row), b.var("row_tap", step.tap));
            b.update(tap.at(Numbers::down()), "+", down_tap);
            let exists = down_tap.lt(Numbers::whole_taps()).or(tap.at(Numbers::down()).lt(Numbers::down_size()));
            w.take_taps(
                b,
                &w.levels[0],
                Point { place, ..point },
                Step { tap, counts: step.counts.and(exists), ..step },
                &totals.from(row * Thread::run()),
            );
        });
    }
}
