//! Floats that are only moved or chosen among, and so need no rounding to the type that they came from.

use super::Context;
use crate::ir::{Binary, Fold, FoldKind, Graph, Id, Op, Unary};
use std::collections::HashSet;
use tile_abi::{DType, Memory, TypeRef};

/// The types of the tensors and casts that `roots` are taken from. `None` if one is computed, or is a constant that is
/// not exact. Bytes are exact in any float type.
pub(super) fn source_types(
    graph: &Graph,
    context: &Context,
    roots: impl IntoIterator<Item = Id>,
    is_exact: fn(f32) -> bool,
) -> Option<Vec<TypeRef>> {
    let (mut types, mut pending, mut seen) = (Vec::new(), Vec::from_iter(roots), HashSet::new());
    let dtype = |id: Id| match graph[id].op.memory() {
        Some(Memory::Param(param)) => context.params[param].dtype,
        _ => None,
    };
    while let Some(id) = pending.pop() {
        match (graph[id].op, &graph[id].operands[..]) {
            _ if !seen.insert(id) => {}
            (Op::Constant(bits), _) if is_exact(f32::from_bits(bits as u32)) => {}
            (Op::Select, &[_, a, b]) => pending.extend([a, b]),
            (Op::Unary(Unary::Neg | Unary::Abs), &[a]) => pending.push(a),
            (Op::Binary(Binary::Max | Binary::Min) | Op::Named("clamp"), operands) => pending.extend(operands),
            (Op::Binary(Binary::KeyOf | Binary::ValueOf) | Op::Field(_), &[a, ..]) => pending.push(a),
            (Op::Fold(Fold { kind: FoldKind::Extreme(_), .. }), &[value, ..]) => pending.push(value),
            (Op::Bitcast, _) => pending.push(graph.with_other_sign(id)?),
            (Op::Convert, &[a]) if matches!(dtype(a), Some(TypeRef::Fixed(DType::U8 | DType::I8))) => {}
            (Op::Round(dtype), _) => types.push(dtype),
            _ => types.push(dtype(id)?),
        }
    }
    Some(types)
}

/// Whether a value would lose nothing if `dtype` were `bf16`.
pub(super) fn needs_no_rounding(graph: &Graph, context: &Context, value: Id, dtype: TypeRef) -> bool {
    let types = source_types(graph, context, [value], |constant| constant.to_bits().trailing_zeros() >= 16);
    types.is_some_and(|types| types.iter().all(|&own| own == dtype))
}
