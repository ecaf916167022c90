//! The taps of windows, and folds over them.
//!
//! A fold takes one axis at a time, the slowest first, so that the most work is done on contiguous
//! rows. Skipped taps are cut from the ranges that it asks for: padding is never built.

use super::address::{Place, Walk};
use super::array::{Array, Draft};
use super::block::{BLOCK_LANES, Block, Line, Slots, Span};
use super::buffer::Item;
use super::fold::{Combine, Fetch, fold_span};
use super::layout::Layout;
use super::memory::Memory;
use super::node::{Needs, Node};
use crate::tensor::Strided;
use crate::{Shape, Storable};
use std::ops::Range;
use std::sync::Arc;
use tile_abi::WindowAxis;
use tile_abi::{Axis, Border};

/// The most lanes of input that are computed ahead for neighbouring windows to share.
const REGION_LANES: usize = 8 * BLOCK_LANES;
/// Up to this many taps along an axis are added one after another, for all outputs at once.
const FEW_TAPS: usize = 32;

/// The windows along one axis.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Slide {
    pub slot: usize,
    pub axis: WindowAxis,
    /// If each element gathers from the windows that hold it, under a border.
    pub transposed: Option<Border>,
}

/// Windows laid over an input: a slide for each of its axes.
#[derive(Clone, PartialEq)]
pub(crate) struct Slides(pub Arc<[Slide]>);

/// Some of the taps along each axis of a window, numbered in row-major order.
pub(crate) struct TapBox(Vec<(Slide, Range<usize>)>);

impl TapBox {
    pub fn count(&self) -> usize {
        self.0.iter().map(|(_, taps)| taps.len()).product()
    }

    /// A block of outputs, placed at one of the taps.
    pub fn place(&self, outputs: &Block, mut number: usize) -> Block {
        self.0.iter().rev().fold(*outputs, |block, (slide, taps)| {
            let tap = taps.start + number % taps.len();
            number /= taps.len();
            block.with(slide.slot, slide.across_outputs(block[slide.slot], tap))
        })
    }
}

impl Slide {
    /// One tap of each of `outputs`.
    fn across_outputs(&self, outputs: Span, tap: usize) -> Span {
        let first = self.axis.start(outputs.start()) + tap as i64 * self.axis.dilation as i64;
        Span { input: Line::new(first, self.axis.stride), tap: Line::new(tap as i64, 0), ..outputs }
    }

    /// All the taps of one output.
    fn across_taps(&self, output: usize) -> Span {
        let input = Line::new(self.axis.start(output), self.axis.dilation);
        Span { len: self.axis.taps(output), output: Line::new(output as i64, 0), input, tap: Line::new(0, 1) }
    }

    fn kept(&self, span: Span, skips: bool) -> Span {
        if skips { span.part(span.input.inside(span.len, self.axis.extent)) } else { span }
    }

    /// The taps of one output that are inside the input.
    fn inside(&self, output: usize) -> Range<usize> {
        let taps = self.across_taps(output);
        taps.input.inside(taps.len, self.axis.extent)
    }

    pub(super) fn count(&self, output: usize, padded: bool) -> usize {
        let (before, after) = if padded { (self.axis.pad_begin, self.axis.pad_end) } else { (0, 0) };
        let taps = self.across_taps(output);
        let from_padding = Line::new(taps.input.start + before as i64, taps.input.step);
        from_padding.inside(taps.len, before + self.axis.extent + after).len()
    }
}

impl Slides {
    pub fn slots(&self) -> Slots {
        self.0.iter().map(|slide| slide.slot).collect()
    }

    /// What a tile needs that has a lane for each window of `taps`.
    fn needs_of(&self, taps: Needs) -> Needs {
        Needs { depth: taps.depth, ..Needs::slots(self.slots().union(taps.slots)) }
    }

    /// Cuts a block of outputs into parts whose windows have the same taps inside the input.
    pub fn cut_at_edges(&self, outputs: &Block) -> Vec<Block> {
        self.pooled().iter().fold(vec![*outputs], |parts, slide| {
            let span = outputs[slide.slot];
            let is_edge = |&index: &usize| slide.inside(span.start() + index - 1) != slide.inside(span.start() + index);
            let edges: Vec<_> = [0].into_iter().chain((1..span.len).filter(is_edge)).chain([span.len]).collect();
            let cut =
                |part: Block| edges.windows(2).map(move |ends| part.with(slide.slot, span.part(ends[0]..ends[1])));
            parts.into_iter().flat_map(cut).collect()
        })
    }

    /// The taps that count in the first window of a block.
    pub fn taps_of(&self, outputs: &Block, skips: bool) -> TapBox {
        let taps = |slide: &Slide| if skips { slide.inside(outputs[slide.slot].start()) } else { 0..slide.axis.size };
        TapBox(self.pooled().into_iter().rev().map(|slide| (slide, taps(&slide))).collect())
    }

    /// Those that are more than an element to an output, the fastest first.
    fn pooled(&self) -> Vec<Slide> {
        let mut pooled: Vec<_> = self.0.iter().copied().filter(|slide| !slide.axis.is_plain()).collect();
        pooled.sort_by_key(|slide| slide.slot);
        pooled
    }

    fn input_walks(&self, block: &Block) -> impl Iterator<Item = Option<Walk>> {
        self.0.iter().map(|&Slide { slot, .. }| Some(Walk { slot, line: block[slot].input, len: block[slot].len }))
    }

    /// The element under each tap. `outside` is what [`Border::Zero`] reads.
    pub fn values<T: Storable>(self, input: Arc<Memory>, border: Border, outside: T::Lane) -> Node<T::Lane> {
        let read =
            move |block: &Block| input.read::<T>(input.place.addresses(self.input_walks(block), border), outside);
        Node::new(Needs { input: true, ..Needs::default() }, Box::new(read))
    }

    /// The row-major position of the element under each tap, or -1 if there is none.
    pub fn positions(self, input: Shape, border: Border) -> Node<i32> {
        let row_major = Place::new(&Strided::dense(input, crate::Layout::ChannelsFirst));
        let compute = move |block: &Block| {
            let addresses = row_major.addresses(self.input_walks(block), border);
            let mut draft = Draft::new(addresses.lens);
            addresses.for_each_segment(|lane, segment| {
                let (start, stride) = segment.start.map_or((-1, 0), |start| (start as i32, segment.stride as i32));
                let lanes = draft.lanes[lane..][..segment.len].iter_mut();
                lanes.enumerate().for_each(|(index, to)| *to = start + index as i32 * stride);
            });
            draft.finish()
        };
        Node::new(Needs { input: true, ..Needs::default() }, Box::new(compute))
    }

    /// The weight of each tap.
    pub fn weights<T: Storable>(self, weights: Arc<Memory>) -> Node<T::Lane> {
        let needs = Needs { tap: true, ..Needs::slots(weights.named_slots()) };
        let brought = weights.axes.len() - self.0.len();
        let read = move |block: &Block| {
            let walks = (0..weights.axes.len()).map(|axis| match weights.axes[axis] {
                Axis::Tap => {
                    let slot = self.0[axis - brought].slot;
                    Some(Walk { slot, line: block[slot].tap, len: block[slot].len })
                }
                _ => weights.walk(axis, block),
            });
            weights.read::<T>(weights.place.addresses(walks, Border::Zero), Item::BLANK)
        };
        Node::new(needs, Box::new(read))
    }

    /// The number of taps inside the input, or inside the padded input.
    pub fn count(&self, padded: bool) -> Node<i32> {
        if self.is_transposed() {
            return self.fold(Node::constant(1), true, 0, Box::new(i32::wrapping_add));
        }
        let pooled = self.pooled();
        let needs = Needs::slots(pooled.iter().map(|slide| slide.slot).collect());
        let compute = move |block: &Block| {
            pooled.iter().fold(Array::scalar(1), |product, slide| {
                let outputs = block[slide.slot];
                let count = |index| slide.count(outputs.start() + index, padded) as i32;
                Array::along(slide.slot, outputs.len, count).zip(&product, i32::wrapping_mul)
            })
        };
        Node::new(needs, Box::new(compute))
    }

    /// The part of a block of outputs that has a given tap, placed at that tap.
    pub fn at_tap(&self, outputs: &Block, tap: &[i64], skips: bool) -> Option<Block> {
        self.0.iter().zip(tap).try_fold(*outputs, |block, (slide, &tap)| {
            let outputs = block[slide.slot];
            if let Some(border) = slide.transposed {
                let mut found = None;
                slide.each_holding_span(outputs, border, |span| {
                    found = found.or((span.tap.start == tap).then_some(span))
                });
                return found.map(|span| block.with(slide.slot, span));
            }
            let tap = usize::try_from(tap).ok().filter(|&tap| tap < slide.axis.taps(outputs.start()))?;
            let span = slide.kept(slide.across_outputs(outputs, tap), skips);
            (span.len > 0).then(|| block.with(slide.slot, span))
        })
    }

    /// One tap of each window, or zero where it is skipped.
    pub fn select<V: Item>(self, taps: Node<V>, tap: Vec<i64>, skips: bool) -> Node<V> {
        let needs = self.needs_of(taps.needs);
        let compute = move |block: &Block| match self.at_tap(block, &tap, skips) {
            None => Array::scalar(V::BLANK),
            Some(part) if part.lens() == block.lens() => taps.get(&part),
            Some(part) => {
                let mut draft = Draft::filled(block.lens(), V::BLANK);
                draft.paste(draft.layout.part(block, &part), &taps.get(&part));
                draft.finish()
            }
        };
        Node::new(needs, Box::new(compute))
    }

    /// Reduces the taps of each window.
    pub fn fold<V: Item>(&self, taps: Node<V>, skips: bool, identity: V, combine: Box<dyn Combine<V>>) -> Node<V> {
        let (pooled, needs) = (self.pooled(), self.needs_of(taps.needs));
        let fold = Fold { taps, skips, identity, combine };
        Node::new(needs, Box::new(move |block| fold.along(&pooled, block)))
    }
}

struct Fold<V: Item> {
    taps: Node<V>,
    skips: bool,
    identity: V,
    combine: Box<dyn Combine<V>>,
}

impl<V: Item> Fold<V> {
    /// The block's values with the taps along `slides` reduced.
    fn along(&self, slides: &[Slide], block: &Block) -> Array<V> {
        let Some((slide, slower)) = slides.split_first() else { return self.taps.get(block) };
        let compute = |span| self.along(slower, &block.with(slide.slot, span));
        if let Some(border) = slide.transposed {
            return slide.fold_holders((block, border), &compute, self.identity, &*self.combine);
        }
        let region = self.shared_region(slide, block).map(|span| (span.input.start, compute(span)));
        let fetch = |span: Span| match &region {
            Some((first, region)) => {
                region.slice(slide.slot, (span.input.start - first) as usize, span.input.step, span.len)
            }
            None => compute(span),
        };
        if slide.axis.adaptive || slide.axis.size > FEW_TAPS {
            self.output_by_output(slide, block, &fetch)
        } else {
            self.tap_by_tap(slide, block, &fetch)
        }
    }

    /// All the input under the block's windows, if computing it once is right and worthwhile.
    fn shared_region(&self, slide: &Slide, block: &Block) -> Option<Span> {
        let outputs = block[slide.slot];
        let (first, last) = (slide.axis.start(outputs.start()), slide.axis.last(outputs.start() + outputs.len - 1));
        let reach = Span { len: (last - first + 1) as usize, input: Line::new(first, 1), ..outputs };
        let region = slide.kept(reach, self.skips);
        let mostly_read = region.len / 2 <= outputs.len.saturating_mul(slide.axis.size);
        let fits = (1..=REGION_LANES).contains(&block.with(slide.slot, region).lanes());
        (self.taps.needs.is_shared_by_windows() && mostly_read && fits).then_some(region)
    }

    fn tap_by_tap(&self, slide: &Slide, block: &Block, fetch: &Fetch<V>) -> Array<V> {
        let (outputs, layout) = (block[slide.slot], Layout::dense(block.lens()));
        let spans = (0..slide.axis.size).map(|tap| slide.kept(slide.across_outputs(outputs, tap), self.skips));
        let mut spans: Vec<_> = spans.filter(|span| span.len > 0).collect();
        // Starting from a tap that every window has saves a pass.
        let mut result = match spans.iter().position(|span| span.len == outputs.len) {
            Some(index) => Draft::copy_of(&fetch(spans.remove(index)), layout.lens),
            None => Draft::filled(layout.lens, self.identity),
        };
        for span in spans {
            let part = layout.slice(slide.slot, span.start() - outputs.start(), 1, span.len);
            self.combine.accumulate(&mut result, part, &fetch(span));
        }
        result.finish()
    }

    fn output_by_output(&self, slide: &Slide, block: &Block, fetch: &Fetch<V>) -> Array<V> {
        let (outputs, mut result) = (block[slide.slot], Draft::new(block.lens()));
        let across = block.lanes() / outputs.len;
        for index in 0..outputs.len {
            let taps = slide.kept(slide.across_taps(outputs.start() + index), self.skips);
            let values = match taps.len {
                0 => Array::scalar(self.identity),
                _ => fold_span(slide.slot, taps, across, fetch, &*self.combine),
            };
            result.paste(result.layout.slice(slide.slot, index, 1, 1), &values);
        }
        result.finish()
    }
}
