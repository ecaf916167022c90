//! The totals that the workgroups of an output save for a later dispatch.

use super::{Share, Team, Totals, Writer};
use crate::launch::parts::{Merging, Numbering, Parts};
use crate::layout::{Axis, Thread};
use crate::loops::{Builder, Expr, Type, call, select};

/// The parts of each level, one level after another.
pub struct Saved<'a> {
    w: Writer<'a>,
    team: &'a Team,
    memory: Expr,
    is_atomic: bool,
    /// The number of the thread's first output in the piece.
    first_output: Expr,
}

/// The binding that follows the pass's.
pub(super) fn memory(b: &mut Builder, w: Writer, is_atomic: bool) -> Expr {
    let word = if is_atomic { Type::Named("atomic<u32>") } else { Type::U32 };
    b.storage("parts", w.resources.bindings.len() + 1, word, true)
}

impl<'a> Saved<'a> {
    /// It `is_atomic` in a module whose workgroups may meet there instead.
    pub fn new(b: &mut Builder, w: Writer<'a>, team: &'a Team, is_atomic: bool) -> Self {
        let first_output = b.var("first_output", 0);
        b.each("axis", Thread::rank(), |b, axis| {
            let index = team.place.output.at(axis) - Axis::origin().along(axis);
            b.update(first_output, "+", index * Numbering::apart_in_piece().along(axis));
        });
        Self { w, team, memory: memory(b, w, is_atomic), is_atomic, first_output }
    }

    fn first_word(&self, level: usize, part: Expr, r: Expr) -> Expr {
        let before = Expr::count(self.w.levels[..level].iter().map(|level| level.words()).sum());
        let words = Expr::count(self.w.levels[level].words());
        (before * Parts::part_count() + part * words) * Parts::output_count() + (self.first_output + r) * words
    }

    fn load(&self, index: Expr) -> Expr {
        let place = self.memory.at(index);
        if self.is_atomic { call("atomicLoad", [place.prefixed("&")]) } else { place }
    }

    pub fn save(&self, b: &mut Builder, index: usize, totals: &Totals, part: Expr) {
        b.each("r", Thread::run(), |b, r| {
            b.when(self.team.share.lane.eq(0).and(self.team.place.has_output(r)), |b| {
                let first = b.bind("first_word", self.first_word(index, part, r));
                for (word, value) in self.w.levels[index].pack(b, self.w, &totals.at(r)).into_iter().enumerate() {
                    let place = self.memory.at(first + Expr::count(word));
                    if self.is_atomic {
                        b.call("atomicStore", [place.prefixed("&"), value])
                    } else {
                        b.assign(place, value)
                    }
                }
            });
        });
    }

    /// Combines this lane's share of all the parts, in any order.
    pub fn merge(&self, b: &mut Builder, index: usize, totals: &Totals) {
        let Share { lanes, lane, .. } = self.team.share;
        self.merge_some(b, index, totals, Parts::part_count(), |own| own * lanes + lane);
    }

    /// Combines this lane's stretch of the first `count` parts, in order.
    pub fn merge_in_order(&self, b: &mut Builder, index: usize, totals: &Totals, count: Expr) {
        let first = self.team.share.lane * Merging::merge_rounds() * Merging::merges();
        self.merge_some(b, index, totals, count, |own| first + own);
    }

    fn merge_some(&self, b: &mut Builder, index: usize, totals: &Totals, count: Expr, nth: impl Fn(Expr) -> Expr) {
        let level = &self.w.levels[index];
        b.repeat("round", Merging::merge_rounds(), |b, round| {
            b.each("i", Merging::merges(), |b, i| {
                let part = b.bind("merged", nth(round * Merging::merges() + i));
                b.each("r", Thread::run(), |b, r| {
                    b.comment("With no branch round them, the loads are all in flight at once.");
                    let exists = b.bind("exists", part.lt(count).and(self.team.place.has_output(r)));
                    let first = b.bind("first_word", select(exists, self.first_word(index, part, r), 0));
                    let word = |word| b.bind("word", self.load(first + Expr::count(word)));
                    let words: Vec<_> = (0..level.words()).map(word).collect();
                    let other = level.unpack(b, self.w, &words);
                    b.when(exists, |b| level.add(b, self.w, &totals.at(r), &other));
                });
            });
        });
    }
}
