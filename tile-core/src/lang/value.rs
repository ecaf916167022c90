//! What a lane can hold, and a parameter that is no tensor.

use super::loops::Holds;
use crate::cpu::Item;
use std::ops::{Index, IndexMut};

/// A scalar, a type that derives `TileValue`, or a tuple or an array of lanes.
#[diagnostic::on_unimplemented(
    message = "a tile cannot hold `{Self}`",
    note = "lanes are numbers, `bool`, types with `#[derive(TileValue)]`, and arrays and tuples of two to four of those"
)]
pub trait Lane: Item + Holds {
    /// Gives its scalars in order. Fields go by the alphabet, and a variant is its position.
    fn put_words(self, put: &mut dyn FnMut(u32));
}

/// A parameter, as the `N` uniforms and flags that the macro has counted.
pub fn words<const N: usize>(value: impl Lane) -> [u32; N] {
    let mut words = [0; N];
    let mut places = words.iter_mut();
    value.put_words(&mut |word| places.next().into_iter().for_each(|place| *place = word));
    words
}

macro_rules! scalars {
    ($($scalar:ty),*) => {
        $(impl Lane for $scalar {
            fn put_words(self, put: &mut dyn FnMut(u32)) {
                put(self as u32);
            }
        })*
    };
}

scalars!(i32, u32, bool, u8, i8, u16, i16);

impl Holds for i8 {}
impl Holds for u16 {}
impl Holds for i16 {}

impl Lane for f32 {
    fn put_words(self, put: &mut dyn FnMut(u32)) {
        put(self.to_bits());
    }
}

impl Lane for i64 {
    fn put_words(self, put: &mut dyn FnMut(u32)) {
        [self as u32, (self >> 32) as u32].put_words(put);
    }
}

#[diagnostic::do_not_recommend]
impl<A: Lane, const N: usize> Lane for [A; N] {
    fn put_words(self, put: &mut dyn FnMut(u32)) {
        self.into_iter().for_each(|item| item.put_words(put));
    }
}

macro_rules! tuples {
    ($(($($lane:ident $field:tt)*))*) => {$(
        #[diagnostic::do_not_recommend]
        impl<$($lane: Lane),*> Lane for ($($lane,)*) {
            fn put_words(self, put: &mut dyn FnMut(u32)) {
                $(self.$field.put_words(put);)*
            }
        }
    )*};
}

tuples!((A 0 B 1) (A 0 B 1 C 2) (A 0 B 1 C 2 D 3));

/// An index of an array that is known only at run time. Past the end, it means the last item.
#[derive(Debug)]
pub struct Clamped(pub usize);

/// An array after a `swap` of such indices.
#[inline]
pub fn swapped<T, const N: usize>(mut items: [T; N], first: usize, second: usize) -> [T; N] {
    items.swap(first.min(N - 1), second.min(N - 1));
    items
}

impl<T> Index<Clamped> for [T] {
    type Output = T;

    #[inline]
    fn index(&self, index: Clamped) -> &T {
        &self[index.0.min(self.len() - 1)]
    }
}

impl<T> IndexMut<Clamped> for [T] {
    #[inline]
    fn index_mut(&mut self, index: Clamped) -> &mut T {
        let last = self.len() - 1;
        &mut self[index.0.min(last)]
    }
}
