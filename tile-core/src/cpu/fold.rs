//! Reductions along one slot, in tree order: long sums do not stall, and a combiner that is not
//! associative and commutative shows it.

use super::array::{Array, Draft};
use super::block::{BLOCK_LANES, Span};
use super::buffer::{Buffer, Item};
use super::frame::Frame;
use super::layout::Layout;
use super::node::Node;

/// So few values are combined one after another.
const SHORT_RUN: usize = 8;

/// The loops that a combiner is compiled into. Everything else is shared by all combiners.
pub(crate) trait Combine<V: Item> {
    /// Combines `from` into a part of `to`.
    fn accumulate(&self, to: &mut Draft<V>, part: Layout, from: &Array<V>);

    /// Reduces each plane of `rows` rows of `width` lanes to one row.
    fn planes(&self, from: &[V], rows: usize, width: usize, to: &mut [V]);
}

impl<V: Item, F: Fn(V, V) -> V> Combine<V> for F {
    fn accumulate(&self, to: &mut Draft<V>, part: Layout, from: &Array<V>) {
        to.update(part, from, self);
    }

    // Folding a plane's second half onto its first is one contiguous loop at any width.
    fn planes(&self, from: &[V], rows: usize, width: usize, to: &mut [V]) {
        let scratch = &mut *Buffer::new(rows.div_ceil(2) * width);
        let last_rows = if width == 1 { SHORT_RUN } else { 1 };
        for (plane, to) in from.chunks_exact(rows * width).zip(to.chunks_exact_mut(width)) {
            let mut rows = rows.div_ceil(2);
            let (low, high) = plane.split_at(rows * width);
            scratch.iter_mut().zip(low.iter().zip(high)).for_each(|(to, (&low, &high))| *to = self(low, high));
            scratch[high.len()..].copy_from_slice(&low[high.len()..]);
            while rows > last_rows {
                let (low, high) = scratch[..rows * width].split_at_mut(rows.div_ceil(2) * width);
                low.iter_mut().zip(high).for_each(|(low, high)| *low = self(*low, *high));
                rows = rows.div_ceil(2);
            }
            match width {
                1 => to[0] = scratch[1..rows].iter().copied().fold(scratch[0], self),
                _ => to.copy_from_slice(&scratch[..width]),
            }
        }
    }
}

/// Reduces the lanes that `fetch` gives for `span`, which is not empty, asking for a cache's worth
/// at a time. `across` is the number of lanes in the other slots.
pub(crate) fn fold_span<V: Item>(
    slot: usize,
    span: Span,
    across: usize,
    fetch: &dyn Fn(Span) -> Array<V>,
    combine: &dyn Combine<V>,
) -> Array<V> {
    let chunk = (BLOCK_LANES / across).max(2);
    if span.len <= chunk + chunk / 2 {
        return fold_array(&fetch(span), slot, span.len, combine);
    }
    let middle = span.len.div_ceil(chunk) / 2 * chunk;
    let [low, high] =
        [0..middle, middle..span.len].map(|half| fold_span(slot, span.part(half), across, fetch, combine));
    let lens = std::array::from_fn(|slot| low.layout.lens[slot].max(high.layout.lens[slot]));
    let mut both = Draft::copy_of(&low, lens);
    combine.accumulate(&mut both, Layout::dense(lens), &high);
    both.finish()
}

fn fold_array<V: Item>(array: &Array<V>, slot: usize, len: usize, combine: &dyn Combine<V>) -> Array<V> {
    let mut lens = array.layout.lens;
    lens[slot] = 1;
    if len <= SHORT_RUN {
        let mut result = Draft::copy_of(&array.slice(slot, 0, 1, 1), lens);
        for index in 1..len {
            combine.accumulate(&mut result, Layout::dense(lens), &array.slice(slot, index, 1, 1));
        }
        return result.finish();
    }
    let mut result = Draft::new(lens);
    lens[slot] = len;
    combine.planes(array.to_dense(lens).lanes(), len, lens[..slot].iter().product(), &mut result.lanes);
    result.finish()
}

impl<V: Item> Node<V> {
    /// Reduces a tile along the whole of a slot.
    pub fn fold(&self, slot: usize, identity: V, combine: &dyn Combine<V>) -> Self {
        let span = Frame::current().tile[slot];
        if span.len == 0 {
            return Self::constant(identity);
        }
        Self::ready(self.needs.slots.without(slot), &|block| {
            fold_span(slot, span, block.lanes(), &|span| self.get(&block.with(slot, span)), combine)
        })
    }
}
