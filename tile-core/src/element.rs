//! The types that tensors store, and the lanes that kernels see them as.

mod storable;

pub use storable::Storable;

use crate::DType;
use crate::cpu::simd;
use crate::lang::{CastTarget, Number, Primitive};
use half::slice::HalfFloatSliceExt;
use half::{bf16, f16};

/// A number that tensors store: `f32`, `f16`, `bf16`, `i32`, `u32`, `i16`, `u16`, `i8` or `u8`.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not an `Element`",
    note = "`f32`, `f16`, `bf16`, `i32`, `u32`, `i16`, `u16`, `i8` and `u8` are; `Storable` allows arrays of them too"
)]
pub trait Element: Sealed + bytemuck::Pod + Default + Send + Sync + std::fmt::Debug + std::fmt::Display {
    /// The lane that a load gives and a store takes: `f32` for the floats, and `i32` or `u32` for the integers.
    type Value: Number + CastTarget<Lane = Self::Value>;

    /// The type as a value.
    const DTYPE: DType;

    /// The same number, exactly.
    fn to_f64(self) -> f64;

    /// The nearest element, with ties to even. Integers saturate, and take NaN as 0.
    fn from_f64(value: f64) -> Self;

    #[doc(hidden)]
    fn widen(elements: &[Self], lanes: &mut [Self::Value]);

    #[doc(hidden)]
    fn narrow(lanes: &[Self::Value], elements: &mut [Self]);

    /// A cast, but for the rounding of a 16-bit float, which is faster in bulk.
    #[doc(hidden)]
    fn convert<V: Primitive>(lane: V) -> Self::Value;
}

/// An element that has a type for long sums: any but the integers of 8 and 16 bits.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a `Num`",
    note = "`f32`, `f16`, `bf16`, `i32` and `u32` are; `Element` allows integers of 8 and 16 bits too"
)]
pub trait Num: Element {
    /// The lane to take long sums in: `f32` for the floats, and `i64` for the integers.
    type Acc: Number + CastTarget<Lane = Self::Acc>;
}

/// `f32`, `f16` or `bf16`.
#[diagnostic::on_unimplemented(message = "`{Self}` is not a `Float`", note = "`f32`, `f16` and `bf16` are")]
pub trait Float: Num<Value = f32, Acc = f32> {}

pub trait Sealed: crate::cpu::Item + storable::Channel {}

macro_rules! elements {
    ($($element:ident: $dtype:ident as $lane:ident {
        from_f64: $from_f64:expr, widen: $widen:expr, narrow: $narrow:expr, convert: $convert:ident,
    })*) => {$(
        impl Sealed for $element {}

        impl Element for $element {
            type Value = $lane;
            const DTYPE: DType = DType::$dtype;

            fn to_f64(self) -> f64 {
                self.into()
            }

            fn from_f64(value: f64) -> Self {
                $from_f64(value)
            }

            fn widen(elements: &[Self], lanes: &mut [$lane]) {
                $widen(elements, lanes)
            }

            fn narrow(lanes: &[$lane], elements: &mut [Self]) {
                $narrow(lanes, elements)
            }

            fn convert<V: Primitive>(lane: V) -> $lane {
                V::$convert(lane).into()
            }
        }
    )*};
}

elements! {
    f32: F32 as f32 {
        from_f64: |value| value as f32,
        widen: copy,
        narrow: copy,
        convert: as_f32,
    }
    f16: F16 as f32 {
        from_f64: |value| f16::from_f32(round_to_odd(value)),
        widen: <[f16]>::convert_to_f32_slice,
        narrow: |lanes, elements| <[f16]>::convert_from_f32_slice(elements, lanes),
        convert: as_f32,
    }
    bf16: BF16 as f32 {
        from_f64: |value| bf16::from_f32(round_to_odd(value)),
        widen: |from, to| simd::map(to, from, |element: bf16| f32::from_bits(u32::from(element.to_bits()) << 16)),
        narrow: |from, to| simd::map(to, from, round_to_bf16),
        convert: as_f32,
    }
    i32: I32 as i32 {
        from_f64: |value: f64| value.round_ties_even() as i32,
        widen: copy,
        narrow: copy,
        convert: as_i32,
    }
    u32: U32 as u32 {
        from_f64: |value: f64| value.round_ties_even() as u32,
        widen: copy,
        narrow: copy,
        convert: as_u32,
    }
}

macro_rules! narrow_integers {
    ($($element:ident: $dtype:ident as $lane:ident by $convert:ident),*) => {
        elements! {$(
            $element: $dtype as $lane {
                from_f64: |value: f64| value.round_ties_even() as $element,
                widen: |from, to| simd::map(to, from, $lane::from),
                narrow: |from, to| simd::map(to, from, |lane: $lane| lane as $element),
                convert: $convert,
            }
        )*}
    };
}

narrow_integers!(u8: U8 as u32 by as_u8, u16: U16 as u32 by as_u16, i16: I16 as i32 by as_i16, i8: I8 as i32 by as_i8);

/// `bf16::from_f32` without its branches, so that it vectorises.
#[inline]
fn round_to_bf16(value: f32) -> bf16 {
    let bits = value.to_bits();
    let to_even = bits.wrapping_add(0x7fff + (bits >> 16 & 1));
    let quiet_nan = bits | 1 << 22;
    bf16::from_bits((if value.is_nan() { quiet_nan } else { to_even } >> 16) as u16)
}

fn copy<T: Copy>(from: &[T], to: &mut [T]) {
    to.copy_from_slice(from);
}

/// The neighbouring `f32` whose last bit is set, unless `value` is exact. Rounding that to fewer
/// bits gives what rounding `value` would; the nearest `f32` could land on a tie.
fn round_to_odd(value: f64) -> f32 {
    let nearest = value as f32;
    if f64::from(nearest) == value || value.is_nan() {
        return nearest;
    }
    let toward_zero = nearest.to_bits() - u32::from(f64::from(nearest).abs() > value.abs());
    f32::from_bits(toward_zero | 1)
}

impl Num for f32 {
    type Acc = f32;
}
impl Num for f16 {
    type Acc = f32;
}
impl Num for bf16 {
    type Acc = f32;
}
impl Num for i32 {
    type Acc = i64;
}
impl Num for u32 {
    type Acc = i64;
}
impl Float for f32 {}
impl Float for f16 {}
impl Float for bf16 {}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lanes_round_to_bf16_as_half_does() {
        let low_halves = [0, 1, 0x7fff, 0x8000, 0x8001, 0xffff];
        for value in (0..=0xffff).flat_map(|high| low_halves.map(|low| f32::from_bits(high << 16 | low))) {
            assert_eq!(round_to_bf16(value).to_bits(), bf16::from_f32(value).to_bits(), "{value}");
        }
    }

    #[test]
    fn from_f64_rounds_once() {
        let nudge = 2f64.powi(-40);
        let (f16_step, bf16_step) = (2f64.powi(-10), 2f64.powi(-7));
        let rounded = |value| (<f16 as Element>::from_f64(value).to_f64(), <bf16 as Element>::from_f64(value).to_f64());
        assert_eq!(rounded(1.0 + f16_step / 2.0).0, 1.0);
        assert_eq!(rounded(1.0 + f16_step / 2.0 + nudge).0, 1.0 + f16_step);
        assert_eq!(rounded(-1.0 - bf16_step * 1.5 + nudge).1, -1.0 - bf16_step);
        assert_eq!(rounded(1e300), (f64::INFINITY, f64::INFINITY));
        assert_eq!(rounded(1e-300), (0.0, 0.0));
        assert_eq!([2.5, 3.5, -1.0, 300.0, f64::NAN].map(u8::from_f64), [2, 4, 0, 255, 0]);
    }
}
