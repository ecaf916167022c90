//! Combines lanes into a tensor at computed indices. Programs and their threads meet in atomics.

use super::abandon;
use super::block::{Block, Slots};
use super::frame::Frame;
use super::memory::Memory;
use super::node::Node;
use crate::{DType, Error};
use half::{bf16, f16};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

/// A block keeps totals of its own if it has this many lanes for each of the tensor's elements.
const USES: usize = 4;
/// The bits of a total that nothing has been combined into. They are a NaN, and so are those just below.
const UNTOUCHED: u32 = u32::MAX;

pub(crate) struct Target {
    pub memory: Memory,
    /// For a tensor of 16-bit floats, whose totals are `f32` until the launch ends.
    totals: OnceLock<Vec<AtomicU32>>,
}

/// One call of a combiner, which works on the bits of lanes.
pub(crate) struct Scattered {
    pub indices: Vec<Node<i32>>,
    pub bits: Node<u32>,
    pub combine: fn(u32, u32) -> u32,
}

impl Target {
    pub fn new(memory: Memory) -> Self {
        Self { memory, totals: OnceLock::new() }
    }

    /// Takes each of the program's lanes along `slots` once.
    pub fn scatter(&self, slots: Slots, scattered: &Scattered) {
        let block = Frame::current().tile.along(slots);
        if block.lanes() > 0 {
            self.scatter_block(&block, scattered);
        }
    }

    fn scatter_block(&self, block: &Block, scattered @ Scattered { indices, bits, combine }: &Scattered) {
        if let Some([low, high]) = block.halves() {
            Frame::join(block.lanes(), || self.scatter_block(&low, scattered), || self.scatter_block(&high, scattered));
            return;
        }
        let indices = Vec::from_iter(indices.iter().map(|index| index.get(block).to_dense(block.lens())));
        let (indices, bits) =
            (Vec::from_iter(indices.iter().map(|it| it.lanes())), bits.get(block).to_dense(block.lens()));
        let place = |lane: usize| self.memory.place.element(indices.iter().map(|index| index[lane]));
        let terms = bits.lanes().iter().enumerate().filter_map(|(lane, &bits)| Some((place(lane)?, bits)));
        let span = self.memory.span();
        if span.len() > block.lanes() / USES {
            return terms.for_each(|(element, bits)| self.combine(element, bits, *combine));
        }
        let mut totals = vec![None; span.len()];
        for (element, bits) in terms {
            let total = &mut totals[element - span.start];
            *total = Some(total.map_or(bits, |total| combine(total, bits)));
        }
        span.zip(totals)
            .filter_map(|(at, total)| Some((at, total?)))
            .for_each(|(at, bits)| self.combine(at, bits, *combine));
    }

    fn combine(&self, element: usize, bits: u32, combine: fn(u32, u32) -> u32) {
        if self.memory.dtype.size() == 4 {
            self.memory.word(element).update(Relaxed, Relaxed, |total| combine(total, bits));
            return;
        }
        let span = self.memory.span();
        let totals = self.totals.get_or_init(|| {
            let mut totals = Vec::new();
            totals.try_reserve_exact(span.len()).unwrap_or_else(|_| abandon(Error::OutOfMemory));
            totals.resize_with(span.len(), || AtomicU32::new(UNTOUCHED));
            totals
        });
        let widened = || match (self.memory.dtype, self.memory.half(element).load(Relaxed)) {
            (DType::F16, half) => f16::from_bits(half).to_f32().to_bits(),
            (_, half) => bf16::from_bits(half).to_f32().to_bits(),
        };
        let combined = |total| combine(if total == UNTOUCHED { widened() } else { total }, bits).min(UNTOUCHED - 1);
        totals[element - span.start].update(Relaxed, Relaxed, combined);
    }

    /// Once every program has run.
    pub fn finish(&self) {
        let totals = self.memory.span().zip(self.totals.get().into_iter().flatten().map(|total| total.load(Relaxed)));
        for (element, total) in totals.filter(|&(_, total)| total != UNTOUCHED) {
            let half = match (self.memory.dtype, f32::from_bits(total)) {
                (DType::F16, total) => f16::from_f32(total).to_bits(),
                (_, total) => bf16::from_f32(total).to_bits(),
            };
            self.memory.half(element).store(half, Relaxed);
        }
    }
}
