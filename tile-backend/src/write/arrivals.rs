//! Workgroups that share an output merge their parts within one dispatch. None waits: the last to arrive does it.
//!
//! WGSL's atomics promise no order between two words, so the order comes from their results. A part is swapped for the
//! zeros in its cells, and is counted only if it got zeros back. Whoever counts the last swaps zeros in again. Had it come
//! to a cell before that cell's part did, the count that sent it there would have been caused by its own swap.

use super::parts::memory;
use super::{Team, Totals, Writer};
use crate::launch::arrivals::Arriving;
use crate::launch::parts::Parts;
use crate::layout::{Piece, Thread};
use crate::loops::{Builder, Expr, Type, call};

/// The device's zeros hold a count for each tile, and then the cells. Those of neighbouring tiles are adjacent.
#[derive(Clone, Copy)]
pub struct Meeting<'a> {
    w: Writer<'a>,
    team: &'a Team,
    memory: Expr,
}

fn zero() -> Expr {
    Expr::literal("0u")
}

impl<'a> Meeting<'a> {
    pub fn new(b: &mut Builder, w: Writer<'a>, team: &'a Team) -> Self {
        Self { w, team, memory: memory(b, w, true) }
    }

    fn cell(&self, part: Expr, r: Expr, word: usize) -> Expr {
        let row = r * Expr::count(self.w.levels[0].words()) + Expr::count(word);
        (row * Parts::part_count() + part + 1) * Piece::tile_count() + self.team.tile
    }

    fn swap(&self, b: &mut Builder, index: Expr, word: Expr) -> Expr {
        b.snapshot("swapped", call("atomicExchange", [self.memory.at(index).prefixed("&"), word]))
    }

    /// Hands in lane 0's `totals`, and says whether theirs was the last part. Each lane is then left with the totals of its
    /// share of the parts, and otherwise with identities.
    pub fn attend(&self, b: &mut Builder, totals: &Totals, part: Expr) -> Expr {
        let is_last = self.arrive(b, totals, part);
        b.each("r", Thread::run(), |b, r| {
            let identity = self.w.levels[0].identity(b, self.w);
            totals.set(b, r, &identity);
        });
        b.when(is_last, |b| self.take(b, totals));
        is_last
    }

    fn arrive(&self, b: &mut Builder, totals: &Totals, part: Expr) -> Expr {
        let Self { w, team, .. } = *self;
        // Each tile's place in the order of arrival. It takes no room in a dispatch that has no meeting.
        let places = b.workgroup("arrivals", Type::U32, Arriving::meetings(), Arriving::meeting_tiles());
        let (place, last) = (places.at(team.slot), Type::U32.of([Parts::part_count() - 1]));
        b.when(team.share.lane.eq(0).and(team.place.live), |b| {
            let found = b.var("found", zero());
            b.each("r", Thread::run(), |b, r| {
                for (word, value) in w.levels[0].pack(b, w, &totals.at(r)).into_iter().enumerate() {
                    let before = self.swap(b, self.cell(part, r, word), value);
                    b.update(found, "|", before);
                }
            });
            let count = self.memory.at(team.tile).prefixed("&");
            let earlier = b.snapshot("earlier", call("atomicAdd", [count, Type::U32.of([found.eq(zero())])]));
            b.assign(place, earlier);
            b.when(earlier.eq(last), |b| b.call("atomicStore", [count, zero()]));
        });
        b.barrier();
        b.snapshot("is_last", team.place.live.and(place.eq(last)))
    }

    /// A lane's share is the same whichever workgroup came last, and so is the result.
    fn take(&self, b: &mut Builder, totals: &Totals) {
        let (Self { w, team, .. }, level) = (*self, &self.w.levels[0]);
        b.each("i", Arriving::taken_parts(), |b, i| {
            let part = b.bind("taken", i * team.share.lanes + team.share.lane);
            b.when(Arriving::takes_evenly().or(part.lt(Parts::part_count())), |b| {
                b.each("r", Thread::run(), |b, r| {
                    let words = (0..level.words()).map(|word| self.swap(b, self.cell(part, r, word), zero()));
                    let words = Vec::from_iter(words);
                    let other = level.unpack(b, w, &words);
                    level.set_or_add(b, w, i.eq(0), &totals.at(r), &other);
                });
            });
        });
    }
}
