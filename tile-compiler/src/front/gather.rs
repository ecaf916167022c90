//! `gather`: the elements of an input at computed indices.

use super::calls::Method;
use super::value::Value;
use super::{Evaluator, Flow, Rewrite, refuse};
use crate::ir::{Binary, Id, Op, Type};
use quote::ToTokens;
use tile_abi::Scalar;

impl<'a> Evaluator<'a, '_> {
    /// The indices are scalars, or tiles that broadcast. The result is a tile if any of them is.
    pub(super) fn gather(&mut self, param: usize, method: &Method<'a>) -> Flow<Value<'a>> {
        let axes = self.signature.axes(param);
        let arguments = method.all_arguments(method.count().clamp(1, 2), "[i, ..], fallback")?;
        let (indices, tokens) = match arguments[0] {
            (Value::Array(indices), tokens) if indices.len() == axes.len() && !axes.is_empty() => (indices, tokens),
            (_, tokens) => {
                return refuse(tokens, format_args!("expected an array of {} indices, one for each axis", axes.len()));
            }
        };
        let operands = Vec::from_iter(indices.iter().map(|index| (index, tokens)));
        let result = self.by_lane(&operands, |this, lanes| {
            let scalars = lanes.iter().map(|lane| this.gather_index(lane, tokens)).collect::<syn::Result<Vec<_>>>()?;
            let is_inside = |(axis, &index): (usize, &Id)| {
                let unsigned = this.graph.convert(index, Type::U32);
                let extent = this.graph.add(Op::Uniform(Scalar::Extent(param, axis)), Type::U32, &[]);
                this.graph.binary(Binary::Lt, unsigned, extent)
            };
            let conditions = Vec::from_iter(scalars.iter().enumerate().map(is_inside));
            let in_range = this.graph.all(conditions);
            let element = this.read(param, &Vec::from_iter(scalars.into_iter().enumerate()), in_range);
            Ok(match arguments.get(1) {
                Some(&fallback) => this.element_or(param, element, in_range, fallback)?,
                None => this.element(param, element),
            })
        })?;
        let is_plain = |index: &Value| match (index, &result) {
            (Value::Tile(lane, own), Value::Tile(_, shape)) => {
                own == shape && self.lane_type(lane) == Some(super::LaneType::Scalar(Type::I32))
            }
            _ => false,
        };
        if arguments.len() == 1 || !indices.iter().all(is_plain) {
            let shape = if let Value::Tile(_, shape) = &result { Some(self.signature.show(shape)) } else { None };
            self.rewrite_method(method, Rewrite::Gather { rank: axes.len(), shape });
        }
        Ok(result)
    }

    /// No tensor is long enough for the `u32` that an `i32` does not hold.
    fn gather_index(&mut self, index: &Value, tokens: &dyn ToTokens) -> syn::Result<Id> {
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
