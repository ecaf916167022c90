//! Makes passes of a loop that holds folds, for a launch to repeat.
//!
//! What the loop carries has two sets of temporaries, which change places before each turn. A turn reads the first and
//! writes the second, so the second also takes the initial values, and in the end holds the results.

use super::buffers::load_words;
use super::{Grouper, store_words};
use crate::ir::{Binary, Dims, Graph, Id, LoopParts, Op, Store, Type, Unary, values_of};
use std::collections::HashMap;
use tile_abi::{Count, Memory, Repeat, Scalar, Turns};
use tile_backend::control;

impl Grouper<'_> {
    /// Adds the passes of the loops that `stores` need, and has them read the results.
    pub(super) fn with_repeats_done(&mut self, mut stores: Vec<Store>) -> Vec<Store> {
        loop {
            let needed = self.graph.reachable(&values_of(&stores), true);
            let is_ready = |&&id: &&Id| self.graph.holds_folds(id) && self.graph.regions(id).is_empty();
            let Some(&id) = needed.iter().find(is_ready) else { return stores };
            let results = self.repeat(id);
            let result = |&user: &Id| match self.graph[user].op {
                Op::Field(field) if self.graph[user].operands[0] == id => Some((user, results[field])),
                _ => None,
            };
            let replacements = needed.iter().filter_map(result).collect();
            stores = self.substituted(stores, replacements);
        }
    }

    fn repeat(&mut self, id: Id) -> Vec<Id> {
        let (line, mut parts) = (self.graph.line_of(id), self.graph.loop_parts(id));
        self.nest.push(self.graph.region_of(id));
        let turns = self.turns(&parts);
        if let Turns::Counted { changes_last: false, .. } = turns {
            parts.stops = self.graph.boolean(false);
        }
        let [carried, initial, next] = without_stop(self.graph, id, parts);
        let mut fresh =
            || Vec::from_iter(carried.iter().map(|&value| self.temporaries.fresh(self.graph[value].ty.words())));
        let (read, written) = (fresh(), fresh());
        let stores = |graph: &mut Graph, words: &[Vec<Memory>], values: &[Id]| -> Vec<_> {
            let fields = 0..carried.len();
            fields
                .flat_map(|field| store_words(graph, &words[field], graph.dims(carried[field]), values[field], line))
                .collect()
        };
        let loads = |graph: &mut Graph, words: &[Vec<Memory>]| -> Vec<_> {
            carried
                .iter()
                .zip(words)
                .map(|(&value, words)| load_words(graph, words, graph.dims(value), value))
                .collect()
        };
        let buffers = [&read, &written].map(|words| self.temporaries.place(&stores(self.graph, words, &carried)));
        let [first, second] = buffers;

        let first_turn = stores(self.graph, &written, &initial);
        self.find_meetings(&first_turn);
        self.add_passes(first_turn);
        let (index, start) = (self.repeats.len(), self.passes.len());
        self.repeats.push(Repeat { passes: (start, start), turns, swaps: first.zip(second).collect() });
        let before: HashMap<_, _> = carried.iter().copied().zip(loads(self.graph, &read)).collect();
        let turn = stores(self.graph, &written, &next);
        let turn = self.substituted(turn, before);
        let turn = self.with_repeats_done(turn);
        self.find_meetings(&turn);
        self.add_passes(turn);
        self.repeats[index].passes.1 = self.passes.len();
        self.nest.pop();
        loads(self.graph, &written)
    }

    /// Of the innermost loop of the nest. A checked loop must not run in a turn after a stop, so a launch counts the turns
    /// of any loop that needs one.
    fn turns(&self, parts: &LoopParts) -> Turns {
        let is_own = |id: &&Id| Some(&self.graph.region_of(**id)) == self.nest.last();
        if self.graph.needs_checked_loop(&Vec::from_iter(self.loops.iter().filter(is_own).copied())) {
            let control =
                control::extract(self.graph, &self.loops, &self.nest).expect("the front end has checked this");
            return Turns::Counted { control, changes_last: parts.stopped != parts.carried };
        }
        Turns::Fixed(match self.graph[parts.count].op {
            Op::Constant(turns) => Count::Known(turns as usize),
            Op::Uniform(Scalar::Constant(index)) => Count::Constant(index),
            _ => unreachable!("only the author's loops hold folds"),
        })
    }
}

/// The carried, initial and next values of a loop that takes all its turns. Those after a stop change nothing.
fn without_stop(graph: &mut Graph, id: Id, parts: LoopParts) -> [Vec<Id>; 3] {
    let LoopParts { stops, mut carried, mut initial, stopped, mut next, .. } = parts;
    if let (Op::Loop(region, _), false) = (graph[id].op, graph.as_constant(stops) == Some(0)) {
        let is_running = graph.carried(region, usize::MAX, Type::Bool, Dims::default());
        for field in 0..carried.len() {
            let changed = graph.select(stops, stopped[field], next[field]);
            next[field] = graph.select(is_running, changed, carried[field]);
        }
        let goes_on = graph.unary(Unary::Not, stops);
        next.push(graph.binary(Binary::And, is_running, goes_on));
        initial.push(graph.boolean(true));
        carried.push(is_running);
    }
    [carried, initial, next]
}
