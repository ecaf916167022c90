//! Reductions along one slot, in tree order: long sums do not stall, and a combiner that is not
//! associative and commutative shows it.

use super::array::{Array, Draft, broadcast};
use super::block::{BLOCK_LANES, Block, SLOTS, Span};
use super::buffer::{Buffer, Item};
use super::frame::Frame;
use super::layout::{Layout, update_row};
use super::node::{Needs, Node};
use super::simd::vectorised;

/// The most values that are combined one after another, on each strand of a fold.
const LONGEST_STRAND: usize = 16;
/// The strands of a short contiguous row: a vector of them.
const STRANDS: usize = 8;
/// Rows up to this long are folded in registers.
const SHORT_ROW: usize = 2 * LONGEST_STRAND * STRANDS;
/// So few rows are not worth making adjacent first.
const FEW_ROWS: usize = 4;

/// Gives the lanes of a span of the slot that is folded.
pub(crate) type Fetch<'a, V> = dyn Fn(Span) -> Array<V> + Sync + 'a;

/// The loops that a combiner is compiled into. Everything else is shared by all combiners.
pub(crate) trait Combine<V: Item>: Send + Sync {
    /// Combines `from` into a part of `to`.
    fn accumulate(&self, to: &mut Draft<V>, part: Layout, from: &Array<V>);

    /// Reduces each plane of `rows` rows of `width` lanes to one row.
    fn planes(&self, from: &[V], rows: usize, width: usize, to: &mut [V]);
}

impl<V: Item, F: Fn(V, V) -> V + Send + Sync> Combine<V> for F {
    fn accumulate(&self, to: &mut Draft<V>, part: Layout, from: &Array<V>) {
        to.update(part, from, self);
    }

    fn planes(&self, from: &[V], rows: usize, width: usize, to: &mut [V]) {
        if width == 1 && rows <= SHORT_ROW {
            return vectorised(
                to,
                #[inline(always)]
                |to| {
                    for (row, to) in from.chunks_exact(rows).zip(to) {
                        *to = fold_row(row, self);
                    }
                },
            );
        }
        // A plane is folded onto its first rows and those are halved: contiguous loops at any width.
        let kept = rows.div_ceil(LONGEST_STRAND).max(SHORT_ROW / 4 / width).min(rows).next_power_of_two().min(rows);
        let last_rows = if width == 1 { 4 * STRANDS } else { 1 };
        vectorised(
            &mut *Buffer::new(kept * width),
            #[inline(always)]
            |strands| {
                for (plane, to) in from.chunks_exact(rows * width).zip(to.chunks_exact_mut(width)) {
                    let (first, rest) = plane.split_at(strands.len());
                    strands.copy_from_slice(first);
                    for next in rest.chunks(strands.len()) {
                        update_row(strands, next.iter().copied(), self);
                    }
                    let mut rows = kept;
                    while rows > last_rows {
                        let (low, high) = strands[..rows * width].split_at_mut(rows.div_ceil(2) * width);
                        update_row(low, high.iter().copied(), self);
                        rows = rows.div_ceil(2);
                    }
                    match width {
                        1 => to[0] = fold_row(&strands[..rows], self),
                        _ => to.copy_from_slice(&strands[..width]),
                    }
                }
            },
        );
    }
}

#[inline(always)]
fn fold_row<V: Copy>(row: &[V], combine: impl Fn(V, V) -> V) -> V {
    let (vectors, tail) = row.as_chunks::<STRANDS>();
    let (mut result, tail) = match vectors.split_first() {
        None => (tail[0], &tail[1..]),
        Some((&(mut strands), rest)) => {
            for next in rest {
                update_row(&mut strands, next.iter().copied(), &combine);
            }
            for half in [STRANDS / 2, STRANDS / 4, STRANDS / 8] {
                let (low, high) = strands[..2 * half].split_at_mut(half);
                update_row(low, high.iter().copied(), &combine);
            }
            (strands[0], tail)
        }
    };
    for &lane in tail {
        result = combine(result, lane);
    }
    result
}

/// Reduces the lanes that `fetch` gives for `span`, which is not empty, asking for a cache's worth
/// at a time. `across` is the number of lanes in the other slots. The order is the same whichever
/// threads take part.
pub(crate) fn fold_span<V: Item>(
    slot: usize,
    span: Span,
    across: usize,
    fetch: &Fetch<V>,
    combine: &dyn Combine<V>,
) -> Array<V> {
    let chunk = (BLOCK_LANES / across).max(2);
    if span.len <= chunk + chunk / 2 {
        return fold_array(&fetch(span), slot, span.len, combine);
    }
    let middle = span.len.div_ceil(chunk) / 2 * chunk;
    let half = |range| fold_span(slot, span.part(range), across, fetch, combine);
    let (low, high) = Frame::join(span.len.saturating_mul(across), || half(0..middle), || half(middle..span.len));
    let lens = broadcast(low.layout.lens, high.layout.lens);
    let mut both = Draft::copy_of(&low, lens);
    combine.accumulate(&mut both, Layout::dense(lens), &high);
    both.finish()
}

fn fold_array<V: Item>(array: &Array<V>, slot: usize, len: usize, combine: &dyn Combine<V>) -> Array<V> {
    let mut lens = array.layout.lens;
    lens[slot] = 1;
    if len <= FEW_ROWS {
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
        Self::ready(self.needs.slots.without(slot), &|block| self.fold_block(block, slot, span, combine))
    }

    /// The same for a result that only another fold wants, and so need not be kept whole.
    pub fn fold_on_demand(self, slot: usize, identity: V, combine: Box<dyn Combine<V>>) -> Self {
        let span = Frame::current().tile[slot];
        if span.len == 0 {
            return Self::constant(identity);
        }
        let needs = Needs { slots: self.needs.slots.without(slot), ..self.needs };
        Self::new(needs, Box::new(move |block| self.fold_block(block, slot, span, &*combine)))
    }

    /// The lanes at one index of a slot that the tile has all of, or blank ones.
    pub fn entry(self, slot: usize, index: i32) -> Self {
        let Some(index) = usize::try_from(index).ok().filter(|&index| index < Frame::current().tile[slot].len) else {
            return Self::constant(V::BLANK);
        };
        let needs = Needs { slots: self.needs.slots.without(slot), ..self.needs };
        Self::new(needs, Box::new(move |block| self.get(&block.with(slot, Span::new(index, 1)))))
    }

    /// Takes the rows of a slower slot a few at a time, so that what is fetched is contiguous.
    fn fold_block(&self, block: &Block, slot: usize, span: Span, combine: &dyn Combine<V>) -> Array<V> {
        let lanes = block.lanes().saturating_mul(span.len);
        let slower = (slot + 1..SLOTS).rfind(|&slower| block[slower].len > 1);
        let Some(slower) = slower.filter(|_| lanes > 2 * BLOCK_LANES) else {
            return fold_span(slot, span, block.lanes(), &|span| self.get(&block.with(slot, span)), combine);
        };
        let mut result = Draft::new(block.lens());
        for piece in block.cut(slower, (BLOCK_LANES / (lanes / block[slower].len)).max(1)) {
            result.paste(result.layout.part(block, &piece), &self.fold_block(&piece, slot, span, combine));
        }
        result.finish()
    }
}
