//! Puts the sums of a softmax in a form that one walk over its keys computes, along with the greatest score.
//!
//! With `top` the greatest score, or the nearest finite float:
//!
//! ```text
//! sum(c * exp(score - shift) * value)  =  c * exp(top - shift) * sum(exp(score - top) * value)
//! ```
//!
//! `c` and `shift` are the same for all keys, and may depend on other folds. On the right nothing inside the sum does but
//! `top`, and a sum that was taken under a lower `top` is put right by one factor.

use super::products::Term;
use super::{
    Binary, Dims, Domain, Extreme, Fold, FoldKind, Graph, Id, Op, Over, Pass, Removal, Store, Type, Unary, values_of,
};
use std::collections::HashMap;

/// The parts of a pass that streams. Its first level is the greatest score. Its second is `weighted`, and the sum of
/// the weights if that is wanted.
#[derive(Clone)]
pub struct Stream {
    /// The dimensions that the first contraction sums over, its result, and its factors.
    pub inner: Dims,
    pub product: Id,
    pub queries: Id,
    pub keys: Id,
    /// What the author makes of `product`.
    pub score: Id,
    pub values: Id,
    /// The fold of the weights times the values.
    pub weighted: Id,
    pub removal: Removal,
}

/// A sum as the module's comment has it. Without `values` it is that of the weights.
struct Weighted {
    shift: Id,
    values: Vec<Term>,
    common: Vec<Term>,
}

impl Graph {
    /// One pass that makes all the stores, if they need a softmax between two contractions and no other fold.
    pub fn streamed(&mut self, stores: &[Store]) -> Option<Pass> {
        let grid = stores[0].dims;
        let nodes = self.reachable(&values_of(stores), true);
        let folds = Vec::from_iter(nodes.iter().copied().filter(|&id| matches!(self[id].op, Op::Fold(_))));
        let &[first, greatest, ref sums @ ..] = &folds[..] else { return None };
        let (Over::Dims(inner), _) = self.summand(first)? else { return None };
        let (keys, score) = self.greatest_of(greatest)?;
        let is_plain = |&id: &Id| match self[id].op {
            Op::Count { .. } | Op::Loop(..) | Op::Scatter(..) => false,
            Op::Load(memory, _) => stores.iter().all(|store| store.memory != memory),
            _ => true,
        };
        if stores.iter().any(|store| store.dims != grid)
            || !nodes.iter().all(is_plain)
            || keys.overlaps(grid.with(inner))
        {
            return None;
        }

        let forms = sums.iter().map(|&sum| self.weighted(sum, keys, score)).collect::<Option<Vec<_>>>()?;
        let [with_values] = Vec::from_iter(forms.iter().filter(|form| !form.values.is_empty()))[..] else {
            return None;
        };
        let values = self.product(&with_values.values);
        let mut factors = self.factors(first)?;
        factors.sort_by_key(|&factor| self.dims(factor).overlaps(keys));
        let [query_dims, key_dims] = factors.map(|factor| self.dims(factor).without(inner));
        let rows = query_dims.without(key_dims).without(self.dims(values));
        let columns = self.dims(values).without(self.dims(score));
        if query_dims.overlaps(keys)
            || !key_dims.includes(keys)
            || self.dims(score).overlaps(inner)
            || !self.reachable(&[score], false).contains(&first)
            || [rows, columns].contains(&Dims::default())
            || self.dims(score).with(columns).without(keys) != grid
        {
            return None;
        }

        let (always, lowest) = (self.boolean(true), self.float(f32::MIN));
        let key = self.add(Op::Field(0), Type::I32, &[greatest]);
        let greatest_score = self.binary(Binary::ValueOf, key, always);
        let top = self.binary(Binary::Max, greatest_score, lowest);
        let weights = self.exp_of_difference(score, top);
        let over_keys = Fold { over: Over::Dims(keys), skips: false, kind: FoldKind::Sum };
        let terms = [weights, self.binary(Binary::Mul, weights, values)];
        let totals = terms.map(|term| self.reduce(over_keys, term, always, always));

        let mut rewritten = HashMap::new();
        for (&sum, form) in sums.iter().zip(&forms) {
            self.put_right(sum, form, [top, totals[usize::from(!form.values.is_empty())]], &mut rewritten);
        }
        let results = self.substitute(&values_of(stores), rewritten, false);
        let needed = self.reachable(&results, false);
        let totals = totals.map(|total| self[total].operands[0]);
        if !needed.contains(&totals[1]) || needed.contains(&first) {
            return None;
        }

        let stream = Stream {
            inner,
            product: self.add(Op::Field(0), Type::F32, &[first]),
            queries: factors[0],
            keys: factors[1],
            score,
            values,
            weighted: totals[1],
            removal: self.removal(score),
        };
        Some(Pass {
            domain: Domain { grid, over: Some(Over::Dims(keys.with(inner.without(grid)))) },
            levels: vec![vec![greatest], totals.into_iter().filter(|total| needed.contains(total)).collect()],
            stores: stores.iter().zip(results).map(|(store, value)| Store { value, ..*store }).collect(),
            stream: Some(stream),
        })
    }

    /// `roots` with sums of weights that do not wait for the maximum of their scores, if there are any such.
    pub fn with_running_maxima(&mut self, roots: &[Id]) -> Option<Vec<Id>> {
        let mut folds = self.reachable(roots, true);
        folds.retain(|&id| matches!(self[id].op, Op::Fold(_)) && self.regions(id).is_empty());
        let found = folds.iter().find_map(|&greatest| {
            let (keys, score) = self.greatest_of(greatest).filter(|&(keys, score)| self.dims(score).includes(keys))?;
            let waits = |(sum, form): &(Id, Weighted)| {
                self.reachable(&[form.shift], false).contains(&greatest)
                    && form.values.iter().all(|term| self.dims(score).includes(self.dims(term.value)))
                    && self.dims(*sum) == self.dims(greatest)
            };
            let sums = folds.iter().filter_map(|&sum| Some((sum, self.weighted(sum, keys, score)?))).filter(waits);
            Some((greatest, keys, score, Vec::from_iter(sums))).filter(|(.., sums)| !sums.is_empty())
        });
        let (greatest, keys, score, sums) = found?;

        self.line = self.line_of(greatest);
        let values = Vec::from_iter(sums.iter().map(|(_, form)| self.product(&form.values)));
        let (running, mut rewritten) = (self.running_maximum(keys, score, &values), HashMap::new());
        for ((sum, form), &total) in sums.into_iter().zip(&running[1..]) {
            self.put_right(sum, &form, [running[0], total], &mut rewritten);
        }
        let roots = self.substitute(roots, rewritten, true);
        Some(self.with_running_maxima(&roots).unwrap_or(roots))
    }

    /// `top`, and the sum of each of the values under it. Both sides of a sum are scaled, which takes less than a choice
    /// between them. A finite `top` leaves an infinite score its weight, and a NaN is found in the sums.
    fn running_maximum(&mut self, keys: Dims, score: Id, values: &[Id]) -> Vec<Id> {
        let [zero, lowest, highest] = [0.0, f32::MIN, f32::MAX].map(|value| self.float(value));
        let (taps, mut identities) = ([&[score], values].concat(), vec![lowest]);
        identities.resize(taps.len(), zero);

        let [a, b] = self.combiner_arguments(&taps);
        let higher = self.named("max", &[a[0], b[0]]);
        let top = self.named("clamp", &[higher, lowest, highest]);
        let (scales, mut combined) = ([a[0], b[0]].map(|own| self.exp_of_difference(own, top)), vec![top]);
        for (&a, &b) in a.iter().zip(&b).skip(1) {
            let [a, b] = [(a, scales[0]), (b, scales[1])].map(|(total, scale)| self.binary(Binary::Mul, total, scale));
            combined.push(self.binary(Binary::Add, a, b));
        }
        self.fold(Fold { over: Over::Dims(keys), skips: false, kind: FoldKind::Custom }, &taps, &identities, &combined)
    }

    /// Notes what stands for a sum, whose weighted values have a `total` under `top`.
    fn put_right(&mut self, sum: Id, form: &Weighted, [top, total]: [Id; 2], rewritten: &mut HashMap<Id, Id>) {
        self.line = self.line_of(sum);
        let correction = self.exp_of_difference(top, form.shift);
        let total = self.binary(Binary::Mul, total, correction);
        let whole = self.product(&[&[Term { value: total, divides: false }], &form.common[..]].concat());
        // Its common factors may hold earlier sums.
        let whole = self.substitute(&[whole], rewritten.clone(), true)[0];
        rewritten.insert(self.add(Op::Field(0), Type::F32, &[sum]), whole);
    }

    /// The dimensions that a maximum of floats goes over, and the floats.
    fn greatest_of(&self, fold: Id) -> Option<(Dims, Id)> {
        let key = &self[self[fold].operands[0]];
        match (self[fold].op, key.op) {
            (
                Op::Fold(Fold { over: Over::Dims(dims), kind: FoldKind::Extreme(Extreme::Max), .. }),
                Op::Binary(Binary::KeyOf),
            ) => Some((dims, key.operands[0])),
            _ => None,
        }
    }

    fn weighted(&self, sum: Id, keys: Dims, score: Id) -> Option<Weighted> {
        let (_, value) = self.summand(sum).filter(|&(over, _)| over == Over::Dims(keys))?;
        let has_fold = |id: Id| self.reachable(&[id], false).into_iter().any(|id| matches!(self[id].op, Op::Fold(_)));
        let varies = |id: Id| self.dims(id).overlaps(keys);
        let terms = self.terms(value, |_, id| varies(id) && has_fold(id));
        let (varying, common): (Vec<_>, Vec<_>) = terms.into_iter().partition(|term| varies(term.value));
        let (weights, values): (Vec<Term>, Vec<_>) = varying.into_iter().partition(|term| has_fold(term.value));
        let [Term { value: weights, divides: false }] = weights[..] else { return None };
        let difference = (self[weights].op == Op::Unary(Unary::Exp)).then(|| &self[self[weights].operands[0]])?;
        match (difference.op, &difference.operands[..]) {
            (Op::Binary(Binary::Sub), &[shifted, shift]) if shifted == score && !varies(shift) => {
                Some(Weighted { shift, values, common })
            }
            _ => None,
        }
    }

    fn exp_of_difference(&mut self, a: Id, b: Id) -> Id {
        let difference = self.binary(Binary::Sub, a, b);
        self.unary(Unary::Exp, difference)
    }
}
