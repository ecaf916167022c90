//! The views through which products repeat their inputs, or do without one.

use std::ops::Range;
use tile_core::{Element, Result, Tensor, View, ViewMut};

/// The most elements that a view may have, even one that repeats a few.
const MOST_ELEMENTS: usize = i32::MAX as usize;

/// `extents` after as many ones as make `rank` axes.
pub fn padded(extents: &[usize], rank: usize) -> Vec<usize> {
    std::iter::repeat_n(1, rank.saturating_sub(extents.len())).chain(extents.iter().copied()).collect()
}

/// The shape that two broadcast to, if they do.
pub fn broadcast(first: &[usize], second: &[usize]) -> Option<Vec<usize>> {
    let extent = |pair| match pair {
        (1, extent) | (extent, 1) => Some(extent),
        (first, second) => (first == second).then_some(first),
    };
    padded(first, second.len()).into_iter().zip(padded(second, first.len())).map(extent).collect()
}

/// Calls `launch` with an optional input, and whether it was given. If not, it is a scalar out of `other`.
pub fn with_optional<T: Element>(
    given: Option<View<T>>,
    other: &View<T>,
    launch: impl FnOnce(View<T>, bool) -> Result<()>,
) -> Result<()> {
    let shape = other.shape()?;
    match given {
        Some(given) => launch(given, true),
        None if shape.elements() == 0 => launch(Tensor::zeros(other.device(), [])?.as_view(), false),
        None => launch((0..shape.len()).fold(other.clone(), |view, axis| view.slice(axis, ..1)).reshape([]), false),
    }
}

/// A range of each batch axis. It is the whole batch, unless an input would be repeated past the size of a view.
#[derive(Clone)]
pub struct Batch(Vec<Range<usize>>);

impl Batch {
    /// Calls `work` on parts of a batch, in which no input has more than `each` elements for one entry.
    pub fn for_each_part(extents: &[usize], each: usize, mut work: impl FnMut(&Self) -> Result<()>) -> Result<()> {
        Self(extents.iter().map(|&extent| 0..extent).collect()).halve(each, &mut work)
    }

    fn halve(&self, each: usize, work: &mut impl FnMut(&Self) -> Result<()>) -> Result<()> {
        let elements = self.0.iter().fold(each.max(1), |elements, range| elements.saturating_mul(range.len().max(1)));
        let Some(axis) = self.0.iter().position(|range| range.len() > 1).filter(|_| elements > MOST_ELEMENTS) else {
            return work(self);
        };
        let Range { start, end } = self.0[axis];
        [start..start.midpoint(end), start.midpoint(end)..end].into_iter().try_for_each(|half| {
            let mut part = self.clone();
            part.0[axis] = half;
            part.halve(each, work)
        })
    }

    /// This part of a scalar, or of a view whose first axes broadcast to the batch. The others are broadcast to `rest`.
    pub fn input<'a, T: Element>(&self, view: &View<'a, T>, rest: &[usize]) -> Result<View<'a, T>> {
        let shape = view.shape()?;
        let varying = self.0.iter().zip(shape.iter()).enumerate().filter(|&(_, (_, &extent))| extent != 1);
        let part = varying.fold(view.clone(), |view, (axis, (range, _))| view.slice(axis, range.clone()));
        Ok(part.broadcast(self.0.iter().map(Range::len).chain(rest.iter().copied()).collect::<Vec<_>>()))
    }

    /// This part of a view whose first axes are the batch.
    pub fn output<'a, T: Element>(&self, view: &'a mut ViewMut<T>) -> ViewMut<'a, T> {
        self.0.iter().enumerate().fold(view.into(), |view, (axis, range)| view.slice(axis, range.clone()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use tile_core::Device;

    #[test]
    fn the_parts_of_a_batch_cover_it_once() -> Result<()> {
        let cpu = Device::cpu();
        let x = Tensor::from_slice(&cpu, [1, 3, 2], &[1, 2, 3, 4, 5, 6])?;
        let (mut y, mut parts) = (Tensor::<i32>::zeros(&cpu, [2, 3, 2])?, 0);
        Batch::for_each_part(&[2, 3], MOST_ELEMENTS / 2, |part| {
            parts += 1;
            part.output(&mut y.as_view_mut()).copy_from(part.input(&x.as_view(), &[2])?)
        })?;
        assert_eq!((parts, y.to_vec()?), (4, [1, 2, 3, 4, 5, 6].repeat(2)));
        Ok(())
    }
}
