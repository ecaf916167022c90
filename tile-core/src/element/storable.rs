//! Pixels and small vectors as elements.

use super::{Element, copy};
use crate::DType;
use crate::cpu::Item;
use crate::lang::Lane;
use half::{bf16, f16};

/// What tensors store: an [`Element`], or an array of two to four of one, such as the pixel `[u8; 4]`.
#[diagnostic::on_unimplemented(
    message = "tensors cannot store `{Self}`",
    note = "they store `f32`, `f16`, `bf16`, `i32`, `u32`, `i16`, `u16`, `i8`, `u8`, and arrays of two to four of those"
)]
pub trait Storable: Sealed + bytemuck::Pod + Default + Send + Sync + std::fmt::Debug {
    /// What a load gives and a store takes. For a number that is [`Element::Value`]. An array of floats is one of
    /// `f32`, and an array of integers is itself.
    type Lane: Lane;

    /// The type itself, or that of an array's items.
    #[doc(hidden)]
    type Number: Element;

    /// The type as a value.
    const STORED: DType;

    #[doc(hidden)]
    fn to_lanes(elements: &[Self], lanes: &mut [Self::Lane]);

    #[doc(hidden)]
    fn from_lanes(lanes: &[Self::Lane], elements: &mut [Self]);
}

pub trait Sealed: Item {}

impl<T: Element> Sealed for T {}

#[diagnostic::do_not_recommend]
impl<T: Element> Storable for T {
    type Lane = T::Value;
    type Number = T;
    const STORED: DType = T::DTYPE;

    fn to_lanes(elements: &[T], lanes: &mut [T::Value]) {
        T::widen(elements, lanes);
    }

    fn from_lanes(lanes: &[T::Value], elements: &mut [T]) {
        T::narrow(lanes, elements);
    }
}

/// A number as an item of an array.
pub trait Channel: Sized {
    type InLane: Lane;

    fn to_items(numbers: &[Self], items: &mut [Self::InLane]);
    fn from_items(items: &[Self::InLane], numbers: &mut [Self]);
}

macro_rules! channels {
    ($($($number:ty),* => $item:ty, $widen:expr, $narrow:expr;)*) => {$($(
        impl Channel for $number {
            type InLane = $item;

            fn to_items(numbers: &[Self], items: &mut [$item]) {
                $widen(numbers, items)
            }

            fn from_items(items: &[$item], numbers: &mut [Self]) {
                $narrow(items, numbers)
            }
        }
    )*)*};
}

channels! {
    f32, f16, bf16 => f32, Self::widen, Self::narrow;
    i32, u32, i16, u16, i8, u8 => Self, copy, copy;
}

macro_rules! arrays {
    ($($length:literal)*) => {$(
        impl<T: Element> Sealed for [T; $length] {}

        #[diagnostic::do_not_recommend]
        impl<T: Element> Storable for [T; $length] {
            type Lane = [T::InLane; $length];
            type Number = T;
            const STORED: DType = T::DTYPE.array($length).expect("each number has an array of this length");

            fn to_lanes(elements: &[Self], lanes: &mut [Self::Lane]) {
                T::to_items(elements.as_flattened(), lanes.as_flattened_mut());
            }

            fn from_lanes(lanes: &[Self::Lane], elements: &mut [Self]) {
                T::from_items(lanes.as_flattened(), elements.as_flattened_mut());
            }
        }
    )*};
}

arrays!(2 3 4);
