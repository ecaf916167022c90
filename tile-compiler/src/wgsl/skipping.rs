//! Taps that a fold must leave out: those outside the input, and those past its last step.

use super::pass::site;
use super::totals::Level;
use crate::ir::{Dims, Graph, Id, Op, Over, Tap};
use tile_abi::{Border, IndexedBy, Usage};

pub fn skips(graph: &Graph, fold: Id) -> bool {
    matches!(graph[fold].op, Op::Fold(fold) if fold.skips)
}

/// How a level leaves out the taps that it must not count.
pub struct Skipping {
    /// The level's values, with those that skip on their own made to.
    pub values: Vec<Id>,
    /// Whether the whole total is left out where the tap is outside the input.
    outside: bool,
    /// Whether what is not loaded, and so reads as zero, gives the identity anyway.
    zero_is_identity: bool,
}

impl Skipping {
    pub fn of(graph: &mut Graph, grid: Dims, level: &Level) -> Self {
        let mut loads = graph.reachable(&level.values, false);
        loads.retain(|&id| matches!(site(graph, grid, id), Some((_, IndexedBy::Input, Usage::Load(Border::Zero)))));
        let zeros = loads.into_iter().map(|load| (load, graph.constant(graph[load].ty, 0))).collect();
        let zero_is_identity = graph.substitute(&level.values, zeros, false) == level.identities;
        let outside = level.fields.iter().all(|&(fold, _)| skips(graph, fold));
        let mut values = level.values.clone();
        for ((value, &identity), &(fold, _)) in values.iter_mut().zip(&level.identities).zip(&level.fields) {
            if let Op::Fold(crate::ir::Fold { over: Over::Window(window), skips: true, .. }) = graph[fold].op
                && !outside
            {
                let inside = graph.add(Op::Tap(window, Tap::IsInside), crate::ir::Type::Bool, &[]);
                *value = graph.select(inside, *value, identity);
            }
        }
        Self { values, outside, zero_is_identity }
    }

    /// What must hold of input `k` of a step for it to count.
    pub fn conditions(&self) -> Vec<&'static str> {
        match (self.zero_is_identity, self.outside) {
            (true, _) => vec![],
            (false, true) => vec!["step.counts", "is_inside(step, k)"],
            (false, false) => vec!["step.counts"],
        }
    }
}
