//! Evaluates what is known at compile time. That is no mere optimisation: WGSL refuses a constant
//! expression that overflows or divides by zero, where the language gives it a value.

use super::{Binary, Graph, Id, Node, Op, Type, Unary};

pub(super) fn evaluate(op: Op, from: Type, to: Type, operands: &[i64]) -> Option<i64> {
    let value = match (op, operands) {
        (Op::Select, &[condition, then, otherwise]) => {
            if condition == 1 {
                then
            } else {
                otherwise
            }
        }
        (Op::Convert, &[a]) => convert(a, from, to),
        (Op::Bitcast, &[a]) | (Op::Round(_), &[a @ 0]) => a,
        (Op::Unary(op), &[a]) if from == Type::F32 => float_unary(op, float(a)),
        (Op::Unary(Unary::Not), &[a]) if from == Type::Bool => 1 - a,
        (Op::Unary(Unary::Not), &[a]) => !a,
        (Op::Unary(Unary::Neg), &[a]) => a.wrapping_neg(),
        (Op::Unary(Unary::Abs), &[a]) => a.wrapping_abs(),
        (Op::Binary(op), &[a, b]) if from == Type::F32 => float_binary(op, float(a), float(b))?,
        (Op::Binary(op), &[a, b]) => integer_binary(op, a, b)?,
        _ => return None,
    };
    Some(wrapped(value, to))
}

/// An integer in the range of `ty`, or the bits of a float.
pub(super) fn wrapped(value: i64, ty: Type) -> i64 {
    match ty {
        Type::I32 => (value as i32).into(),
        Type::U32 | Type::F32 => (value as u32).into(),
        _ => value,
    }
}

/// A simpler node with the same value.
pub(super) fn simplify(graph: &mut Graph, node: &Node) -> Option<Id> {
    let constant = |index: usize| graph.as_constant(*node.operands.get(index)?);
    let (a, b, from) = (constant(0), constant(1), graph[*node.operands.first()?].ty);
    let operand = |index: usize| Some(node.operands[index]);
    let value = match (node.op, a, b) {
        (Op::Convert | Op::Bitcast, ..) if from == node.ty => return operand(0),
        (Op::Select, Some(condition), _) => return operand(if condition == 1 { 1 } else { 2 }),
        (Op::Select, ..) if operand(1) == operand(2) => return operand(1),
        (Op::Unit(unit), ..) if graph[node.operands[0]].op == Op::Units => {
            return Some(graph[node.operands[0]].operands[unit]);
        }
        (op, Some(a), _) if node.operands.len() == 1 => evaluate(op, from, node.ty, &[a])?,
        (op @ Op::Binary(_), Some(a), Some(b)) => evaluate(op, from, node.ty, &[a, b])?,
        (Op::Binary(op), ..) if from == Type::Bool => match (op, a, b) {
            (Binary::And, Some(1), _) | (Binary::Or, Some(0), _) => return operand(1),
            (Binary::And, _, Some(1)) | (Binary::Or, _, Some(0)) | (Binary::Eq, _, Some(1)) => return operand(0),
            (Binary::And | Binary::Or, Some(decided), _) | (Binary::And | Binary::Or, _, Some(decided)) => decided,
            _ => return None,
        },
        (Op::Binary(op), ..) if from.is_integer() => match (op, a, b) {
            (Binary::Add, Some(0), _) => return operand(1),
            (Binary::Add | Binary::Sub | Binary::Div, _, Some(0)) => return operand(0),
            (Binary::Rem, _, Some(0)) => 0,
            _ => return None,
        },
        _ => return None,
    };
    Some(graph.constant(node.ty, value))
}

fn float(bits: i64) -> f32 {
    f32::from_bits(bits as u32)
}

fn bits(value: f32) -> i64 {
    value.to_bits().into()
}

fn convert(value: i64, from: Type, to: Type) -> i64 {
    match (from, to) {
        (Type::F32, _) => (float(value) as i64).clamp(to.range().0, to.range().1),
        (_, Type::F32) => bits(value as f32),
        _ => value,
    }
}

fn float_unary(op: Unary, a: f32) -> i64 {
    bits(match op {
        Unary::IsNan => return a.is_nan().into(),
        Unary::IsFinite => return a.is_finite().into(),
        Unary::Neg | Unary::Not => -a,
        Unary::Abs => a.abs(),
        Unary::Sqrt => a.sqrt(),
        Unary::Exp => a.exp(),
        Unary::Exp2 => a.exp2(),
        Unary::Ln => a.ln(),
        Unary::Log2 => a.log2(),
        Unary::Sin => a.sin(),
        Unary::Cos => a.cos(),
        Unary::Tanh => a.tanh(),
        Unary::Floor => a.floor(),
        Unary::Ceil => a.ceil(),
        Unary::Round => a.round(),
        Unary::Trunc => a.trunc(),
    })
}

fn float_binary(op: Binary, a: f32, b: f32) -> Option<i64> {
    Some(bits(match op {
        Binary::Eq => return Some((a == b).into()),
        Binary::Lt => return Some((a < b).into()),
        Binary::Le => return Some((a <= b).into()),
        Binary::Add => a + b,
        Binary::Sub => a - b,
        Binary::Mul => a * b,
        Binary::Div => a / b,
        Binary::Rem => a % b,
        Binary::Max | Binary::Min if a.is_nan() || b.is_nan() => f32::NAN,
        Binary::Max | Binary::MaxNumber => a.max(b),
        Binary::Min | Binary::MinNumber => a.min(b),
        Binary::Pow => a.powf(b),
        _ => return None,
    }))
}

/// Narrower integers are exact in an `i64`, and are wrapped afterwards.
fn integer_binary(op: Binary, a: i64, b: i64) -> Option<i64> {
    Some(match op {
        Binary::Add => a.wrapping_add(b),
        Binary::Sub => a.wrapping_sub(b),
        Binary::Mul => a.wrapping_mul(b),
        Binary::Div => a.checked_div(b).unwrap_or(a),
        Binary::Rem => a.checked_rem(b).unwrap_or(0),
        Binary::And => a & b,
        Binary::Or => a | b,
        Binary::Xor => a ^ b,
        Binary::Shl => a << b,
        Binary::Shr => a >> b,
        Binary::Eq => (a == b).into(),
        Binary::Lt => (a < b).into(),
        Binary::Le => (a <= b).into(),
        Binary::Max | Binary::MaxNumber => a.max(b),
        Binary::Min | Binary::MinNumber => a.min(b),
        Binary::Pow | Binary::KeyOf | Binary::ValueOf => return None,
    })
}
