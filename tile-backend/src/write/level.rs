//! The folds of a pass that do not depend on each other, side by side as one.

use super::Writer;
use super::operations::loop_type;
use super::resources::Site;
use crate::ir::{Dims, Fold, Graph, Id, Op, Over, Tap, Type};
use crate::layout::Thread;
use crate::loops::{Builder, Expr, select};
use std::collections::HashMap;
use tile_abi::{Border, IndexedBy, Usage};

pub struct Level {
    /// The fold, and the field of it, that each field of the total is.
    pub fields: Vec<(Id, usize)>,
    /// What a tap adds.
    pub values: Vec<Id>,
    identities: Vec<Id>,
    /// These three are over the arguments of a combiner, or for `unpacked` over words.
    combined: Vec<Id>,
    packed: Vec<Id>,
    unpacked: Vec<Id>,
    /// Whether the whole total is left out where the tap is outside the input.
    pub skips_outside: bool,
    /// Whether what is not loaded, and so reads as zero, gives the identity anyway.
    pub zero_is_identity: bool,
}

impl Level {
    pub fn new(graph: &mut Graph, grid: Dims, folds: &[Id]) -> Self {
        let part = |graph: &Graph, part: usize| -> Vec<_> {
            folds.iter().flat_map(|&fold| graph.parts_of(fold)[part].to_vec()).collect()
        };
        let (mut values, identities) = (part(graph, 0), part(graph, 1));
        let [a, b] = graph.combiner_arguments(&values);
        let (mut fields, mut combined) = (Vec::new(), Vec::new());
        for &fold in folds {
            let [own_values, _, own_combined] = graph.parts_of(fold).map(<[Id]>::to_vec);
            let [own_a, own_b] = graph.combiner_arguments(&own_values);
            let renumbered = own_a.into_iter().zip(&a[fields.len()..]).chain(own_b.into_iter().zip(&b[fields.len()..]));
            let renumbered: HashMap<_, _> = renumbered.map(|(own, &shared)| (own, shared)).collect();
            combined.extend(graph.substitute(&own_combined, renumbered, false));
            fields.extend((0..own_values.len()).map(|field| (fold, field)));
        }

        let mut loads = graph.reachable(&values, false);
        let reads_zero = |site: Site| (site.by, site.usage) == (IndexedBy::Input, Usage::Load(Border::Zero));
        loads.retain(|&id| Site::of(graph, grid, id).is_some_and(reads_zero));
        let zeros = loads.into_iter().map(|load| (load, graph.constant(graph[load].ty, 0))).collect();
        let zero_is_identity = graph.substitute(&values, zeros, false) == identities;

        graph.line = 0;
        let skips_outside = folds.iter().all(|&fold| matches!(graph[fold].op, Op::Fold(Fold { skips: true, .. })));
        for ((value, &identity), &(fold, _)) in values.iter_mut().zip(&identities).zip(&fields) {
            if let Op::Fold(Fold { over: Over::Window(window), skips: true, .. }) = graph[fold].op
                && !skips_outside
            {
                let inside = graph.add(Op::Tap(window, Tap::IsInside), Type::Bool, &[]);
                *value = graph.select(inside, *value, identity);
            }
        }
        let types: Vec<_> = values.iter().map(|&value| graph[value].ty).collect();
        let packed = graph.split_into_words(&a);
        let unpacked = graph.join_words(&types, |graph, word| graph.add(Op::Argument(word), Type::U32, &[]));
        Self { fields, values, identities, combined, packed, unpacked, skips_outside, zero_is_identity }
    }

    /// Which of the totals a field of a fold is. A scan's are those with the element at hand, and then those without.
    pub fn position_of(&self, fold: Id, field: usize) -> Option<usize> {
        let first = self.fields.iter().position(|&(own, _)| own == fold)?;
        let count = self.fields.iter().filter(|&&(own, _)| own == fold).count();
        Some(field / count * self.fields.len() + first + field % count)
    }

    pub fn words(&self) -> usize {
        self.packed.len()
    }

    pub fn identity(&self, b: &mut Builder, w: Writer) -> Vec<Expr> {
        w.apply(b, &self.identities, &[])
    }

    pub fn pack(&self, b: &mut Builder, w: Writer, total: &[Expr]) -> Vec<Expr> {
        w.apply(b, &self.packed, total)
    }

    pub fn unpack(&self, b: &mut Builder, w: Writer, words: &[Expr]) -> Vec<Expr> {
        w.apply(b, &self.unpacked, words)
    }

    /// Combines `value` into `total`.
    pub fn add(&self, b: &mut Builder, w: Writer, total: &[Expr], value: &[Expr]) {
        self.set_or_add(b, w, false.into(), total, value);
    }

    /// The first value needs no sum with the identity, which a driver would have to keep for the sign of zero.
    pub fn set_or_add(&self, b: &mut Builder, w: Writer, is_first: Expr, total: &[Expr], value: &[Expr]) {
        let combined = w.apply(b, &self.combined, &[total, value].concat());
        let mut fields: Vec<_> =
            value.iter().zip(combined).map(|(&value, combined)| select(is_first, value, combined)).collect();
        if fields.len() > 1 {
            // Each field's new value may depend on every old one.
            fields.iter_mut().for_each(|field| *field = b.snapshot("combined", *field));
        }
        assign(b, total, &fields);
    }

    /// One total that is yet to be assigned.
    pub fn variable(&self, b: &mut Builder, w: Writer, name: &str) -> Vec<Expr> {
        self.values.iter().map(|&value| b.var(name, loop_type(w.graph[value].ty).zero())).collect()
    }

    /// `value` where it counts, and else the identity.
    pub fn masked(&self, b: &mut Builder, w: Writer, value: Vec<Expr>, counts: Expr) -> Vec<Expr> {
        if counts.as_bool() == Some(true) {
            return value;
        }
        let counts = b.bind("counted", counts);
        value.into_iter().zip(self.identity(b, w)).map(|(value, identity)| select(counts, value, identity)).collect()
    }

    /// `length` totals that are yet to be assigned.
    pub fn blank(&self, b: &mut Builder, w: Writer, name: &str, length: Expr) -> Totals {
        let array = |&value: &Id| b.var(name, loop_type(w.graph[value].ty).array(length).zero());
        Totals { fields: self.values.iter().map(array).collect(), first: 0.into() }
    }

    pub fn copy_of_run(&self, b: &mut Builder, w: Writer, name: &str, totals: &Totals) -> Totals {
        let copy = self.blank(b, w, name, Thread::run());
        b.each("r", Thread::run(), |b, r| copy.set(b, r, &totals.at(r)));
        copy
    }

    pub fn identities(&self, b: &mut Builder, w: Writer, name: &str, length: Expr) -> Totals {
        let totals = self.blank(b, w, name, length);
        if self.identities.iter().any(|&identity| w.graph.as_constant(identity) != Some(0)) {
            b.each("r", length, |b, r| {
                let identity = self.identity(b, w);
                totals.set(b, r, &identity);
            });
        }
        totals
    }
}

/// A private array for each field.
#[derive(Clone)]
pub struct Totals {
    fields: Vec<Expr>,
    first: Expr,
}

impl Totals {
    pub fn at(&self, index: impl Into<Expr>) -> Vec<Expr> {
        let index = self.first + index;
        self.fields.iter().map(|field| field.at(index)).collect()
    }

    /// The same totals, numbered from one of them.
    pub fn from(&self, first: Expr) -> Self {
        Self { first: self.first + first, ..self.clone() }
    }

    /// The fields of both.
    pub fn beside(&self, other: &Self) -> Self {
        Self { fields: [&self.fields[..], &other.fields].concat(), first: self.first }
    }

    pub fn set(&self, b: &mut Builder, index: impl Into<Expr>, value: &[Expr]) {
        assign(b, &self.at(index), value);
    }
}

pub fn assign(b: &mut Builder, places: &[Expr], values: &[Expr]) {
    places.iter().zip(values).for_each(|(&place, &value)| b.assign(place, value));
}
