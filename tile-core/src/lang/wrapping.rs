//! Arithmetic that never panics and agrees with WGSL. The macro rewrites a kernel's scalar
//! operators into these, and the methods that std lacks or that panic there.

use super::lane::{Integer, Number, Signed};
use super::rules::{Extreme, Greatest, Least};
use super::tile::Tile;

/// `a + b`.
#[inline]
pub fn add<V: Number>(a: V, b: V) -> V {
    V::plus(a, b)
}

/// `a - b`.
#[inline]
pub fn sub<V: Number>(a: V, b: V) -> V {
    V::minus(a, b)
}

/// `a * b`.
#[inline]
pub fn mul<V: Number>(a: V, b: V) -> V {
    V::times(a, b)
}

/// `a / b`, or `a` where an integer has no such quotient.
#[inline]
pub fn div<V: Number>(a: V, b: V) -> V {
    V::quotient(a, b)
}

/// `a % b`, or 0 where an integer has no such quotient.
#[inline]
pub fn rem<V: Number>(a: V, b: V) -> V {
    V::remainder(a, b)
}

/// `-a`.
#[inline]
pub fn neg<V: Signed>(a: V) -> V {
    V::negated(a)
}

/// `a.abs()`.
#[inline]
pub fn abs<V: Signed>(a: V) -> V {
    V::magnitude(a)
}

/// `a << amount`, with the amount taken modulo the width of `a`.
#[inline]
pub fn shl<V: Integer, A: Integer>(a: V, amount: A) -> V {
    V::shifted_left(a, A::as_u32(amount))
}

/// `a >> amount`, with the amount taken modulo the width of `a`.
#[inline]
pub fn shr<V: Integer, A: Integer>(a: V, amount: A) -> V {
    V::shifted_right(a, A::as_u32(amount))
}

/// The maximum with `low`, then the minimum with `high`. Both propagate NaN.
#[inline]
pub fn clamp<V: Number>(a: V, low: V, high: V) -> V {
    Least::propagating(Greatest::propagating(a, low), high)
}

/// `a` to a power, wrapping.
#[inline]
pub fn pow<V: Integer>(a: V, exponent: u32) -> V {
    V::power(a, exponent)
}

/// As `div`, but such that the remainder is not negative.
#[inline]
pub fn div_euclid<V: Integer>(a: V, b: V) -> V {
    V::euclidean(a, b).0
}

/// What goes with `div_euclid`.
#[inline]
pub fn rem_euclid<V: Integer>(a: V, b: V) -> V {
    V::euclidean(a, b).1
}

/// As `div`, but rounding up.
#[inline]
pub fn div_ceil(a: u32, b: u32) -> u32 {
    a.div_ceil(b.max(1))
}

/// The place of the highest bit, or 0 if `a` is not positive.
#[inline]
pub fn ilog2<V: Integer>(a: V) -> u32 {
    V::as_i64(a).max(1).ilog2()
}

/// The whole part of the square root, or 0 if `a` is negative.
#[inline]
pub fn isqrt<V: Integer>(a: V) -> V {
    V::root(a)
}

/// It wraps to 0.
#[inline]
pub fn next_power_of_two(a: u32) -> u32 {
    a.checked_next_power_of_two().unwrap_or(0)
}

/// An `f32`, or a tile of them. The macro rewrites the methods that std lacks even in code that never runs, and whose
/// types it therefore does not know.
#[diagnostic::on_unimplemented(message = "expected an `f32` or a tile of them, found `{Self}`")]
pub trait Floats {
    /// Applies `f` to each.
    fn each(self, f: impl Fn(f32) -> f32 + Send + Sync + 'static) -> Self;
}

impl Floats for f32 {
    #[inline]
    fn each(self, f: impl Fn(f32) -> f32) -> Self {
        f(self)
    }
}

impl<S> Floats for Tile<f32, S> {
    fn each(self, f: impl Fn(f32) -> f32 + Send + Sync + 'static) -> Self {
        self.map(f)
    }
}

/// The error function.
#[inline]
pub fn erf<F: Floats>(a: F) -> F {
    a.each(libm::erff)
}

/// One over the square root.
#[inline]
pub fn rsqrt<F: Floats>(a: F) -> F {
    a.each(|a| a.sqrt().recip())
}

/// std's overflows for the largest numbers.
#[inline]
pub fn asinh(a: f32) -> f32 {
    f64::from(a).asinh() as f32
}

/// std's overflows for the largest numbers.
#[inline]
pub fn acosh(a: f32) -> f32 {
    f64::from(a).acosh() as f32
}

/// std's loses most digits near -1.
#[inline]
pub fn atanh(a: f32) -> f32 {
    f64::from(a).atanh() as f32
}
