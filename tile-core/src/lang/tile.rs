//! Tiles, and what is done to them lane by lane.

use super::lane::{self, CastTarget, Lane, Number, Primitive, Signed};
use super::loops::Holds;
use super::products::{self, node_of};
use super::rules::{Extreme, Greatest, Least};
use super::shape::{Broadcast, TileShape};
use crate::cpu::{self, Handle, Node};
use std::fmt;
use std::marker::PhantomData;

/// A program's part of an array of shape `S`, with lanes of type `V`.
///
/// Operators work lane by lane, with a scalar or with a tile whose shape broadcasts.
/// [`TileAxes`](crate::TileAxes) has the reductions, and [`Dot`](crate::Dot) the products. On the CPU device, `dbg!` shows the lanes.
#[must_use]
pub struct Tile<V, S>(Handle, PhantomData<fn() -> (V, S)>);

/// A tile of shape `()`, which broadcasts to any shape.
pub fn splat<V: Lane>(value: V) -> Tile<V, ()> {
    Tile::new(Node::constant(value))
}

/// The same lanes under a shape that the macro has worked out. Nodes know their own dimensions.
pub fn reshaped<Z, V: Lane, S>(tile: Tile<V, S>) -> Tile<V, Z> {
    tile.reshaped()
}

/// A scalar of type `V`, or a tile of them that broadcasts with shape `S`.
#[diagnostic::on_unimplemented(
    message = "expected a scalar or a tile of `{V}`, found `{Self}`",
    note = "lanes are never converted implicitly: use `cast` or `as`, or make a constant with `splat(2).cast::<T>()`"
)]
pub trait Operand<V, S> {
    /// The shape of the result.
    type Shape: TileShape;

    fn into_handle(self) -> Handle;
}

#[diagnostic::do_not_recommend]
impl<V: Lane, S: TileShape> Operand<V, S> for V {
    type Shape = S;

    fn into_handle(self) -> Handle {
        splat(self).0
    }
}

impl<V: Lane, S: Broadcast<Z>, Z> Operand<V, S> for Tile<V, Z> {
    type Shape = S::Shape;

    fn into_handle(self) -> Handle {
        self.0
    }
}

impl<V: Lane, S> Tile<V, S> {
    pub(super) fn new(node: Node<V>) -> Self {
        Self::of(Handle::new(node))
    }

    pub(super) fn of(handle: Handle) -> Self {
        Self(handle, PhantomData)
    }

    pub(super) fn handle(self) -> Handle {
        self.0
    }

    pub(super) fn reshaped<Z>(self) -> Tile<V, Z> {
        Tile::of(self.0)
    }

    pub(super) fn sum_along(self, slot: usize) -> Self
    where
        V: Number,
    {
        let from_factors = products::sum_along::<V>(self.0, slot).map(Self::of);
        from_factors.unwrap_or_else(|| Self::new(self.node().fold(slot, V::default(), &V::plus)))
    }

    pub(super) fn node(self) -> Node<V> {
        node_of(self.0)
    }

    pub(super) fn combine<W: Lane, U: Lane, R: Operand<W, S>>(
        self,
        other: R,
        f: impl Fn(V, W) -> U + Send + Sync + 'static,
    ) -> Tile<U, R::Shape> {
        Tile::new(self.node().zip(node_of(other.into_handle()), f))
    }

    /// Applies a closure or a `#[tile_fn]` to each lane.
    pub fn map<U: Lane>(self, f: impl Fn(V) -> U + Send + Sync + 'static) -> Tile<U, S> {
        Tile::new(self.node().map(f))
    }

    /// Pairs each lane with that of `other`.
    pub fn zip<W: Lane, R: Operand<W, S>>(self, other: R) -> Tile<(V, W), R::Shape> {
        self.combine(other, pair)
    }

    /// Converts as `as` does, rounding to `U`, and gives lanes of the type that `U` loads as.
    pub fn cast<U: CastTarget>(self) -> Tile<U::Lane, S>
    where
        V: Primitive,
    {
        Tile::new(lane::cast::<V, U>(self.node()))
    }

    /// The greater of each pair of lanes, or NaN if either is.
    pub fn maximum<R: Operand<V, S>>(self, other: R) -> Tile<V, R::Shape>
    where
        V: Number,
    {
        self.combine(other, Greatest::propagating)
    }

    /// The lesser of each pair of lanes, or NaN if either is.
    pub fn minimum<R: Operand<V, S>>(self, other: R) -> Tile<V, R::Shape>
    where
        V: Number,
    {
        self.combine(other, Least::propagating)
    }

    /// `maximum(low)`, then `minimum(high)`.
    pub fn clamp<L: Operand<V, S>, H: Operand<V, L::Shape>>(self, low: L, high: H) -> Tile<V, H::Shape>
    where
        V: Number,
    {
        self.maximum(low).minimum(high)
    }

    /// The absolute value. That of the lowest integer is itself.
    pub fn abs(self) -> Self
    where
        V: Signed,
    {
        self.map(V::magnitude)
    }
}

pub(super) fn pair<A, B>(a: A, b: B) -> (A, B) {
    (a, b)
}

macro_rules! comparisons {
    ($($method:ident $operator:tt)*) => {
        impl<V: Lane, S> Tile<V, S> {$(
            #[doc = concat!("Whether each lane is `", stringify!($operator), "` that of `other`.")]
            pub fn $method<R: Operand<V, S>>(self, other: R) -> Tile<bool, R::Shape>
            where
                V: Number,
            {
                self.combine(other, |a, b: V| a $operator b)
            }
        )*}
    };
}

comparisons!(eq == ne != lt < le <= gt > ge >=);

impl<S> Tile<bool, S> {
    /// The lane of `a` where this tile is true, and that of `b` elsewhere.
    pub fn select<V: Lane, A: Operand<V, S>, B: Operand<V, A::Shape>>(self, a: A, b: B) -> Tile<V, B::Shape> {
        Tile::new(self.node().select(node_of(a.into_handle()), node_of(b.into_handle())))
    }
}

macro_rules! unzip {
    ($($lane:ident $field:tt)*) => {
        impl<$($lane: Lane,)* S> Tile<($($lane,)*), S> {
            /// A tile for each field of the lanes.
            pub fn unzip(self) -> ($(Tile<$lane, S>,)*) {
                ($(self.map(|lane| lane.$field),)*)
            }
        }
    };
}

unzip!(A 0 B 1);
unzip!(A 0 B 1 C 2);
unzip!(A 0 B 1 C 2 D 3);

impl<V, S> Holds for Tile<V, S> {
    fn handles(&self, found: &mut Vec<Handle>) {
        found.push(self.0);
    }
}

impl<V: Lane + fmt::Debug, S: TileShape> fmt::Debug for Tile<V, S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        cpu::print_tile(f, S::DIMS, &self.node())
    }
}
