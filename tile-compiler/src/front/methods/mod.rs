//! The methods that std gives numbers of one type. Those that any number has are in [`lanes`](super::lanes).

mod floats;
mod integers;
mod overflow;

use super::calls::Method;
use super::literal::UNKNOWN_TYPE;
use super::operators::Operand;
use super::value::Value;
use super::{Evaluator, Flow, refuse};
use crate::ir::{Binary, Id, Type};

/// Methods with one signature.
struct Family {
    receivers: &'static [Type],
    /// The name of each, and its type unless that is the receiver's.
    arguments: &'static [(&'static str, Option<Type>)],
    /// Tiles have those that give one number or `bool`.
    is_for_tiles: bool,
    names: &'static str,
}

const FLOAT: &[Type] = &[Type::F32];
const INTEGERS: &[Type] = &[Type::I32, Type::U32];
const SIGNED: &[Type] = &[Type::I32];
const UNSIGNED: &[Type] = &[Type::U32];
const OTHER: &[(&str, Option<Type>)] = &[("other", None)];
const OTHER_I32: &[(&str, Option<Type>)] = &[("other", Some(Type::I32))];
const OTHER_U32: &[(&str, Option<Type>)] = &[("other", Some(Type::U32))];
const AMOUNT: &[(&str, Option<Type>)] = &[("amount", Some(Type::U32))];
const EXPONENT: &[(&str, Option<Type>)] = &[("exponent", Some(Type::U32))];

const fn by_lane(
    receivers: &'static [Type],
    arguments: &'static [(&'static str, Option<Type>)],
    names: &'static str,
) -> Family {
    Family { receivers, arguments, is_for_tiles: true, names }
}

const fn of_scalars(
    receivers: &'static [Type],
    arguments: &'static [(&'static str, Option<Type>)],
    names: &'static str,
) -> Family {
    Family { is_for_tiles: false, ..by_lane(receivers, arguments, names) }
}

const FAMILIES: &[Family] = &[
    by_lane(FLOAT, &[], "sqrt rsqrt cbrt recip exp exp2 exp_m1 ln ln_1p log2 log10 erf to_degrees to_radians"),
    by_lane(FLOAT, &[], "sin cos sin_cos tan asin acos atan sinh cosh tanh asinh acosh atanh"),
    by_lane(FLOAT, &[], "floor ceil round round_ties_even trunc fract signum to_bits"),
    by_lane(FLOAT, &[], "is_nan is_finite is_infinite is_normal is_sign_negative is_sign_positive"),
    by_lane(FLOAT, OTHER, "atan2 hypot copysign log midpoint rem_euclid div_euclid"),
    by_lane(FLOAT, &[("exponent", None)], "powf"),
    by_lane(FLOAT, &[("exponent", Some(Type::I32))], "powi"),
    by_lane(INTEGERS, &[], "count_ones count_zeros leading_zeros leading_ones trailing_zeros trailing_ones"),
    by_lane(INTEGERS, &[], "reverse_bits swap_bytes ilog2 isqrt"),
    by_lane(INTEGERS, OTHER, "saturating_add saturating_sub saturating_mul abs_diff midpoint rem_euclid div_euclid"),
    by_lane(INTEGERS, AMOUNT, "rotate_left rotate_right"),
    by_lane(INTEGERS, EXPONENT, "pow"),
    by_lane(SIGNED, &[], "signum unsigned_abs"),
    by_lane(UNSIGNED, &[], "is_power_of_two next_power_of_two"),
    by_lane(UNSIGNED, OTHER, "div_ceil is_multiple_of next_multiple_of"),
    by_lane(FLOAT, &[], "next_up next_down is_subnormal stop_gradient"),
    by_lane(INTEGERS, &[], "ilog10 to_le to_be wrapping_neg"),
    by_lane(INTEGERS, &[("base", None)], "ilog"),
    by_lane(INTEGERS, OTHER, "saturating_div wrapping_div wrapping_rem wrapping_div_euclid wrapping_rem_euclid"),
    by_lane(INTEGERS, AMOUNT, "wrapping_shl wrapping_shr unbounded_shl unbounded_shr"),
    by_lane(INTEGERS, EXPONENT, "wrapping_pow saturating_pow"),
    by_lane(SIGNED, &[], "is_positive is_negative wrapping_abs saturating_abs saturating_neg cast_unsigned"),
    by_lane(SIGNED, OTHER_U32, "wrapping_add_unsigned wrapping_sub_unsigned"),
    by_lane(SIGNED, OTHER_U32, "saturating_add_unsigned saturating_sub_unsigned"),
    by_lane(UNSIGNED, &[], "cast_signed"),
    by_lane(UNSIGNED, OTHER_I32, "wrapping_add_signed wrapping_sub_signed saturating_add_signed saturating_sub_signed"),
    of_scalars(&[Type::U32, Type::I32, Type::F32], &[], "to_le_bytes to_be_bytes to_ne_bytes"),
    of_scalars(INTEGERS, &[], "from_le from_be checked_neg overflowing_neg checked_ilog2 checked_ilog10"),
    of_scalars(INTEGERS, &[("base", None)], "checked_ilog"),
    of_scalars(INTEGERS, OTHER, "checked_add checked_sub checked_mul checked_div checked_rem"),
    of_scalars(INTEGERS, OTHER, "overflowing_add overflowing_sub overflowing_mul overflowing_div overflowing_rem"),
    of_scalars(INTEGERS, OTHER, "checked_div_euclid checked_rem_euclid overflowing_div_euclid overflowing_rem_euclid"),
    of_scalars(INTEGERS, AMOUNT, "checked_shl checked_shr overflowing_shl overflowing_shr"),
    of_scalars(INTEGERS, EXPONENT, "checked_pow overflowing_pow"),
    of_scalars(SIGNED, &[], "checked_abs overflowing_abs checked_isqrt"),
    of_scalars(SIGNED, OTHER_U32, "checked_add_unsigned checked_sub_unsigned"),
    of_scalars(SIGNED, OTHER_U32, "overflowing_add_unsigned overflowing_sub_unsigned"),
    of_scalars(UNSIGNED, &[], "checked_next_power_of_two"),
    of_scalars(UNSIGNED, OTHER, "checked_next_multiple_of checked_signed_diff"),
    of_scalars(UNSIGNED, OTHER_I32, "checked_add_signed checked_sub_signed"),
    of_scalars(UNSIGNED, OTHER_I32, "overflowing_add_signed overflowing_sub_signed"),
    of_scalars(UNSIGNED, &[("other", None), ("carry", Some(Type::Bool))], "carrying_add borrowing_sub"),
    of_scalars(UNSIGNED, &[("other", None), ("carry", None)], "carrying_mul"),
    of_scalars(UNSIGNED, &[("other", None), ("carry", None), ("term", None)], "carrying_mul_add"),
];

pub fn names() -> impl Iterator<Item = &'static str> {
    FAMILIES.iter().flat_map(|family| family.names.split(' '))
}

/// Whether the CPU runs a function of tile's for a method, since std's can panic, is inaccurate or is not there.
pub fn is_replaced(name: &str, receiver: Type) -> bool {
    match name {
        "clamp" | "erf" | "rsqrt" | "stop_gradient" | "asinh" | "acosh" | "atanh" => true,
        "abs" | "pow" | "rem_euclid" | "div_euclid" | "div_ceil" | "ilog2" | "isqrt" | "next_power_of_two" => {
            receiver.is_integer()
        }
        "ilog" | "ilog10" | "next_multiple_of" => true,
        _ => matches!(
            name.split_once('_'),
            Some(("wrapping" | "saturating" | "overflowing", "div" | "rem" | "div_euclid" | "rem_euclid"))
        ),
    }
}

/// What to write for a method of std's that a kernel cannot have.
fn instead_of(name: &str) -> Option<String> {
    Some(match (name, name.split_once('_')) {
        ("classify", _) => "test with `is_nan`, `is_infinite`, `is_normal` and `is_subnormal`".to_owned(),
        ("cmp" | "partial_cmp" | "total_cmp", _) => {
            "compare with `<` and `==`, or a tile with `lt` and `eq`".to_owned()
        }
        (_, Some(("strict" | "unchecked", operation))) => {
            format!("nothing panics there, so write `wrapping_{operation}`")
        }
        _ => return None,
    })
}

impl<'a> Evaluator<'a, '_> {
    /// On a scalar or a tile. It gives `None` if no number has such a method.
    pub(super) fn std_method(&mut self, receiver: Operand<'_, 'a>, method: &Method<'a>) -> Flow<Option<Value<'a>>> {
        let name = method.name.as_str();
        let families = Vec::from_iter(FAMILIES.iter().filter(|family| family.names.split(' ').any(|it| it == name)));
        let Some(first) = families.first() else {
            return instead_of(name).map_or(Ok(None), |fix| method.unknown("numbers in a kernel", &fix));
        };
        if matches!(receiver.0, Value::Tile(..)) && !first.is_for_tiles {
            return method.unknown("a tile", &format!("call it on each lane, as in `.map(|x| x.{name}(..) ..)`"));
        }
        let usage = Vec::from_iter(first.arguments.iter().map(|(name, _)| *name)).join(", ");
        let operands = [vec![receiver], method.all_arguments(first.arguments.len(), &usage)?].concat();
        if !matches!(receiver.0, Value::Tile(..))
            && let Some((_, tokens)) = operands.iter().find(|(value, _)| matches!(value, Value::Tile(..)))
        {
            return refuse(
                tokens,
                format_args!("a scalar's `{name}` takes no tile: make the scalar one, with `splat(..)`"),
            );
        }
        let result = self.by_lane(&operands, |this, lanes| {
            if let Value::Literal(literal) = &lanes[0]
                && literal.is_unsure()
            {
                return refuse(receiver.1, UNKNOWN_TYPE);
            }
            let mut scalars = vec![match &lanes[0] {
                Value::Outside(outside) => this.outside_of_type(outside, first.receivers[0])?,
                lane => this.scalar(lane, receiver.1)?,
            }];
            let ty = this.graph[scalars[0]].ty;
            let receivers = Vec::from_iter(families.iter().flat_map(|family| family.receivers));
            if !receivers.contains(&&ty) {
                let (wanted, one) = (Vec::from_iter(receivers.iter().map(|ty| format!("`{ty}`"))), receivers[0]);
                let fix = match (name, ty) {
                    ("pow", Type::F32) => "write `powi` or `powf`".to_owned(),
                    _ => format!("convert a tile with `.cast::<{one}>()` and a scalar with `as {one}`"),
                };
                return refuse(method.ident, format_args!("`{name}` needs {}, not `{ty}`: {fix}", wanted.join(" or ")));
            }
            for ((lane, operand), (_, own)) in lanes.iter().zip(&operands).skip(1).zip(first.arguments) {
                scalars.push(this.scalar_of_type(lane, own.unwrap_or(ty), operand.1)?);
            }
            let graph = &mut this.graph;
            Ok(match name {
                "to_le_bytes" | "to_be_bytes" | "to_ne_bytes" => this.bytes_of(scalars[0], name == "to_be_bytes"),
                "sin_cos" => {
                    Value::Tuple(["sin", "cos"].map(|it| Value::Lane(floats::method(graph, it, &scalars))).into())
                }
                _ if ty == Type::F32 => Value::Lane(floats::method(graph, name, &scalars)),
                _ => integers::method(graph, name, &scalars),
            })
        })?;
        Ok(Some(match result {
            Value::Tile(ref lane, ref shape) if let Value::Tuple(fields) = &**lane => {
                Value::Tuple(fields.iter().map(|field| Value::Tile(Box::new(field.clone()), shape.clone())).collect())
            }
            result => result,
        }))
    }
}

/// By squaring. What a constant exponent does not need folds away.
fn power(graph: &mut crate::ir::Graph, mut base: Id, exponent: Id) -> Id {
    let one = graph.constant(Type::I32, 1);
    let one = graph.convert(one, graph[base].ty);
    let bits = graph.as_constant(exponent).map_or(32, |exponent| 64 - exponent.leading_zeros());
    let mut result = one;
    for bit in 0..bits {
        let masked = graph.with_constant(Binary::And, exponent, 1 << bit);
        let is_clear = graph.with_constant(Binary::Eq, masked, 0);
        let product = if result == one { base } else { graph.binary(Binary::Mul, result, base) };
        (result, base) = (graph.select(is_clear, result, product), graph.binary(Binary::Mul, base, base));
    }
    result
}
