//! The built-in reductions of a graph that is [differentiated](Graph::is_for_gradient) and never lowered.
//!
//! Each is one node that has the type of its result, with no keys and no combiner. Its operands are what it folds and, for
//! an extreme or a search, whether NaN propagates.

use crate::ir::{Binary, Extreme, Fold, FoldKind, Graph, Id, Op, Over, Type, Unary};

impl Graph {
    pub(super) fn plain_reduce(&mut self, fold: Fold, value: Id, inside: Id, propagate: Id) -> Id {
        let ty = self[value].ty;
        let identity = match fold.kind {
            FoldKind::Extreme(Extreme::Max) | FoldKind::Search(Extreme::Max) if ty == Type::F32 => {
                self.float(f32::NEG_INFINITY)
            }
            FoldKind::Extreme(_) | FoldKind::Search(_) if ty == Type::F32 => self.float(f32::INFINITY),
            FoldKind::Extreme(Extreme::Max) | FoldKind::Search(Extreme::Max) => self.constant(ty, ty.range().0),
            FoldKind::Extreme(_) | FoldKind::Search(_) => self.constant(ty, ty.range().1),
            _ => self.constant(ty, 0),
        };
        let value = self.leave_out(fold, inside, &[value], &[identity])[0];
        match (fold.kind, fold.over) {
            (FoldKind::Extreme(extreme), Over::Scan(_)) => {
                // The later of two equal values wins.
                let [a, b] = self.combiner_arguments(&[value]).map(|total| total[0]);
                let (low, high) = if extreme == Extreme::Max { (a, b) } else { (b, a) };
                let mut wins = self.binary(Binary::Le, low, high);
                if ty == Type::F32 {
                    let is_nan = self.unary(Unary::IsNan, b);
                    wins = self.binary(Binary::Or, wins, is_nan);
                }
                let combined = self.select(wins, b, a);
                self.fold(Fold { kind: FoldKind::Custom, ..fold }, &[value], &[identity], &[combined])[0]
            }
            (FoldKind::Extreme(_), _) => self.add(Op::Fold(fold), ty, &[value, propagate]),
            (FoldKind::Search(_), _) => self.add(Op::Fold(fold), Type::I32, &[value, propagate]),
            _ => self.add(Op::Fold(fold), ty, &[value]),
        }
    }

    /// A sum of one value and zeros.
    pub(super) fn plain_pick(&mut self, fold: Fold, value: Id, chosen: Id) -> Id {
        let is_bool = self[value].ty == Type::Bool;
        let number = if is_bool { self.convert(value, Type::U32) } else { value };
        let zero = self.constant(self[number].ty, 0);
        let term = self.select(chosen, number, zero);
        let sum = self.add(Op::Fold(Fold { kind: FoldKind::Sum, ..fold }), self[term].ty, &[term]);
        if is_bool { self.with_constant(Binary::Eq, sum, 1) } else { sum }
    }
}
