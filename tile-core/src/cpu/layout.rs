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
struct Loop {
    len: usize,
    to_stride: usize,
    from_stride: usize,
}

/// The two innermost loops, which run without a call between rows.
#[derive(Clone, Copy)]
pub(crate) struct Plane {
    row: Loop,
    rows: Loop,
}

/// Below this length, starting a contiguous row costs more than striding along a longer one.
const SHORT_ROW: usize = 8;

impl Layout {
    #[inline]
    pub fn dense(lens: PerSlot) -> Self {
        let mut next = 1usize;
        let strides = lens.map(|len| {
            let stride = next;
            next = next.saturating_mul(len);
            stride
        });
        Self { offset: 0, lens, strides }
    }

    #[inline]
    pub fn lanes(&self) -> usize {
        self.lens.iter().filter(|&&len| len != 1).fold(1, |lanes, &len| lanes.saturating_mul(len))
    }

    pub fn is_dense(&self) -> bool {
        let mut lanes = 1;
        self.lens.iter().zip(&self.strides).filter(|(len, _)| **len != 1).all(|(&len, &stride)| {
            let is_next = stride == lanes;
            lanes = stride.saturating_mul(len);
            is_next
        })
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
    #[inline]
    pub fn part(mut self, whole: &Block, part: &Block) -> Self {
        for slot in 0..SLOTS {
            if self.lens[slot] != 1 {
                self.offset += (part[slot].start() - whole[slot].start()) * self.strides[slot];
                self.lens[slot] = part[slot].distinct_outputs();
            }
        }
        self
    }

    /// Calls `visit` with where each plane starts here and in `from`, making rows as long as it can.
    pub fn for_each_plane(&self, from: &Self, visit: &mut dyn FnMut(usize, usize, Plane)) {
        let (mut loops, count) = self.loops(from);
        let longest = (0..count).max_by_key(|&index| loops[index].len).unwrap_or(0);
        if loops[0].len < SHORT_ROW && loops[longest].len >= 2 * SHORT_ROW {
            loops[..=longest].rotate_right(1);
        }
        let (mut to_start, mut from_start, mut counters) = (self.offset, from.offset, [0; SLOTS]);
        'planes: loop {
            visit(to_start, from_start, Plane { row: loops[0], rows: loops[1] });
            for (outer, counter) in loops[2..count].iter().zip(&mut counters) {
                *counter += 1;
                if *counter < outer.len {
                    to_start += outer.to_stride;
                    from_start += outer.from_stride;
                    continue 'planes;
                }
                *counter = 0;
                to_start -= (outer.len - 1) * outer.to_stride;
                from_start -= (outer.len - 1) * outer.from_stride;
            }
            return;
        }
    }

    /// The fewest loops that cover both layouts, innermost first. There are at least two.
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
        (loops, count.max(2))
    }
}

impl Loop {
    fn continues_as(self, outer: Self) -> bool {
        (self.len * self.to_stride, self.len * self.from_stride) == (outer.to_stride, outer.from_stride)
    }
}

impl Plane {
    /// Replaces each lane of the plane in `to` by `f` of it and its lane in `from`.
    #[inline(always)]
    pub fn update<V: Copy>(self, to: &mut [V], from: &[V], f: impl Fn(V, V) -> V) {
        let Loop { len, to_stride, from_stride } = self.row;
        for row in 0..self.rows.len {
            let to = &mut to[row * self.rows.to_stride..][..(len - 1) * to_stride + 1];
            let from = &from[row * self.rows.from_stride..][..(len - 1) * from_stride + 1];
            // Constant strides let the common cases vectorise.
            match (to_stride, from_stride) {
                (1, 0) => update_row(to, (0..len).map(|_| from[0]), &f),
                (1, 1) => update_row(to, from.iter().copied(), &f),
                (1, 2) => {
                    update_row(to, from.as_chunks::<2>().0.iter().map(|pair| pair[0]), &f);
                    to[len - 1] = f(to[len - 1], from[from.len() - 1]);
                }
                _ => {
                    for index in 0..len {
                        to[index * to_stride] = f(to[index * to_stride], from[index * from_stride]);
                    }
                }
            }
        }
    }
}

#[inline(always)]
pub(crate) fn update_row<V: Copy>(to: &mut [V], from: impl Iterator<Item = V>, f: impl Fn(V, V) -> V) {
    for (to, from) in to.iter_mut().zip(from) {
        *to = f(*to, from);
    }
}
