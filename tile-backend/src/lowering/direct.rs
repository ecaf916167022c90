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
use crate::launch::vectors::WORD_BYTES;
use crate::launch::walk::Walk;
use crate::launch::{Cut, Draft, Mapping, PerAxis, Problem, h100, walk_rule};
#[cfg(feature = "write")]
use crate::{layout, loops, write};
use tile_abi::{Access, IndexedBy, Lowering, MAX_RANK, Pass, Usage};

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
        let w = w.peeling_stores();
        let place = first_place(b, w, |_, _| None);
        let mut walk = write::Walk::new(b, w, place, write::Share::all());
        walk.each_level(b, |b, walk, _, level, totals| walk.fold(b, level, totals));
        walk.finish(b, true.into());
    }

    fn candidates(problem: &Problem) -> Vec<Self> {
        let wanted = walk_rule::alone(problem, false);
        let blocked = block(problem, wanted.run).map(|block| Self { block, ..Self::of(wanted) });
        let plainer = walk_rule::fallbacks(wanted, false).map(Self::of);
        walk_rule::sliding(problem).map(Self::of).into_iter().chain(blocked).chain(plainer).collect()
    }

    fn neighbours(self, problem: &Problem) -> Vec<Sizes> {
        let mut changed = walk_rule::neighbours(problem, self.into());
        if block(problem, self.run).is_some() {
            changed.extend(Sizes::SCALINGS.map(|scale| Sizes { block: scale(self.block), ..self.into() }));
        }
        changed
    }

    fn map<'a>(self, problem: &Problem<'a>) -> Option<Mapping<'a>> {
        let (mut draft, cut) = self.draft(problem, [1; MAX_RANK])?;
        draft.settings.set(self.walk().steps(problem, &cut, &draft, true)?);
        in_one_phase(self, problem, cut, draft)
    }
}

impl Direct {
    fn of(Walk { threads, run, chunk, .. }: Walk) -> Self {
        Self { threads, run, chunk, block: 1 }
    }

    pub(super) fn walk(self) -> Walk {
        Walk { run: self.run, chunk: self.chunk, ..Walk::plain(self.threads) }
    }

    /// All but the rounds, for threads that each make so many `runs` along each axis.
    pub(super) fn draft<'a>(self, problem: &Problem<'a>, runs: PerAxis) -> Option<(Draft<'a>, Cut)> {
        let (Self { threads, run, block, .. }, mut tile) = (self, self.walk().tile());
        if !block.is_power_of_two() || block > threads || (block > 1 && problem.axes.len() < 2) {
            return None;
        } else if block > 1 {
            tile[..2].copy_from_slice(&[run * block, threads / block]);
        }
        let tile = std::array::from_fn(|axis| tile[axis] * runs[axis]);
        let mut draft = self.walk().draft(problem, tile)?;
        draft.peel_stores(problem);
        draft.may_repeat_edges = true;
        draft.tiles_per_group = if block > 1 { 1 } else { threads };
        draft.settings.set(Numbers { block });
        Some((draft, Walk::cut(problem, tile)?))
    }
}

/// The place of a thread's first run. A thread that has none stops. Outside a block, `shift` is given an axis and the
/// tile's number along it, and may give whether that axis moves the run, and how far.
#[cfg(feature = "write")]
pub(super) fn first_place(
    b: &mut loops::Builder,
    w: write::Writer,
    shift: impl FnOnce(loops::Expr, loops::Expr) -> Option<[loops::Expr; 2]>,
) -> write::Place {
    use layout::{Axis, Piece, Thread};
    use loops::select;

    let (write::Tiles { group, thread, .. }, block) = (write::Tiles::new(b, None), Numbers::block());
    let tile = b.var("tile", select(block.gt(1), group, group * Thread::threads() + thread));
    let live = b.var("live", tile.below(Piece::tile_count()));
    let output = write::Tiles::output_within(b, tile, |b, axis, index, output| {
        let in_block = select(axis.eq(0), thread.low_digit(block) * Thread::run(), thread.quotient(block));
        let [is_moved, further] = match shift(axis, index) {
            Some([is_moved, by]) => [select(block.gt(1), axis.lt(2), is_moved), select(block.gt(1), in_block, by)],
            None => [block.gt(1).and(axis.lt(2)), in_block],
        };
        b.when(is_moved, |b| {
            b.update(output, "+", further);
            let end = Axis::end().along(axis) + w.most_skew(IndexedBy::Output) * loops::Type::I32.of([axis.eq(0)]);
            b.assign(live, live.and(output.below(end)));
        });
    });
    b.when(!live, loops::Builder::stop);
    w.place(b, output, true.into())
}

fn has_sides(problem: &Problem) -> bool {
    matches!(&problem.axes[..], [first, second, ..] if first.window.outputs.min(second.window.outputs) >= h100::TRANSPOSED_SIDE)
}

/// Whether an input runs along axis 1.
pub(super) fn crosses(problem: &Problem) -> bool {
    let crosses = |(index, access): (usize, &Access)| {
        matches!((access.usage, access.by), (Usage::Load(_), IndexedBy::Output))
            && problem.axes[0].strides[index] > h100::TRANSPOSED_STRIDE
            && problem.axes[1].strides[index] == 1
    };
    has_sides(problem) && problem.pass.accesses.iter().enumerate().any(crosses)
}

/// The width of a block, if a warp had best cover a patch and not a line: where an input runs along axis 1, and where
/// loops can end early, since neighbours tend to take as many turns as each other.
fn block(problem: &Problem, run: usize) -> Option<usize> {
    if problem.pass.has_loops && problem.pass.levels.is_empty() {
        return has_sides(problem).then_some(h100::PATCH);
    }
    // A warp stores a sector or two of each of its rows.
    crosses(problem).then(|| match (problem.element_bytes(), walk_rule::width(problem)) {
        (WORD_BYTES.., 1) => h100::WARP / run.max(2),
        (WORD_BYTES.., _) => h100::WARP / run.max(2) / 2,
        _ => h100::WARP / run.max(4),
    })
}
