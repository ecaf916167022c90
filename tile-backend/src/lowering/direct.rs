//! Each thread makes a run of outputs on its own. For element-wise work, small windows, and long ones along the inner
//! axis.
//!
//! ```text
//! for each tile of RUN outputs, on one thread
//!     for each level
//!         for round, for turn in 0..UNROLL
//!             load SPAN inputs
//!             for r in 0..RUN, for c in 0..CHUNK
//!                 total[r] += value(inputs[r * STRIDE + c * DILATION])
//!     store
//! ```

use super::{Lower, Sizes, in_one_phase};
use crate::launch::walk::Walk;
use crate::launch::{Mapping, Problem, h100, peel, walk_rule};
#[cfg(feature = "write")]
use crate::{layout, loops, write};
use tile_abi::{Access, IndexedBy, Lowering, Pass, Usage};

pub const NAME: &str = "direct";

sizes! {
    pub struct Direct {
        threads,
        run,
        chunk,
        /// If above 1, a workgroup is this many threads wide along axis 0, and the rest lie along axis 1.
        block,
    }
}

numbers! {
    pub struct Numbers {
        block: usize,
    }
}

impl Lower for Direct {
    const NAME: &str = NAME;
    const LOWERING: Lowering = Lowering::Direct;

    fn applies(_: &Pass) -> bool {
        true
    }

    #[cfg(feature = "write")]
    fn write(b: &mut loops::Builder, w: write::Writer) {
        use layout::{Axis, Piece, Thread};
        use loops::{Expr, select};
        use write::{Share, Tiles};

        let (Tiles { group, thread, .. }, block, w) = (Tiles::new(b, None), Numbers::block(), w.peeling());
        let tile = b.var("tile", select(block.gt(1), group, group * Thread::threads() + thread));
        let live = b.var("live", tile.below(Piece::tile_count()));
        let output = Tiles::output_within(b, tile, |b, axis, output| {
            b.when(block.gt(1).and(axis.lt(2)), |b| {
                b.update(
                    output,
                    "+",
                    select(axis.eq(0), thread.low_digit(block) * Thread::run(), thread.quotient(block)),
                );
                b.assign(
                    live,
                    live.and(output.below(Axis::end().along(axis) + (w.peel() - 1) * (Expr::from(1) - axis))),
                );
            });
        });
        b.when(!live, loops::Builder::stop);

        let place = w.place(b, output, true.into());
        let mut walk = write::Walk::new(b, w, place, Share::all());
        walk.each_level(b, |b, walk, _, level, totals| walk.fold(b, level, totals));
        walk.finish(b, true.into());
    }

    fn candidates(problem: &Problem) -> Vec<Self> {
        let of = |Walk { threads, run, chunk, .. }| Self { threads, run, chunk, block: 1 };
        let wanted = walk_rule::alone(problem, false);
        let blocked = block(problem, wanted.run).map(|block| Self { block, ..of(wanted) });
        walk_rule::sliding(problem)
            .map(of)
            .into_iter()
            .chain(blocked)
            .chain(walk_rule::fallbacks(wanted, false).map(of))
            .collect()
    }

    fn neighbours(self, problem: &Problem) -> Vec<Sizes> {
        let mut changed = walk_rule::neighbours(problem, self.into());
        if block(problem, self.run).is_some() {
            changed.extend(Sizes::SCALINGS.map(|scale| Sizes { block: scale(self.block), ..self.into() }));
        }
        changed
    }

    fn map<'a>(self, problem: &Problem<'a>) -> Option<Mapping<'a>> {
        let Self { threads, run, chunk, block } = self;
        let walk = Walk { run, chunk, ..Walk::plain(threads) };
        let mut tile = walk.tile();
        if !block.is_power_of_two() || block > threads || (block > 1 && problem.axes.len() < 2) {
            return None;
        } else if block > 1 {
            tile[..2].copy_from_slice(&[run * block, threads / block]);
        }
        let (mut draft, cut) = (walk.draft(problem, tile)?, Walk::cut(problem, tile)?);
        draft.peel(problem);
        draft.tiles_per_group = if block > 1 { 1 } else { threads };
        draft.settings.set(walk.steps(problem, &cut, &draft, true)?);
        draft.settings.set(Numbers { block });
        in_one_phase(self, problem, cut, draft)
    }
}

/// The width of a block, if a warp had best cover a patch and not a line: where an input runs along axis 1, and where
/// loops can end early, since neighbours tend to take as many turns as each other.
fn block(problem: &Problem, run: usize) -> Option<usize> {
    let [first, second, ..] = &problem.axes[..] else { return None };
    let crosses = |(index, access): (usize, &Access)| {
        matches!((access.usage, access.by), (Usage::Load(_), IndexedBy::Output))
            && first.strides[index] > h100::TRANSPOSED_STRIDE
            && second.strides[index] == 1
    };
    if first.window.outputs.min(second.window.outputs) < h100::TRANSPOSED_SIDE {
        None
    } else if problem.pass.has_loops && problem.pass.levels.is_empty() {
        Some(h100::PATCH)
    } else {
        let vectors = if walk_rule::width(problem).max(peel::word(problem)) > 1 { 2 } else { 1 };
        problem.pass.accesses.iter().enumerate().any(crosses).then_some(h100::WARP / run.max(2) / vectors)
    }
}
