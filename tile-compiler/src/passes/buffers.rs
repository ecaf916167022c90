//! Packs temporaries into buffers, so that no pass binds more than WebGPU promises.

use super::Grouper;
use crate::ir::{Dims, Domain, Graph, Home, Id, Op, Store, Type, values_of};
use std::collections::HashMap;
use tile_abi::Memory;

/// The buffers that any WebGPU device can bind, less one for the parts of a split fold.
const BINDINGS: usize = 7;

/// Some words, side by side, at each point of some dimensions.
pub struct Buffer {
    pub dims: Dims,
    pub words: usize,
    /// The author's line that makes the first of them.
    pub line: usize,
}

/// A temporary of the IR is one word.
#[derive(Default)]
pub struct Temporaries {
    buffers: Vec<Buffer>,
    /// The buffer of each and its word there, once it is known.
    homes: Vec<Option<(usize, usize)>>,
}

impl Temporaries {
    pub fn fresh(&mut self, count: usize) -> Vec<Memory> {
        let first = self.homes.len();
        self.homes.resize(first + count, None);
        (first..first + count).map(Memory::Temporary).collect()
    }

    /// Puts what `stores` write along the same dimensions into one new buffer, and returns the new buffers.
    pub fn place(&mut self, stores: &[Store]) -> std::ops::Range<usize> {
        let first = self.buffers.len();
        for &Store { memory, dims, line, .. } in stores {
            let Memory::Temporary(index) = memory else { continue };
            if self.homes[index].is_none() {
                let buffer = (first..self.buffers.len()).find(|&buffer| self.buffers[buffer].dims == dims);
                let buffer = buffer.unwrap_or_else(|| {
                    self.buffers.push(Buffer { dims, words: 0, line });
                    self.buffers.len() - 1
                });
                self.homes[index] = Some((buffer, self.buffers[buffer].words));
                self.buffers[buffer].words += 1;
            }
        }
        first..self.buffers.len()
    }

    /// What tells buffers apart, for memory that is used along `dims`. One that is yet to be placed has only those.
    fn buffer_of(&self, memory: Memory, dims: Dims) -> (Option<Memory>, Dims) {
        let Memory::Temporary(index) = memory else { return (Some(memory), Dims::default()) };
        self.homes[index]
            .map_or((None, dims), |(buffer, _)| (Some(Memory::Temporary(buffer)), self.buffers[buffer].dims))
    }

    pub fn finish(self) -> (Vec<Buffer>, Vec<Home>) {
        let home = |home: Option<(usize, usize)>| {
            let (buffer, word) = home.expect("every temporary is stored");
            Home { buffer, word, words: self.buffers[buffer].words }
        };
        let homes = self.homes.into_iter().map(home).collect();
        (self.buffers, homes)
    }
}

/// A value of the type of `like`. A scalar is read by its place, which code can do wherever it stands.
pub(super) fn load_words(graph: &mut Graph, words: &[Memory], dims: Dims, like: Id) -> Id {
    let load = |graph: &mut Graph, word: usize| {
        if dims != Dims::default() {
            return graph.add(Op::Load(words[word], dims), Type::U32, &[]);
        }
        let operands = [graph.constant(Type::I32, 0), graph.boolean(true)];
        graph.add(Op::Read(words[word]), Type::U32, &operands)
    };
    graph.join_words(&[graph[like].ty], load)[0]
}

impl Grouper<'_> {
    /// If a pass would bind too many buffers, its loads from some temporaries that one buffer can replace.
    pub(super) fn loads_to_join(&self, domain: Domain, stores: &[Store]) -> Option<Vec<Id>> {
        let mut buffers: Vec<(_, Vec<Id>)> = Vec::new();
        // A scalar that a loop carries is read by its place, which is 0 in any buffer with no dimensions.
        let is_scalar = |memory| self.temporaries.buffer_of(memory, Dims::default()).1 == Dims::default();
        let reads =
            self.graph.reachable(&values_of(stores), true).into_iter().filter_map(|id| match self.graph[id].op {
                Op::Load(memory @ Memory::Temporary(_), dims) => Some((memory, dims, Some(id))),
                Op::Read(memory @ Memory::Temporary(_)) if is_scalar(memory) => {
                    Some((memory, Dims::default(), Some(id)))
                }
                op => Some((op.memory()?, Dims::default(), None)),
            });
        for (memory, dims, load) in reads.chain(stores.iter().map(|store| (store.memory, store.dims, None))) {
            let buffer = self.temporaries.buffer_of(memory, dims);
            match buffers.iter_mut().find(|(other, _)| *other == buffer) {
                Some((_, loads)) => loads.extend(load),
                None => buffers.push((buffer, Vec::from_iter(load))),
            }
        }
        if buffers.len() + usize::from(self.graph.needs_checked_loop(&values_of(stores))) <= BINDINGS {
            return None;
        }
        buffers.retain(|(_, loads)| !loads.is_empty());
        let largest_group = |buffers: &[((_, Dims), Vec<Id>)], are_alike: &dyn Fn(Dims, Dims) -> bool| {
            let group =
                |dims| buffers.iter().filter(|((_, other), _)| are_alike(dims, *other)).take(BINDINGS - 1).collect();
            let groups = buffers.iter().map(|((_, dims), _)| group(*dims));
            let largest = groups.filter(|group: &Vec<_>| group.len() > 1).max_by_key(Vec::len)?;
            Some(largest.into_iter().flat_map(|(_, loads)| loads).copied().collect())
        };
        largest_group(&buffers, &|a, b| a == b).or_else(|| {
            // Failing that, loads are repeated along more dimensions, but not newly along those that are folded.
            buffers.retain(|(_, loads)| loads.iter().all(|&load| matches!(self.graph[load].op, Op::Load(..))));
            largest_group(&buffers, &|a, b| domain.grid.includes(a) == domain.grid.includes(b))
        })
    }

    /// Adds a pass that copies what `loads` read into one buffer, and has `stores` read that.
    pub(super) fn join_buffers(&mut self, stores: Vec<Store>, loads: &[Id]) -> Vec<Store> {
        let dims = loads.iter().fold(Dims::default(), |dims, &load| dims.with(self.graph.dims(load)));
        let (mut copies, mut moved) = (Vec::new(), HashMap::new());
        for &load in loads {
            let memory = self.temporaries.fresh(1)[0];
            copies.push(Store { memory, dims, value: load, line: self.graph.line_of(load) });
            moved.insert(load, load_words(self.graph, &[memory], dims, load));
        }
        self.add_passes(copies);
        if loads.iter().all(|&load| self.graph.dims(load) == dims) {
            let (values, reads): (Vec<_>, Vec<_>) = self.known.iter().unzip();
            self.known = values.into_iter().zip(self.graph.substitute(&reads, moved.clone(), false)).collect();
        }
        self.substituted(stores, moved)
    }
}
