//! Floats as `i64` on the scale of the greatest of them, whose sum is the same in any order.

use crate::ir::{Binary, Graph, Id, Type, Unary};

const INFINITY: i64 = 0x7f80_0000;
const FRACTION_BITS: i64 = 23;
/// The bits that a fixed-point term has below the last of the greatest term's. It then fits an `i32`.
const GUARD_BITS: i64 = 6;

/// The bits of a float without its sign, which are in the order of its magnitude.
pub fn magnitude(graph: &mut Graph, value: Id) -> Id {
    let bits = graph.bitcast(value, Type::U32);
    graph.with_constant(Binary::And, bits, i32::MAX.into())
}

/// Subnormals have the scale of the least normal numbers.
fn exponent_of(graph: &mut Graph, magnitude: Id) -> Id {
    let field = graph.with_constant(Binary::Shr, magnitude, FRACTION_BITS);
    graph.with_constant(Binary::Max, field, 1)
}

/// On the scale of the magnitude `top`. If that is not finite, the two words count the infinities of each sign.
pub fn to_fixed_point(graph: &mut Graph, value: Id, top: Id) -> Id {
    let (magnitude, bits) = (magnitude(graph, value), graph.bitcast(value, Type::I32));
    let ([exponent, top_exponent], one) =
        ([magnitude, top].map(|it| exponent_of(graph, it)), graph.constant(Type::U32, 1));
    let lower = graph.binary(Binary::Sub, exponent, one);
    let field = graph.with_constant(Binary::Shl, lower, FRACTION_BITS);
    let significand = graph.binary(Binary::Sub, magnitude, field);
    let raised = graph.with_constant(Binary::Shl, significand, GUARD_BITS);

    let gap = graph.binary(Binary::Sub, top_exponent, exponent);
    let shift = graph.with_constant(Binary::Min, gap, 31);
    let unit = graph.binary(Binary::Shl, one, shift);
    let half = graph.with_constant(Binary::Shr, unit, 1);
    let nudged = graph.binary(Binary::Add, raised, half);
    let rounded = graph.binary(Binary::Shr, nudged, shift);

    let (positive, is_negative) = (graph.convert(rounded, Type::I32), graph.with_constant(Binary::Lt, bits, 0));
    let negative = graph.unary(Unary::Neg, positive);
    let signed = graph.select(is_negative, negative, positive);
    let term = graph.convert(signed, Type::I64);

    let [none, above, below] = [0, 1, 1 << 32].map(|count| graph.constant(Type::I64, count));
    let (is_infinite, count) =
        (graph.with_constant(Binary::Eq, magnitude, INFINITY), graph.select(is_negative, below, above));
    let (count, is_finite) = (graph.select(is_infinite, count, none), graph.with_constant(Binary::Lt, top, INFINITY));
    graph.select(is_finite, term, count)
}

pub fn from_fixed_point(graph: &mut Graph, [top, low, high]: [Id; 3]) -> Id {
    let sum = graph.join_words(&[Type::I64], |_, word| [low, high][word])[0];
    let whole = graph.convert(sum, Type::F32);
    // A driver could join two float factors into one that underflows.
    let bits = graph.bitcast(whole, Type::U32);
    let lowered = graph.with_constant(Binary::Sub, bits, (FRACTION_BITS + GUARD_BITS) << FRACTION_BITS);
    let is_zero = graph.with_constant(Binary::Eq, bits, 0);
    let (relative, exponent) = (graph.select(is_zero, bits, lowered), exponent_of(graph, top));
    let scale = graph.with_constant(Binary::Shl, exponent, FRACTION_BITS);
    let [relative, scale] = [relative, scale].map(|bits| graph.bitcast(bits, Type::F32));
    let finite = graph.binary(Binary::Mul, relative, scale);

    // `top` is an infinity here, or a NaN, and stays one with a sign or with a bit of fraction.
    let [keep, negate, spoil] = [0, 1 << 31, 1 << (FRACTION_BITS - 1)].map(|bits| graph.constant(Type::U32, bits));
    let [none_above, none_below] = [low, high].map(|count| graph.with_constant(Binary::Eq, count, 0));
    let with_some_below = graph.select(none_above, negate, spoil);
    let change = graph.select(none_below, keep, with_some_below);
    let bits = graph.binary(Binary::Or, top, change);
    let (other, is_finite) = (graph.bitcast(bits, Type::F32), graph.with_constant(Binary::Lt, top, INFINITY));
    graph.select(is_finite, finite, other)
}
