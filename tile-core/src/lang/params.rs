//! The types of a kernel's parameters.

use super::lane::Lane;
use super::scatter::Scatter;
use super::shape::{Dim, HasRank, Names, TileShape, Within};
use super::tile::Tile;
use super::windows::Windows;
use crate::cpu::{Frame, Handle, Memory, Node, Param};
use crate::{Geometry, Storable};
use std::marker::PhantomData;
use std::sync::Arc;

/// A tensor of shape `S` that the kernel reads. A launch takes a `&Tensor<T>` or a `View<T>` for it.
pub struct In<T, S>(pub(super) Input, pub(super) PhantomData<fn() -> (T, S)>);

/// A tensor of shape `S` that the kernel stores exactly once. A launch takes a `&mut Tensor<T>` or
/// a `ViewMut<T>` for it.
pub struct Out<T, S>(pub(super) Handle, pub(super) PhantomData<fn() -> (T, S)>);

/// An [`Out`] whose tile can be loaded before it is stored.
pub struct InOut<T, S>(pub(super) Handle, pub(super) PhantomData<fn() -> (T, S)>);

/// Where windows lie. `S` names the output dimension of each axis, and a launch takes a
/// [`Geometry`] for it.
pub struct Window<S>(pub(super) Handle, pub(super) PhantomData<fn() -> S>);

/// A weight for each tap of a window, from [`In::taps`]. It goes on the right of [`Windows`].
#[must_use]
pub struct Taps<T, S>(pub(super) In<T, S>);

/// The extent of a dimension: all of it, not this program's part.
pub fn len<D: Dim>() -> i32 {
    Frame::current().launch.extents[D::INDEX] as i32
}

/// The position of an `In` parameter. Unlike a handle it is good on every thread of a launch, so closures can hold it.
#[derive(Clone, Copy)]
pub(super) struct Input(pub usize);

impl Input {
    pub fn with<R>(self, read: impl FnOnce(&Arc<Memory>) -> R) -> R {
        match &Frame::current().launch.params[self.0] {
            Param::Tensor(memory) => read(memory),
            _ => panic!("parameter {} is not a tensor", self.0),
        }
    }

    pub fn get(self) -> Arc<Memory> {
        self.with(Arc::clone)
    }
}

pub(super) fn memory(input: Input) -> Arc<Memory> {
    input.get()
}

impl<T: Storable, S> In<T, S> {
    /// This program's tile.
    pub fn load(self) -> Tile<T::Lane, S>
    where
        S: TileShape,
    {
        Tile::new(memory(self.0).load::<T>())
    }

    /// The windows that `window` lays over the tensor. Taps outside the tensor are skipped unless
    /// [`border`](Windows::border) says otherwise.
    pub fn windows<Z: Names + HasRank<N>, const N: usize>(self, window: Window<Z>) -> Windows<T::Lane, Z>
    where
        S: HasRank<N>,
    {
        Windows::over::<T>(memory(self.0), &window.0.get::<Arc<Geometry>>(), false)
    }

    /// The transpose of [`windows`](Self::windows). The tensor has an element for each window that `window` lays over the
    /// dimensions that it names. A lane has a tap for each tap of those windows that lies on it, with that window's element.
    pub fn transposed_windows<Z: Names + HasRank<N>, const N: usize>(self, window: Window<Z>) -> Windows<T::Lane, Z>
    where
        S: HasRank<N>,
    {
        Windows::holding::<T>(memory(self.0), &window.0.get::<Arc<Geometry>>())
    }

    /// Windows that reach a radius each way from each element, along each axis. A radius is a constant or a parameter.
    pub fn around<const N: usize>(self, radii: [impl super::windows::Radius; N]) -> Windows<T::Lane, S>
    where
        S: Names + HasRank<N>,
    {
        Windows::over::<T>(memory(self.0), &Geometry::around(&radii.map(|radius| radius.length())), true)
    }

    /// The tensor as weights for windows. Each axis is [`Tap`](crate::Tap), [`One`](crate::One),
    /// or the window's name for that axis. Before those may come names that the windows lack.
    pub fn taps(self) -> Taps<T, S> {
        Taps(self)
    }
}

impl<T: Storable, S: TileShape> InOut<T, S> {
    /// This program's tile. Load it before storing.
    pub fn load(&self) -> Tile<T::Lane, S> {
        Tile::new(self.0.get::<Arc<Memory>>().load::<T>())
    }
}

macro_rules! output_methods {
    ($($output:ident)*) => {$(
        impl<T: Storable, S: TileShape> $output<T, S> {
            /// Writes this program's tile, rounding each lane once. Dimensions are matched by
            /// name, in any order, and `One` is ignored on both sides.
            pub fn store<Z: Within<S, I>, I, J>(&self, tile: Tile<T::Lane, Z>)
            where
                S: Within<Z, J>,
            {
                self.0.get::<Arc<Memory>>().store::<T>(&tile.node());
            }

            /// A tile of the output's shape with `value` in every lane.
            pub fn full<V: Lane>(&self, value: V) -> Tile<V, S> {
                Tile::new(Node::constant(value))
            }
        }
    )*};
}

output_methods!(Out InOut);

/// `derive` would ask the same of the type parameters.
macro_rules! copy {
    ($($name:ident<$($param:ident),*>)*) => {$(
        impl<$($param),*> Clone for $name<$($param),*> {
            fn clone(&self) -> Self {
                *self
            }
        }

        impl<$($param),*> Copy for $name<$($param),*> {}
    )*};
}

copy!(In<T, S> Out<T, S> InOut<T, S> Scatter<T, S> Window<S> Taps<T, S> Tile<V, S> Windows<V, S>);
