//! Groups a program's stores into passes. A pass walks one grid and folds over one space; any other
//! fold that it needs is computed by an earlier pass and read from a temporary.

use crate::ir::{Dims, Graph, Id, Op, Over, Store, Tap, Type};
use std::collections::HashMap;
use tile_abi::Memory;

/// The buffers that any WebGPU device can bind, less one for the parts of a split fold.
const BINDINGS: usize = 7;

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
            let mut stores = self.reading_saved(stores, &foreign);
            while let Some(loads) = self.loads_to_join(domain, &stores) {
                stores = self.join_buffers(stores, &loads);
            }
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
        self.substituted(stores, loads)
    }

    fn substituted(&mut self, stores: Vec<Store>, replacements: HashMap<Id, Id>) -> Vec<Store> {
        let values = self.graph.substitute(&values_of(&stores), replacements, true);
        stores.into_iter().zip(values).map(|(store, value)| Store { value, ..store }).collect()
    }

    /// What tells buffers apart. The temporaries that one pass writes along the same dimensions share one.
    fn buffer_of(&self, memory: Memory) -> (Memory, Dims) {
        let Memory::Temporary(index) = memory else { return (memory, Dims::default()) };
        let writer = self.lowered.passes.iter().position(|pass| pass.stores.iter().any(|store| store.memory == memory));
        (Memory::Temporary(writer.unwrap_or(usize::MAX)), self.lowered.temporaries[index])
    }

    /// If a pass would bind too many buffers, its loads from some temporaries that one buffer can replace.
    fn loads_to_join(&self, domain: Domain, stores: &[Store]) -> Option<Vec<Id>> {
        let mut buffers: Vec<((Memory, Dims), Vec<Id>)> = Vec::new();
        let reads =
            self.graph.reachable(&values_of(stores), true).into_iter().filter_map(|id| match self.graph[id].op {
                Op::Load(memory @ Memory::Temporary(_), _) => Some((memory, Some(id))),
                Op::Load(memory, _) => Some((memory, None)),
                Op::Read(param) | Op::Tap(_, Tap::Input { param, .. } | Tap::Weight(param)) => {
                    Some((Memory::Param(param), None))
                }
                _ => None,
            });
        for (memory, load) in reads.chain(stores.iter().map(|store| (store.memory, None))) {
            let buffer = self.buffer_of(memory);
            match buffers.iter_mut().find(|(other, _)| *other == buffer) {
                Some((_, loads)) => loads.extend(load),
                None => buffers.push((buffer, Vec::from_iter(load))),
            }
        }
        if buffers.len() <= BINDINGS {
            return None;
        }
        buffers.retain(|(_, loads)| !loads.is_empty());
        let largest_group = |are_alike: &dyn Fn(Dims, Dims) -> bool| {
            let group =
                |dims| buffers.iter().filter(|((_, other), _)| are_alike(dims, *other)).take(BINDINGS - 1).collect();
            let groups = buffers.iter().map(|((_, dims), _)| group(*dims));
            groups.filter(|group: &Vec<_>| group.len() > 1).max_by_key(Vec::len)
        };
        // Failing that, values are repeated along more dimensions, but not newly along those that are folded.
        let group = largest_group(&|a, b| a == b)
            .or_else(|| largest_group(&|a, b| domain.grid.includes(a) == domain.grid.includes(b)))?;
        Some(group.into_iter().flat_map(|(_, loads)| loads).copied().collect())
    }

    /// Adds a pass that copies what `loads` read into one buffer, and has `stores` read that.
    fn join_buffers(&mut self, stores: Vec<Store>, loads: &[Id]) -> Vec<Store> {
        let dims = loads.iter().fold(Dims::default(), |dims, &load| dims.with(self.graph.dims(load)));
        let (mut copies, mut moved) = (Vec::new(), HashMap::new());
        for &load in loads {
            let memory = Memory::Temporary(self.lowered.temporaries.len());
            self.lowered.temporaries.push(dims);
            copies.push(Store { memory, dims, value: load, line: 0 });
            moved.insert(load, self.graph.add(Op::Load(memory, dims), Type::U32, &[]));
        }
        self.add_passes(copies);
        if loads.iter().all(|&load| self.graph.dims(load) == dims) {
            let (values, reads): (Vec<_>, Vec<_>) = self.saved.iter().unzip();
            self.saved = values.into_iter().zip(self.graph.substitute(&reads, moved.clone(), false)).collect();
        }
        self.substituted(stores, moved)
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
