//! The IR of the methods of `i32` and `u32`. Where std's would panic, they give what `tile-core`'s `wrapping` does.

use super::power;
use crate::front::value::Value;
use crate::ir::Binary::{self, Add, And, Div, Eq, Lt, Max, Min, Mul, Or, Rem, Shl, Shr, Sub, Xor};
use crate::ir::{Graph, Id, Type, Unary};

/// The operands are the receiver, and then the argument if there is one.
pub fn method<'a>(graph: &mut Graph, name: &str, operands: &[Id]) -> Value<'a> {
    let (a, zero) = (operands[0], graph.constant(graph[operands[0]].ty, 0));
    let b = operands.get(1).copied().unwrap_or(zero);
    let (policy, op, [a, b]) = match name.split_once('_') {
        Some((policy, "add")) => (policy, Add, [a, b]),
        Some((policy, "sub")) => (policy, Sub, [a, b]),
        Some((policy, "mul")) => (policy, Mul, [a, b]),
        Some((policy, "div")) => (policy, Div, [a, b]),
        Some((policy, "rem")) => (policy, Rem, [a, b]),
        Some((policy, "neg")) => (policy, Sub, [zero, a]),
        _ => return Value::Lane(plain(graph, name, a, b)),
    };
    let (wrapped, fails) = (graph.binary(op, a, b), overflows(graph, op, a, b));
    match policy {
        "wrapping" => Value::Lane(wrapped),
        "checked" => Value::Option(graph.unary(Unary::Not, fails), Some(Box::new(Value::Lane(wrapped)))),
        "overflowing" => Value::Tuple(vec![Value::Lane(wrapped), Value::Lane(fails)]),
        _ => {
            let is_below = match (graph[a].ty, op) {
                (Type::U32, _) => graph.boolean(op == Sub),
                (_, Mul) => differ_in_sign(graph, a, b),
                _ => graph.with_constant(Lt, a, 0),
            };
            let (lowest, highest) = graph[a].ty.range();
            let [lowest, highest] = [lowest, highest].map(|limit| graph.constant(graph[a].ty, limit));
            let limit = graph.select(is_below, lowest, highest);
            Value::Lane(graph.select(fails, limit, wrapped))
        }
    }
}

fn differ_in_sign(graph: &mut Graph, a: Id, b: Id) -> Id {
    let differences = graph.binary(Xor, a, b);
    graph.with_constant(Lt, differences, 0)
}

/// Whether the type does not hold the true result, or there is none.
fn overflows(graph: &mut Graph, op: Binary, a: Id, b: Id) -> Id {
    let wrapped = graph.binary(op, a, b);
    match (op, graph[a].ty) {
        (Add, Type::U32) => graph.binary(Lt, wrapped, a),
        (Sub, Type::U32) => graph.binary(Lt, a, b),
        (Add | Sub, _) => {
            // A sum is below `a` just if `b` is negative, and a difference above it.
            let moved = if op == Add { graph.binary(Lt, wrapped, a) } else { graph.binary(Lt, a, wrapped) };
            let should_move = graph.with_constant(Lt, b, 0);
            graph.binary(Xor, moved, should_move)
        }
        (Mul, _) => {
            let [a, b, wrapped] = [a, b, wrapped].map(|it| graph.convert(it, Type::I64));
            let product = graph.binary(Mul, a, b);
            let fits = graph.binary(Eq, product, wrapped);
            graph.unary(Unary::Not, fits)
        }
        (_, Type::U32) => graph.with_constant(Eq, b, 0),
        _ => {
            let [by_zero, is_lowest, negates] =
                [(b, 0), (a, i32::MIN), (b, -1)].map(|(it, value)| graph.with_constant(Eq, it, value.into()));
            let is_too_high = graph.binary(And, is_lowest, negates);
            graph.binary(Or, by_zero, is_too_high)
        }
    }
}

/// A method that gives one scalar. `b` is 0 if it has no argument.
fn plain(graph: &mut Graph, name: &str, a: Id, b: Id) -> Id {
    let (ty, bits) = (graph[a].ty, graph.convert(a, Type::U32));
    let flipped = graph.unary(Unary::Not, bits);
    // A result of the receiver's type. The others are returned as they are.
    let result = match name {
        "count_ones" => return graph.named("count_ones", &[bits]),
        "count_zeros" => return graph.named("count_ones", &[flipped]),
        "leading_zeros" => return graph.named("leading_zeros", &[bits]),
        "leading_ones" => return graph.named("leading_zeros", &[flipped]),
        "trailing_zeros" => return graph.named("trailing_zeros", &[bits]),
        "trailing_ones" => return graph.named("trailing_zeros", &[flipped]),
        "is_positive" => return graph.binary(Lt, b, a),
        "is_negative" => return graph.binary(Lt, a, b),
        "cast_unsigned" => return bits,
        "cast_signed" => return graph.convert(a, Type::I32),
        "unsigned_abs" | "abs_diff" => {
            let [most, least] = [Max, Min].map(|op| graph.binary(op, a, b));
            let distance = graph.binary(Sub, most, least);
            return graph.convert(distance, Type::U32);
        }
        "ilog2" => {
            let positive = graph.with_constant(Max, a, 1);
            let zeros = plain(graph, "leading_zeros", positive, b);
            return graph.with_constant(Xor, zeros, 31);
        }
        "is_power_of_two" => {
            let ones = graph.named("count_ones", &[bits]);
            return graph.with_constant(Eq, ones, 1);
        }
        "is_multiple_of" => {
            let (rest, by_zero) = (graph.binary(Rem, a, b), graph.with_constant(Eq, b, 0));
            let rest = graph.select(by_zero, a, rest);
            return graph.with_constant(Eq, rest, 0);
        }
        "reverse_bits" => graph.named("reversed_bits", &[bits]),
        "swap_bytes" => graph.named("swap_bytes", &[bits]),
        "pow" | "wrapping_pow" => power(graph, a, b),
        "wrapping_shl" => graph.binary(Shl, a, b),
        "wrapping_shr" => graph.binary(Shr, a, b),
        "wrapping_abs" => graph.unary(Unary::Abs, a),
        "saturating_abs" => {
            let raised = graph.with_constant(Max, a, (-i32::MAX).into());
            graph.unary(Unary::Abs, raised)
        }
        "signum" => {
            let raised = graph.with_constant(Max, a, -1);
            graph.with_constant(Min, raised, 1)
        }
        "isqrt" => {
            let size = graph.binary(Max, a, b);
            let size = graph.convert(size, Type::U32);
            graph.named("isqrt", &[size])
        }
        "next_power_of_two" => {
            let (below, two) = (graph.with_constant(Sub, a, 1), graph.constant(ty, 2));
            let (exponent, is_small) = (plain(graph, "ilog2", below, b), graph.binary(Lt, a, two));
            let (power, one) = (graph.binary(Shl, two, exponent), graph.constant(ty, 1));
            graph.select(is_small, one, power)
        }
        "rotate_left" | "rotate_right" => {
            let zero = graph.constant(Type::U32, 0);
            let back = graph.binary(Sub, zero, b);
            let [left, right] = if name == "rotate_left" { [b, back] } else { [back, b] };
            let (high, low) = (graph.binary(Shl, bits, left), graph.binary(Shr, bits, right));
            graph.binary(Or, high, low)
        }
        "midpoint" => {
            let (shared, differing) = (graph.binary(And, a, b), graph.binary(Xor, a, b));
            let half = graph.with_constant(Shr, differing, 1);
            let floor = graph.binary(Add, shared, half);
            // It rounds towards 0.
            let (is_negative, odd) = (graph.with_constant(Lt, floor, 0), graph.with_constant(And, differing, 1));
            let ceiling = graph.binary(Add, floor, odd);
            graph.select(is_negative, ceiling, floor)
        }
        "div_ceil" => {
            let [quotient, rest] = [Div, Rem].map(|op| graph.binary(op, a, b));
            let more = graph.with_constant(Min, rest, 1);
            graph.binary(Add, quotient, more)
        }
        "div_euclid" if ty == Type::U32 => graph.binary(Div, a, b),
        "rem_euclid" if ty == Type::U32 => graph.binary(Rem, a, b),
        "div_euclid" | "rem_euclid" => {
            let [quotient, rest] = [Div, Rem].map(|op| graph.binary(op, a, b));
            let (truncated, op, step) = match name {
                "div_euclid" => (quotient, Sub, plain(graph, "signum", b, b)),
                _ => (rest, Add, graph.unary(Unary::Abs, b)),
            };
            let (is_negative, moved) = (graph.with_constant(Lt, rest, 0), graph.binary(op, truncated, step));
            graph.select(is_negative, moved, truncated)
        }
        _ => unreachable!("`{name}` is in no family of integers"),
    };
    graph.convert(result, ty)
}
