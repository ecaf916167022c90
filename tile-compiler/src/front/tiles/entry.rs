//! `tile.at::<D>(index)`: one entry of a `Whole` dimension.

use crate::front::calls::Method;
use crate::front::value::Value;
use crate::front::{Evaluator, Flow, refuse, shape};
use crate::ir::{Binary, Dims, Fold, FoldKind, Id, Node, Op, Over, Type};
use std::collections::HashMap;
use tile_abi::{Axis, Memory, Role, Scalar};

impl<'a> Evaluator<'a, '_> {
    pub(super) fn entry(&mut self, lane: &Value<'a>, shape: &[Axis], method: &Method<'a>) -> Flow<Value<'a>> {
        let target = method.required_type("the dimension to take an entry of", "at::<C>(1)")?;
        let (dim, [(index, tokens)]) = (self.dim_in(shape, target)?, method.arguments("index")?);
        let (name, is_whole) = (&self.signature.dims[dim].name, self.signature.dims[dim].whole);
        if !is_whole {
            let fix = format!("declare it `{name}: Whole`");
            return refuse(target, format_args!("this program sees only part of the `Grid` dimension `{name}`: {fix}"));
        } else if let Value::Tile(..) = index {
            return refuse(tokens, "`at` takes one index for all lanes: for one in each lane, `gather` from the input");
        }
        let (index, ty) = (self.scalar_of_type(index, Type::I32, tokens)?, self.expect_lane(lane, method.ident)?);
        let values = self.scalars_of_type(lane, &ty, method.ident)?;
        let entries = self.computed_at(&values, dim, index).unwrap_or_else(|| self.picked_at(&values, dim, index));
        Ok(Value::Tile(Box::new(ty.assemble(&entries)), shape::reduced(shape, dim)))
    }

    /// Does the work again at one index, if it is element-wise work on inputs.
    fn computed_at(&mut self, values: &[Id], dim: usize, index: Id) -> Option<Vec<Id>> {
        let varies = |id: Id| self.graph.dims(id).overlaps(Dims::from_iter([dim]));
        let work = Vec::from_iter(self.graph.reachable_through(values, varies).into_iter().filter(|&id| varies(id)));
        let can_move = |&id: &Id| match self.graph[id].op {
            // Another thread may be storing to any other.
            Op::Load(Memory::Param(param), _) => self.tensor(param).0 == Role::In,
            Op::Load(..) | Op::Fold(_) | Op::Count { .. } | Op::Tap(..) | Op::Carried(..) | Op::Loop(..) => false,
            _ => true,
        };
        // The gradient of a fold needs no scatter.
        if self.graph.is_for_gradient || !work.iter().all(can_move) {
            return None;
        }
        let length = self.graph.add(Op::Uniform(Scalar::Len(dim)), Type::I32, &[]);
        let [unsigned, length] = [index, length].map(|number| self.graph.convert(number, Type::U32));
        let exists = self.graph.binary(Binary::Lt, unsigned, length);
        let mut moved = HashMap::new();
        for id in work {
            let Node { op, ty, operands } = self.graph[id].clone();
            let entry = match op {
                Op::Coordinate(_) => index,
                Op::Load(Memory::Param(param), _) => self.read_entry(param, (dim, index), exists),
                _ => self.graph.add(op, ty, &Vec::from_iter(operands.iter().map(|id| *moved.get(id).unwrap_or(id)))),
            };
            moved.insert(id, entry);
        }
        let or_zero = |value: &Id| {
            let zero = self.graph.constant(self.graph[*value].ty, 0);
            self.graph.select(exists, *moved.get(value).unwrap_or(value), zero)
        };
        Some(values.iter().map(or_zero).collect())
    }

    fn read_entry(&mut self, param: usize, (dim, index): (usize, Id), exists: Id) -> Id {
        let index_along = |(position, axis): (usize, &Axis)| match *axis {
            Axis::Dim(own) if own == dim => Some((position, index)),
            Axis::Dim(own) => Some((position, self.graph.add(Op::Coordinate(own), Type::I32, &[]))),
            _ => None,
        };
        let indices = Vec::from_iter(self.signature.axes(param).iter().enumerate().filter_map(index_along));
        self.read(param, &indices, exists)
    }

    /// A fold that keeps one value.
    fn picked_at(&mut self, values: &[Id], dim: usize, index: Id) -> Vec<Id> {
        let fold = Fold { over: Over::Dims(Dims::from_iter([dim])), skips: false, kind: FoldKind::At };
        let coordinate = self.graph.add(Op::Coordinate(dim), Type::I32, &[]);
        let chosen = self.graph.binary(Binary::Eq, coordinate, index);
        self.graph.pick(fold, values, chosen)
    }
}
