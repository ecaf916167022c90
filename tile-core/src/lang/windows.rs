//! Windows of taps, and their reductions.

use super::lane::{self, CastTarget, Lane, Number, Primitive};
use super::loops::Holds;
use super::params::Taps;
use super::products::{self, node_of};
use super::rules::{Extreme, Found, Greatest, Least, Nan};
use super::shape::{Broadcast, HasRank, TileShape, WeightsFor};
use super::tile::{Tile, pair};
use crate::cpu::{self, Frame, Handle, Memory, Node, Slide, Slides};
use crate::{Geometry, Storable};
use std::fmt;
use std::marker::PhantomData;
use std::sync::Arc;
use tile_abi::Border as Outside;

/// What the taps outside an input read. Over an empty input, all but `Constant` read 0.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Border<V> {
    /// This value.
    Constant(V),
    /// The element at the edge.
    Clamp,
    /// The input mirrored, without repeating the edge.
    Reflect,
    /// The input repeated.
    Wrap,
}

/// One window of taps for each lane of a tile of shape `S`, from [`In::windows`](crate::In::windows)
/// or [`In::around`](crate::In::around).
///
/// `+ - * /` work tap by tap. On their right goes a scalar, a tile that broadcasts to `S`,
/// [`Taps`], or `Windows` of the same window; a tap is skipped if either side skips it. Weights may
/// bring names that `S` lacks, which go before it, and [`Dot`](crate::Dot) makes a convolution of that.
/// On the CPU device, `dbg!` shows the taps.
#[must_use]
pub struct Windows<V, S> {
    taps: Handle,
    source: Source,
    /// Reads the input again under a border. It is gone once anything is done to the taps.
    reread: Option<fn(Source, V) -> Handle>,
    shape: PhantomData<fn() -> S>,
}

/// Where the taps come from.
#[derive(Clone, Copy)]
pub struct Source {
    input: Handle,
    slides: Handle,
    centred: bool,
    /// `None` skips the taps outside the input.
    border: Option<Outside>,
}

impl Source {
    fn slides(self) -> Slides {
        self.slides.get()
    }

    fn skips(self) -> bool {
        self.border.is_none()
    }

    fn outside(self) -> Outside {
        self.border.unwrap_or(Outside::Zero)
    }

    fn read<T: Storable>(self, constant: T::Lane) -> Handle {
        Handle::new(self.slides().values::<T>(self.input.get(), self.outside(), constant))
    }
}

/// An integer that `around` takes.
#[diagnostic::on_unimplemented(message = "a radius is a `usize`, a `u32` or an `i32`, not `{Self}`")]
pub trait Radius: TryInto<usize> {
    /// The launch has refused one that is negative.
    fn length(self) -> usize {
        self.try_into().unwrap_or(usize::MAX)
    }
}

impl Radius for usize {}
impl Radius for u32 {}
impl Radius for i32 {}

impl<V: Lane, S: TileShape> Windows<V, S> {
    pub(super) fn over<T: Storable<Lane = V>>(input: Arc<Memory>, geometry: &Geometry, centred: bool) -> Self {
        let slides = Self::slides(geometry, &input.place.shape);
        Self::reading::<T>(input, slides, centred)
    }

    pub(super) fn holding<T: Storable<Lane = V>>(input: Arc<Memory>, geometry: &Geometry) -> Self {
        let extents = Vec::from_iter(S::DIMS.iter().flatten().map(|&dim| Frame::current().launch.extents[dim]));
        Self::reading::<T>(input, Self::slides(geometry, &extents).transposed(Outside::Zero), false)
    }

    fn slides(geometry: &Geometry, extents: &[usize]) -> Slides {
        let (axes, frame) = (geometry.over(extents).unwrap_or_else(|error| cpu::abandon(error)), Frame::current());
        let slide = |(&dim, axis): (&usize, _)| Slide { slot: frame.launch.slot_of[dim], axis, transposed: None };
        Slides(S::DIMS.iter().flatten().zip(axes).map(slide).collect())
    }

    fn reading<T: Storable<Lane = V>>(input: Arc<Memory>, slides: Slides, centred: bool) -> Self {
        let source = Source { input: Handle::new(input), slides: Handle::new(slides), centred, border: None };
        Self { taps: source.read::<T>(V::BLANK), source, reread: Some(Source::read::<T>), shape: PhantomData }
    }

    fn new(taps: Node<V>, source: Source) -> Self {
        Self { taps: Handle::new(taps), source, reread: None, shape: PhantomData }
    }

    fn node(self) -> Node<V> {
        node_of(self.taps)
    }

    /// The windows whose taps `join` makes of these and of those of `other`.
    pub(super) fn join<W, U, R: TapOperand<W, S>>(
        mut self,
        other: R,
        join: impl FnOnce(Handle, Handle) -> Handle,
    ) -> Windows<U, R::Shape> {
        let other = other.into_taps(&mut self.source);
        Windows { taps: join(self.taps, other), source: self.source, reread: None, shape: PhantomData }
    }

    pub(super) fn combine<W: Lane, U: Lane, R: TapOperand<W, S>>(
        self,
        other: R,
        f: impl Fn(V, W) -> U + Send + Sync + 'static,
    ) -> Windows<U, R::Shape> {
        self.join(other, |own, other| Handle::new(node_of(own).zip(node_of(other), f)))
    }

    /// Says what the taps outside the input read, so that none is skipped. It comes directly after
    /// `windows` or `around`. After `transposed_windows` it adds the taps that read each lane through that border, of
    /// which a constant one has none.
    pub fn border(self, border: Border<V>) -> Self {
        let read = self.reread.expect("`border` comes directly after `windows` or `around`");
        let (border, constant) = match border {
            Border::Constant(value) => (Outside::Zero, value),
            Border::Clamp => (Outside::Clamp, V::BLANK),
            Border::Reflect => (Outside::Reflect, V::BLANK),
            Border::Wrap => (Outside::Wrap, V::BLANK),
        };
        let source = match self.source.slides() {
            slides if slides.is_transposed() => {
                Source { slides: Handle::new(slides.transposed(border)), ..self.source }
            }
            _ => Source { border: Some(border), ..self.source },
        };
        Self { taps: read(source, constant), source, reread: None, shape: PhantomData }
    }

    /// Applies a closure or a `#[tile_fn]` to each tap.
    pub fn map<U: Lane>(self, f: impl Fn(V) -> U + Send + Sync + 'static) -> Windows<U, S> {
        Windows::new(self.node().map(f), self.source)
    }

    /// Pairs each tap with that of `other`: a tile that broadcasts to `S`, [`Taps`], or `Windows`
    /// of the same window.
    pub fn zip<W: Lane, R: TapOperand<W, S> + NotScalar>(self, other: R) -> Windows<(V, W), R::Shape> {
        self.combine(other, pair)
    }

    /// [`Tile::cast`] of each tap.
    pub fn cast<U: CastTarget>(self) -> Windows<U::Lane, S>
    where
        V: Primitive,
    {
        Windows::new(lane::cast::<V, U>(self.node()), self.source)
    }

    /// One tap of each window, or zero where that is skipped or beyond the window. The offsets are
    /// constants, counted in taps from the first, or from the centre for `around`. They are 0 for the
    /// names that weights have brought.
    pub fn at<const N: usize>(self, offsets: [i32; N]) -> Tile<V, S>
    where
        S: HasRank<N>,
    {
        let slides = self.source.slides();
        let origin = |slide: &Slide| if self.source.centred { slide.axis.pad_begin as i64 } else { 0 };
        let offsets = &offsets[N - slides.0.len()..];
        let tap = slides.0.iter().zip(offsets).map(|(slide, &offset)| origin(slide) + i64::from(offset)).collect();
        Tile::new(slides.select(self.node(), tap, self.source.skips()))
    }

    /// The number of taps inside the input.
    pub fn count(self) -> Tile<i32, S> {
        Tile::new(self.source.slides().count(false))
    }

    /// The number of taps inside the padded input, without the overhang that `ceil_mode` adds.
    pub fn padded_count(self) -> Tile<i32, S> {
        Tile::new(self.source.slides().count(true))
    }

    /// For each tap of transposed windows, the [`count`](Self::count) of the window that it is from.
    pub fn window_count(self) -> Windows<i32, S> {
        Windows::new(self.source.slides().window_count(false), self.source)
    }

    /// For each tap of transposed windows, the [`padded_count`](Self::padded_count) of the window that it is from.
    pub fn padded_window_count(self) -> Windows<i32, S> {
        Windows::new(self.source.slides().window_count(true), self.source)
    }

    /// Combines the taps of each window, under the rules of [`TileAxes::reduce`](crate::TileAxes::reduce).
    pub fn reduce(self, identity: V, combine: impl Fn(V, V) -> V + Send + Sync + 'static) -> Tile<V, S> {
        Tile::new(self.source.slides().fold(self.node(), self.source.skips(), identity, Box::new(combine)))
    }
}

impl<V: Number, S: TileShape> Windows<V, S> {
    /// The sum of each window, which is 0 if it has no taps.
    pub fn sum(self) -> Tile<V, S> {
        let from_factors = products::sum_taps::<V>(self.taps, self.source.slides(), self.source.skips());
        from_factors.map_or_else(|| self.reduce(V::BLANK, V::plus), Tile::of)
    }

    /// The maximum of each window, or NaN if it holds one. With no taps it is the lowest value of `V`.
    pub fn max(self) -> Tile<V, S> {
        self.reduce(V::LOWEST, Greatest::propagating)
    }

    /// The minimum of each window, or NaN if it holds one. With no taps it is the highest value of `V`.
    pub fn min(self) -> Tile<V, S> {
        self.reduce(V::HIGHEST, Least::propagating)
    }

    /// [`max`](Self::max) with a choice of what NaN does.
    pub fn max_with(self, nan: Nan) -> Tile<V, S> {
        self.extreme::<Greatest>(nan)
    }

    /// [`min`](Self::min) with a choice of what NaN does.
    pub fn min_with(self, nan: Nan) -> Tile<V, S> {
        self.extreme::<Least>(nan)
    }

    /// [`max_with`](Self::max_with), and its row-major position in the whole input view: that of
    /// the first maximum, of the last NaN if that wins, and -1 for a window with no taps.
    pub fn argmax(self, nan: Nan) -> (Tile<V, S>, Tile<i32, S>) {
        self.find::<Greatest>(nan).unzip()
    }

    /// [`min_with`](Self::min_with), and its position as for [`argmax`](Self::argmax).
    pub fn argmin(self, nan: Nan) -> (Tile<V, S>, Tile<i32, S>) {
        self.find::<Least>(nan).unzip()
    }

    fn extreme<E: Extreme>(self, nan: Nan) -> Tile<V, S> {
        match V::NAN.filter(|_| nan == Nan::Ignore) {
            Some(nan) => self.or_if_empty(self.reduce(nan, E::ignoring), E::identity()),
            None => self.reduce(E::identity(), E::propagating),
        }
    }

    fn find<E: Extreme>(self, nan: Nan) -> Tile<Found<V>, S> {
        let shape = self.source.input.get::<Arc<Memory>>().place.shape;
        let positions = self.source.slides().positions(shape, self.source.outside());
        let found = Windows::new(self.node().zip(positions, pair), self.source);
        match V::NAN.filter(|_| nan == Nan::Ignore) {
            Some(nan) => self.or_if_empty(found.reduce((nan, -1), E::numbers_first), (E::identity(), -1)),
            None => found.reduce((E::identity(), -1), E::last_nan),
        }
    }

    /// Where NaN is ignored it is the identity, but not the result for a window with no taps.
    fn or_if_empty<U: Lane>(self, result: Tile<U, S>, empty: U) -> Tile<U, S> {
        if !self.source.skips() {
            return result;
        }
        Tile::new(result.node().zip(self.count().node(), move |lane, count| if count == 0 { empty } else { lane }))
    }
}

impl<V, S> Holds for Windows<V, S> {
    fn handles(&self, found: &mut Vec<Handle>) {
        found.extend([self.taps, self.source.input, self.source.slides]);
    }
}

impl<V: Lane + fmt::Debug, S: TileShape> fmt::Debug for Windows<V, S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        cpu::print_windows(f, S::DIMS, &self.source.slides(), &self.node(), self.source.skips())
    }
}

/// What can be combined with the taps of `Windows<_, S>`, as lanes of `V`.
#[diagnostic::on_unimplemented(
    message = "cannot combine `{Self}` with windows of `{V}` and shape `{S}`",
    note = "the operand is a scalar, a tile that broadcasts to that shape, `taps()`, or windows of the same window",
    note = "lanes are never converted implicitly: use `cast::<{V}>()` or `as`"
)]
pub trait TapOperand<V, S> {
    /// The shape of the result.
    type Shape: TileShape;

    /// Also makes `source` skip what the operand does.
    fn into_taps(self, source: &mut Source) -> Handle;
}

#[diagnostic::do_not_recommend]
impl<V: Lane, S: TileShape> TapOperand<V, S> for V {
    type Shape = S;

    fn into_taps(self, _: &mut Source) -> Handle {
        Handle::new(Node::constant(self))
    }
}

#[diagnostic::do_not_recommend]
impl<V: Lane, S: TileShape + Broadcast<Z, Shape = S>, Z> TapOperand<V, S> for Tile<V, Z> {
    type Shape = S;

    fn into_taps(self, source: &mut Source) -> Handle {
        match source.slides() {
            slides if slides.is_transposed() => Handle::new(slides.at_taps(self.node())),
            _ => self.handle(),
        }
    }
}

impl<T: Storable<Lane = V>, V: Lane, S, Z: WeightsFor<S>> TapOperand<V, S> for Taps<T, Z> {
    type Shape = Z::Shape;

    fn into_taps(self, source: &mut Source) -> Handle {
        Handle::new(source.slides().weights::<T>(self.0.0.get()))
    }
}

#[diagnostic::do_not_recommend]
impl<V: Lane, S: Broadcast<Z>, Z> TapOperand<V, S> for Windows<V, Z> {
    type Shape = S::Shape;

    fn into_taps(self, source: &mut Source) -> Handle {
        assert!(self.source.slides() == source.slides(), "only windows of the same window can be combined");
        source.border = self.source.border.and(source.border);
        self.taps
    }
}

#[diagnostic::on_unimplemented(message = "cannot zip windows with `{Self}`", note = "a closure can capture a scalar")]
pub trait NotScalar {}

impl<V, S> NotScalar for Tile<V, S> {}
impl<T, S> NotScalar for Taps<T, S> {}
impl<V, S> NotScalar for Windows<V, S> {}
