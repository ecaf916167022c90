//! The types that tiles hold, and their arithmetic.

pub(super) use super::value::Lane;
use crate::cpu::Node;
use crate::{DType, Element};
use std::fmt::Debug;
use std::ops::{Add, BitAnd, BitOr, BitXor, Div, Mul, Not, Rem, Sub};

/// A lane that is not a tuple.
#[diagnostic::on_unimplemented(message = "cannot cast lanes of `{Self}`", note = "`unzip` a tile of tuples first")]
pub trait Primitive: Lane + Default + Debug + PartialEq {
    fn as_f32(lane: Self) -> f32;
    fn as_i32(lane: Self) -> i32;
    fn as_u32(lane: Self) -> u32;
    fn as_i64(lane: Self) -> i64;
    fn as_u8(lane: Self) -> u8;
    fn as_u16(lane: Self) -> u16;
    fn as_i16(lane: Self) -> i16;
    fn as_i8(lane: Self) -> i8;
}

/// `f32`, `i32`, `u32` or `i64`.
#[diagnostic::on_unimplemented(
    message = "lanes of `{Self}` have no arithmetic",
    note = "`cast` to `f32`, `i32`, `u32` or `i64`, or bound a type parameter by `Num`"
)]
pub trait Number:
    Primitive
    + PartialOrd
    + Add<Output = Self>
    + Sub<Output = Self>
    + Mul<Output = Self>
    + Div<Output = Self>
    + Rem<Output = Self>
{
    const LOWEST: Self;
    const HIGHEST: Self;
    const NAN: Option<Self>;

    fn plus(a: Self, b: Self) -> Self;
    fn minus(a: Self, b: Self) -> Self;
    fn times(a: Self, b: Self) -> Self;
    fn quotient(a: Self, b: Self) -> Self;
    fn remainder(a: Self, b: Self) -> Self;
    fn is_nan(lane: Self) -> bool;
}

/// `f32`, `i32` or `i64`.
#[diagnostic::on_unimplemented(message = "lanes of `{Self}` have no sign", note = "`f32`, `i32` and `i64` have one")]
pub trait Signed: Number {
    fn negated(lane: Self) -> Self;
    fn magnitude(lane: Self) -> Self;
}

/// An integer or `bool`.
#[diagnostic::on_unimplemented(message = "lanes of `{Self}` have no bit operators", note = "integers and `bool` do")]
pub trait Bits:
    Lane + BitAnd<Output = Self> + BitOr<Output = Self> + BitXor<Output = Self> + Not<Output = Self>
{
}

/// `i32`, `u32` or `i64`.
#[diagnostic::on_unimplemented(message = "`{Self}` is not an integer lane", note = "`i32`, `u32` and `i64` are")]
pub trait Integer: Number {
    fn shifted_left(lane: Self, amount: u32) -> Self;
    fn shifted_right(lane: Self, amount: u32) -> Self;
    fn power(lane: Self, exponent: u32) -> Self;
    fn root(lane: Self) -> Self;
    /// The quotient and the remainder.
    fn euclidean(a: Self, b: Self) -> (Self, Self);
}

/// An element type or `i64`.
#[diagnostic::on_unimplemented(message = "cannot cast to `{Self}`", note = "cast to an element type or to `i64`")]
pub trait CastTarget: 'static {
    type Lane: Primitive;
    /// The element type, if it is one.
    const ELEMENT: Option<DType>;

    fn cast_lane<V: Primitive>(lane: V) -> Self::Lane;
    fn round_lanes(from: &[Self::Lane], to: &mut [Self::Lane]);
}

#[diagnostic::do_not_recommend]
impl<T: Element> CastTarget for T {
    type Lane = T::Value;
    const ELEMENT: Option<DType> = Some(T::DTYPE);

    fn cast_lane<V: Primitive>(lane: V) -> T::Value {
        T::convert(lane)
    }

    fn round_lanes(from: &[T::Value], to: &mut [T::Value]) {
        const CHUNK: usize = 512;
        let mut elements = [T::default(); CHUNK];
        for (from, to) in from.chunks(CHUNK).zip(to.chunks_mut(CHUNK)) {
            T::narrow(from, &mut elements[..from.len()]);
            T::widen(&elements[..from.len()], to);
        }
    }
}

#[diagnostic::do_not_recommend]
impl CastTarget for i64 {
    type Lane = Self;
    const ELEMENT: Option<DType> = None;

    fn cast_lane<V: Primitive>(lane: V) -> Self {
        V::as_i64(lane)
    }

    fn round_lanes(from: &[Self], to: &mut [Self]) {
        to.copy_from_slice(from);
    }
}

pub(super) fn cast<V: Primitive, U: CastTarget>(from: Node<V>) -> Node<U::Lane> {
    let unchanged =
        from.as_type().filter(|_| !matches!(U::ELEMENT, Some(DType::U8 | DType::U16 | DType::I16 | DType::I8)));
    let lanes = unchanged.unwrap_or_else(|| from.map(U::cast_lane));
    if matches!(U::ELEMENT, Some(DType::F16 | DType::BF16)) { lanes.convert(U::round_lanes) } else { lanes }
}

/// Small methods that loops in other crates must be able to inline.
macro_rules! inline {
    ($($method:item)*) => { $(#[inline] $method)* };
}

macro_rules! primitives {
    ($($lane:ident by $number:ident),*) => {$(
        impl Primitive for $lane {
            inline! {
                fn as_f32(lane: Self) -> f32 { $number::from(lane) as f32 }
                fn as_i32(lane: Self) -> i32 { $number::from(lane) as i32 }
                fn as_u32(lane: Self) -> u32 { $number::from(lane) as u32 }
                fn as_i64(lane: Self) -> i64 { $number::from(lane) as i64 }
                fn as_u8(lane: Self) -> u8 { $number::from(lane) as u8 }
                fn as_u16(lane: Self) -> u16 { $number::from(lane) as u16 }
                fn as_i16(lane: Self) -> i16 { $number::from(lane) as i16 }
                fn as_i8(lane: Self) -> i8 { $number::from(lane) as i8 }
            }
        }
    )*};
}

primitives!(f32 by f32, i32 by i32, u32 by u32, i64 by i64, bool by u8, u8 by u8, u16 by u16, i16 by i16, i8 by i8);

macro_rules! integers {
    ($($lane:ident),*) => {$(
        impl Number for $lane {
            const LOWEST: Self = Self::MIN;
            const HIGHEST: Self = Self::MAX;
            const NAN: Option<Self> = None;

            inline! {
                fn plus(a: Self, b: Self) -> Self { a.wrapping_add(b) }
                fn minus(a: Self, b: Self) -> Self { a.wrapping_sub(b) }
                fn times(a: Self, b: Self) -> Self { a.wrapping_mul(b) }
                fn quotient(a: Self, b: Self) -> Self { a.checked_div(b).unwrap_or(a) }
                fn remainder(a: Self, b: Self) -> Self { a.checked_rem(b).unwrap_or(0) }
                fn is_nan(_: Self) -> bool { false }
            }
        }

        impl Bits for $lane {}

        impl Integer for $lane {
            inline! {
                fn shifted_left(lane: Self, amount: u32) -> Self { lane.wrapping_shl(amount) }
                fn shifted_right(lane: Self, amount: u32) -> Self { lane.wrapping_shr(amount) }
                fn power(lane: Self, exponent: u32) -> Self { lane.wrapping_pow(exponent) }
                fn root(lane: Self) -> Self { lane.max(0).isqrt() }
                fn euclidean(a: Self, b: Self) -> (Self, Self) {
                    (a.checked_div_euclid(b).unwrap_or(a), a.checked_rem_euclid(b).unwrap_or(0))
                }
            }
        }
    )*};
}

integers!(i32, u32, i64);

impl Bits for bool {}

impl Number for f32 {
    const LOWEST: Self = Self::NEG_INFINITY;
    const HIGHEST: Self = Self::INFINITY;
    const NAN: Option<Self> = Some(Self::NAN);

    inline! {
        fn plus(a: Self, b: Self) -> Self { a + b }
        fn minus(a: Self, b: Self) -> Self { a - b }
        fn times(a: Self, b: Self) -> Self { a * b }
        fn quotient(a: Self, b: Self) -> Self { a / b }
        fn remainder(a: Self, b: Self) -> Self { a % b }
        fn is_nan(lane: Self) -> bool { lane.is_nan() }
    }
}

macro_rules! signed {
    ($($lane:ident: $negated:path, $magnitude:path;)*) => {$(
        impl Signed for $lane {
            inline! {
                fn negated(lane: Self) -> Self { $negated(lane) }
                fn magnitude(lane: Self) -> Self { $magnitude(lane) }
            }
        }
    )*};
}

signed! {
    f32: std::ops::Neg::neg, f32::abs;
    i32: i32::wrapping_neg, i32::wrapping_abs;
    i64: i64::wrapping_neg, i64::wrapping_abs;
}
