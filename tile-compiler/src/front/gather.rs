//! `gather`: the elements of an input at computed indices.

use super::calls::Method;
use super::operators::Operand;
use super::value::Value;
use super::{Evaluator, Flow, Rewrite, refuse};
use crate::ir::{Binary, Id, Op, Type};
use quote::ToTokens;
use tile_abi::{Axis, Memory, Scalar};

impl<'a> Evaluator<'a, '_> {
    /// The indices are scalars, or tiles that broadcast. The result is a tile if any of them is.
    pub(super) fn gather(&mut self, param: usize, method: &Method<'a>) -> Flow<Value<'a>> {
        let axes = self.signature.axes(param);
        let arguments = method.all_arguments(method.count().clamp(1, 2), "[i, ..], fallback")?;
        let (indices, tokens) = (self.indices(axes.len(), arguments[0])?, arguments[0].1);
        let operands = Vec::from_iter(indices.iter().map(|index| (index, tokens)));
        let result = self.by_lane(&operands, |this, lanes| {
            let scalars = lanes.iter().map(|lane| this.index(lane, tokens)).collect::<syn::Result<Vec<_>>>()?;
            let is_inside = |(axis, &index): (usize, &Id)| {
                let unsigned = this.graph.convert(index, Type::U32);
                let extent = this.graph.add(Op::Uniform(Scalar::Extent(param, axis)), Type::U32, &[]);
                this.graph.binary(Binary::Lt, unsigned, extent)
            };
            let conditions = Vec::from_iter(scalars.iter().enumerate().map(is_inside));
            let in_range = this.graph.all(conditions);
            let element = match this.graph.is_for_gradient {
                true => this.graph.add(Op::Read(Memory::Param(param)), this.lane_of(this.tensor(param).1), &scalars),
                false => this.read(param, &Vec::from_iter(scalars.into_iter().enumerate()), in_range),
            };
            Ok(match arguments.get(1) {
                Some(&fallback) => this.element_or(param, element, in_range, fallback)?,
                None => this.element(param, element),
            })
        })?;
        let is_plain = |index: &Value| matches!(&result, Value::Tile(_, shape) if self.is_plain_index(index, shape));
        if arguments.len() == 1 || !indices.iter().all(is_plain) {
            let shape = if let Value::Tile(_, shape) = &result { Some(self.signature.show(shape)) } else { None };
            self.rewrite_method(method, Rewrite::Gather { rank: axes.len(), shape });
        }
        Ok(result)
    }

    pub(super) fn indices<'v>(&self, rank: usize, (value, tokens): Operand<'v, 'a>) -> syn::Result<&'v [Value<'a>]> {
        match value {
            Value::Array(indices) if indices.len() == rank && rank > 0 => Ok(indices),
            _ => refuse(tokens, format_args!("expected an array of {rank} indices, one for each axis")),
        }
    }

    /// Whether the Rust copy can take it as it is, where the lanes have a `shape`.
    pub(super) fn is_plain_index(&self, index: &Value, shape: &[Axis]) -> bool {
        let is_i32 = |lane| self.lane_type(lane) == Some(super::LaneType::Scalar(Type::I32));
        matches!(index, Value::Tile(lane, own) if own == shape && is_i32(lane))
    }

    /// No tensor is long enough for the `u32` that an `i32` does not hold.
    pub(super) fn index(&mut self, index: &Value, tokens: &dyn ToTokens) -> syn::Result<Id> {
        let id = match index {
            Value::Outside(_) => self.converted(index, Type::I32, tokens)?,
            _ => self.any_scalar(index, tokens)?,
        };
        match self.graph[id].ty {
            Type::I32 | Type::U32 => Ok(self.graph.convert(id, Type::I32)),
            ty => refuse(
                tokens,
                format_args!(
                    "an index is an `i32` or a `u32`, not `{ty}`: convert it with `.cast::<i32>()` or `as i32`"
                ),
            ),
        }
    }
}
