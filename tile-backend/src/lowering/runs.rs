//! Each thread makes several runs, along an outer axis with no window. They share its set-up and its masks, and their
//! loads are in flight together. For runs that load less than a vector. A schedule calls it `direct`, with `depth` above 1.
//!
//! ```text
//! for each tile of DEPTH runs of RUN outputs, on one thread
//!     for each run, compute it as `direct` does
//!     for each run, store
//! ```

use super::direct::Direct;
use super::{Lower, Sizes, in_one_phase};
use crate::launch::vectors::WORD_BYTES;
use crate::launch::walk::MAX_ROUND;
use crate::launch::{Axis, Mapping, Problem, h100, peel, walk_rule};
use tile_abi::{Lowering, Pass};

sizes! {
    pub struct Runs {
        threads,
        run,
        chunk,
        block,
        /// The runs of a thread: at least 2.
        depth,
    }
}

numbers! {
    struct Numbers {
        /// The runs, the axis that they lie along, and how far apart they are.
        runs: usize,
        runs_axis: usize,
        runs_apart: usize,
    }
}

impl Lower for Runs {
    const NAME: &str = "runs";
    const LOWERING: Lowering = Lowering::Direct;

    fn applies(pass: &Pass) -> bool {
        !pass.has_loops && pass.levels.len() <= 1 && !pass.stores_elements()
    }

    #[cfg(feature = "write")]
    fn write(b: &mut crate::loops::Builder, w: crate::write::Writer) {
        text::module(b, w.peeling_stores());
    }

    fn candidates(problem: &Problem) -> Vec<Self> {
        let one = Direct::candidates(problem).first().copied().filter(|_| walk_rule::sliding(problem).is_none());
        let Some(Direct { threads, run, chunk, block }) = one else {
            return Vec::new();
        };
        let run = shortened(problem, run);
        let most = if block > 1 { h100::TRANSPOSED_RUNS } else { h100::MOST_RUNS };
        let pays = |it: &Self| {
            let outputs = it.axis(problem).map(|axis| problem.window(axis).outputs);
            outputs.is_some_and(|outputs| outputs.next_multiple_of(it.depth) - outputs <= outputs / h100::RUN_WASTE)
                && problem.outputs() / (run * it.depth) >= h100::DEEP_FILL
                && problem.taps() * run * it.depth <= h100::DEEP_TAPS
        };
        let depths = 2..=most.min(h100::BYTES_IN_FLIGHT / fresh_bytes(problem, run).max(1));
        depths.rev().map(|depth| Self { threads, run, chunk, block, depth }).filter(pays).collect()
    }

    fn neighbours(self, problem: &Problem) -> Vec<Sizes> {
        let alike = self.direct().neighbours(problem).into_iter().map(|sizes| Sizes { depth: self.depth, ..sizes });
        alike.chain(Sizes::SCALINGS.map(|scale| Sizes { depth: scale(self.depth), ..self.into() })).collect()
    }

    fn map<'a>(self, problem: &Problem<'a>) -> Option<Mapping<'a>> {
        let Self { threads, run, chunk, block, depth } = self;
        let axis = self.axis(problem).filter(|_| depth > 1)?;
        let runs = std::array::from_fn(|own| if own == axis { depth } else { 1 });
        let (mut draft, cut) = self.direct().draft(problem, runs)?;
        // Neighbouring threads keep neighbouring outputs, and all of a thread's rows start alike in their words.
        let word = draft.peel.map_or(1, |peel| peel.elements);
        let apart = if block > 1 {
            Some(threads / block).filter(|apart| apart.is_multiple_of(word))?
        } else {
            let inner = problem.axes[..axis].iter().map(|axis| axis.window.outputs).product::<usize>();
            let apart = (h100::WARP / inner.div_ceil(run).next_power_of_two()).max(word);
            draft.spare_outputs[axis] = (apart - 1) * depth;
            apart
        };
        let steps = self.direct().walk().steps(problem, &cut, &draft, true)?;
        if depth * run * chunk * steps.unroll > MAX_ROUND {
            return None;
        }
        draft.settings.set(steps);
        draft.settings.set(Numbers { runs: depth, runs_axis: axis, runs_apart: apart });
        in_one_phase(self, problem, cut, draft)
    }
}

impl Runs {
    fn direct(self) -> Direct {
        Direct { threads: self.threads, run: self.run, chunk: self.chunk, block: self.block }
    }

    /// The outermost that can have them. In a block, that must be its second side.
    fn axis(self, problem: &Problem) -> Option<usize> {
        let is_free = |it: &Axis| it.window.is_plain() && it.window.outputs >= self.depth && it.transposed.is_none();
        let count = if self.block > 1 { 2 } else { problem.axes.len() };
        (1..count).rfind(|&axis| problem.axes.get(axis).is_some_and(is_free))
    }
}

/// A run that is not moved as a vector served to share a thread's set-up. Several do that, so each shrinks to what is
/// stored at once.
fn shortened(problem: &Problem, run: usize) -> usize {
    let (inner, bytes) = (&problem.axes[0], problem.lead_bytes());
    let is_whole = run == inner.window.outputs || inner.uneven_transposed().is_some();
    if walk_rule::width(problem) > 1 || walk_rule::shares_inputs(problem, inner) || is_whole {
        run
    } else {
        run.min((WORD_BYTES / bytes).max(peel::word(problem)))
    }
}

/// What a run loads that the one before it does not.
fn fresh_bytes(problem: &Problem, run: usize) -> usize {
    let fresh =
        |Axis { window, taps, .. }: &Axis| if window.outputs > 1 { window.stride.min(taps.len()) } else { taps.len() };
    let outputs = match problem.axes[0].uneven_transposed() {
        Some(transposed) => run.div_ceil(transposed.forward.stride),
        None if walk_rule::shares_inputs(problem, &problem.axes[0]) => 1,
        None => run,
    };
    problem.axes.iter().map(fresh).fold(outputs * problem.lead_bytes(), usize::saturating_mul)
}

#[cfg(feature = "write")]
mod text {
    use super::Numbers;
    use crate::layout::Axis;
    use crate::loops::{Builder, Expr, select};
    use crate::lowering::direct::first_place;
    use crate::write::{Share, Walk, Writer};

    pub fn module(b: &mut Builder, w: Writer) {
        let (runs, axis, apart) = (Numbers::runs(), Numbers::runs_axis(), Numbers::runs_apart());
        // The runs of `apart` neighbouring tiles are interleaved.
        let first = first_place(b, w, |own, tile| Some([own.eq(axis), tile.low_digit(apart) * (Expr::from(1) - runs)]));
        let place = |b: &mut Builder, nth: Expr| {
            // A run past the end makes the first again. Under a guard, a driver would put its loads off until its store.
            let exists = (nth * apart).lt(Axis::end().along(axis) - first.output.at(axis));
            w.moved(b, first, axis, select(exists, nth * apart, 0))
        };
        let room = w.room_for_outputs(b, runs);
        let results = |nth: Expr| Vec::from_iter(room.iter().map(|results| results.at(nth)));
        b.each("nth", runs, |b, nth| {
            let place = place(b, nth);
            let mut walk = Walk::new(b, w, place, Share::all());
            walk.each_level(b, |b, walk, _, level, totals| walk.fold(b, level, totals));
            w.compute_outputs(b, place, &walk.into_totals(), &results(nth));
        });
        b.each("nth", runs, |b, nth| {
            let place = place(b, nth);
            w.store_computed(b, place, &results(nth));
        });
    }
}
