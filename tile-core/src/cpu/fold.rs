//! Reductions along one slot, in tree order: long sums do not stall, and a combiner that is not
//! associative and commutative shows it.

use super::address::LONG_STRETCH;
use super::array::{Array, Draft, broadcast};
use super::block::{BLOCK_LANES, Block, PerSlot, SLOTS, Span};
use super::buffer::{Buffer, Item};
use super::frame::Frame;
use super::layout::{Layout, update_row};
use super::node::{Needs, Node};
use super::simd::vectorised;
use super::strips::{Computed, STRIP_LANES, Strips};

/// The most values that are combined one after another, on each strand of a fold.
const LONGEST_STRAND: usize = 16;
/// The strands of a short contiguous row: a vector of them.
const STRANDS: usize = 8;
/// Those of a strip of a longer one: as many vectors as keep a processor busy.
const STRIP_STRANDS: usize = STRIP_LANES / LONGEST_STRAND;
/// Rows up to this long are folded in registers.
const SHORT_ROW: usize = 2 * LONGEST_STRAND * STRANDS;
/// So few rows are not worth making adjacent first.
const FEW_ROWS: usize = 4;
/// How many lanes are folded at once where they come from memory in strips, and so need no room in the cache.
const STREAMED_LANES: usize = 4 * BLOCK_LANES;

/// Gives the lanes of a span of the slot that is folded.
pub(crate) type Fetch<'a, V> = dyn Fn(Span) -> Array<V> + Sync + 'a;

/// The loops that a combiner is compiled into. Everything else is shared by all combiners.
pub(crate) trait Combine<V: Item>: Send + Sync {
    /// Combines `from` into a part of `to`.
    fn accumulate(&self, to: &mut Draft<V>, part: Layout, from: &Array<V>);

    /// Reduces each plane of `rows` rows of `width` lanes to one row.
    fn planes(&self, from: &mut dyn Strips<V>, rows: usize, width: usize, to: &mut [V]);
}

impl<V: Item, F: Fn(V, V) -> V + Send + Sync> Combine<V> for F {
    fn accumulate(&self, to: &mut Draft<V>, part: Layout, from: &Array<V>) {
        to.update(part, from, self);
    }

    fn planes(&self, from: &mut dyn Strips<V>, rows: usize, width: usize, to: &mut [V]) {
        if width == 1 && rows <= SHORT_ROW {
            return vectorised(
                to,
                #[inline(always)]
                |to| {
                    for to in to.chunks_mut(STRIP_LANES / rows) {
                        for (row, to) in from.take(to.len() * rows).chunks_exact(rows).zip(to) {
                            *to = fold_row(row, self);
                        }
                    }
                },
            );
        }
        // A plane is folded onto a few rows and those are halved: contiguous loops at any width.
        let (kept, last_rows) = match width {
            1 => (rows.div_ceil(STRIP_LANES) * STRIP_STRANDS, STRIP_STRANDS),
            _ => (rows.div_ceil(LONGEST_STRAND).max(SHORT_ROW / 4 / width).min(rows).next_power_of_two().min(rows), 1),
        };
        vectorised(
            &mut *Buffer::new(kept * width),
            #[inline(always)]
            |strands| {
                for to in to.chunks_exact_mut(width) {
                    let mut rows = match width {
                        1 => fold_each_strip(from, rows, strands, self),
                        _ => fold_onto_rows(from, (rows, width), strands, self),
                    };
                    while rows > last_rows {
                        let (low, high) = strands[..rows * width].split_at_mut(rows.div_ceil(2) * width);
                        update_in_vectors(low, high, self);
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

/// Folds each strip of a long row in registers, and gives the number of strands that this leaves.
#[inline(always)]
fn fold_each_strip<V: Copy>(
    from: &mut dyn Strips<V>,
    len: usize,
    strands: &mut [V],
    combine: impl Fn(V, V) -> V,
) -> usize {
    let mut count = 0;
    for start in (0..len).step_by(STRIP_LANES) {
        let (vectors, tail) = from.take(STRIP_LANES.min(len - start)).as_chunks::<STRIP_STRANDS>();
        let to = &mut strands[count..];
        let Some((&(mut totals), rest)) = vectors.split_first() else {
            to[..tail.len()].copy_from_slice(tail);
            return count + tail.len();
        };
        for next in rest {
            update_row(&mut totals, next.iter().copied(), &combine);
        }
        to[..STRIP_STRANDS].copy_from_slice(&totals);
        update_row(to, tail.iter().copied(), &combine);
        count += STRIP_STRANDS;
    }
    count
}

/// Folds a plane onto the rows that `strands` has, and gives their number.
#[inline(always)]
fn fold_onto_rows<V: Copy>(
    from: &mut dyn Strips<V>,
    (rows, width): (usize, usize),
    strands: &mut [V],
    combine: impl Fn(V, V) -> V,
) -> usize {
    let kept = strands.len() / width;
    // Wide rows may lie apart, and a strip within one needs no copy.
    let stretch = if width >= LONG_STRETCH { width } else { strands.len() };
    for start in (0..rows).step_by(kept) {
        for stretch in strands[..kept.min(rows - start) * width].chunks_mut(stretch) {
            for totals in stretch.chunks_mut(STRIP_LANES) {
                match (start, from.take(totals.len())) {
                    (0, first) => totals.copy_from_slice(first),
                    (_, next) => update_row(totals, next.iter().copied(), &combine),
                }
            }
        }
    }
    kept
}

/// As [`update_row`], which goes a lane at a time over tuples that lie in one buffer.
#[inline(always)]
fn update_in_vectors<V: Copy>(to: &mut [V], from: &[V], combine: impl Fn(V, V) -> V) {
    let ((totals, last), (vectors, tail)) = (to[..from.len()].as_chunks_mut::<STRANDS>(), from.as_chunks::<STRANDS>());
    for (totals, &next) in totals.iter_mut().zip(vectors) {
        update_row(totals, next.into_iter(), &combine);
    }
    update_row(last, tail.iter().copied(), &combine);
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
    fold_parts(span, across, BLOCK_LANES, &|span| fold_array(&fetch(span), slot, span.len, combine), combine)
}

/// The same, where `fold` gives the result for a part of about `room` lanes.
fn fold_parts<V: Item>(span: Span, across: usize, room: usize, fold: &Fetch<V>, combine: &dyn Combine<V>) -> Array<V> {
    let chunk = (room / across).max(2);
    if span.len <= chunk + chunk / 2 {
        return fold(span);
    }
    let middle = span.len.div_ceil(chunk) / 2 * chunk;
    let half = |range| fold_parts(span.part(range), across, room, fold, combine);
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
    lens[slot] = len;
    fold_strips(&mut Computed::new(array.to_dense(lens)), lens, slot, combine)
}

fn fold_strips<V: Item>(
    from: &mut dyn Strips<V>,
    mut lens: PerSlot,
    slot: usize,
    combine: &dyn Combine<V>,
) -> Array<V> {
    let rows = std::mem::replace(&mut lens[slot], 1);
    let mut result = Draft::new(lens);
    combine.planes(from, rows, lens[..slot].iter().product(), &mut result.lanes);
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

    /// For a block that fits the cache, or is streamed.
    fn fold_part(&self, block: &Block, slot: usize, combine: &dyn Combine<V>) -> Array<V> {
        let own = block.along(self.needs.slots);
        match self.has_strips() && own[slot].len > FEW_ROWS {
            true => fold_strips(&mut *self.strips(&own), own.lens(), slot, combine),
            false => fold_array(&self.get(block), slot, block[slot].len, combine),
        }
    }

    /// Takes the rows of a slower slot a few at a time, so that what is fetched is contiguous.
    fn fold_block(&self, block: &Block, slot: usize, span: Span, combine: &dyn Combine<V>) -> Array<V> {
        let lanes = block.lanes().saturating_mul(span.len);
        let slower = (slot + 1..SLOTS).rfind(|&slower| block[slower].len > 1);
        let room = if self.needs.is_streamed && span.len > FEW_ROWS { STREAMED_LANES } else { BLOCK_LANES };
        let Some(slower) = slower.filter(|_| lanes > room) else {
            let part = |span| self.fold_part(&block.with(slot, span), slot, combine);
            return fold_parts(span, block.lanes(), room, &part, combine);
        };
        let mut result = Draft::new(block.lens());
        for piece in block.cut(slower, (room / (lanes / block[slower].len)).max(1)) {
            result.paste(result.layout.part(block, &piece), &self.fold_block(&piece, slot, span, combine));
        }
        result.finish()
    }
}
