//! Groups a program's stores into passes. A pass walks one grid and folds over one space; any other
//! fold that it needs is computed by an earlier pass and read from a temporary.

use crate::ir::{Dims, Graph, Id, Op, Over, Store, Type};
use std::collections::HashMap;
use tile_abi::Memory;

pub struct Lowered {
    pub passes: Vec<Pass>,
    /// The dimensions of each temporary.
    pub temporaries: Vec<Dims>,
}

pub struct Pass {
    pub domain: Domain,
    /// The folds, such that each needs only those of earlier levels.
    pub levels: Vec<Vec<Id>>,
    pub stores: Vec<Store>,
}

#[derive(Clone, Copy, PartialEq)]
pub struct Domain {
    pub grid: Dims,
    pub over: Option<Over>,
}

pub fn lower(graph: &mut Graph, stores: &[Store]) -> Lowered {
    let lowered = Lowered { passes: Vec::new(), temporaries: Vec::new() };
    let mut lowering = Lowering { graph, lowered, saved: HashMap::new() };
    let stores = lowering.snapshot_in_outs(stores.to_vec());
    lowering.add_passes(stores);
    lowering.lowered
}

struct Lowering<'a> {
    graph: &'a mut Graph,
    lowered: Lowered,
    /// The values that earlier passes left in temporaries, and the loads that read them.
    saved: HashMap<Id, Id>,
}

impl Lowering<'_> {
    /// An element that is updated in place is safe only if one thread loads it and then stores it.
    fn snapshot_in_outs(&mut self, stores: Vec<Store>) -> Vec<Store> {
        let first = self.domain_for(&stores[0]);
        if stores.iter().all(|store| store.dims == stores[0].dims && self.domain_for(store) == first) {
            return stores;
        }
        let is_stored = |memory| stores.iter().any(|store| store.memory == memory);
        let mut loads = self.graph.reachable(&values_of(&stores), true);
        loads.retain(|&id| matches!(self.graph[id].op, Op::Load(memory, _) if is_stored(memory)));
        self.save(&loads);
        self.reading_saved(stores, &loads)
    }

    fn add_passes(&mut self, stores: Vec<Store>) {
        let mut groups: Vec<(Domain, Vec<Store>)> = Vec::new();
        for store in stores {
            let domain = self.domain_for(&store);
            match groups.iter_mut().find(|(other, _)| *other == domain) {
                Some((_, group)) => group.push(store),
                None => groups.push((domain, vec![store])),
            }
        }
        for (domain, stores) in groups {
            let foreign = self.foreign_values(domain, &stores);
            self.save(&foreign);
            let stores = self.reading_saved(stores, &foreign);
            let levels = self.levels(&stores);
            self.lowered.passes.push(Pass { domain, levels, stores });
        }
    }

    /// Where a fold or a count must be computed.
    fn home(&self, id: Id) -> Option<Domain> {
        let over = match self.graph[id].op {
            Op::Fold(fold) => fold.over,
            Op::Count { window, .. } => Over::Window(window),
            _ => return None,
        };
        Some(Domain { grid: self.graph.dims(id), over: Some(over) })
    }

    /// The home of the last fold that makes the store's own points, if there is one.
    fn domain_for(&self, store: &Store) -> Domain {
        let fits = |domain: &Domain| match domain.over {
            Some(Over::Dims(folded)) => store.dims == domain.grid || store.dims == domain.grid.with(folded),
            _ => store.dims == domain.grid,
        };
        let needed = self.graph.reachable(&[store.value], false);
        needed
            .iter()
            .rev()
            .filter_map(|&id| self.home(id))
            .find(fits)
            .unwrap_or(Domain { grid: store.dims, over: None })
    }

    /// The results that a pass needs from other domains.
    fn foreign_values(&self, domain: Domain, stores: &[Store]) -> Vec<Id> {
        let (mut foreign, mut roots, mut entered) = (Vec::new(), values_of(stores), Vec::new());
        while !roots.is_empty() {
            for id in self.graph.reachable(&std::mem::take(&mut roots), false) {
                let source = match self.graph[id].op {
                    Op::Field(_) => self.graph[id].operands[0],
                    Op::Count { .. } => id,
                    _ => continue,
                };
                match self.home(source) {
                    Some(home) if home != domain && !foreign.contains(&id) => foreign.push(id),
                    Some(home) if home == domain && !entered.contains(&source) => {
                        entered.push(source);
                        roots.extend(&self.graph[source].operands);
                    }
                    _ => {}
                }
            }
        }
        foreign
    }

    fn save(&mut self, values: &[Id]) {
        let (mut stores, mut loads) = (Vec::new(), Vec::new());
        for &value in values.iter().filter(|value| !self.saved.contains_key(value)) {
            let (dims, line, first) =
                (self.graph.dims(value), self.graph.line_of(value), self.lowered.temporaries.len());
            self.graph.line = line;
            for word in self.graph.split_into_words(&[value]) {
                stores.push(Store {
                    memory: Memory::Temporary(self.lowered.temporaries.len()),
                    dims,
                    value: word,
                    line,
                });
                self.lowered.temporaries.push(dims);
            }
            let load =
                |graph: &mut Graph, word| graph.add(Op::Load(Memory::Temporary(first + word), dims), Type::U32, &[]);
            loads.push((value, self.graph.join_words(&[self.graph[value].ty], load)[0]));
        }
        self.add_passes(stores);
        self.saved.extend(loads);
    }

    fn reading_saved(&mut self, stores: Vec<Store>, saved: &[Id]) -> Vec<Store> {
        let loads = saved.iter().map(|id| (*id, self.saved[id])).collect();
        let values = self.graph.substitute(&values_of(&stores), loads, true);
        stores.into_iter().zip(values).map(|(store, value)| Store { value, ..store }).collect()
    }

    fn levels(&self, stores: &[Store]) -> Vec<Vec<Id>> {
        let mut levels: Vec<Vec<Id>> = Vec::new();
        let mut needed_levels = HashMap::new();
        for id in self.graph.reachable(&values_of(stores), true) {
            let mut needed = self.graph[id].operands.iter().map(|operand| needed_levels[operand]).max().unwrap_or(0);
            if matches!(self.graph[id].op, Op::Fold(_)) {
                levels.resize(levels.len().max(needed + 1), Vec::new());
                levels[needed].push(id);
                needed += 1;
            }
            needed_levels.insert(id, needed);
        }
        levels
    }
}

pub fn values_of(stores: &[Store]) -> Vec<Id> {
    stores.iter().map(|store| store.value).collect()
}
