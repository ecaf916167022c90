//! The lanes of a block, made a few at a time. A fold takes them so from a load and the maps on it. What those hand on
//! then stays in the nearest cache, and memory is read while they compute.

use super::address::Segment;
use super::array::Dense;
use super::buffer::{Buffer, Item};
use super::simd;
use crate::Storable;
use std::any::Any;
use std::ops::Range;
use std::sync::Arc;

/// The most lanes that are made at once.
pub(crate) const STRIP_LANES: usize = 512;
/// Those that are converted at once. A processor stalls if it is asked for many more before it has work to do meanwhile.
const CONVERTED_LANES: usize = 256;
/// How far ahead an input is asked for. A processor does not look past the end of a page by itself.
const AHEAD_BYTES: usize = 4096;

/// Goes through lanes in the order of a dense array.
pub(crate) trait Strips<V> {
    /// At most [`STRIP_LANES`], and no more than are left.
    fn take(&mut self, len: usize) -> &[V];
}

/// Lanes that are there already.
pub(crate) struct Computed<V: Item> {
    array: Dense<V>,
    taken: usize,
}

impl<V: Item> Computed<V> {
    pub fn new(array: Dense<V>) -> Self {
        Self { array, taken: 0 }
    }
}

impl<V: Item> Strips<V> for Computed<V> {
    fn take(&mut self, len: usize) -> &[V] {
        self.taken += len;
        &self.array.onwards()[self.taken - len..self.taken]
    }
}

pub(crate) type Convert<V, U> = dyn Fn(&[V], &mut [U]) + Send + Sync;

pub(crate) struct Converted<V, U: Item> {
    from: Box<dyn Strips<V>>,
    convert: Arc<Convert<V, U>>,
    strip: Buffer<U>,
}

impl<V, U: Item> Converted<V, U> {
    pub fn new(from: Box<dyn Strips<V>>, convert: Arc<Convert<V, U>>) -> Self {
        Self { from, convert, strip: Buffer::new(STRIP_LANES) }
    }
}

impl<V, U: Item> Strips<U> for Converted<V, U> {
    fn take(&mut self, len: usize) -> &[U] {
        let strip = &mut self.strip[..len];
        for part in strip.chunks_mut(CONVERTED_LANES) {
            (self.convert)(self.from.take(part.len()), part);
        }
        strip
    }
}

/// Stretches of adjacent elements of an input.
pub(crate) struct Loaded<T: Storable> {
    input: &'static [T],
    /// The same, if its elements are lanes as they are.
    lanes: Option<&'static [T::Lane]>,
    current: Range<usize>,
    rest: std::vec::IntoIter<Segment>,
    strip: Buffer<T::Lane>,
}

impl<T: Storable> Loaded<T> {
    /// `None` unless each segment is such a stretch.
    pub fn new(input: &'static [T], segments: Vec<Segment>) -> Option<Self> {
        let is_stretch = |segment: &Segment| segment.start.is_some() && (segment.stride == 1 || segment.len == 1);
        let lanes = (&input as &dyn Any).downcast_ref().copied();
        segments.iter().all(is_stretch).then(|| Self {
            input,
            lanes,
            current: 0..0,
            rest: segments.into_iter(),
            strip: Buffer::new(STRIP_LANES),
        })
    }

    /// Where some of the next `most` elements are.
    #[inline]
    fn advance(&mut self, most: usize) -> Range<usize> {
        if self.current.is_empty() {
            let Segment { start, len, .. } = self.rest.next().expect("no more lanes are taken than the block has");
            self.current = start.map_or(0..0, |start| start..start + len);
        }
        let taken = self.current.start..self.current.end.min(self.current.start + most);
        simd::prefetch_beyond(&self.input[taken.clone()], AHEAD_BYTES);
        self.current.start = taken.end;
        taken
    }
}

impl<T: Storable> Strips<T::Lane> for Loaded<T> {
    fn take(&mut self, len: usize) -> &[T::Lane] {
        let mut filled = 0;
        while filled < len {
            let stretch = self.advance(len - filled);
            if let Some(lanes) = self.lanes.filter(|_| stretch.len() == len) {
                return &lanes[stretch];
            }
            let to = &mut self.strip[filled..][..stretch.len()];
            filled += stretch.len();
            T::to_lanes(&self.input[stretch], to);
        }
        &self.strip[..len]
    }
}
