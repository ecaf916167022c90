//! Sums of products. Those that are matrix products of `f32` are taken a block at a time, and no product is kept.
//!
//! The slots that only the first factor has are the rows, those that only the second has are the columns, and the taps
//! and summed slots are the depth. Each point of the other slots is a product of its own.

use super::array::{Array, Draft};
use super::block::{Block, SLOTS, Slots};
use super::buffer::Item;
use super::frame::Frame;
use super::layout::Layout;
use super::matrix::Matrix;
use super::node::Node;
use super::window::{Slides, TapBox};
use std::ops::Range;

/// The most rows, and the most columns, that are multiplied at once.
const LONGEST_SIDE: usize = 512;
/// The most lanes of a factor that are computed at once.
const PANEL_LANES: usize = 1 << 17;
/// So many multiplications take as long as one lane of other work.
const PRODUCTS_PER_LANE: usize = 32;

/// Whether a product repays the copying of its factors into panels.
pub(super) fn is_worth_blocking(rows: usize, columns: usize, depth: usize) -> bool {
    let outputs = rows.saturating_mul(columns);
    rows.min(columns) > 1 && depth > 1 && outputs >= 32 && outputs.saturating_mul(depth) >= 1 << 13
}

/// Two tiles or sets of windows, and what their product is summed over.
#[derive(Clone)]
pub(crate) struct Factors<V: Item> {
    pub nodes: [Node<V>; 2],
    /// With whether taps outside the input are skipped.
    pub window: Option<(Slides, bool)>,
    pub summed: Vec<usize>,
}

impl<V: Item> Factors<V> {
    /// The slots that each varies along. Skipped taps are counted against the first.
    fn slots(&self) -> [Slots; 2] {
        let window = self.window.as_ref().map(|(slides, _)| slides.slots()).unwrap_or_default();
        let [a, b] = self.nodes.each_ref().map(|node| node.needs);
        [a.slots.union(window), if b.input { b.slots.union(window) } else { b.slots }]
    }

    pub fn share(&self, slot: usize) -> bool {
        self.slots().iter().all(|slots| slots.has(slot))
    }

    /// Only the last sum is kept whole. Zero is `V`'s default.
    pub fn lane_by_lane(
        &self,
        times: impl Fn(V, V) -> V + Send + Sync + 'static,
        plus: impl Fn(V, V) -> V + Copy + Send + Sync + 'static,
    ) -> Node<V> {
        let [a, b] = self.nodes.clone();
        let mut terms = a.zip(b, times);
        if let Some((slides, skips)) = &self.window {
            terms = slides.fold(terms, *skips, V::BLANK, Box::new(plus));
        }
        let Some((&last, earlier)) = self.summed.split_last() else { return terms };
        let terms = earlier.iter().fold(terms, |terms, &slot| terms.fold_on_demand(slot, V::BLANK, Box::new(plus)));
        terms.fold(last, V::BLANK, &plus)
    }

    pub fn as_matrix_product(&self) -> Option<Node<V>> {
        if self.summed.is_empty() {
            return None;
        }
        let nodes = [self.nodes[0].as_type()?, self.nodes[1].as_type()?];
        Product::new(nodes, self.slots(), self.window.clone(), self.summed.iter().copied().collect())?.node().as_type()
    }
}

struct Product {
    factors: [Node<f32>; 2],
    /// What each factor varies along, with all that is summed.
    slots: [Slots; 2],
    /// The rows and the columns.
    sides: [Slots; 2],
    summed: Slots,
    slides: Slides,
    skips: bool,
}

impl Product {
    fn new(factors: [Node<f32>; 2], [a, b]: [Slots; 2], window: Option<(Slides, bool)>, summed: Slots) -> Option<Self> {
        let (slides, skips) = window.unwrap_or_else(|| (Slides([].into()), false));
        let slots = [a.union(summed), b.union(summed)];
        let (sides, tile) = ([a.minus(slots[1]), b.minus(slots[0])], Frame::current().tile);
        let is_regular =
            slides.0.iter().all(|slide| slide.axis.is_plain() || !(slide.axis.adaptive || summed.has(slide.slot)));
        let taps = slides.0.iter().fold(1usize, |taps, slide| taps.saturating_mul(slide.axis.size));
        let [rows, columns, depth] = [sides[0], sides[1], summed].map(|slots| tile.lanes_along(slots));
        let fits = is_regular && !slides.is_transposed() && tile.lanes_along(a.union(b)) > 0;
        (fits && is_worth_blocking(rows, columns, depth.saturating_mul(taps))).then_some(Self {
            factors,
            slots,
            sides,
            summed,
            slides,
            skips,
        })
    }

    fn node(&self) -> Node<f32> {
        let all = self.slots[0].union(self.slots[1]);
        let (whole, kept, mut pieces) = (Frame::current().tile.along(all), all.minus(self.summed), Vec::new());
        self.cut(&whole, &mut pieces);
        let mut result = Draft::new(whole.along(kept).lens());
        for (piece, sums) in pieces.iter().zip(self.sums_of_each(&pieces)) {
            result.paste(result.layout.part(&whole, piece), &sums);
        }
        Node::whole(kept, result.finish())
    }

    /// Cuts a block into single matrix products of a bounded size, whose windows all skip the same taps.
    fn cut(&self, block: &Block, pieces: &mut Vec<Block>) {
        let batch = self.slots[0].minus(self.sides[0]).minus(self.summed);
        let too_long = self.sides.into_iter().filter(|&side| block.lanes_along(side) > LONGEST_SIDE);
        match std::iter::once(batch).chain(too_long).find_map(|slots| block.halves_along(slots)) {
            Some(halves) => halves.iter().for_each(|half| self.cut(half, pieces)),
            None if self.skips => pieces.extend(self.slides.cut_at_edges(block)),
            None => pieces.push(*block),
        }
    }

    fn sums_of_each(&self, pieces: &[Block]) -> Vec<Array<f32>> {
        if let [piece] = pieces {
            let taps = self.slides.taps_of(piece, self.skips);
            return vec![if taps.count() == 0 { Array::scalar(0.0) } else { self.sums(piece, &taps, 0..taps.count()) }];
        }
        let work = pieces.iter().fold(0usize, |work, piece| work.saturating_add(piece.lanes() / PRODUCTS_PER_LANE));
        let (low, high) = pieces.split_at(pieces.len() / 2);
        let (mut sums, high) = Frame::join(work, || self.sums_of_each(low), || self.sums_of_each(high));
        sums.extend(high);
        sums
    }

    /// A deep product is halved, so that its sum is a tree as any other is, and idle threads can take a part.
    fn sums(&self, block: &Block, taps: &TapBox, some: Range<usize>) -> Array<f32> {
        let [rows, columns] = self.sides.map(|side| block.lanes_along(side));
        let depth = block.lanes_along(self.summed).saturating_mul(some.len());
        if depth.saturating_mul(rows.max(columns)) <= PANEL_LANES {
            return self.multiply(block, taps, some);
        }
        let middle = some.start.midpoint(some.end);
        let [low, high] = match block.halves_along(self.summed).filter(|_| some.len() == 1) {
            Some(halves) => halves.map(|half| (half, some.clone())),
            None => [(*block, some.start..middle), (*block, middle..some.end)],
        };
        let work = (rows * columns).saturating_mul(depth) / PRODUCTS_PER_LANE;
        let (low, high) = Frame::join(work, || self.sums(&low.0, taps, low.1), || self.sums(&high.0, taps, high.1));
        low.zip(&high, |low, high| low + high)
    }

    fn multiply(&self, block: &Block, taps: &TapBox, some: Range<usize>) -> Array<f32> {
        let [a, b] = [0, 1].map(|factor| self.panel(factor, block, taps, some.clone()));
        let (layout, [row_stride, column_stride]) = Layout::matrix(block, self.sides, 1);
        let mut sums = Draft { layout, ..Draft::new(layout.lens) };
        a.times_transposed(&b, &mut sums.lanes, row_stride < column_stride);
        sums.finish()
    }

    /// A factor, with its side of the product as rows and the depth as columns.
    fn panel(&self, factor: usize, block: &Block, taps: &TapBox, some: Range<usize>) -> Matrix {
        let (block, groups) = (block.along(self.slots[factor]), [self.sides[factor], self.summed]);
        let lanes_at = |tap| self.factors[factor].get(&taps.place(&block, tap));
        let ([rows, depth], first) = (groups.map(|slots| block.lanes_along(slots)), lanes_at(some.start));
        if let (1, [Some(down), Some(across)]) =
            (some.len(), groups.map(|slots| first.layout.stride_over(&block, slots)))
        {
            return Matrix { lanes: first, lens: [rows, depth], strides: [down, across] };
        }
        let (layout, strides) = Layout::matrix(&block, groups, some.len());
        let mut panel = Draft::new(std::array::from_fn::<_, SLOTS, _>(|slot| match slot {
            0 => rows * depth * some.len(),
            _ => 1,
        }));
        for (index, lanes) in std::iter::once(first).chain((some.start + 1..some.end).map(lanes_at)).enumerate() {
            panel.paste(Layout { offset: index * depth * strides[1], ..layout }, &lanes);
        }
        Matrix { lanes: panel.finish(), lens: [rows, depth * some.len()], strides }
    }
}
