//! Scans along one slot. Stretches of rows are scanned apart, then their totals are, and each is put after its total so far.
//! So long sums do not stall, and a combiner that is not associative shows it.

use super::array::Draft;
use super::block::{Block, Slots};
use super::buffer::{Buffer, Item};
use super::frame::Frame;
use super::node::Node;

/// The rows of a stretch.
const STRETCH: usize = 256;

pub(crate) struct Scan<V, F> {
    pub identity: V,
    pub combine: F,
    pub is_reversed: bool,
    pub is_exclusive: bool,
}

impl<V: Item> Node<V> {
    /// The result is kept whole.
    pub fn scan<F: Fn(V, V) -> V + Sync>(&self, slot: usize, scan: &Scan<V, F>) -> Self {
        let slots = self.needs.slots.union(Slots::from_iter([slot]));
        let whole = Frame::current().tile.along(slots);
        if whole.lanes() == 0 {
            return Self::constant(scan.identity);
        }
        let (lens, mut draft) = (whole.lens(), Draft::new(whole.lens()));
        self.fill(&whole, &mut draft.lanes);
        scan.planes(&mut draft.lanes, lens[slot], lens[..slot].iter().product(), scan.is_exclusive);
        Self::whole(slots, draft.finish())
    }

    fn fill(&self, block: &Block, lanes: &mut [V]) {
        let Some([low, high]) = block.halves() else {
            return lanes.copy_from_slice(self.get(block).to_dense(block.lens()).lanes());
        };
        let (first, second) = lanes.split_at_mut(low.lanes());
        Frame::join(block.lanes(), || self.fill(&low, first), || self.fill(&high, second));
    }
}

impl<V: Item, F: Fn(V, V) -> V + Sync> Scan<V, F> {
    /// Scans each plane of `rows` rows of `width` lanes.
    fn planes(&self, lanes: &mut [V], rows: usize, width: usize, is_exclusive: bool) {
        let stretches = rows.div_ceil(STRETCH);
        let mut totals = Buffer::new(lanes.len() / rows * stretches);
        each_pair((lanes, rows * width), (&mut totals, stretches * width), &|plane, totals| {
            each_pair((plane, STRETCH * width), (totals, width), &|rows, total| {
                self.stretch(rows, total, is_exclusive)
            });
        });
        if stretches == 1 {
            return;
        }
        self.planes(&mut totals, stretches, width, true);
        each_pair((lanes, rows * width), (&mut totals, stretches * width), &|plane, totals| {
            each_pair((plane, STRETCH * width), (totals, width), &|rows, before| {
                for (lane, &before) in rows.iter_mut().zip(before.iter().cycle()) {
                    *lane = (self.combine)(before, *lane);
                }
            });
        });
    }

    fn stretch(&self, rows: &mut [V], totals: &mut [V], is_exclusive: bool) {
        totals.fill(self.identity);
        let rows = rows.chunks_exact_mut(totals.len());
        let take = |row: &mut [V]| {
            for (lane, total) in row.iter_mut().zip(&mut *totals) {
                let before = std::mem::replace(total, (self.combine)(*total, *lane));
                *lane = if is_exclusive { before } else { *total };
            }
        };
        if self.is_reversed { rows.rev().for_each(take) } else { rows.for_each(take) }
    }
}

/// Visits the chunks of two slices, each of its own length, side by side and on any idle thread.
fn each_pair<V: Item>(
    (lanes, length): (&mut [V], usize),
    (totals, width): (&mut [V], usize),
    visit: &(impl Fn(&mut [V], &mut [V]) + Sync),
) {
    let (half, count) = (totals.len() / width / 2, lanes.len());
    if half == 0 {
        return visit(lanes, totals);
    }
    let (lanes, totals) = (lanes.split_at_mut(half * length), totals.split_at_mut(half * width));
    Frame::join(
        count,
        || each_pair((lanes.0, length), (totals.0, width), visit),
        || each_pair((lanes.1, length), (totals.1, width), visit),
    );
}
