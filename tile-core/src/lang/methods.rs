//! The methods that tiles have because their lanes do.

use super::lane::Integer;
use super::tile::{Operand, Tile};
use super::wrapping;

/// Each method applies the function of its name in `$home`.
macro_rules! by_lane {
    ($lane:ident: $($home:ident: $($method:ident)* $(($other:ty))? -> $result:ty;)*) => {
        impl<S> Tile<$lane, S> {
            $(by_lane!(@each $lane $home [$($other)?] $result: $($method)*);)*
        }
    };
    (@each $lane:ident $home:ident [] $result:ty: $($method:ident)*) => {$(
        #[doc = concat!("[`", stringify!($lane), "::", stringify!($method), "`] of each lane.")]
        pub fn $method(self) -> Tile<$result, S> {
            self.map($home::$method)
        }
    )*};
    (@each $lane:ident $home:ident [$other:ty] $result:ty: $($method:ident)*) => {$(
        #[doc = concat!("[`", stringify!($lane), "::", stringify!($method), "`] of each pair of lanes.")]
        pub fn $method<R: Operand<$other, S>>(self, other: R) -> Tile<$result, R::Shape> {
            self.combine(other, $home::$method)
        }
    )*};
}

by_lane! { f32:
    f32: sqrt cbrt recip exp exp2 exp_m1 ln ln_1p log2 log10 to_degrees to_radians -> f32;
    f32: sin cos tan asin acos atan sinh cosh tanh -> f32;
    wrapping: asinh acosh atanh -> f32;
    f32: floor ceil round round_ties_even trunc fract signum next_up next_down -> f32;
    f32: is_nan is_finite is_infinite is_normal is_subnormal is_sign_negative is_sign_positive -> bool;
    f32: to_bits -> u32;
    f32: atan2 hypot copysign log midpoint rem_euclid div_euclid (f32) -> f32;
    f32: powi (i32) -> f32;
}

impl<S> Tile<f32, S> {
    /// [`f32::powf`] of each pair of lanes.
    pub fn powf<R: Operand<f32, S>>(self, exponent: R) -> Tile<f32, R::Shape> {
        self.combine(exponent, f32::powf)
    }

    /// The error function of each lane.
    pub fn erf(self) -> Self {
        wrapping::erf(self)
    }

    /// One over the square root of each lane.
    pub fn rsqrt(self) -> Self {
        wrapping::rsqrt(self)
    }

    /// The same lanes, which a derived gradient takes for constants.
    pub fn stop_gradient(self) -> Self {
        self
    }

    /// The sines and the cosines.
    pub fn sin_cos(self) -> (Self, Self) {
        (self.sin(), self.cos())
    }

    /// `self * factor + term`.
    pub fn mul_add<F: Operand<f32, S>, T: Operand<f32, F::Shape>>(self, factor: F, term: T) -> Tile<f32, T::Shape> {
        self * factor + term
    }
}

macro_rules! integers {
    ($($lane:ident)*) => {$(
        by_lane! { $lane:
            $lane: count_ones count_zeros leading_zeros leading_ones trailing_zeros trailing_ones -> u32;
            $lane: reverse_bits swap_bytes to_le to_be wrapping_neg -> $lane;
            $lane: saturating_add saturating_sub saturating_mul midpoint ($lane) -> $lane;
            $lane: abs_diff ($lane) -> u32;
            $lane: rotate_left rotate_right wrapping_shl wrapping_shr unbounded_shl unbounded_shr (u32) -> $lane;
            $lane: wrapping_pow saturating_pow (u32) -> $lane;
            wrapping: ilog ($lane) -> u32;
            wrapping: saturating_div wrapping_div wrapping_rem wrapping_div_euclid wrapping_rem_euclid ($lane) -> $lane;
            wrapping: ilog2 ilog10 -> u32;
            wrapping: isqrt -> $lane;
            wrapping: rem_euclid div_euclid ($lane) -> $lane;
            wrapping: pow (u32) -> $lane;
        }
    )*};
}

integers!(i32 u32);

by_lane! { i32:
    i32: signum wrapping_abs saturating_abs saturating_neg -> i32;
    i32: unsigned_abs cast_unsigned -> u32;
    i32: is_positive is_negative -> bool;
    i32: wrapping_add_unsigned wrapping_sub_unsigned saturating_add_unsigned saturating_sub_unsigned (u32) -> i32;
}

by_lane! { u32:
    u32: is_power_of_two -> bool;
    u32: is_multiple_of (u32) -> bool;
    wrapping: next_power_of_two -> u32;
    wrapping: div_ceil next_multiple_of (u32) -> u32;
    u32: cast_signed -> i32;
    u32: wrapping_add_signed wrapping_sub_signed saturating_add_signed saturating_sub_signed (i32) -> u32;
}

macro_rules! wrapping_operators {
    ($($method:ident $operator:tt)*) => {
        impl<V: Integer, S> Tile<V, S> {$(
            #[doc = concat!("The same as `", stringify!($operator), "`, which wraps too.")]
            pub fn $method<R: Operand<V, S>>(self, other: R) -> Tile<V, R::Shape> {
                self $operator other
            }
        )*}
    };
}

wrapping_operators!(wrapping_add + wrapping_sub - wrapping_mul *);
