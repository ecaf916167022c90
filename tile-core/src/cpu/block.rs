//! Boxes of lanes: what is asked of a [`Node`](super::Node).

use std::ops::{Index, IndexMut, Range};

/// The most dimensions that a kernel has. Each gets a slot, and slot 0 varies fastest in memory.
pub(crate) const SLOTS: usize = 12;

/// How many lanes are worked on at once: enough to hide the bookkeeping, and few enough to stay
/// in the cache.
pub(crate) const BLOCK_LANES: usize = 1 << 14;

/// A length or a stride for each slot.
pub(crate) type PerSlot = [usize; SLOTS];

/// A set of slots.
#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) struct Slots(u16);

impl Slots {
    pub fn has(self, slot: usize) -> bool {
        self.0 >> slot & 1 == 1
    }

    pub fn without(self, slot: usize) -> Self {
        Self(self.0 & !(1 << slot))
    }

    pub fn union(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl FromIterator<usize> for Slots {
    fn from_iter<I: IntoIterator<Item = usize>>(slots: I) -> Self {
        Self(slots.into_iter().fold(0, |set, slot| set | 1 << slot))
    }
}

/// Evenly spaced coordinates.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Line {
    pub start: i64,
    pub step: usize,
}

impl Line {
    pub fn new(start: i64, step: usize) -> Self {
        Self { start, step }
    }

    pub fn at(self, index: usize) -> i64 {
        self.start + index as i64 * self.step as i64
    }

    /// Which of the first `len` coordinates lie in `0..extent`. The step is not 0.
    pub fn inside(self, len: usize, extent: usize) -> Range<usize> {
        let reaching = |bound: i64| ((bound - self.start).max(0) as u64).div_ceil(self.step as u64).min(len as u64);
        reaching(0) as usize..reaching(extent as i64) as usize
    }
}

/// The lanes of a block along one slot. Under a window a lane is one tap of one output, and the
/// span may walk either.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Span {
    pub len: usize,
    /// The coordinate along the slot's dimension.
    pub output: Line,
    /// The position in a window's input.
    pub input: Line,
    /// The number of the tap within its window.
    pub tap: Line,
}

impl Span {
    pub fn new(start: usize, len: usize) -> Self {
        let line = Line::new(start as i64, 1);
        Self { len, output: line, input: line, tap: Line::new(0, 0) }
    }

    pub fn start(&self) -> usize {
        self.output.start as usize
    }

    pub fn part(&self, range: Range<usize>) -> Self {
        let [output, input, tap] =
            [self.output, self.input, self.tap].map(|line| Line::new(line.at(range.start), line.step));
        Self { len: range.len(), output, input, tap }
    }
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Block([Span; SLOTS]);

impl Block {
    /// The lane at the origin.
    pub fn point() -> Self {
        Self([Span::new(0, 1); SLOTS])
    }

    pub fn lens(&self) -> PerSlot {
        std::array::from_fn(|slot| self[slot].len)
    }

    pub fn lanes(&self) -> usize {
        self.0.iter().fold(1, |lanes, span| lanes.saturating_mul(span.len))
    }

    pub fn with(mut self, slot: usize, span: Span) -> Self {
        self[slot] = span;
        self
    }

    /// The distinct lanes of a tile that varies along `slots` alone.
    pub fn along(&self, slots: Slots) -> Self {
        Self(std::array::from_fn(|slot| match &self[slot] {
            span if slots.has(slot) => Span::new(span.start(), if span.output.step == 0 { 1 } else { span.len }),
            _ => Span::new(0, 1),
        }))
    }

    /// Covers the block with pieces that fit the cache, none of them empty.
    pub fn for_each_piece(&self, visit: &mut dyn FnMut(&Self)) {
        let lanes = self.lanes();
        match self.0.iter().rposition(|span| span.len > 1) {
            _ if lanes == 0 => {}
            Some(slot) if lanes > 2 * BLOCK_LANES => {
                let span = self[slot];
                let step = (BLOCK_LANES / (lanes / span.len)).max(1);
                for start in (0..span.len).step_by(step) {
                    self.with(slot, span.part(start..span.len.min(start + step))).for_each_piece(visit);
                }
            }
            _ => visit(self),
        }
    }
}

impl Index<usize> for Block {
    type Output = Span;

    fn index(&self, slot: usize) -> &Span {
        &self.0[slot]
    }
}

impl IndexMut<usize> for Block {
    fn index_mut(&mut self, slot: usize) -> &mut Span {
        &mut self.0[slot]
    }
}
