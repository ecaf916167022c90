//! `gather`: the elements of an input at computed indices.

use super::params::{In, memory};
use super::shape::HasRank;
use super::tile::Tile;
use crate::Storable;

impl<T: Storable, S> In<T, S> {
    /// The elements at `indices`, which has a tile for each axis, and `fallback` where an index is
    /// out of range.
    pub fn gather<Z, const N: usize>(self, indices: [Tile<i32, Z>; N], fallback: T::Lane) -> Tile<T::Lane, Z>
    where
        S: HasRank<N>,
    {
        Tile::new(memory(self.0).gather::<T>(indices.map(Tile::node).into(), fallback))
    }
}
