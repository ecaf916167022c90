//! The IR of the methods of `f32`. The longer ones are functions of the back end's `maths.wgsl`.

use super::power;
use crate::front::STOP;
use crate::ir::{Binary, Graph, Id, Op, Type, Unary};
use std::f32::consts::LOG10_2;

fn operation(name: &str) -> Option<Unary> {
    Some(match name {
        "sqrt" => Unary::Sqrt,
        "exp" => Unary::Exp,
        "exp2" => Unary::Exp2,
        "ln" => Unary::Ln,
        "log2" => Unary::Log2,
        "sin" => Unary::Sin,
        "cos" => Unary::Cos,
        "tanh" => Unary::Tanh,
        "floor" => Unary::Floor,
        "ceil" => Unary::Ceil,
        "round" => Unary::Round,
        "trunc" => Unary::Trunc,
        "is_nan" => Unary::IsNan,
        "is_finite" => Unary::IsFinite,
        _ => return None,
    })
}

/// The library's function for a method, and the type of its result.
fn function(name: &str) -> Option<(&'static str, Type)> {
    let same = [
        "cbrt",
        "exp_m1",
        "ln_1p",
        "erf",
        "midpoint",
        "rsqrt",
        "round_ties_even",
        "signum",
        "hypot",
        "copysign",
        "rem_euclid",
        "div_euclid",
    ];
    let function = match name {
        "tan" => "tan_f32",
        "atan2" => "angle_of",
        "sinh" => "sinh_f32",
        "cosh" => "cosh_f32",
        "asinh" => "asinh_f32",
        "acosh" => "acosh_f32",
        "atanh" => "atanh_f32",
        _ => same.into_iter().chain(["is_infinite", "is_normal", "is_sign_negative"]).find(|it| *it == name)?,
    };
    Some((function, if name.starts_with("is_") { Type::Bool } else { Type::F32 }))
}

/// The operands are the receiver, and then the arguments.
pub fn method(graph: &mut Graph, name: &str, operands: &[Id]) -> Id {
    let (x, one) = (operands[0], graph.float(1.0));
    let times = |graph: &mut Graph, x, factor: f32| graph.with_constant(Binary::Mul, x, factor.to_bits().into());
    match name {
        _ if let Some(op) = operation(name) => graph.unary(op, x),
        _ if let Some((function, ty)) = function(name) => graph.add(Op::Named(function), ty, operands),
        STOP if graph.is_for_gradient && graph.as_constant(x).is_none() => graph.named(STOP, &[x]),
        STOP => x,
        "to_bits" => graph.bitcast(x, Type::U32),
        "recip" => graph.binary(Binary::Div, one, x),
        "powf" => graph.binary(Binary::Pow, x, operands[1]),
        "to_degrees" => times(graph, x, 1.0_f32.to_degrees()),
        "to_radians" => times(graph, x, 1.0_f32.to_radians()),
        "atan" => graph.named("angle_of", &[x, one]),
        "asin" | "acos" => {
            let other = graph.named("other_leg", &[x]);
            graph.named("angle_of", &if name == "asin" { [x, other] } else { [other, x] })
        }
        "log10" => {
            let binary = graph.unary(Unary::Log2, x);
            times(graph, binary, LOG10_2)
        }
        "log" => {
            let [own, base] = [x, operands[1]].map(|it| graph.unary(Unary::Ln, it));
            graph.binary(Binary::Div, own, base)
        }
        "fract" => {
            let whole = graph.unary(Unary::Trunc, x);
            graph.binary(Binary::Sub, x, whole)
        }
        "is_sign_positive" => {
            let is_negative = method(graph, "is_sign_negative", operands);
            graph.unary(Unary::Not, is_negative)
        }
        "is_subnormal" => {
            let bits = graph.bitcast(x, Type::U32);
            let size = graph.with_constant(Binary::And, bits, i32::MAX.into());
            let below = graph.with_constant(Binary::Sub, size, 1);
            graph.with_constant(Binary::Lt, below, i64::from(f32::MIN_POSITIVE.to_bits()) - 1)
        }
        "next_up" | "next_down" => {
            let (bits, sign) = (graph.bitcast(x, Type::U32), if name == "next_up" { 0 } else { 1 << 31 });
            let mirrored = graph.with_constant(Binary::Xor, bits, sign);
            let next = bits_above(graph, mirrored);
            let bits = graph.with_constant(Binary::Xor, next, sign);
            graph.bitcast(bits, Type::F32)
        }
        "powi" => {
            let size = graph.unary(Unary::Abs, operands[1]);
            let size = graph.convert(size, Type::U32);
            let (power, is_negative) = (power(graph, x, size), graph.with_constant(Binary::Lt, operands[1], 0));
            let inverse = graph.binary(Binary::Div, one, power);
            graph.select(is_negative, inverse, power)
        }
        _ => unreachable!("`{name}` is in no family of floats"),
    }
}

/// The bits of `next_up`.
fn bits_above(graph: &mut Graph, bits: Id) -> Id {
    let infinity = graph.constant(Type::U32, f32::INFINITY.to_bits().into());
    let (size, one) = (graph.with_constant(Binary::And, bits, i32::MAX.into()), graph.constant(Type::U32, 1));
    let is_above_or_zero = graph.with_constant(Binary::Lt, bits, (1 << 31) + 1);
    let (larger, smaller) = (graph.binary(Binary::Add, size, one), graph.binary(Binary::Sub, bits, one));
    let (is_last, is_nan) = (graph.binary(Binary::Eq, bits, infinity), graph.binary(Binary::Lt, infinity, size));
    let (stays, next) = (graph.binary(Binary::Or, is_last, is_nan), graph.select(is_above_or_zero, larger, smaller));
    graph.select(stays, bits, next)
}
