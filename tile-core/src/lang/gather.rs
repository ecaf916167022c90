//! `gather`: the elements of an input at computed indices.

use super::params::{In, memory};
use super::shape::HasRank;
use super::tile::{Tile, splat};
use crate::Storable;

impl<T: Storable, S> In<T, S> {
    /// The elements at `indices`, which has a tile for each axis, and `fallback` where an index is
    /// out of range.
    ///
    /// The macro also takes `u32` indices, tiles that broadcast, and scalars, as in a closure. Without a `fallback` it gives 0.
    pub fn gather<Z, const N: usize>(self, indices: [Tile<i32, Z>; N], fallback: T::Lane) -> Tile<T::Lane, Z>
    where
        S: HasRank<N>,
    {
        Tile::new(memory(self.0).gather::<T>(indices.map(Tile::node).into(), fallback))
    }
}

/// `gather` at scalars.
pub fn element<T: Storable, S: HasRank<N>, const N: usize>(
    input: In<T, S>,
    indices: [i32; N],
    fallback: T::Lane,
) -> T::Lane {
    input.0.with(|memory| memory.element::<T>(indices)).unwrap_or(fallback)
}

/// An integer that can say where an element is.
pub trait Index: Copy {
    /// One that an `i32` does not hold is out of range either way.
    fn scalar(self) -> i32;
}

macro_rules! indices {
    ($($integer:ty),*) => { $(impl Index for $integer { fn scalar(self) -> i32 { self as i32 } })* };
}

indices!(i32, u32, usize, u8, i8, u16, i16);

/// An [`Index`], or a tile of them.
pub trait Indices {
    /// As a tile whose shape is left to the macro.
    fn tile(self) -> Tile<i32, ()>;
}

impl<I: Index> Indices for I {
    fn tile(self) -> Tile<i32, ()> {
        splat(self.scalar())
    }
}

impl<I: Index + super::Lane, S> Indices for Tile<I, S> {
    fn tile(self) -> Tile<i32, ()> {
        self.map(I::scalar).reshaped()
    }
}
