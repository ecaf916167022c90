//! `gather`: the elements of an input at computed indices.

use super::calls::Method;
use super::shape::Shape;
use super::value::Value;
use super::{Evaluator, Flow, refuse};
use crate::ir::{Binary, Op, Type};
use tile_abi::Scalar;

impl<'a> Evaluator<'a, '_> {
    pub(super) fn gather(&mut self, param: usize, method: &Method<'a>) -> Flow<Value<'a>> {
        let axes = self.signature.axes(param);
        let [(indices, tokens), fallback] = method.arguments("[i, ..], fallback")?;
        let indices = match indices {
            Value::Array(indices) if indices.len() == axes.len() && !axes.is_empty() => indices,
            _ => {
                return refuse(
                    tokens,
                    format_args!("expected an array of {} index tiles, one for each axis", axes.len()),
                );
            }
        };
        let (mut shape, mut scalars, mut conditions) = (None::<&Shape>, Vec::new(), Vec::new());
        for (axis, index) in indices.iter().enumerate() {
            let lane = match index {
                Value::Tile(lane, own) if *shape.get_or_insert(own) == own => lane,
                _ => {
                    return refuse(
                        tokens,
                        "the indices are `i32` tiles of one shape: make them so with `.to::<(..)>()` and `out.full(..)`",
                    );
                }
            };
            let index = self.scalar_of_type(lane, Type::I32, tokens)?;
            let (unsigned, extent) = (
                self.graph.convert(index, Type::U32),
                self.graph.add(Op::Uniform(Scalar::Extent(param, axis)), Type::U32, &[]),
            );
            conditions.push(self.graph.binary(Binary::Lt, unsigned, extent));
            scalars.push((axis, index));
        }
        let in_range = self.graph.all(conditions);
        let element = self.read(param, &scalars, in_range);
        let lane = self.element_or(param, element, in_range, fallback)?;
        Ok(Value::Tile(Box::new(lane), shape.cloned().unwrap_or_default()))
    }
}
