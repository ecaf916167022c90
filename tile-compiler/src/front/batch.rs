//! Calls of a `#[tile_fn]` on tiles.
//!
//! An argument may have more dimensions than its parameter: a tile where the function takes a scalar, or a tile whose
//! shape ends in the one that it takes. The function then runs for each point of those *batch* dimensions, which come
//! first in its result. That costs nothing here, as nodes know their dimensions. The Rust copy is told the shapes.

use super::inline::Call;
use super::operators::Operand;
use super::shape::{self, Shape};
use super::signature::MAX_SHAPE;
use super::value::Value;
use super::{Evaluator, Flow, Rewrite, refuse};
use syn::Expr;

impl<'a> Evaluator<'a, '_> {
    pub(super) fn call_by_lane(&mut self, call: Call<'_, 'a>, whole: &Expr) -> Flow<Value<'a>> {
        let (operands, path) = (call.operands, call.path);
        let are_tiles = operands.iter().map(|(value, _)| matches!(value, Value::Tile(..)));
        self.rewrite(whole, Rewrite::ByLane(are_tiles.collect()));
        // A table for `gather` is no operand that broadcasts.
        let tiles = Vec::from_iter(operands.iter().copied().filter(|(value, _)| matches!(value, Value::Tile(..))));
        self.by_lane(&tiles, |this, _| {
            let lane = |(value, _): &Operand<'_, 'a>| {
                if let Value::Tile(lane, _) = value { (**lane).clone() } else { (*value).clone() }
            };
            let result = this.inline(call, operands.iter().map(lane).collect())?;
            this.expect_lane(&result, path)?;
            Ok(result)
        })
    }

    pub(super) fn call_on_tiles(
        &mut self,
        call: Call<'_, 'a>,
        batches: &[Shape],
        whole: Option<&Expr>,
    ) -> Flow<Value<'a>> {
        if self.in_lane {
            return refuse(
                call.path,
                "this code runs once a lane, so it cannot call a function on tiles: call it outside",
            );
        }
        let batch = self.batch_of(&call, batches)?;
        let (mut arguments, mut shapes) = (Vec::new(), Vec::new());
        for ((value, _), own) in call.operands.iter().zip(batches) {
            let end = if let (Value::Tile(lane, shape), false) = (value, own.is_empty()) {
                Some((lane, &shape[own.len()..]))
            } else {
                None
            };
            arguments.push(end.map_or_else(|| (*value).clone(), |(lane, end)| Value::Tile(lane.clone(), end.to_vec())));
            shapes.push(end.map(|(_, end)| self.signature.show(end)));
        }
        let (path, outer) = (call.path, self.batch);
        self.batch = outer.with(shape::dims(&batch));
        let result = self.inline(call, arguments);
        self.batch = outer;
        if batch.is_empty() {
            return result;
        }
        let (mut result, mut results) = (result?, Vec::new());
        let tiles =
            if let Value::Tuple(fields) = &mut result { &mut fields[..] } else { std::slice::from_mut(&mut result) };
        for tile in tiles {
            match tile {
                Value::Tile(_, shape) if whole.is_some() && batch.len() + shape.len() <= MAX_SHAPE => {
                    *shape = [&batch[..], shape].concat();
                    results.push(self.signature.show(shape));
                }
                _ => {
                    let gives = format_args!("a tile, or a tuple of them, of at most {MAX_SHAPE} axes in all");
                    return refuse(
                        path,
                        format_args!("for arguments with more dimensions than it takes, a function must give {gives}"),
                    );
                }
            }
        }
        let is_tuple = matches!(result, Value::Tuple(_));
        whole.into_iter().for_each(|whole| {
            self.rewrite(whole, Rewrite::Batched { shapes: shapes.clone(), results: results.clone(), is_tuple })
        });
        Ok(result)
    }

    fn batch_of(&self, call: &Call<'_, 'a>, batches: &[Shape]) -> syn::Result<Shape> {
        let mut batch = Shape::new();
        for (own, (_, tokens)) in batches.iter().zip(call.operands) {
            let is_taken = |dim: usize| call.generics.has(&self.signature.dims[dim].name);
            let Some(joined) = shape::broadcast(&batch, own).filter(|_| !shape::names(own).any(is_taken)) else {
                let (own, fix) = (self.signature.show(own), "rearrange it with `.to::<(..)>()`");
                return refuse(
                    tokens,
                    format_args!("this tile starts with `{own}`, which the other arguments do not suit: {fix}"),
                );
            };
            batch = joined;
        }
        let is_fixed = |value: &Value| match *value {
            Value::Tensor(param) => self.tensor(param).0 != tile_abi::Role::In,
            _ => matches!(value, Value::Windows(_) | Value::Window(_)),
        };
        match call.operands.iter().find(|(value, _)| is_fixed(value)) {
            Some((_, tokens)) if !batch.is_empty() => {
                refuse(tokens, "beside this argument, tiles must have just the shapes that the function takes")
            }
            _ => Ok(batch),
        }
    }
}
