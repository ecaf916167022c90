//! A thread's walks over the space of a pass: one for each level, and one for the stores along it.

use super::operations::loop_type;
use super::{Level, Loaded, Place, Point, Share, Step, Totals, Writer};
use crate::ir::Id;
use crate::layout::{Steps, Thread};
use crate::loops::{Builder, Expr, Type};
use tile_abi::IndexedBy;

pub struct Walk<'a> {
    w: Writer<'a>,
    place: Place,
    share: Share,
    /// The loads at the thread's outputs.
    loaded: Loaded,
    /// The inputs that several walks need. Under `KEEP` there is one round, and they are loaded once.
    kept: Loaded,
    /// Those of the levels so far.
    totals: Vec<Totals>,
}

fn lanes_type(w: Writer, load: Id) -> Type {
    loop_type(w.graph[load].ty).array(Thread::span())
}

impl<'a> Walk<'a> {
    pub fn new(b: &mut Builder, w: Writer<'a>, place: Place, share: Share) -> Self {
        let mut walks: Vec<_> = w.levels.iter().map(|level| level.values.clone()).collect();
        walks.push(w.elements.iter().map(|(store, _)| store.value).collect());
        let loaded = w.load_outputs(b, &walks.concat(), place);
        let mut loads: Vec<_> = walks.iter().flat_map(|roots| w.loads(roots, IndexedBy::Input)).collect();
        loads.sort_unstable();
        let repeated: Vec<_> =
            loads.chunk_by(Id::eq).filter(|repeats| repeats.len() > 1).map(|repeats| repeats[0]).collect();
        let mut walk = Self { w, place, share, loaded, kept: Loaded::new(), totals: Vec::new() };
        walk.kept = walk.load_round(b, &repeated, 0.into(), "kept", Steps::keep());
        walk
    }

    /// Makes each of `loads` for every step of a round, if it `is_wanted`.
    fn load_round(&self, b: &mut Builder, loads: &[Id], round: Expr, name: &str, is_wanted: Expr) -> Loaded {
        let Self { w, place, share, .. } = *self;
        let declare = |&id: &Id| {
            let ty = lanes_type(w, id).array(Steps::unroll());
            (id, b.var(&format!("{}_{name}", w.access(id).name), ty.zero()))
        };
        let loaded: Loaded = loads.iter().map(declare).collect();
        b.when(Expr::from(!loads.is_empty()).and(is_wanted), |b| {
            b.each("turn", Steps::unroll(), |b, turn| {
                let step = w.step(b, place, share, round, turn);
                for &id in loads {
                    let lanes = w.load_input(b, id, place, step);
                    b.assign(loaded[&id].at(turn), lanes);
                }
            });
        });
        loaded
    }

    /// Every other walk goes backwards, and so starts on what the one before left in the cache.
    fn each_round(&self, b: &mut Builder, body: impl FnOnce(&mut Builder, Expr)) {
        let is_backwards = (self.totals.len() % 2 == 1) != self.share.starts_backwards;
        b.repeat("round", Steps::rounds(), |b, round| {
            body(b, if is_backwards { Steps::rounds() - 1 - round } else { round })
        });
    }

    /// The steps of a round, each with the inputs that `roots` need.
    fn each_step(&self, b: &mut Builder, round: Expr, roots: &[Id], body: impl FnOnce(&mut Builder, Point, Step)) {
        let Self { w, place, share, .. } = *self;
        let loads = w.loads(roots, IndexedBy::Input);
        let early = if w.loads_ahead && share.lanes.as_integer().is_none() { &loads[..] } else { &[] };
        let ahead = self.load_round(b, early, round, "ahead", Steps::ahead());
        b.each("turn", Steps::unroll(), |b, turn| {
            let step = w.step(b, place, share, round, turn);
            let mut loaded = w.load_inputs(b, roots, |b, id| {
                let fresh = w.load_input(b, id, place, step);
                if !self.kept.contains_key(&id) && !ahead.contains_key(&id) {
                    return fresh;
                }
                let (lanes, mut is_held) = (b.var("lanes", lanes_type(w, id).zero()), Expr::from(false));
                for (held, is_used) in [(&self.kept, Steps::keep()), (&ahead, Steps::ahead())] {
                    if let Some(held) = held.get(&id) {
                        b.when(is_used, |b| b.assign(lanes, held.at(turn)));
                        is_held = is_held.or(is_used);
                    }
                }
                b.when(!is_held, |b| b.assign(lanes, fresh));
                lanes
            });
            loaded.extend(&self.loaded);
            body(b, Point { place, loaded: &loaded, totals: &self.totals, r: 0.into(), tap: None }, step);
        });
    }

    /// Takes each level in turn. `level` is given its number and its identities, and leaves its totals in those.
    pub fn each_level(&mut self, b: &mut Builder, mut level: impl FnMut(&mut Builder, &Self, usize, &Level, &Totals)) {
        for (index, folds) in self.w.body().levels.iter().enumerate() {
            let totals = folds.identities(b, self.w, "total", Thread::run());
            level(b, self, index, folds, &totals);
            self.totals.push(totals);
        }
    }

    /// Folds this thread's share of a level.
    pub fn fold(&self, b: &mut Builder, level: &Level, totals: &Totals) {
        let w = self.w;
        self.each_round(b, |b, round| {
            // Adding short sums to the long ones keeps rounding errors small.
            let partial = level.identities(b, w, "partial", Thread::run());
            self.each_step(b, round, &level.values, |b, point, step| w.take_taps(b, level, point, step, &partial));
            b.each("r", Thread::run(), |b, r| {
                let [rounds, _] = Steps::rounds().halves();
                level.set_or_add(b, w, rounds.eq(1), &totals.at(r), &partial.at(r));
            });
        });
    }

    /// Whether every thread of an output needs a level's totals, and not just the one that stores it.
    pub fn is_needed_by_all(&self, level: usize) -> bool {
        level + 1 < self.w.levels.len() || !self.w.elements.is_empty()
    }

    /// Makes the stores. Of the threads that share some outputs, only the `owner` stores those.
    pub fn finish(self, b: &mut Builder, owner: Expr) {
        let roots: Vec<_> = self.w.elements.iter().map(|(store, _)| store.value).collect();
        if !roots.is_empty() {
            self.each_round(b, |b, round| {
                self.each_step(b, round, &roots, |b, point, step| self.w.store_elements(b, point, step));
            });
        }
        self.w.store_outputs(b, self.place, &self.totals, owner);
    }

    /// For a caller that makes the stores itself.
    pub fn into_totals(self) -> Vec<Totals> {
        self.totals
    }
}
