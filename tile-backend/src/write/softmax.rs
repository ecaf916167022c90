//! The running softmax of a pass that streams, and the blocks of keys that it goes over.

use super::block::{QUAD, Spot, Strip, Workgroup, quad};
use super::index_type;
use super::operations::{bitcast, constant};
use super::patch::moved;
use crate::ir::Type;
use crate::launch::blocks::{Block, Length};
use crate::launch::patches::{Patch, SCORES};
use crate::launch::sides::Side;
use crate::layout::Thread;
use crate::loops::{self, Builder, Expr, call, select};

pub fn float(value: f32) -> Expr {
    constant(Type::F32, value.to_bits().into())
}

/// What is kept for a row, in one vector.
///
/// The weights are `exp(score - top)`. The top is finite, so a score of minus infinity weighs 0, and the sum is NaN just
/// if a score is. That leaves the greatest score free to pass over NaNs, as a plain `max` may.
#[derive(Clone, Copy)]
pub struct Running(pub Expr);

impl Running {
    pub fn start() -> Expr {
        QUAD.of([f32::NEG_INFINITY, f32::MIN, 0.0, 0.0].map(float))
    }

    pub fn greatest(self) -> Expr {
        self.0.member("x")
    }

    pub fn top(self) -> Expr {
        self.0.member("y")
    }

    pub fn sum(self) -> Expr {
        self.0.member("z")
    }

    /// Brings the top up to a score, and gives the factor that the totals then need.
    pub fn raise(self, b: &mut Builder, score: Expr) -> Expr {
        let top = b.bind("top", call("min", [call("max", [self.top(), score]), float(f32::MAX)]));
        let factor = b.bind("factor", call("exp", [self.top() - top]));
        b.assign(self.top(), top);
        b.update(self.sum(), "*", factor);
        factor
    }

    /// Turns a score into its weight.
    pub fn weigh(self, b: &mut Builder, score: Expr) {
        b.assign(score, call("exp", [score - self.top()]));
        b.update(self.sum(), "+", score);
    }

    /// Stores four totals of the row, or saves them. The running values are those of the whole row.
    pub fn finish(self, b: &mut Builder, group: Workgroup, spot: Spot, totals: Expr) {
        let save = |b: &mut Builder| {
            let [saved, running] =
                [spot[1], Block::width()].map(|column| group.saved(b, group.part, [spot[0], column]));
            b.assign(saved, totals);
            b.when(spot[1].eq(0), |b| b.assign(running, self.0));
        };
        b.branch(Block::saves(), save, |b| self.store(b, group, spot, totals));
    }

    fn store(self, b: &mut Builder, group: Workgroup, spot: Spot, totals: Expr) {
        let greatest = b.bind("greatest", select(call("is_nan", [self.sum()]), self.sum(), self.greatest()));
        let factor = b.bind("factor", call("exp", [self.top() - call("max", [self.greatest(), float(f32::MIN)])]));
        group.store(b, spot, totals * factor, Some([greatest, self.sum() * factor]));
    }

    /// The second dispatch.
    pub fn merge(b: &mut Builder, group: Workgroup) {
        let (spot, totals) = (group.merged_spot(b), b.var("totals", QUAD.zero()));
        let running = Self(b.var("running", Self::start()));
        group.each_part(b, [spot, [spot[0], Block::width()]], |b, [saved, other], exists| {
            let other = Self(b.bind("other", select(exists, other, Self::start())));
            let factor = running.raise(b, other.top());
            let weight = b.bind("weight", call("exp", [other.top() - running.top()]));
            b.assign(running.greatest(), call("max", [running.greatest(), other.greatest()]));
            b.update(running.sum(), "+", other.sum() * weight);
            b.assign(totals, totals * factor + select(exists, saved, quad(|_| float(0.0))) * weight);
        });
        running.store(b, group, spot, totals);
    }
}

/// Turns the products of a patch of rows, from `first_row` on, and a strip of keys into the author's scores.
pub fn make_scores(
    b: &mut Builder,
    group: Workgroup,
    first_row: Expr,
    keys: Strip,
    score: impl Fn(Expr, Expr) -> Expr,
) {
    let factor = group.w.factors[SCORES];
    let wide = factor.number(Patch::wide);
    b.each("q", keys.length / 4, |b, q| {
        let score = |n: Expr| score(n % wide, q * 4 + n / wide);
        let patch = b.var("products", factor.patch_type().zero());
        b.each("n", wide * 4, |b, n| b.assign(patch.at(n), bitcast(Type::U32, score(n))));
        let corner = [group.batch, first_row, b.bind("key", keys.position(q * 4))];
        let moves = factor.moves(b, group.w, corner);
        let words = factor.words(b, group.w, moves);
        let changed = factor.values(b, group.w, corner, words, Some(patch));
        b.assign(patch, changed);
        b.each("n", wide * 4, |b, n| b.assign(score(n), bitcast(Type::F32, patch.at(n))));
    });
}

/// Removes the scores of keys that are past the last.
pub fn end_scores(b: &mut Builder, rows: Expr, keys: Strip, score: impl Fn(Expr, Expr) -> Expr) {
    let count = Length::count().of(Side::Depth.name());
    b.when(count.lt(keys.first + keys.length * keys.threads), |b| {
        b.each("j", keys.length, |b, j| {
            let exists = b.bind("exists", keys.position(j).lt(count));
            b.each("i", rows, |b, i| b.assign(score(i, j), select(exists, score(i, j), float(f32::NEG_INFINITY))));
        });
    });
}

/// Gives `take` the first key of each of this part's blocks that the mask does not remove, and that of the next block.
/// `take` prefetches for that one, and `prefetch` is for a block that follows no other.
pub fn each_block_of_keys(
    b: &mut Builder,
    group: Workgroup,
    block: Expr,
    prefetch: impl FnOnce(&mut Builder, Expr),
    take: impl FnOnce(&mut Builder, Expr, Expr),
) {
    let follows = b.var("follows", false);
    b.repeat("turn", Block::round_count(), |b, turn| {
        b.comment("The parts take turns, so that a causal mask leaves each as much to do.");
        let first = b.bind("first_key", (turn * Block::part_count() + group.part) * block);
        let is_removed = is_removed(b, group, first, block);
        let is_taken = b.bind("is_taken", first.lt(Length::count().of(Side::Depth.name())).and(!is_removed));
        b.when(is_taken, |b| {
            b.when(!follows, |b| prefetch(b, first));
            take(b, first, first + Block::part_count() * block);
        });
        b.assign(follows, is_taken);
    });
}

/// Whether the mask is sure to remove a block of keys for all of the workgroup's rows.
fn is_removed(b: &mut Builder, group: Workgroup, first_key: Expr, block: Expr) -> Expr {
    let (w, removal) = (group.w, &group.w.stream.as_ref().expect("the pass streams").removal);
    if w.graph.as_constant(removal.is_removed) == Some(0) {
        return false.into();
    }
    b.function("is_removed", Some(loops::Type::BOOL), |b| {
        let batch = b.parameter("batch", index_type());
        let corners = ["least", "greatest"].map(|name| b.var(name, batch));
        for (side, length) in [Side::Rows, Side::Depth].into_iter().zip([Block::height(), block]) {
            let first = b.parameter(&format!("first_{}", side.name()), loops::Type::I32);
            widen(b, corners, side, [first, first + length]);
        }
        let bounds = removal.coordinates.iter().flat_map(|&id| corners.map(|corner| (id, corner)));
        let bounds: Vec<_> = bounds.map(|(id, corner)| w.coordinate(b, id, corner)).collect();
        let is_removed = w.apply(b, &[removal.is_removed], &bounds)[0];
        b.give(is_removed);
    });
    call("is_removed", [group.batch, group.first_row, first_key])
}

/// Moves two corners so that all the indices of a range along a side lie between them.
fn widen(b: &mut Builder, [least, greatest]: [Expr; 2], side: Side, [start, end]: [Expr; 2]) {
    let count = Length::count().of(side.name());
    let positions = [("first", start), ("last", call("min", [end, count]) - 1), ("highest", count - 1)];
    let [first, last, highest] = positions.map(|(name, position)| {
        let index = moved(b, index_type().zero(), side, position, 0);
        b.var(name, index)
    });
    let wraps = b.var("wraps", false);
    b.each("step", Thread::rank(), |b, step| {
        let axis = b.bind("axis", Thread::rank() - 1 - step);
        b.update(least.at(axis), "+", select(wraps, 0, first.at(axis)));
        b.update(greatest.at(axis), "+", select(wraps, highest.at(axis), last.at(axis)));
        b.assign(wraps, wraps.or(!first.at(axis).eq(last.at(axis))));
    });
}
