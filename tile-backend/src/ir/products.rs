//! Finds the sums of products whose factors each have dimensions of their own, so that a block of outputs shares them.

use super::{Binary, Dims, Fold, FoldKind, Graph, Id, Op, Over, Tap, Type};

/// One of the values that a product multiplies, or divides by.
#[derive(Clone, Copy)]
pub(super) struct Term {
    pub value: Id,
    pub divides: bool,
}

impl Graph {
    /// What a sum of floats goes over, and what it adds.
    pub fn summand(&self, fold: Id) -> Option<(Over, Id)> {
        let Op::Fold(Fold { over, kind: FoldKind::Sum, .. }) = self[fold].op else { return None };
        Some((over, self[fold].operands[0])).filter(|&(_, value)| self[value].ty == Type::F32)
    }

    /// The left and the right factor of a fold that is a contraction. Under a window, the left one has the inputs.
    pub fn factors(&mut self, fold: Id) -> Option<[Id; 2]> {
        let (over, value) = self.summand(fold)?;
        let kept = self.dims(fold);
        let mut splits = [false, true].into_iter().filter_map(|is_regrouped| {
            let terms = self.terms(value, |graph, id| id == value || (is_regrouped && graph.dims(id).includes(kept)));
            match over {
                Over::Dims(folded) => self.split_by_dims(terms, folded),
                Over::Window(_) => self.split_by_inputs(terms),
                Over::Scan(_) => None,
            }
        });
        let halves = splits.next()?;
        self.line = self.line_of(value);
        Some(halves.map(|terms| self.product(&terms)))
    }

    /// Takes a value apart at the products and quotients that are `open`.
    pub(super) fn terms(&self, value: Id, is_open: impl Fn(&Self, Id) -> bool) -> Vec<Term> {
        /// A value that is squared again and again has a term for each path to it.
        const MAX_TERMS: usize = 16;
        let (mut terms, mut pending) = (Vec::new(), vec![value]);
        while let Some(value) = pending.pop() {
            let opens = terms.len() + pending.len() < MAX_TERMS && is_open(self, value);
            match (self[value].op, &self[value].operands[..]) {
                (Op::Binary(Binary::Mul), &[a, b]) if opens => pending.extend([b, a]),
                (Op::Binary(Binary::Div), &[a, b]) if opens => {
                    pending.push(a);
                    terms.push(Term { value: b, divides: true });
                }
                _ => terms.push(Term { value, divides: false }),
            }
        }
        terms.sort_by_key(|term| term.divides);
        terms
    }

    pub(super) fn product(&mut self, terms: &[Term]) -> Id {
        let (first, rest) = match terms {
            [Term { value, divides: false }, rest @ ..] => (*value, rest),
            all => (self.float(1.0), all),
        };
        let operator = |term: &Term| if term.divides { Binary::Div } else { Binary::Mul };
        rest.iter().fold(first, |product, term| self.binary(operator(term), product, term.value))
    }

    fn split_by_dims(&self, terms: Vec<Term>, folded: Dims) -> Option<[Vec<Term>; 2]> {
        let kept = |term: &Term| self.dims(term.value).without(folded);
        let all = |terms: &[Term]| terms.iter().map(kept).fold(Dims::default(), Dims::with);
        terms.iter().map(kept).find_map(|dims| {
            let (left, right): (Vec<_>, Vec<_>) = terms.iter().partition(|term| dims.includes(kept(term)));
            (!right.is_empty() && !all(&right).includes(dims)).then_some([left, right])
        })
    }

    fn split_by_inputs(&self, terms: Vec<Term>) -> Option<[Vec<Term>; 2]> {
        let has = |term: &Term, is_wanted: fn(Op) -> bool| {
            self.reachable(&[term.value], false).into_iter().any(|id| is_wanted(self[id].op))
        };
        if terms
            .iter()
            .any(|term| has(term, |op| matches!(op, Op::Count { .. } | Op::Tap(_, Tap::Number(_) | Tap::Count { .. }))))
        {
            return None;
        }
        let slides = |op| matches!(op, Op::Tap(_, Tap::Input { .. } | Tap::IsInside | Tap::Position(_)));
        let (left, right): (Vec<_>, Vec<_>) = terms.into_iter().partition(|term| has(term, slides));
        let has_filters = |op| matches!(op, Op::Tap(_, Tap::Weight(_, dims)) if dims != Dims::default());
        (!left.is_empty() && right.iter().any(|term| has(term, has_filters))).then_some([left, right])
    }
}
