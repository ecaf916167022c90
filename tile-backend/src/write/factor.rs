//! The factors of a pass that is a contraction.

use super::Context;
use super::exact::source_types;
use crate::ir::{Graph, Id, Op, Pass};
use crate::launch::patches::FACTORS;
use crate::launch::sides::Side;
use tile_abi::{DType, TypeRef};

/// What a factor is made of.
#[derive(Clone, Copy)]
pub struct Factor {
    pub name: &'static str,
    pub value: Id,
    /// The side that it is summed along. It is 0 past the end of that.
    pub depth: Side,
    /// A node whose values the caller gives, in the order of the result.
    pub given: Option<Id>,
}

/// In the order of [`FACTORS`], and none if the pass is no contraction.
pub(super) fn factors(graph: &mut Graph, pass: &Pass) -> Vec<Factor> {
    let plain = |(index, value): (usize, Id)| {
        let depth = if index < 2 { Side::Depth } else { Side::Inner };
        Factor { name: FACTORS[index], value, depth, given: None }
    };
    if let Some(stream) = &pass.stream {
        let scores = Factor { given: Some(stream.product), ..plain((0, stream.score)) };
        return [scores]
            .into_iter()
            .chain((1..).zip([stream.values, stream.queries, stream.keys]).map(plain))
            .collect();
    }
    let [fold] = pass.levels.concat()[..] else { return Vec::new() };
    // One thread would load what another stores.
    let is_stored = |id: Id| pass.stores.iter().any(|it| matches!(graph[id].op, Op::Load(own, _) if own == it.memory));
    let is_in_place = graph.reachable(&[fold], true).into_iter().any(is_stored);
    if is_in_place || pass.stores.iter().any(|store| store.dims != pass.domain.grid) {
        return Vec::new();
    }
    graph.factors(fold).into_iter().flatten().enumerate().map(plain).collect()
}

/// The types that must be `f16` for every factor that is multiplied to be exact as a half, if they can all be.
pub(super) fn half_types(graph: &Graph, context: &Context, factors: &[Factor]) -> Option<Vec<TypeRef>> {
    let multiplied = factors.iter().filter(|factor| factor.given.is_none());
    let types = source_types(graph, context, multiplied.map(|factor| factor.value), is_half)?;
    types.iter().all(|&dtype| context.dtypes(dtype).contains(&DType::F16)).then_some(types)
}

/// Whether a float is 0, or a normal `f16`.
fn is_half(value: f32) -> bool {
    value == 0.0 || (value.to_bits().trailing_zeros() >= 13 && (1.0 / 16384.0..=65504.0).contains(&value.abs()))
}
