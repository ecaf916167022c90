//! What one pass can make of a scan: work before it, stores and scatters after it, and folds along its dimension.

use super::Grouper;
use crate::ir::{Domain, Id, Op, Over, Store, values_of};
use tile_abi::Memory;

impl Grouper<'_> {
    /// Whether a value is the result of a scan, or of a fold that is made in step with one.
    pub(super) fn needs_scan(&self, id: Id) -> bool {
        matches!(self.home_of_result(id), Some(Domain { over: Some(Over::Scan(_)), .. }))
    }

    /// The results of a scan's domain that `stores` need sooner than its one walk has them: a fold's at any element, and
    /// a scan's as another's input.
    pub(super) fn needed_too_soon(&self, domain: Domain, stores: &[Store]) -> Vec<Id> {
        if !matches!(domain.over, Some(Over::Scan(_))) {
            return Vec::new();
        }
        let graph = &*self.graph;
        let is_own = |&id: &Id| self.home(id) == Some(domain);
        let nodes =
            graph.reachable_through(&values_of(stores), |id| !matches!(graph[id].op, Op::Fold(_)) || is_own(&id));
        let (scans, folds): (Vec<_>, Vec<_>) =
            nodes.into_iter().filter(is_own).partition(|&id| graph.as_scan(id).is_some());
        let inputs = |folds: &[Id]| Vec::from_iter(folds.iter().flat_map(|&id| &graph[id].operands).copied());
        let results = |roots: &[Id]| {
            graph.reachable(roots, false).into_iter().filter(|&id| self.home_of_result(id) == Some(domain))
        };
        let elements = stores.iter().filter(|store| store.dims != domain.grid).map(|store| store.value);
        let at_elements = results(&Vec::from_iter(elements.chain(inputs(&folds))));
        let mut early = Vec::from_iter(at_elements.filter(|&id| graph.as_scan(graph[id].operands[0]).is_none()));
        early.extend(results(&inputs(&scans)));
        early.sort_unstable();
        early.dedup();
        early
    }

    /// Takes the waiting stores that a scan which scatters can make on its way, with nothing more to load: the count of
    /// what a compaction keeps, say.
    pub(super) fn folds_in_step(&mut self, domain: Domain, stores: &[Store]) -> Vec<Store> {
        let graph = &*self.graph;
        let (Some(Over::Scan(scan)), Some(_)) = (domain.over, graph.as_scatter(stores[0].value)) else {
            return Vec::new();
        };
        let (own, beside) =
            (graph.reachable(&values_of(stores), true), Domain { over: Some(Over::Dims(scan.along())), ..domain });
        let is_arithmetic = |&id: &Id| graph[id].op.memory().is_none() && self.home(id).is_none();
        let is_at_hand = |id: &Id| own.contains(id) || is_arithmetic(id);
        let is_in_step = |store: &Store| {
            let (folds, others): (Vec<_>, Vec<_>) = (graph.reachable(&[store.value], false).into_iter())
                .partition(|&id| self.home(id) == Some(domain) || self.home(id) == Some(beside));
            let inputs = Vec::from_iter(folds.iter().flat_map(|&fold| &graph[fold].operands).copied());
            let is_in_out = matches!(store.memory, Memory::Param(param) if self.targets.is_in_out(param));
            (store.dims == domain.grid && !is_in_out && !folds.is_empty())
                && others.iter().all(is_arithmetic)
                && graph.reachable(&inputs, true).iter().all(is_at_hand)
        };
        let (taken, left) = self.waiting.iter().partition(|store| is_in_step(store));
        self.waiting = left;
        taken
    }
}
