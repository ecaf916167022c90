//! Tells from the corners of a block of scores whether a mask removes all of it, by arithmetic on intervals.

use super::{Binary, Graph, Id, Op, Type, Unary};
use std::collections::HashMap;

#[derive(Clone)]
pub struct Removal {
    /// Those that the scores depend on.
    pub coordinates: Vec<Id>,
    /// True only if every score is minus infinity. Its arguments are the least and the greatest of each coordinate.
    pub is_removed: Id,
}

/// What is known of a value throughout a block. For a `bool`, whether it is always true, and whether it ever is.
#[derive(Clone, Copy)]
struct Bounds {
    least: Id,
    greatest: Id,
}

impl Graph {
    pub(super) fn removal(&mut self, score: Id) -> Removal {
        let (mut coordinates, mut bounds, mut removed) = (Vec::new(), HashMap::new(), HashMap::new());
        for id in self.reachable(&[score], false) {
            let node = self[id].clone();
            let is_exact = |id: &Id| bounds.get(id).is_some_and(|it: &Bounds| (it.least, it.greatest) == (*id, *id));
            let found = match node.op {
                Op::Coordinate(_) => {
                    let [least, greatest] =
                        [0, 1].map(|end| self.add(Op::Argument(2 * coordinates.len() + end), Type::I32, &[]));
                    coordinates.push(id);
                    Some(Bounds { least, greatest })
                }
                Op::Constant(_)
                | Op::Uniform(_)
                | Op::Flag(_)
                | Op::Unary(_)
                | Op::Binary(_)
                | Op::Named(_)
                | Op::Select
                | Op::Convert
                    if node.operands.iter().all(is_exact) =>
                {
                    Some(Bounds { least: id, greatest: id })
                }
                op => {
                    let operands = node.operands.iter().map(|&operand| self.bounds_or_range(&bounds, operand));
                    operands.collect::<Option<Vec<_>>>().and_then(|operands| self.bounds(op, &operands))
                }
            };
            bounds.extend(found.map(|found| (id, found)));

            let never = self.boolean(false);
            let of = |index: usize| removed.get(&node.operands[index]).copied().unwrap_or(never);
            let is_removed = match node.op {
                _ if node.ty != Type::F32 => continue,
                Op::Constant(bits) => self.boolean(bits == f32::NEG_INFINITY.to_bits().into()),
                Op::Binary(Binary::Add) => self.binary(Binary::Or, of(0), of(1)),
                Op::Binary(Binary::Sub) => of(0),
                Op::Select => {
                    let condition = self.bounds_or_range(&bounds, node.operands[0]).expect("a `bool` has a range");
                    let is_never_true = self.unary(Unary::Not, condition.greatest);
                    let then = self.binary(Binary::Or, is_never_true, of(1));
                    let otherwise = self.binary(Binary::Or, condition.least, of(2));
                    self.binary(Binary::And, then, otherwise)
                }
                _ => never,
            };
            removed.insert(id, is_removed);
        }
        Removal { coordinates, is_removed: removed[&score] }
    }

    /// Only `bool`s and `i32`s are followed.
    fn bounds_or_range(&mut self, known: &HashMap<Id, Bounds>, id: Id) -> Option<Bounds> {
        let ty = self[id].ty;
        let (least, greatest) = match ty {
            Type::Bool => (0, 1),
            Type::I32 => ty.range(),
            _ => return None,
        };
        Some(
            known
                .get(&id)
                .copied()
                .unwrap_or_else(|| Bounds { least: self.constant(ty, least), greatest: self.constant(ty, greatest) }),
        )
    }

    fn bounds(&mut self, op: Op, operands: &[Bounds]) -> Option<Bounds> {
        let ty = self[operands.first()?.least].ty;
        let [least, greatest] = match (op, ty, operands) {
            (Op::Unary(Unary::Not), Type::Bool, [a]) => [a.greatest, a.least].map(|end| self.unary(Unary::Not, end)),
            (Op::Binary(op @ (Binary::And | Binary::Or)), Type::Bool, [a, b]) => {
                [self.binary(op, a.least, b.least), self.binary(op, a.greatest, b.greatest)]
            }
            (Op::Binary(op @ (Binary::Lt | Binary::Le)), Type::I32, [a, b]) => {
                [self.binary(op, a.greatest, b.least), self.binary(op, a.least, b.greatest)]
            }
            (Op::Binary(op @ Binary::Add), Type::I32, [a, b]) => {
                self.unless_wrapped(op, [[a.least, b.least], [a.greatest, b.greatest]])
            }
            (Op::Binary(op @ Binary::Sub), Type::I32, [a, b]) => {
                self.unless_wrapped(op, [[a.least, b.greatest], [a.greatest, b.least]])
            }
            (Op::Unary(Unary::Abs), Type::I32, [a]) => {
                let zero = self.constant(ty, 0);
                let [least, greatest] = self.unless_wrapped(Binary::Sub, [[zero, a.greatest], [zero, a.least]]);
                [self.binary(Binary::Max, a.least, least), self.binary(Binary::Max, a.greatest, greatest)]
            }
            _ => return None,
        };
        Some(Bounds { least, greatest })
    }

    /// The two results, or the whole range if either does not fit an `i32`.
    fn unless_wrapped(&mut self, op: Binary, operands: [[Id; 2]; 2]) -> [Id; 2] {
        let ends = operands.map(|[a, b]| self.binary(op, a, b));
        let fit = [0, 1].map(|end| {
            let [a, b, wrapped] = [operands[end][0], operands[end][1], ends[end]].map(|it| self.convert(it, Type::I64));
            let exact = self.binary(op, a, b);
            self.binary(Binary::Eq, exact, wrapped)
        });
        let fits = self.all(fit);
        [(ends[0], i32::MIN), (ends[1], i32::MAX)].map(|(end, limit)| {
            let limit = self.constant(Type::I32, limit.into());
            self.select(fits, end, limit)
        })
    }
}
