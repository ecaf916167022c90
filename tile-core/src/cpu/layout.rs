//! Where the lanes of a block lie in a slice, and the loops that walk two such layouts together.

use super::block::{Block, PerSlot, SLOTS};

/// A slot of length 1 broadcasts.
#[derive(Clone, Copy)]
pub(crate) struct Layout {
    pub offset: usize,
    pub lens: PerSlot,
    pub strides: PerSlot,
}

/// One loop over a destination and a source.
#[derive(Clone, Copy, Default)]
pub(crate) struct Loop {
    len: usize,
    to_stride: usize,
    from_stride: usize,
}

/// Below this length, starting a contiguous row costs more than striding along a longer one.
const SHORT_ROW: usize = 8;

impl Layout {
    pub fn dense(lens: PerSlot) -> Self {
        let mut next = 1usize;
        let strides = lens.map(|len| {
            let stride = next;
            next = next.saturating_mul(len);
            stride
        });
        Self { offset: 0, lens, strides }
    }

    pub fn lanes(&self) -> usize {
        self.lens.iter().fold(1, |lanes, &len| lanes.saturating_mul(len))
    }

    pub fn is_dense(&self) -> bool {
        let dense = Self::dense(self.lens);
        (0..SLOTS).all(|slot| self.lens[slot] == 1 || self.strides[slot] == dense.strides[slot])
    }

    pub fn slice(mut self, slot: usize, start: usize, step: usize, len: usize) -> Self {
        if self.lens[slot] != 1 {
            self.offset += start * self.strides[slot];
            self.strides[slot] *= if len == 1 { 0 } else { step };
            self.lens[slot] = len;
        }
        self
    }

    /// The lanes of `part`, given that these are the lanes of `whole`.
    pub fn part(self, whole: &Block, part: &Block) -> Self {
        (0..SLOTS).fold(self, |layout, slot| match layout.lens[slot] {
            1 => layout,
            _ => layout.slice(slot, part[slot].start() - whole[slot].start(), 1, part[slot].len),
        })
    }

    /// Calls `row` with where each row starts here and in `from`, making rows as long as it can.
    pub fn for_each_row(&self, from: &Self, mut row: impl FnMut(usize, usize, Loop)) {
        let (mut loops, count) = self.loops(from);
        let longest = (0..count).max_by_key(|&index| loops[index].len).unwrap_or(0);
        if loops[0].len < SHORT_ROW && loops[longest].len >= 2 * SHORT_ROW {
            loops[..=longest].rotate_right(1);
        }
        let (mut to_start, mut from_start, mut counters) = (self.offset, from.offset, [0; SLOTS]);
        'rows: loop {
            row(to_start, from_start, loops[0]);
            for (outer, counter) in loops[1..count].iter().zip(&mut counters) {
                *counter += 1;
                if *counter < outer.len {
                    to_start += outer.to_stride;
                    from_start += outer.from_stride;
                    continue 'rows;
                }
                *counter = 0;
                to_start -= (outer.len - 1) * outer.to_stride;
                from_start -= (outer.len - 1) * outer.from_stride;
            }
            return;
        }
    }

    /// The fewest loops that cover both layouts, innermost first. There is at least one.
    fn loops(&self, from: &Self) -> ([Loop; SLOTS], usize) {
        let (mut loops, mut count) = ([Loop { len: 1, to_stride: 1, from_stride: 1 }; SLOTS], 0);
        for slot in (0..SLOTS).filter(|&slot| self.lens[slot] > 1) {
            let from_stride = if from.lens[slot] == 1 { 0 } else { from.strides[slot] };
            let next = Loop { len: self.lens[slot], to_stride: self.strides[slot], from_stride };
            match loops[..count].last_mut() {
                Some(inner) if inner.continues_as(next) => inner.len *= next.len,
                _ => {
                    loops[count] = next;
                    count += 1;
                }
            }
        }
        (loops, count.max(1))
    }
}

impl Loop {
    fn continues_as(self, outer: Self) -> bool {
        (self.len * self.to_stride, self.len * self.from_stride) == (outer.to_stride, outer.from_stride)
    }

    /// Replaces each lane of the row in `to` by `f` of it and its lane in `from`.
    #[inline]
    pub fn update<V: Copy>(self, to: &mut [V], from: &[V], f: impl Fn(V, V) -> V) {
        let Self { len, to_stride, from_stride } = self;
        let (to, from) = (&mut to[..=(len - 1) * to_stride], &from[..=(len - 1) * from_stride]);
        // Constant strides let the common cases vectorise.
        match (to_stride, from_stride) {
            (1, 0) => {
                let from = from[0];
                to.iter_mut().for_each(|to| *to = f(*to, from));
            }
            (1, 1) => to.iter_mut().zip(from).for_each(|(to, &from)| *to = f(*to, from)),
            (1, 2) => {
                to.iter_mut().zip(from.as_chunks::<2>().0).for_each(|(to, pair)| *to = f(*to, pair[0]));
                to[len - 1] = f(to[len - 1], from[from.len() - 1]);
            }
            _ => (0..len).for_each(|index| to[index * to_stride] = f(to[index * to_stride], from[index * from_stride])),
        }
    }
}
