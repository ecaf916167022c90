//! The IR of the methods of `i32` and `u32`. Where std's would panic, they give what `tile-core`'s `wrapping` does.

use super::{overflow, power};
use crate::front::value::Value;
use crate::ir::Binary::{Add, And, Div, Eq, Lt, Max, Min, Mul, Or, Rem, Shl, Shr, Sub, Xor};
use crate::ir::{Graph, Id, Type, Unary};

/// The operands are the receiver, and then the argument if there is one.
pub fn method<'a>(graph: &mut Graph, name: &str, operands: &[Id]) -> Value<'a> {
    let (a, zero) = (operands[0], graph.constant(graph[operands[0]].ty, 0));
    let b = operands.get(1).copied().unwrap_or(zero);
    if operands.len() > 2 {
        return overflow::with_carry(graph, name, operands);
    }
    overflow::method(graph, name, a, b).unwrap_or_else(|| Value::Lane(plain(graph, name, a, b)))
}

/// How often a `u32` can be divided by a base of at least 2, found bit by bit with the base's repeated squares.
pub fn logarithm(graph: &mut Graph, mut rest: Id, base: Id) -> Id {
    let mut squares = vec![(base, graph.boolean(true))];
    for last in 0..4 {
        let (root, root_fits) = squares[last];
        let is_small = graph.with_constant(Lt, root, 1 << 16);
        squares.push((graph.binary(Mul, root, root), graph.binary(And, root_fits, is_small)));
    }
    let mut count = graph.constant(Type::U32, 0);
    for (bit, (square, fits)) in squares.into_iter().enumerate().rev() {
        let is_short = graph.binary(Lt, rest, square);
        let reaches = graph.unary(Unary::Not, is_short);
        let divides = graph.binary(And, fits, reaches);
        let (less, more) = (graph.binary(Div, rest, square), graph.with_constant(Add, count, 1 << bit));
        (rest, count) = (graph.select(divides, less, rest), graph.select(divides, more, count));
    }
    count
}

/// A method that gives one scalar. `b` is 0 if it has no argument.
pub fn plain(graph: &mut Graph, name: &str, a: Id, b: Id) -> Id {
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
        "ilog" | "ilog10" => {
            let base = if name == "ilog" { b } else { graph.constant(ty, 10) };
            let (positive, is_no_base) = (graph.with_constant(Max, a, 1), graph.with_constant(Lt, base, 2));
            let [positive, base] = [positive, base].map(|it| graph.convert(it, Type::U32));
            let (count, none) = (logarithm(graph, positive, base), graph.constant(Type::U32, 0));
            return graph.select(is_no_base, none, count);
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
        "swap_bytes" | "to_be" | "from_be" => graph.named("swap_bytes", &[bits]),
        "pow" => power(graph, a, b),
        "to_le" | "from_le" => a,
        "next_multiple_of" => {
            let rest = graph.binary(Rem, a, b);
            let (is_one, below) = (graph.with_constant(Eq, rest, 0), graph.binary(Sub, a, rest));
            let above = graph.binary(Add, below, b);
            graph.select(is_one, a, above)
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
