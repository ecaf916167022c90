//! Arithmetic that never panics and agrees with WGSL. The macro rewrites a kernel's scalar
//! operators into these.

use super::lane::{Integer, Number, Signed};
use super::rules::{Extreme, Greatest, Least};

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
