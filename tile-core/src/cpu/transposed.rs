//! Windows seen from their input: which taps of which windows hold the elements of a block.
//!
//! In a span of those, `output` is the element and `input` is the window.

use super::address::bring_inside;
use super::array::{Array, Draft};
use super::block::{Block, Line, Span};
use super::buffer::Item;
use super::fold::{Combine, Fetch};
use super::node::{Needs, Node};
use super::window::{Slide, Slides};
use std::ops::Range;
use tile_abi::Border;

impl Slide {
    /// The windows that reach into some positions. With a dilation, not all need hold one.
    fn windows_over(&self, positions: Range<i64>) -> Range<usize> {
        let first_where = |is_past: &dyn Fn(usize) -> bool| {
            let mut left = 0..self.axis.outputs;
            while !left.is_empty() {
                let middle = left.start.midpoint(left.end);
                left = if is_past(middle) { left.start..middle } else { middle + 1..left.end };
            }
            left.start
        };
        first_where(&|it| self.axis.last(it) >= positions.start)..first_where(&|it| {
            self.axis.start(it) >= positions.end
        })
    }

    /// Visits every tap of every window that lies at some positions, in the fewest spans.
    fn each_span_at(&self, positions: Range<i64>, mut visit: impl FnMut(Span)) {
        let (axis, windows) = (self.axis, self.windows_over(positions.clone()));
        let mut cut = |span: Span| {
            let from_first = Line::new(span.output.start - positions.start, span.output.step);
            let within = from_first.inside(span.len, (positions.end - positions.start).max(0) as usize);
            (!within.is_empty()).then(|| visit(span.part(within)));
        };
        if axis.adaptive || windows.len() < axis.size {
            for window in windows {
                let (output, input) = (Line::new(axis.start(window), axis.dilation), Line::new(window as i64, 0));
                cut(Span { len: axis.taps(window), output, input, tap: Line::new(0, 1) });
            }
        } else {
            for tap in 0..axis.size as i64 {
                let output = Line::new(axis.start(windows.start) + tap * axis.dilation as i64, axis.stride);
                cut(Span {
                    len: windows.len(),
                    output,
                    input: Line::new(windows.start as i64, 1),
                    tap: Line::new(tap, 0),
                });
            }
        }
    }

    /// Visits the taps that hold some elements, in spans that have no element twice.
    pub(super) fn each_holding_span(&self, elements: Span, border: Border, mut visit: impl FnMut(Span)) {
        let (first, extent) = (elements.output.start, self.axis.extent);
        self.each_span_at(first..first + elements.len as i64, &mut visit);
        if border == Border::Zero || self.axis.outputs == 0 {
            return;
        }
        for outside in [self.axis.start(0)..0, extent as i64..self.axis.last(self.axis.outputs - 1) + 1] {
            self.each_span_at(outside, |span| {
                for tap in (0..span.len).map(|index| span.part(index..index + 1)) {
                    let element = bring_inside(tap.output.start, extent, border).map_or(-1, |it| it as i64);
                    if (first..first + elements.len as i64).contains(&element) {
                        visit(Span { output: Line::new(element, 1), ..tap });
                    }
                }
            });
        }
    }

    /// Combines the taps that hold each element of a block.
    pub(super) fn fold_holders<V: Item>(
        &self,
        (block, border): (&Block, Border),
        fetch: &Fetch<V>,
        identity: V,
        combine: &dyn Combine<V>,
    ) -> Array<V> {
        let (elements, mut result) = (block[self.slot], Draft::filled(block.lens(), identity));
        self.each_holding_span(elements, border, |span| {
            let part = result.layout.slice(self.slot, span.start() - elements.start(), span.output.step, span.len);
            combine.accumulate(&mut result, part, &fetch(span));
        });
        result.finish()
    }
}

impl Slides {
    pub fn is_transposed(&self) -> bool {
        self.0.iter().any(|slide| slide.transposed.is_some())
    }

    pub fn transposed(&self, border: Border) -> Self {
        Self(self.0.iter().map(|&slide| Slide { transposed: Some(border), ..slide }).collect())
    }

    /// A tile as an operand of taps. It is asked only for neighbouring lanes, while transposed taps may lie apart.
    pub fn at_taps<V: Item>(self, tile: Node<V>) -> Node<V> {
        let needs = Needs { tap: true, ..tile.needs };
        let slots = Vec::from_iter(self.slots().iter().filter(|&slot| needs.slots.has(slot)));
        let compute = move |block: &Block| {
            let cover = |span: Span| Span::new(span.start(), (span.len - 1) * span.output.step + 1);
            let covering = slots.iter().fold(*block, |covering, &slot| covering.with(slot, cover(block[slot])));
            let pick = |lanes: Array<V>, &slot: &usize| lanes.slice(slot, 0, block[slot].output.step, block[slot].len);
            slots.iter().fold(tile.get(&covering), pick)
        };
        Node::new(needs, Box::new(compute))
    }

    /// For each transposed tap, the number of taps of its window inside the input, or inside the padded input.
    pub fn window_count(self, padded: bool) -> Node<i32> {
        let compute = move |block: &Block| {
            self.0.iter().filter(|slide| !slide.axis.is_plain()).fold(Array::scalar(1), |product, slide| {
                let windows = block[slide.slot];
                let count = |index| slide.count(windows.input.at(index) as usize, padded) as i32;
                Array::along(slide.slot, windows.len, count).zip(&product, i32::wrapping_mul)
            })
        };
        Node::new(Needs { input: true, ..Needs::default() }, Box::new(compute))
    }
}
