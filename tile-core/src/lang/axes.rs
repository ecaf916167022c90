//! The methods that name a dimension.
//!
//! They are on traits so that the inferred position, `I`, is not a parameter of the method, where
//! a caller would have to write `sum::<Col, _>()`.

use super::lane::{Lane, Number};
use super::params::{In, InOut, Out};
use super::rules::{Extreme, Greatest, Least};
use super::shape::{Dim, Has, TileShape, Whole, Within};
use super::tile::{Tile, pair};
use crate::cpu::{Frame, Node, Scan};

/// Something with the shape `S`.
pub trait Shaped<S> {}

impl<V, S> Shaped<S> for Tile<V, S> {}
impl<T, S> Shaped<S> for In<T, S> {}
impl<T, S> Shaped<S> for Out<T, S> {}
impl<T, S> Shaped<S> for InOut<T, S> {}

/// The coordinates of a tile or of a tensor parameter. `I` is always inferred.
pub trait Coord<S, I>: Shaped<S> {
    /// A tile of the same shape that holds each lane's index along `D`.
    fn coord<D: Dim>(&self) -> Tile<i32, S>
    where
        S: Has<D, I>,
    {
        Tile::new(Node::coordinate(slot::<D>()))
    }
}

impl<X: Shaped<S>, S, I> Coord<S, I> for X {}

/// A tile of `V` with the shape `S`.
pub trait IsTile<V, S>: Sized {
    fn into_tile(self) -> Tile<V, S>;
}

impl<V, S> IsTile<V, S> for Tile<V, S> {
    fn into_tile(self) -> Self {
        self
    }
}

/// Reducing, scanning and rearranging a [`Tile`] by the names of its dimensions. `I` is always inferred.
///
/// A reduction leaves [`One`](crate::One) in place of `D`, so its result broadcasts against the
/// tile that it came from.
pub trait TileAxes<V: Lane, S, I>: IsTile<V, S> {
    /// Rearranges and repeats the tile by name. `Z` has every name of `S`.
    fn to<Z: TileShape>(self) -> Tile<V, Z>
    where
        S: Within<Z, I>,
    {
        self.into_tile().reshaped()
    }

    /// The lanes at one index along `D`. They are zero if that is out of range.
    fn at<D: Whole>(self, index: i32) -> Tile<V, S::Reduced>
    where
        S: Has<D, I>,
    {
        Tile::new(self.into_tile().node().entry(slot::<D>(), index))
    }

    /// Combines the lanes along `D`, or gives `identity` if there are none. `combine` must be
    /// associative and commutative, and leave a lane unchanged by `identity`: the order, and how
    /// often `identity` is mixed in, are the compiler's choice.
    fn reduce<D: Whole>(self, identity: V, combine: impl Fn(V, V) -> V + Send + Sync) -> Tile<V, S::Reduced>
    where
        S: Has<D, I>,
    {
        Tile::new(self.into_tile().node().fold(slot::<D>(), identity, &combine))
    }

    /// The sum along `D`, which is 0 if `D` is empty.
    fn sum<D: Whole>(self) -> Tile<V, S::Reduced>
    where
        S: Has<D, I>,
        V: Number,
    {
        self.into_tile().sum_along(slot::<D>()).reshaped()
    }

    /// The maximum along `D`, or NaN if there is one. If `D` is empty it is the lowest value of `V`.
    fn max<D: Whole>(self) -> Tile<V, S::Reduced>
    where
        S: Has<D, I>,
        V: Number,
    {
        self.reduce::<D>(V::LOWEST, Greatest::propagating)
    }

    /// The minimum along `D`, or NaN if there is one. If `D` is empty it is the highest value of `V`.
    fn min<D: Whole>(self) -> Tile<V, S::Reduced>
    where
        S: Has<D, I>,
        V: Number,
    {
        self.reduce::<D>(V::HIGHEST, Least::propagating)
    }

    /// The index along `D` of the first NaN, or else of the first maximum. It is -1 if `D` is empty.
    fn argmax<D: Whole>(self) -> Tile<i32, S::Reduced>
    where
        S: Has<D, I>,
        V: Number,
    {
        Tile::new(index_of::<Greatest, V>(self.into_tile().node(), slot::<D>()))
    }

    /// The index along `D` of the first NaN, or else of the first minimum. It is -1 if `D` is empty.
    fn argmin<D: Whole>(self) -> Tile<i32, S::Reduced>
    where
        S: Has<D, I>,
        V: Number,
    {
        Tile::new(index_of::<Least, V>(self.into_tile().node(), slot::<D>()))
    }

    /// Combines each lane with all that come before it along `D`. `combine` takes the earlier total first. It must be
    /// associative, and leave a lane unchanged by `identity` on either side, but need not be commutative.
    fn scan<D: Whole>(self, identity: V, combine: impl Fn(V, V) -> V + Send + Sync) -> Tile<V, S>
    where
        S: Has<D, I>,
    {
        let scan = Scan { identity, combine, is_reversed: false, is_exclusive: false };
        Tile::new(self.into_tile().node().scan(slot::<D>(), &scan))
    }

    /// As [`scan`](Self::scan), without the lane itself. The first result is `identity`.
    fn scan_exclusive<D: Whole>(self, identity: V, combine: impl Fn(V, V) -> V + Send + Sync) -> Tile<V, S>
    where
        S: Has<D, I>,
    {
        let scan = Scan { identity, combine, is_reversed: false, is_exclusive: true };
        Tile::new(self.into_tile().node().scan(slot::<D>(), &scan))
    }

    /// As [`scan`](Self::scan) from the end of `D`, so `combine` takes the total of the higher indices first.
    fn scan_reverse<D: Whole>(self, identity: V, combine: impl Fn(V, V) -> V + Send + Sync) -> Tile<V, S>
    where
        S: Has<D, I>,
    {
        let scan = Scan { identity, combine, is_reversed: true, is_exclusive: false };
        Tile::new(self.into_tile().node().scan(slot::<D>(), &scan))
    }

    /// As [`scan_reverse`](Self::scan_reverse), without the lane itself. The last result is `identity`.
    fn scan_reverse_exclusive<D: Whole>(self, identity: V, combine: impl Fn(V, V) -> V + Send + Sync) -> Tile<V, S>
    where
        S: Has<D, I>,
    {
        let scan = Scan { identity, combine, is_reversed: true, is_exclusive: true };
        Tile::new(self.into_tile().node().scan(slot::<D>(), &scan))
    }

    /// The sum of each lane and all that come before it along `D`.
    fn cumsum<D: Whole>(self) -> Tile<V, S>
    where
        S: Has<D, I>,
        V: Number,
    {
        self.scan::<D>(V::default(), V::plus)
    }

    /// The maximum so far along `D`, which is NaN from the first NaN on.
    fn cummax<D: Whole>(self) -> Tile<V, S>
    where
        S: Has<D, I>,
        V: Number,
    {
        self.scan::<D>(V::LOWEST, Greatest::propagating)
    }

    /// The minimum so far along `D`, which is NaN from the first NaN on.
    fn cummin<D: Whole>(self) -> Tile<V, S>
    where
        S: Has<D, I>,
        V: Number,
    {
        self.scan::<D>(V::HIGHEST, Least::propagating)
    }
}

impl<V: Lane, S, I> TileAxes<V, S, I> for Tile<V, S> {}

fn index_of<E: Extreme, V: Number>(tile: Node<V>, slot: usize) -> Node<i32> {
    let found = tile.zip(Node::coordinate(slot), pair).fold(slot, (E::identity(), -1), &E::first_nan);
    found.map(|(_, index)| index)
}

fn slot<D: Dim>() -> usize {
    slot_of(D::INDEX)
}

pub(super) fn slot_of(dim: usize) -> usize {
    Frame::current().launch.slot_of[dim]
}
