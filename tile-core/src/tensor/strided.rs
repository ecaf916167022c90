//! The arithmetic of views: which element of a buffer each index names.

use super::{Layout, Shape};
use crate::{Error, Result};
use std::ops::{Bound, RangeBounds};

/// `extent` elements that lie `stride` apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Run {
    pub extent: usize,
    pub stride: usize,
}

/// Every operation yields a subset of the elements that it was given, so a view stays inside its
/// buffer. Only `broadcast` names an element twice.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Strided {
    /// In elements, as the strides are.
    pub offset: usize,
    extents: Shape,
    strides: Shape,
    /// After `group`, how many of the axes above make up each axis that a kernel sees.
    groups: Option<Shape>,
}

impl Strided {
    pub fn dense(extents: Shape, layout: Layout) -> Self {
        let rank = extents.len();
        let channels_last = layout == Layout::ChannelsLast && rank >= 3;
        let others = (0..rank).rev().filter(|&axis| !(channels_last && axis == 1));
        let (mut strides, mut stride) = (extents, 1);
        for axis in channels_last.then_some(1).into_iter().chain(others) {
            strides.as_mut_slice()[axis] = stride;
            stride *= extents[axis].max(1);
        }
        Self { offset: 0, extents, strides, groups: None }
    }

    pub fn shape(&self) -> Shape {
        let Some(mut shape) = self.groups else { return self.extents };
        for (axis, extent) in shape.as_mut_slice().iter_mut().enumerate() {
            *extent = self.axis(axis).map(|run| run.extent).product();
        }
        shape
    }

    /// The runs that make up an axis, outermost first. There is one unless axes were grouped.
    pub fn axis(&self, axis: usize) -> impl DoubleEndedIterator<Item = Run> + Clone {
        let (first, count) = match &self.groups {
            Some(groups) => (groups[..axis].iter().sum(), groups[axis]),
            None => (axis, 1),
        };
        self.runs().skip(first).take(count)
    }

    /// The runs of all axes, outermost first.
    pub fn runs(&self) -> impl DoubleEndedIterator<Item = Run> + ExactSizeIterator + Clone {
        self.extents.iter().zip(self.strides.iter()).map(|(&extent, &stride)| Run { extent, stride })
    }

    pub fn elements(&self) -> usize {
        self.extents.elements()
    }

    /// One past the last element that the view names.
    pub fn end(&self) -> usize {
        match self.elements() {
            0 => self.offset,
            _ => self.offset + 1 + self.runs().map(|run| (run.extent - 1) * run.stride).sum::<usize>(),
        }
    }

    /// Whether the elements are adjacent in memory, in row-major order.
    pub fn is_row_major(&self) -> bool {
        merged(self.runs()).iter().all(|run| run.stride == 1)
    }

    /// Channels-last if axis 1 varies faster than every spatial axis that varies at all.
    pub fn layout(&self) -> Layout {
        let mut spatial = self.runs().skip(2).filter(|run| run.extent > 1).peekable();
        let channels_last = self.groups.is_none()
            && self.extents.len() >= 3
            && match spatial.peek() {
                Some(_) if self.extents[1] > 1 => spatial.all(|run| self.strides[1] < run.stride),
                _ => {
                    *self == Self::dense(self.extents, Layout::ChannelsLast)
                        && *self != Self::dense(self.extents, Layout::ChannelsFirst)
                }
            };
        if channels_last { Layout::ChannelsLast } else { Layout::ChannelsFirst }
    }

    /// Calls `visit` with the start of each innermost run and that run, in row-major order.
    pub fn for_each_row(&self, mut visit: impl FnMut(usize, Run)) {
        if self.elements() == 0 {
            return;
        }
        let mut outer = merged(self.runs());
        let row = outer.pop().unwrap_or(Run { extent: 1, stride: 1 });
        for mut index in 0..self.elements() / row.extent {
            let mut start = self.offset;
            for run in outer.iter().rev() {
                start += index % run.extent * run.stride;
                index /= run.extent;
            }
            visit(start, row);
        }
    }

    pub fn write_key(&self, key: &mut Vec<usize>) {
        let groups = self.groups.as_deref();
        key.extend([self.offset, self.extents.len(), groups.map_or(usize::MAX, <[usize]>::len)]);
        for values in [&self.extents, &self.strides, groups.unwrap_or_default()] {
            key.extend_from_slice(values);
        }
    }

    pub fn reshape(self, shape: &[usize]) -> Result<Self> {
        let extents = Shape::new(shape)?;
        if extents.elements() != self.elements() {
            let allowed = format_args!("of {} elements, as {} is", self.elements(), self.shape());
            return Err(Error::argument("the new shape", shape, allowed));
        }
        let mut reshaped = Self { offset: self.offset, ..Self::dense(extents, Layout::ChannelsFirst) };
        if self.elements() == 0 {
            return Ok(reshaped);
        }
        let mut runs = merged(self.runs());
        for (&extent, stride) in shape.iter().zip(reshaped.strides.as_mut_slice()).rev() {
            let Some(run) = runs.last_mut().filter(|_| extent > 1) else { continue };
            if !run.extent.is_multiple_of(extent) {
                let allowed = "one that joins only axes that are adjacent in memory (`group` joins any)";
                return Err(Error::argument("the new shape", shape, allowed));
            }
            *stride = run.stride;
            *run = Run { extent: run.extent / extent, stride: run.stride * extent };
            runs.pop_if(|run| run.extent == 1);
        }
        Ok(reshaped)
    }

    pub fn permute(self, order: &[usize]) -> Result<Self> {
        let mut permuted = self.ungrouped("permute")?;
        let rank = self.extents.len();
        if order.len() != rank || !(0..rank).all(|axis| order.contains(&axis)) {
            let allowed = format_args!("a list of each of the {rank} axes once");
            return Err(Error::argument("the order of axes", order, allowed));
        }
        for (to, &from) in order.iter().enumerate() {
            permuted.extents.as_mut_slice()[to] = self.extents[from];
            permuted.strides.as_mut_slice()[to] = self.strides[from];
        }
        Ok(permuted)
    }

    pub fn group(self, groups: &[&[usize]]) -> Result<Self> {
        let sizes: Vec<_> = groups.iter().map(|group| group.len()).collect();
        let permuted = self.ungrouped("group")?.permute(&groups.concat())?;
        Ok(Self { groups: Some(Shape::of_any_size("the list of group sizes", &sizes)?), ..permuted })
    }

    /// Permutes two views of one shape alike, so that walking the second goes through its memory in order.
    pub fn in_order_of_second(first: Self, second: Self) -> [Self; 2] {
        let mut order: Vec<_> = (0..second.extents.len()).collect();
        order.sort_by_key(|&axis| std::cmp::Reverse(second.strides[axis]));
        match (first.permute(&order), second.permute(&order)) {
            (Ok(first), Ok(second)) => [first, second],
            // Grouped axes stay in the order that they have.
            _ => [first, second],
        }
    }

    /// All axes as one, of the `parts` that lie side by side in each element.
    pub fn flattened(mut self, parts: usize) -> Result<Self> {
        if parts > 1 {
            let runs = self.runs().map(|run| Run { stride: run.stride * parts, ..run });
            let runs = merged(runs.chain([Run { extent: parts, stride: 1 }]));
            let (extents, strides): (Vec<_>, Vec<_>) = runs.iter().map(|run| (run.extent, run.stride)).unzip();
            (self.offset, self.extents) = (self.offset * parts, Shape::new(extents)?);
            self.strides = Shape::of_any_size("the list of strides", &strides)?;
        }
        Ok(Self { groups: Some(Shape::new([self.extents.len()])?), ..self })
    }

    pub fn slice(self, axis: usize, range: impl RangeBounds<usize>) -> Result<Self> {
        let mut sliced = self.ungrouped("slice")?;
        let extent = self.extent(axis)?;
        let start = match range.start_bound() {
            Bound::Included(&start) => start,
            Bound::Excluded(&start) => start.saturating_add(1),
            Bound::Unbounded => 0,
        };
        let end = match range.end_bound() {
            Bound::Included(&end) => end.saturating_add(1),
            Bound::Excluded(&end) => end,
            Bound::Unbounded => extent,
        };
        if start > end || end > extent {
            return Err(Error::argument("the range", start..end, format_args!("within 0..{extent}")));
        }
        sliced.extents.as_mut_slice()[axis] = end - start;
        sliced.offset = match sliced.elements() {
            0 => 0,
            _ => self.offset + start * self.strides[axis],
        };
        Ok(sliced)
    }

    pub fn step(self, axis: usize, step: usize) -> Result<Self> {
        let mut stepped = self.ungrouped("step")?;
        let extent = self.extent(axis)?;
        if step == 0 {
            return Err(Error::argument("the step", step, "at least 1"));
        }
        stepped.extents.as_mut_slice()[axis] = extent.div_ceil(step);
        if step < extent {
            stepped.strides.as_mut_slice()[axis] *= step;
        }
        Ok(stepped)
    }

    pub fn broadcast(self, shape: &[usize]) -> Result<Self> {
        let source = self.ungrouped("broadcast")?;
        let extents = Shape::new(shape)?;
        let pairs = || source.runs().rev().zip(shape.iter().rev());
        if source.extents.len() > shape.len() || pairs().any(|(run, &extent)| run.extent != extent && run.extent != 1) {
            let allowed = format_args!("one that ends in {}, but for axes of extent 1", source.extents);
            return Err(Error::argument("the broadcast shape", shape, allowed));
        }
        let mut strides = extents.map(|_| 0);
        for (stride, (run, &extent)) in strides.as_mut_slice().iter_mut().rev().zip(pairs()) {
            *stride = if run.extent == extent { run.stride } else { 0 };
        }
        Ok(Self { extents, strides, ..source })
    }

    /// Each axis is `Ok` of one of these, which may be grouped, or `Err` of a number of repeats. Those left out have extent 1.
    pub fn arranged(self, axes: &[Result<usize, usize>]) -> Result<Self> {
        let runs = |axis: &Result<usize, usize>| match *axis {
            Ok(axis) => Vec::from_iter(self.axis(axis)),
            Err(extent) => vec![Run { extent, stride: 0 }],
        };
        let mut axes = Vec::from_iter(axes.iter().map(runs));
        if self.groups.is_some() {
            axes.iter_mut().for_each(|runs| runs.retain(|run| run.extent != 1));
        }
        let (extents, strides): (Vec<_>, Vec<_>) = axes.iter().flatten().map(|run| (run.extent, run.stride)).unzip();
        let sizes = Shape::of_any_size("the list of group sizes", &Vec::from_iter(axes.iter().map(Vec::len)))?;
        Ok(Self {
            offset: self.offset,
            extents: Shape::new(extents)?,
            strides: Shape::of_any_size("the list of strides", &strides)?,
            groups: self.groups.map(|_| sizes),
        })
    }

    fn extent(&self, axis: usize) -> Result<usize> {
        let allowed = || format!("below the rank, {}", self.extents.len());
        self.extents.get(axis).copied().ok_or_else(|| Error::argument("the axis", axis, allowed()))
    }

    fn ungrouped(self, operation: &str) -> Result<Self> {
        match self.groups {
            None => Ok(self),
            Some(_) => Err(Error::argument("the step after `group`", operation, "taken before it")),
        }
    }
}

/// The fewest runs that name the same elements in the same order, outermost first.
pub(crate) fn merged(runs: impl Iterator<Item = Run>) -> Vec<Run> {
    let mut merged: Vec<Run> = Vec::new();
    for run in runs.filter(|run| run.extent != 1) {
        match merged.last_mut() {
            Some(outer) if outer.stride == run.extent * run.stride => {
                *outer = Run { extent: outer.extent * run.extent, stride: run.stride };
            }
            _ => merged.push(run),
        }
    }
    merged
}
