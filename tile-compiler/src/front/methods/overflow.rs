//! The IR of the methods of integers whose names say what an overflow gives: `wrapping_`, `checked_` and so on.

use super::integers::{logarithm, plain};
use crate::front::value::Value;
use crate::ir::Binary::{self, Add, And, Div, Eq, Lt, Mul, Or, Rem, Shl, Shr, Sub, Xor};
use crate::ir::{Graph, Id, Type, Unary};

/// What an operation gives, before the method makes its result of that.
struct Outcome {
    wrapped: Id,
    /// Whether the type does not hold the true result, or there is none.
    overflows: Id,
    /// Whether the true result is then below the type's range.
    is_below: Id,
}

/// `None` if the name is not of this kind. `b` is 0 if there is no argument.
pub fn method<'a>(graph: &mut Graph, name: &str, a: Id, b: Id) -> Option<Value<'a>> {
    let policies = ["wrapping", "checked", "overflowing", "saturating", "unbounded"];
    let (policy, operation) = name.split_once('_').filter(|(policy, _)| policies.contains(policy))?;
    let Outcome { wrapped, mut overflows, is_below } = outcome(graph, operation, a, b);
    let ty = graph[wrapped].ty;
    let instead = match policy {
        "wrapping" => return Some(Value::Lane(wrapped)),
        "overflowing" => return Some(Value::Tuple(vec![Value::Lane(wrapped), Value::Lane(overflows)])),
        "checked" => {
            if operation.starts_with("div") || operation.starts_with("rem") || operation == "next_multiple_of" {
                let by_zero = graph.with_constant(Eq, b, 0);
                overflows = graph.binary(Or, overflows, by_zero);
            }
            return Some(Value::Option(graph.unary(Unary::Not, overflows), Some(Box::new(Value::Lane(wrapped)))));
        }
        "unbounded" if (operation, ty) == ("shr", Type::I32) => graph.with_constant(Shr, a, 31),
        "unbounded" => graph.constant(ty, 0),
        _ => {
            let [lowest, highest] = <[i64; 2]>::from(ty.range()).map(|limit| graph.constant(ty, limit));
            graph.select(is_below, lowest, highest)
        }
    };
    Some(Value::Lane(graph.select(overflows, instead, wrapped)))
}

/// `carrying_add`, `borrowing_sub`, `carrying_mul` and `carrying_mul_add`, which only a `u32` has.
pub fn with_carry<'a>(graph: &mut Graph, name: &str, operands: &[Id]) -> Value<'a> {
    let wide = Vec::from_iter(operands.iter().map(|&operand| graph.convert(operand, Type::I64)));
    let [first, rest] = match name {
        "carrying_add" => [Add, Add],
        "borrowing_sub" => [Sub, Sub],
        _ => [Mul, Add],
    };
    let start = graph.binary(first, wide[0], wide[1]);
    let total = wide[2..].iter().fold(start, |total, &term| graph.binary(rest, total, term));
    let shifted = graph.with_constant(Shr, total, 32);
    let [low, high] = [total, shifted].map(|it| graph.convert(it, Type::U32));
    let zero = graph.constant(Type::U32, 0);
    Value::Tuple(vec![Value::Lane(low), Value::Lane(if first == Mul { high } else { graph.binary(Lt, zero, high) })])
}

fn outcome(graph: &mut Graph, operation: &str, a: Id, b: Id) -> Outcome {
    let (ty, never) = (graph[a].ty, graph.boolean(false));
    let (wrapped, overflows) = match operation {
        "add" | "add_signed" | "add_unsigned" => return sum(graph, Add, a, b),
        "sub" | "sub_signed" | "sub_unsigned" => return sum(graph, Sub, a, b),
        "neg" => return sum(graph, Sub, b, a),
        "mul" => return product(graph, a, b),
        "pow" => return power(graph, a, b),
        "abs" => (graph.unary(Unary::Abs, a), graph.with_constant(Eq, a, i32::MIN.into())),
        "shl" | "shr" => {
            let most = graph.constant(Type::U32, 31);
            (graph.binary(if operation == "shl" { Shl } else { Shr }, a, b), graph.binary(Lt, most, b))
        }
        "div" => (graph.binary(Div, a, b), quotient_overflows(graph, a, b)),
        "rem" => (graph.binary(Rem, a, b), quotient_overflows(graph, a, b)),
        "div_euclid" | "rem_euclid" => (plain(graph, operation, a, b), quotient_overflows(graph, a, b)),
        "signed_diff" => {
            let (difference, is_less) = (graph.binary(Sub, a, b), graph.binary(Lt, a, b));
            let difference = graph.convert(difference, Type::I32);
            let is_negative = is_negative(graph, difference);
            (difference, graph.binary(Xor, is_less, is_negative))
        }
        _ => {
            let wrapped = plain(graph, operation, a, b);
            let [one, two] = [1, 2].map(|it| graph.constant(ty, it));
            let fails = match operation {
                "isqrt" => is_negative(graph, a),
                "ilog2" | "ilog10" => graph.binary(Lt, a, one),
                "ilog" => {
                    let (has_none, is_no_base) = (graph.binary(Lt, a, one), graph.binary(Lt, b, two));
                    graph.binary(Or, has_none, is_no_base)
                }
                _ => graph.binary(Lt, wrapped, a),
            };
            (wrapped, fails)
        }
    };
    Outcome { wrapped, overflows, is_below: never }
}

fn is_negative(graph: &mut Graph, a: Id) -> Id {
    if graph[a].ty == Type::U32 { graph.boolean(false) } else { graph.with_constant(Lt, a, 0) }
}

/// Or a difference. `b` may have the other type of integer.
fn sum(graph: &mut Graph, op: Binary, a: Id, b: Id) -> Outcome {
    let (term, is_negative) = (graph.convert(b, graph[a].ty), is_negative(graph, b));
    let wrapped = graph.binary(op, a, term);
    // A sum is below `a` just if `b` is negative, and a difference above it.
    let (moved, is_below) = match op {
        Add => (graph.binary(Lt, wrapped, a), is_negative),
        _ => (graph.binary(Lt, a, wrapped), graph.unary(Unary::Not, is_negative)),
    };
    let overflows = if graph[b].ty == Type::U32 { moved } else { graph.binary(Xor, moved, is_negative) };
    Outcome { wrapped, overflows, is_below }
}

fn product(graph: &mut Graph, a: Id, b: Id) -> Outcome {
    let (wrapped, differences) = (graph.binary(Mul, a, b), graph.binary(Xor, a, b));
    let [a, b, low] = [a, b, wrapped].map(|it| graph.convert(it, Type::I64));
    let whole = graph.binary(Mul, a, b);
    let fits = graph.binary(Eq, whole, low);
    Outcome { wrapped, overflows: graph.unary(Unary::Not, fits), is_below: is_negative(graph, differences) }
}

/// It fits if the exponent is at most the logarithm of the limit on its side of 0.
fn power(graph: &mut Graph, a: Id, exponent: Id) -> Outcome {
    let (ty, lowest_bit) = (graph[a].ty, graph.with_constant(And, exponent, 1));
    let (is_odd, has_sign) = (graph.with_constant(Eq, lowest_bit, 1), is_negative(graph, a));
    let is_below = graph.binary(And, is_odd, has_sign);
    let [below, above, one] = [-ty.range().0, ty.range().1, 1].map(|it| graph.constant(Type::U32, it));
    let zero = graph.constant(ty, 0);
    let (limit, size) = (graph.select(is_below, below, above), plain(graph, "abs_diff", a, zero));
    let most = logarithm(graph, limit, size);
    let (grows, is_past) = (graph.binary(Lt, one, size), graph.binary(Lt, most, exponent));
    Outcome { wrapped: super::power(graph, a, exponent), overflows: graph.binary(And, grows, is_past), is_below }
}

fn quotient_overflows(graph: &mut Graph, a: Id, b: Id) -> Id {
    if graph[a].ty == Type::U32 {
        return graph.boolean(false);
    }
    let (is_lowest, negates) = (graph.with_constant(Eq, a, i32::MIN.into()), graph.with_constant(Eq, b, -1));
    graph.binary(And, is_lowest, negates)
}
