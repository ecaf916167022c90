//! Buffers of random elements, and views into them.

use super::choice::{Choose, indices};
use super::lane::{Element, Lane, SPECIALS, Type};
use fastrand::Rng;
use std::fmt;
use std::rc::Rc;

/// A view, made by slicing each axis of a row-major buffer, broadcasting, and then grouping.
#[derive(Clone)]
pub struct Tensor {
    pub element: Element,
    pub buffer: Rc<[Lane]>,
    pub slices: Vec<Slice>,
    /// The axes of the buffer that make up each axis of the view.
    pub groups: Vec<Vec<usize>>,
    /// If so, the last axis of both is the items of each element.
    pub has_arrays: bool,
}

/// `count` indices of an axis of `extent`. A `step` of 0 repeats the first.
#[derive(Clone, Copy, Debug)]
pub struct Slice {
    pub extent: usize,
    pub start: usize,
    pub step: usize,
    pub count: usize,
}

impl fmt::Debug for Tensor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let slices =
            self.slices.iter().map(|it| format!("{} from {} by {} of {}", it.count, it.start, it.step, it.extent));
        write!(f, "{} {:?}: axes {:?} of {:?}", self.ty(), self.shape(), self.groups, Vec::from_iter(slices))
    }
}

impl Tensor {
    /// `factors` has the extents that each axis is to be grouped from.
    pub(crate) fn random(rng: &mut Rng, element: Element, factors: &[Vec<usize>], may_repeat: bool) -> Self {
        let counts = factors.concat();
        let mut places: Vec<_> = (0..counts.len()).collect();
        if rng.one_in(3) {
            rng.shuffle(&mut places);
        }
        let is_dense = !rng.one_in(3);
        let mut slices = vec![Slice { extent: 0, start: 0, step: 0, count: 0 }; counts.len()];
        for (&place, &count) in places.iter().zip(&counts) {
            let (start, step, after) = match rng.u8(..8) {
                0 | 1 if !is_dense => (rng.pick(&[0, 1, 2, 4]), 1, rng.pick(&[0, 1, 4])),
                2 if !is_dense => (rng.usize(..2), rng.usize(2..=3), 0),
                3 if !is_dense && may_repeat => (0, 0, 1),
                _ => (0, 1, 0),
            };
            slices[place] = Slice { extent: start + count * step + after, start, step, count };
        }
        let mut places = places.into_iter();
        let groups = factors.iter().map(|factors| places.by_ref().take(factors.len()).collect()).collect();
        let buffer = elements(rng, element, slices.iter().map(|slice| slice.extent).product());
        Self { element, buffer, slices, groups, has_arrays: false }
    }

    /// One of `[element; length]`.
    pub(crate) fn of_arrays(
        rng: &mut Rng,
        (element, length): (Element, usize),
        extents: &[usize],
        may_repeat: bool,
    ) -> Self {
        let factors = Vec::from_iter(extents.iter().map(|&extent| vec![extent]));
        let mut tensor = Self::random(rng, element, &factors, may_repeat);
        tensor.groups.push(vec![tensor.slices.len()]);
        tensor.slices.push(Slice { extent: length, start: 0, step: 1, count: length });
        Self { buffer: elements(rng, element, tensor.buffer.len() * length), has_arrays: true, ..tensor }
    }

    /// The numbers in each element.
    pub fn channels(&self) -> usize {
        self.slices.last().filter(|_| self.has_arrays).map_or(1, |items| items.count)
    }

    /// The slices and the groups that a view of its elements is made by.
    pub fn steps(&self) -> (&[Slice], &[Vec<usize>]) {
        let items = usize::from(self.has_arrays);
        (&self.slices[..self.slices.len() - items], &self.groups[..self.groups.len() - items])
    }

    /// Of an element, in Rust.
    pub fn ty(&self) -> String {
        if self.has_arrays { format!("[{}; {}]", self.element, self.channels()) } else { self.element.to_string() }
    }

    pub fn shape(&self) -> Vec<usize> {
        self.groups.iter().map(|group| group.iter().map(|&axis| self.slices[axis].count).product()).collect()
    }

    pub fn is_grouped(&self) -> bool {
        self.groups.iter().any(|group| group.len() != 1)
    }

    pub(crate) fn address(&self, index: &[usize]) -> usize {
        let mut address = 0;
        for (group, mut rest) in self.groups.iter().zip(index.iter().copied()) {
            for &axis in group.iter().rev() {
                let Slice { start, step, count, .. } = self.slices[axis];
                let stride: usize = self.slices[axis + 1..].iter().map(|inner| inner.extent).product();
                address += (start + rest % count * step) * stride;
                rest /= count;
            }
        }
        address
    }

    pub(crate) fn get(&self, index: &[usize]) -> Lane {
        self.buffer[self.address(index)]
    }

    /// The buffer after each element of the view has been stored.
    pub(crate) fn stored(&self, value: impl Fn(&[usize]) -> Lane) -> Vec<Lane> {
        let mut buffer = self.buffer.to_vec();
        for index in indices(&self.shape()) {
            buffer[self.address(&index)] = self.element.round(value(&index));
        }
        buffer
    }
}

fn elements(rng: &mut Rng, element: Element, count: usize) -> Rc<[Lane]> {
    let ty = element.lane();
    let odds = rng.pick(&[2, 8, 50, 1000, u32::MAX, u32::MAX]);
    let (is_wide, has_ties) = (ty != Type::F32 || rng.one_in(3), rng.one_in(4));
    let draw = |_| {
        let lane = match rng.one_in(odds) {
            true if is_wide => ty.extreme(rng),
            true => Lane::F32(rng.pick(SPECIALS)),
            false if has_ties => ty.of(rng.i64(0..3)),
            false => ty.small(rng),
        };
        Some(element.round(lane)).filter(|lane| lane.is_exact()).unwrap_or(ty.of(1))
    };
    (0..count).map(draw).collect()
}
