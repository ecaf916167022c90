//! The operations that a launch can compute, by the numbers that a descriptor has for them.

use crate::ir::{Binary, Graph, Op, Type, Unary};

const TYPES: [Type; 5] = [Type::Bool, Type::F32, Type::I32, Type::U32, Type::I64];

const OPERATIONS: &[Op] = {
    macro_rules! table {
        ($($plain:ident)*; $($unary:ident)*; $($binary:ident)*) => {
            &[$(Op::$plain,)* $(Op::Unary(Unary::$unary),)* $(Op::Binary(Binary::$binary),)*]
        };
    }
    table! {
        Select Convert Bitcast;
        Neg Not Abs Sqrt Exp Exp2 Ln Log2 Sin Cos Tanh Floor Ceil Round Trunc IsNan IsFinite;
        Add Sub Mul Div Rem And Or Xor Shl Shr Eq Lt Le Max Min MaxNumber MinNumber Pow
    }
};

/// On the bits of one or two operands.
type Function = fn(u32, u32) -> u32;

/// Those of the WGSL library that std can compute. Their numbers follow those of the operations.
const FUNCTIONS: &[(&str, Function)] = {
    macro_rules! table {
        ($($name:literal $integer:ident)*; $($one:literal $unary:ident)*; $($two:literal $binary:ident)*; $($test:ident)*) => {
            &[
                $(($name, |a, _| a.$integer()),)*
                $(($one, |a, _| f32::from_bits(a).$unary().to_bits()),)*
                $(($two, |a, b| f32::from_bits(a).$binary(f32::from_bits(b)).to_bits()),)*
                $((stringify!($test), |a, _| f32::from_bits(a).$test().into()),)*
                ("rsqrt", |a, _| f32::from_bits(a).sqrt().recip().to_bits()),
                ("other_leg", |a, _| ((1.0 - f32::from_bits(a)) * (1.0 + f32::from_bits(a))).sqrt().to_bits()),
            ]
        };
    }
    table! {
        "count_ones" count_ones "leading_zeros" leading_zeros "trailing_zeros" trailing_zeros
        "reversed_bits" reverse_bits "swap_bytes" swap_bytes "isqrt" isqrt;
        "cbrt" cbrt "exp_m1" exp_m1 "ln_1p" ln_1p "round_ties_even" round_ties_even "signum" signum "tan_f32" tan
        "sinh_f32" sinh "cosh_f32" cosh "asinh_f32" asinh "acosh_f32" acosh "atanh_f32" atanh;
        "midpoint" midpoint "hypot" hypot "copysign" copysign "rem_euclid" rem_euclid "div_euclid" div_euclid "angle_of" atan2;
        is_infinite is_normal is_sign_negative
    }
};

#[cfg(feature = "write")]
pub fn number_of(op: Op) -> Option<usize> {
    let functions = FUNCTIONS.iter().map(|(name, _)| Op::Named(name));
    OPERATIONS.iter().copied().chain(functions).position(|other| other == op)
}

#[cfg(feature = "write")]
pub fn number_of_type(ty: Type) -> Option<usize> {
    TYPES.iter().position(|&other| other == ty)
}

/// `types` are those of the first operand and of the result.
pub fn apply(operation: usize, types: [usize; 2], operands: &[i64]) -> Option<i64> {
    match operation.checked_sub(OPERATIONS.len()) {
        None => Graph::evaluate(OPERATIONS[operation], TYPES[types[0]], TYPES[types[1]], operands),
        Some(function) => Some(FUNCTIONS[function].1(operands[0] as u32, *operands.last()? as u32).into()),
    }
}
