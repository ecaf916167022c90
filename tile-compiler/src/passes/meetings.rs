//! Finds where the results of one domain meet in element-wise work. Their own pass then does that work, and hands on
//! fewer words: of five window sums, only the similarity that is made of them.

use super::{Grouper, grouped};
use crate::ir::{Domain, Graph, Id, Op, Store, Type, values_of};
use std::collections::{BTreeMap, BTreeSet, HashMap, VecDeque};

impl Grouper<'_> {
    /// Notes the meetings among all that `stores` need, so that none takes a result away from a later pass.
    pub(super) fn find_meetings(&mut self, stores: &[Store]) {
        let roots = values_of(stores);
        let nodes = self.graph.reachable(&roots, true);
        let mut users: HashMap<Id, Vec<Id>> = HashMap::new();
        for &id in &nodes {
            self.graph[id].operands.iter().for_each(|&operand| users.entry(operand).or_default().push(id));
        }
        for (home, results) in grouped(nodes.iter().copied(), |&id| self.home_of_result(id)) {
            // What runs as a loop hands nothing on.
            let may_nest = |domain: &Domain| self.nesting.is_some_and(|nesting| nesting.takes(domain.grid, true));
            let may_meet = results.len() > 1 && !self.needs_scan(results[0]);
            let Some(domain) = home.filter(|domain| may_meet && !may_nest(domain)) else { continue };
            let results = BTreeSet::from_iter(results);
            let work = self.work_on(domain, &results, &nodes);
            let mut network = Network::default();
            for &id in &work {
                // The words of a call's results are nodes of their own.
                let words = if self.graph[id].ty == Type::Several { UNLIMITED } else { self.graph[id].ty.words() };
                network.connect(End::Before(id), End::After(id), words);
                let to = |user: &Id| if work.contains(user) { End::Before(*user) } else { End::Outside };
                let leaves = roots.contains(&id).then_some(End::Outside);
                for next in users.get(&id).into_iter().flatten().map(to).chain(leaves) {
                    network.connect(End::After(id), next, UNLIMITED);
                }
            }
            results.iter().for_each(|&id| network.connect(End::Folds, End::Before(id), UNLIMITED));
            self.meetings.extend(network.narrowest().filter(|id| !results.contains(id)).map(|id| (id, domain)));
        }
    }

    /// `results`, and what their pass could make of them with no more buffers. A loop would change its schedule.
    fn work_on(&self, domain: Domain, results: &BTreeSet<Id>, nodes: &[Id]) -> BTreeSet<Id> {
        let graph: &Graph = self.graph;
        let folds = results.iter().flat_map(|&id| &graph[id].operands);
        let folded = graph.reachable(&Vec::from_iter(folds.flat_map(|&fold| &graph[fold].operands).copied()), false);
        let bound = Vec::from_iter(folded.into_iter().filter_map(|id| graph[id].op.memory()));
        let (mut work, mut possible) = (results.clone(), results.clone());
        for &id in nodes {
            let (op, operands) = (graph[id].op, &graph[id].operands);
            let is_element_wise = !matches!(
                op,
                Op::Fold(_)
                    | Op::Count { .. }
                    | Op::Tap(..)
                    | Op::Argument(_)
                    | Op::Carried(..)
                    | Op::Loop(..)
                    | Op::Scatter(..)
            );
            if is_element_wise
                && domain.grid.includes(graph.dims(id))
                && op.memory().is_none_or(|memory| bound.contains(&memory))
                && operands.iter().all(|operand| possible.contains(operand))
            {
                possible.insert(id);
                if operands.iter().any(|operand| work.contains(operand)) {
                    work.insert(id);
                }
            }
        }
        work
    }
}

const UNLIMITED: usize = usize::MAX / 2;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum End {
    Folds,
    Before(Id),
    After(Id),
    Outside,
}

/// Words flow from the folds to the other passes, through values that each carry only their own. It holds the room that
/// is left from one end to another.
#[derive(Default)]
struct Network(BTreeMap<End, BTreeMap<End, usize>>);

impl Network {
    fn room(&mut self, from: End, to: End) -> &mut usize {
        self.0.entry(from).or_default().entry(to).or_default()
    }

    fn connect(&mut self, from: End, to: End, words: usize) {
        *self.room(from, to) = words;
    }

    /// The ends that one more word can get to, each with the one before it.
    fn search(&self) -> BTreeMap<End, End> {
        let (mut reached, mut pending) = (BTreeMap::from([(End::Folds, End::Folds)]), VecDeque::from([End::Folds]));
        while let Some(from) = pending.pop_front().filter(|_| !reached.contains_key(&End::Outside)) {
            for (&to, &room) in self.0.get(&from).into_iter().flatten() {
                if room > 0 && !reached.contains_key(&to) {
                    reached.insert(to, from);
                    pending.push_back(to);
                }
            }
        }
        reached
    }

    /// The minimum cut that is nearest to the folds, so work moves only where that saves a word.
    fn narrowest(mut self) -> impl Iterator<Item = Id> {
        let mut reached = self.search();
        while reached.contains_key(&End::Outside) {
            let mut to = End::Outside;
            while to != End::Folds {
                let from = reached[&to];
                *self.room(from, to) -= 1;
                *self.room(to, from) += 1;
                to = from;
            }
            reached = self.search();
        }
        self.0.into_keys().filter_map(move |end| match end {
            End::Before(id) if reached.contains_key(&end) && !reached.contains_key(&End::After(id)) => Some(id),
            _ => None,
        })
    }
}
