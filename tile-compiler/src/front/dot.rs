//! `dot`, which is a product and a sum with a shape of its own.

use super::calls::Method;
use super::operators::Operand;
use super::shape::{self, Shape};
use super::signature::MAX_SHAPE;
use super::value::Value;
use super::{Evaluator, Flow, refuse, types};
use crate::ir::{Binary, Dims, Fold, FoldKind, Id, Over};
use tile_abi::Axis;

impl<'a> Evaluator<'a, '_> {
    pub(super) fn dot_tiles(&mut self, lane: Operand<'_, 'a>, shape: &Shape, method: &Method<'a>) -> Flow<Value<'a>> {
        let [(other, tokens)] = method.arguments("other")?;
        self.refuse_tensor((other, tokens))?;
        let Value::Tile(other_lane, other_shape) = other else {
            let fix = match other {
                Value::Windows(_) | Value::Weights(_) => "a convolution is `x.windows(w).dot::<C>(weights.taps())`",
                _ => "scale by a number with `*`",
            };
            return refuse(tokens, format_args!("`dot` takes another tile, not {}: {fix}", self.describe(other)));
        };
        let product = self.product(method, lane, (other_lane, tokens))?;
        self.contract(product, &[shape, other_shape], method)
    }

    pub(super) fn product(&mut self, method: &Method<'a>, a: Operand<'_, 'a>, b: Operand<'_, 'a>) -> Flow<Id> {
        let [a, b] = self.numbers(method, a, b)?;
        Ok(self.graph.binary(Binary::Mul, a, b))
    }

    /// Sums `terms` along the names in the turbofish, which each of the `shapes` must have.
    pub(super) fn contract(&mut self, terms: Id, shapes: &[&Shape], method: &Method<'a>) -> Flow<Value<'a>> {
        let summed = self.summed_dims(shapes, method)?;
        let mut kept = Shape::new();
        for dim in shapes.iter().flat_map(|shape| shape::names(shape)) {
            if !summed.contains(&dim) && !kept.contains(&Axis::Dim(dim)) {
                kept.push(Axis::Dim(dim));
            }
        }
        if kept.len() > MAX_SHAPE {
            let shape = self.signature.show(&kept);
            return refuse(
                method.ident,
                format_args!(
                    "this gives shape `{shape}`, but a shape has at most {MAX_SHAPE} axes: join some with `View::group`"
                ),
            );
        }
        let fold = Fold { over: Over::Dims(Dims::from_iter(summed)), skips: false, kind: FoldKind::Sum };
        let always = self.graph.boolean(true);
        Ok(Value::tile(self.graph.reduce(fold, terms, always, always), kept))
    }

    fn summed_dims(&self, shapes: &[&Shape], method: &Method<'a>) -> syn::Result<Vec<usize>> {
        let target = method.required_type("the dimension to sum along", "dot::<K>(other)")?;
        let entries = match types::ungrouped(target) {
            syn::Type::Tuple(tuple) => Vec::from_iter(&tuple.elems),
            _ => vec![target],
        };
        if entries.is_empty() || method.has_several_type_arguments() {
            return refuse(target, "`dot` sums along one dimension or a tuple of them, as in `dot::<(K, L)>(other)`");
        }
        let mut summed = Vec::new();
        for entry in entries {
            let dim = self.signature.dim(entry)?;
            let name = &self.signature.dims[dim].name;
            if let Some(shape) = shapes.iter().find(|shape| !shape.contains(&Axis::Dim(dim))) {
                let shape = self.signature.show(shape);
                return refuse(
                    entry,
                    format_args!("shape `{shape}` has no dimension `{name}`: `dot` sums along what both sides have"),
                );
            } else if summed.contains(&dim) {
                return refuse(entry, format_args!("`{name}` is listed twice"));
            }
            self.check_whole(dim, entry)?;
            summed.push(dim);
        }
        Ok(summed)
    }
}
