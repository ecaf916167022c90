//! Arithmetic that never panics and agrees with WGSL. The macro rewrites a kernel's scalar
//! operators into these, and the methods that std lacks or that panic there.

use super::lane::{Integer, Number, Primitive, Signed};
use super::rules::{Extreme, Greatest, Least};
use super::tile::Tile;
use std::any::Any;
use std::borrow::Borrow;

/// A number, or a `usize`, which computes as a `u32`.
#[diagnostic::on_unimplemented(message = "a kernel cannot compute with `{Self}`")]
pub trait Scalar: Copy {
    /// The number that it computes as.
    type Lane: Number;

    /// As that number.
    fn lane(self) -> Self::Lane;
    /// From that number.
    fn of(lane: Self::Lane) -> Self;
}

#[diagnostic::do_not_recommend]
impl<V: Number> Scalar for V {
    type Lane = V;

    #[inline(always)]
    fn lane(self) -> V {
        self
    }

    #[inline(always)]
    fn of(lane: V) -> V {
        lane
    }
}

impl Scalar for usize {
    type Lane = u32;

    #[inline]
    fn lane(self) -> u32 {
        self as u32
    }

    #[inline]
    fn of(lane: u32) -> Self {
        lane as Self
    }
}

/// `a + b`.
#[inline]
pub fn add<V: Scalar>(a: V, b: V) -> V {
    V::of(Number::plus(a.lane(), b.lane()))
}

/// `a - b`.
#[inline]
pub fn sub<V: Scalar>(a: V, b: V) -> V {
    V::of(Number::minus(a.lane(), b.lane()))
}

/// `a * b`.
#[inline]
pub fn mul<V: Scalar>(a: V, b: V) -> V {
    V::of(Number::times(a.lane(), b.lane()))
}

/// `a / b`, or `a` where an integer has no such quotient.
#[inline]
pub fn div<V: Scalar>(a: V, b: V) -> V {
    V::of(Number::quotient(a.lane(), b.lane()))
}

/// `a % b`, or 0 where an integer has no such quotient.
#[inline]
pub fn rem<V: Scalar>(a: V, b: V) -> V {
    V::of(Number::remainder(a.lane(), b.lane()))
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
pub fn shl<V: Scalar<Lane: Integer>, A: Scalar<Lane: Integer>>(a: V, amount: A) -> V {
    V::of(Integer::shifted_left(a.lane(), Primitive::as_u32(amount.lane())))
}

/// `a >> amount`, with the amount taken modulo the width of `a`.
#[inline]
pub fn shr<V: Scalar<Lane: Integer>, A: Scalar<Lane: Integer>>(a: V, amount: A) -> V {
    V::of(Integer::shifted_right(a.lane(), Primitive::as_u32(amount.lane())))
}

/// The maximum with `low`, then the minimum with `high`. Both propagate NaN.
#[inline]
pub fn clamp<V: Scalar>(a: V, low: V, high: V) -> V {
    V::of(Least::propagating(Greatest::propagating(a.lane(), low.lane()), high.lane()))
}

/// The operator of this name in a generic function. `plain` is for the types that are not integers.
#[inline]
pub fn of_any<A: Any, B: Any>(name: &str, mut a: A, b: B, plain: impl FnOnce(A, B) -> A) -> A {
    #[inline]
    fn wraps<V: Scalar<Lane: Integer> + Any>(name: &str, a: &mut dyn Any, b: &dyn Any) -> Option<()> {
        let a = a.downcast_mut::<V>()?;
        let other = || b.downcast_ref::<V>().copied();
        let amount = || {
            let wide = b.downcast_ref::<i64>().copied().or(b.downcast_ref::<i32>().map(|&amount| amount.into()));
            wide.map(|amount| amount as u32)
                .or(b.downcast_ref().copied())
                .or(b.downcast_ref().copied().map(usize::lane))
        };
        *a = match name {
            "add" => add(*a, other()?),
            "sub" => sub(*a, other()?),
            "mul" => mul(*a, other()?),
            "div" => div(*a, other()?),
            "rem" => rem(*a, other()?),
            "shl" => shl(*a, amount()?),
            "shr" => shr(*a, amount()?),
            _ => sub(V::of(Default::default()), *a),
        };
        Some(())
    }
    let done = (wraps::<i32>(name, &mut a, &b).or_else(|| wraps::<u32>(name, &mut a, &b)))
        .or_else(|| wraps::<i64>(name, &mut a, &b).or_else(|| wraps::<usize>(name, &mut a, &b)));
    if done.is_some() { a } else { plain(a, b) }
}

/// Of an iterator's numbers.
#[inline]
pub fn sum<V: Number>(items: impl Iterator<Item = impl Borrow<V>>) -> V {
    items.fold(V::default(), |total, item| V::plus(total, *item.borrow()))
}

/// Of an iterator's integers.
#[inline]
pub fn product<V: Number + From<bool>>(items: impl Iterator<Item = impl Borrow<V>>) -> V {
    items.fold(true.into(), |total, item| V::times(total, *item.borrow()))
}

/// A step of 0 is one of 1.
#[inline]
pub fn step_by<I: Iterator>(items: I, step: usize) -> std::iter::StepBy<I> {
    items.step_by(step.max(1))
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

/// The whole part of the logarithm, or 0 if there is none.
#[inline]
pub fn ilog<V: Integer>(a: V, base: V) -> u32 {
    V::as_i64(a).checked_ilog(V::as_i64(base)).unwrap_or(0)
}

/// The same, for base 10.
#[inline]
pub fn ilog10<V: Integer>(a: V) -> u32 {
    V::as_i64(a).max(1).ilog10()
}

/// It wraps, and is `a` if `b` is 0.
#[inline]
pub fn next_multiple_of(a: u32, b: u32) -> u32 {
    div_ceil(a, b).wrapping_mul(b.max(1))
}

/// Whether a 32-bit integer cannot hold `a / b`.
#[inline]
fn quotient_overflows<V: Integer>(a: V, b: V) -> bool {
    (V::as_i64(a), V::as_i64(b)) == (i32::MIN.into(), -1)
}

/// As `div`, but the highest value where that wraps.
#[inline]
pub fn saturating_div<V: Integer>(a: V, b: V) -> V {
    if quotient_overflows(a, b) { V::HIGHEST } else { div(a, b) }
}

macro_rules! divisions {
    ($($plain:ident $wrapping:ident $overflowing:ident;)*) => {$(
        pub use $plain as $wrapping;

        /// With whether the quotient wraps.
        #[inline]
        pub fn $overflowing<V: Integer>(a: V, b: V) -> (V, bool) {
            ($plain(a, b), quotient_overflows(a, b))
        }
    )*};
}

divisions! {
    div wrapping_div overflowing_div;
    rem wrapping_rem overflowing_rem;
    div_euclid wrapping_div_euclid overflowing_div_euclid;
    rem_euclid wrapping_rem_euclid overflowing_rem_euclid;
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

/// Only a gradient sees this.
#[inline]
pub fn stop_gradient<F: Floats>(a: F) -> F {
    a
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
