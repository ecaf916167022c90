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

    pub fn minus(self, other: Self) -> Self {
        Self(self.0 & !other.0)
    }

    /// The fastest first.
    pub fn iter(self) -> impl DoubleEndedIterator<Item = usize> {
        (0..SLOTS).filter(move |&slot| self.has(slot))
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

    #[inline]
    pub fn start(&self) -> usize {
        self.output.start as usize
    }

    /// The length, or 1 if the span walks the taps of one output.
    #[inline]
    pub fn distinct_outputs(&self) -> usize {
        if self.output.step == 0 { 1 } else { self.len }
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
            span if slots.has(slot) => Span::new(span.start(), span.distinct_outputs()),
            _ => Span::new(0, 1),
        }))
    }

    /// The number of lanes in some of the slots.
    pub fn lanes_along(&self, slots: Slots) -> usize {
        slots.iter().fold(1, |lanes, slot| lanes.saturating_mul(self[slot].len))
    }

    /// Cuts a slot into pieces of `step` lanes.
    pub fn cut(&self, slot: usize, step: usize) -> impl Iterator<Item = Self> {
        let span = self[slot];
        (0..span.len).step_by(step).map(move |start| self.with(slot, span.part(start..span.len.min(start + step))))
    }

    /// Cuts a block in two, unless it fits the cache.
    pub fn halves(&self) -> Option<[Self; 2]> {
        if self.lanes() > 2 * BLOCK_LANES { self.halves_along(Slots(u16::MAX)) } else { None }
    }

    /// Cuts the slowest of `slots` that can be cut.
    pub fn halves_along(&self, slots: Slots) -> Option<[Self; 2]> {
        let slot = slots.iter().rfind(|&slot| self[slot].len > 1)?;
        let span = self[slot];
        Some([0..span.len / 2, span.len / 2..span.len].map(|half| self.with(slot, span.part(half))))
    }

    /// Covers a block that is not empty with pieces that fit the cache.
    pub fn for_each_piece(&self, visit: &mut dyn FnMut(&Self)) {
        match self.halves() {
            Some(halves) => halves.iter().for_each(|half| half.for_each_piece(visit)),
            None => visit(self),
        }
    }
}

impl Index<usize> for Block {
    type Output = Span;

    #[inline]
    fn index(&self, slot: usize) -> &Span {
        &self.0[slot]
    }
}

impl IndexMut<usize> for Block {
    fn index_mut(&mut self, slot: usize) -> &mut Span {
        &mut self.0[slot]
    }
}
