//! The module of `lowering/crossed.rs`, which has its loop nest.

use super::storage::Storage;
use super::{Place, Tiles, Writer};
use crate::launch::crossed::Crossing;
use crate::layout::{Axis, Piece, Thread};
use crate::loops::{Builder, Expr, Type};
use tile_abi::IndexedBy;

/// A run's column and row in the tile.
type Spot = [Expr; 2];

pub fn module(b: &mut Builder, w: Writer) {
    let (Tiles { group, thread, .. }, threads) = (Tiles::new(b, None), Thread::threads());
    let (across, down) = (Crossing::runs_across(), Crossing::runs_down());
    let (corner, exists) = (Tiles::first_output(b, group), b.bind("exists", group.below(Piece::tile_count())));
    let place = |b: &mut Builder, spot| place_in_tile(b, w, corner, exists, spot);
    let loading = |nth: Expr| [thread.quotient(down) + nth * (threads / down), thread.low_digit(down)];
    let storing = |nth: Expr| [thread.low_digit(across), thread.quotient(across) + nth * (threads / across)];

    let runs = across * down / threads;
    let room = w.room_for_outputs(b, runs);
    let results = |nth: Expr| Vec::from_iter(room.iter().map(|results| results.at(nth)));
    let stages = Vec::from_iter(w.outputs.iter().map(|&(_, access)| Stage::new(b, w, access)));
    b.each("nth", runs, |b, nth| {
        let place = place(b, loading(nth));
        w.compute_outputs(b, place, &[], &results(nth));
    });
    b.each("nth", runs, |b, nth| {
        stages.iter().zip(results(nth)).for_each(|(stage, run)| stage.put(b, loading(nth), run));
    });
    b.barrier();
    b.each("nth", runs, |b, nth| {
        stages.iter().zip(results(nth)).for_each(|(stage, run)| stage.get(b, storing(nth), run));
        let place = place(b, storing(nth));
        w.store_computed(b, place, &results(nth));
    });
}

fn place_in_tile(b: &mut Builder, w: Writer, corner: Expr, exists: Expr, [column, row]: Spot) -> Place {
    let (output, live) = (b.var("own_output", corner), b.var("live", exists));
    // A loop, since a constant index must be in range at any rank.
    b.each("axis", Thread::rank(), |b, axis| {
        for (own, further, spare) in [(0, column * Thread::run(), w.most_skew(IndexedBy::Output)), (1, row, 0.into())] {
            b.when(axis.eq(own), |b| {
                b.update(output.at(axis), "+", further);
                b.assign(live, live.and(output.at(axis).below(Axis::end().along(axis) + spare)));
            });
        }
    });
    w.place(b, output, live)
}

/// The words of one output's tile, in workgroup memory.
struct Stage {
    storage: Storage,
    memory: Expr,
    /// Those of a run, and of a row. One more than a row needs keeps a column in different banks.
    words: Expr,
    row: Expr,
}

impl Stage {
    fn new(b: &mut Builder, w: Writer, access: usize) -> Self {
        let access = &w.resources.accesses[access];
        let storage = w.storage_of(b, access);
        let words = Thread::run() * Expr::count(storage.units) / storage.pack;
        let row = words * Crossing::runs_across() + 1;
        let memory = b.workgroup(&format!("{}_stage", access.name), Type::U32, 1.into(), row * Crossing::runs_down());
        Self { storage, memory, words, row }
    }

    fn word(&self, [column, row]: Spot, word: Expr) -> Expr {
        self.memory.at(row * self.row + column + word * Crossing::runs_across())
    }

    fn put(&self, b: &mut Builder, spot: Spot, run: Expr) {
        let storage = self.storage;
        b.each("w", self.words, |b, word| {
            b.assign(self.word(spot, word), storage.encode(|slot| storage.unit_of(run, word * storage.pack + slot)));
        });
    }

    fn get(&self, b: &mut Builder, spot: Spot, run: Expr) {
        let words = b.var("staged", Type::U32.array(self.words).zero());
        b.each("w", self.words, |b, word| b.assign(words.at(word), self.word(spot, word)));
        b.each("r", Thread::run(), |b, r| b.assign(run.at(r), self.storage.element(|word| words.at(word), r)));
    }
}
