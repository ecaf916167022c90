//! The threads of a workgroup that share an output, and how they combine their totals.

use super::{Level, Place, Share, Tiles, Totals, Writer};
use crate::layout::{Lanes, Piece, Thread};
use crate::loops::{Builder, Expr, Type};

pub struct Team {
    pub place: Place,
    pub share: Share,
    pub workgroup_id: Expr,
    /// Which of the dispatch's tiles it works on, and which of the workgroup's.
    pub tile: Expr,
    pub slot: Expr,
}

impl Team {
    /// Threads past the end of the grid take part too, since there are barriers ahead.
    pub fn new(b: &mut Builder, w: Writer) -> Self {
        let Tiles { group, thread, workgroup_id } = Tiles::new(b, w.subgroups.then(Lanes::subgroup));
        let (lanes, apart) = (Lanes::lanes(), Lanes::apart());
        let slot = b.bind("slot", thread.quotient(apart * lanes) * apart + thread.remainder(apart));
        let lane = b.bind("lane", thread.quotient(apart).remainder(lanes));
        let tile = b.bind("tile", group * (Thread::threads() / lanes) + slot);
        let (output, live) = (Tiles::first_output(b, tile), b.bind("live", tile.below(Piece::tile_count())));
        Self { place: w.place(b, output, live), share: Share { lanes, lane, ..Share::all() }, workgroup_id, tile, slot }
    }

    /// Combines by shuffles inside a subgroup, then in at most two stages through workgroup memory. Lane 0 gets the
    /// result, and with `for_all` every lane.
    pub fn combine(&self, b: &mut Builder, w: Writer, index: usize, totals: &Totals, for_all: bool) {
        let (level, Share { lanes, lane, .. }) = (&w.levels[index], self.share);
        let shuffled = if w.subgroups { Lanes::shuffled() } else { 1.into() };
        if w.subgroups {
            b.each("bit", Lanes::shuffles(), |b, bit| {
                b.each("r", Thread::run(), |b, r| {
                    let mask = Lanes::apart() << Type::U32.of([bit]);
                    let words: Vec<_> =
                        level.pack(b, w, &totals.at(r)).into_iter().map(|word| b.shuffle(word, mask)).collect();
                    let other = level.unpack(b, w, &words);
                    level.add(b, w, &totals.at(r), &other);
                });
            });
        }
        let (rows, leaders) = (lanes / shuffled, Lanes::leaders());
        let sides =
            [Lanes::exchanged_run() * Expr::count(level.words()), rows / leaders, leaders, Lanes::exchanged_tiles()];
        let memory = b.workgroup_box(&format!("exchange{index}"), Type::U32, 1.into(), &sides);
        let exchange = Exchange { w, level, totals, memory, slot: self.slot };
        b.when(rows.gt(1), |b| {
            let (row, speaks) =
                (b.bind("row", lane.quotient(shuffled)), b.bind("speaks", lane.remainder(shuffled).eq(0)));
            b.when(speaks, |b| exchange.publish(b, [row.quotient(leaders), row.remainder(leaders)]));
            b.barrier();
            b.when(rows.gt(leaders), |b| {
                b.when(speaks.and(row.lt(leaders)), |b| {
                    exchange.collect(b, rows / leaders, |i| [i, row]);
                    exchange.publish(b, [0.into(), row]);
                });
                b.barrier();
            });
            b.when(Expr::from(for_all).or(lane.eq(0)), |b| exchange.collect(b, leaders, |i| [0.into(), i]));
        });
    }
}

/// Workgroup memory with a row for each lane that is left after the shuffles. A row is named by its turn and its leader.
struct Exchange<'a> {
    w: Writer<'a>,
    level: &'a Level,
    totals: &'a Totals,
    memory: Expr,
    slot: Expr,
}

impl Exchange<'_> {
    fn words(&self, [turn, leader]: [Expr; 2], r: Expr) -> Vec<Expr> {
        let words = self.level.words();
        let word = |word| self.memory.at(r * Expr::count(words) + Expr::count(word)).at(turn).at(leader).at(self.slot);
        (0..words).map(word).collect()
    }

    fn publish(&self, b: &mut Builder, row: [Expr; 2]) {
        b.each("r", Thread::run(), |b, r| {
            let words = self.level.pack(b, self.w, &self.totals.at(r));
            self.words(row, r).into_iter().zip(words).for_each(|(place, word)| b.assign(place, word));
        });
    }

    /// Makes the totals those of `count` rows.
    fn collect(&self, b: &mut Builder, count: Expr, row: impl FnOnce(Expr) -> [Expr; 2]) {
        b.each("i", count, |b, i| {
            b.each("r", Thread::run(), |b, r| {
                let words: Vec<_> = self.words(row(i), r).into_iter().map(|word| b.bind("word", word)).collect();
                let other = self.level.unpack(b, self.w, &words);
                self.level.set_or_add(b, self.w, i.eq(0), &self.totals.at(r), &other);
            });
        });
    }
}
