//! Which elements of a view the lanes of a block stand for.

use super::block::{Line, PerSlot, SLOTS};
use super::layout::Layout;
use crate::Shape;
use crate::tensor::{Run, Strided, merged};
use tile_abi::Border;

/// Fewer adjacent elements are not worth reading in place.
pub(crate) const LONG_STRETCH: usize = 64;

/// A view's place in its buffer, ready for repeated use.
pub(crate) struct Place {
    pub shape: Shape,
    pub offset: usize,
    /// The runs of each axis, outermost first.
    axes: Vec<Vec<Run>>,
}

/// How a block walks one axis of a view.
#[derive(Clone, Copy)]
pub(crate) struct Walk {
    pub slot: usize,
    pub line: Line,
    pub len: usize,
}

/// Evenly spaced elements, or lanes outside the view if there is no start.
#[derive(Clone, Copy)]
pub(crate) struct Segment {
    pub start: Option<usize>,
    pub stride: usize,
    pub len: usize,
}

/// The elements of a block. Unless it lies outside the view, each is an element of the view.
pub(crate) struct Addresses {
    pub lens: PerSlot,
    offset: usize,
    /// The segments along each slot that is walked, fastest first.
    slots: Vec<(usize, Vec<Segment>)>,
}

impl Place {
    pub fn new(view: &Strided) -> Self {
        let shape = view.shape();
        Self { shape, offset: view.offset, axes: (0..shape.len()).map(|axis| merged(view.axis(axis))).collect() }
    }

    /// The innermost run of an axis.
    pub fn run(&self, axis: usize) -> Run {
        self.axes[axis].last().copied().unwrap_or(Run { extent: 1, stride: 0 })
    }

    /// The element at `index`, if that is in range.
    pub fn element(&self, index: impl Iterator<Item = i32>) -> Option<usize> {
        index.enumerate().try_fold(self.offset, |offset, (axis, position)| {
            let position = usize::try_from(position).ok().filter(|&position| position < self.shape[axis])?;
            Some(offset + self.distance(axis, position))
        })
    }

    /// `walks` has an entry for each axis: `None` stays at index 0.
    pub fn addresses(&self, walks: impl Iterator<Item = Option<Walk>>, border: Border) -> Addresses {
        let mut addresses = Addresses { lens: [1; SLOTS], offset: self.offset, slots: Vec::new() };
        for (axis, walk) in walks.enumerate() {
            let Some(mut walk) = walk else { continue };
            if walk.line.step == 0 {
                (walk.len, walk.line.step) = (1, 1);
            }
            assert!(addresses.slots.iter().all(|(slot, _)| *slot != walk.slot), "a shape names a dimension twice");
            addresses.lens[walk.slot] = walk.len;
            addresses.slots.push((walk.slot, self.segments(axis, walk, border)));
        }
        addresses.slots.sort_by_key(|(slot, _)| *slot);
        addresses
    }

    fn segments(&self, axis: usize, walk: Walk, border: Border) -> Vec<Segment> {
        let (extent, run) = (self.shape[axis], self.run(axis));
        let (mut segments, mut index) = (Vec::new(), 0);
        while index < walk.len {
            let position = walk.line.at(index);
            let segment = if (0..extent as i64).contains(&position) {
                let position = position as usize;
                let len = (run.extent - position % run.extent).div_ceil(walk.line.step).min(walk.len - index);
                let stride = if len == 1 { 0 } else { run.stride * walk.line.step };
                Segment { start: Some(self.distance(axis, position)), stride, len }
            } else {
                let start = bring_inside(position, extent, border).map(|position| self.distance(axis, position));
                Segment { start, stride: 0, len: 1 }
            };
            index += segment.len;
            segments.push(segment);
        }
        segments
    }

    fn distance(&self, axis: usize, mut position: usize) -> usize {
        let Some((outermost, inner)) = self.axes[axis].split_first() else { return 0 };
        let mut distance = 0;
        for run in inner.iter().rev() {
            distance += position % run.extent * run.stride;
            position /= run.extent;
        }
        distance + position * outermost.stride
    }
}

pub(super) fn bring_inside(position: i64, extent: usize, border: Border) -> Option<usize> {
    let last = extent.checked_sub(1)? as i64;
    Some(match border {
        Border::Zero => return None,
        Border::Clamp => position.clamp(0, last),
        Border::Wrap => position.rem_euclid(last + 1),
        Border::Reflect => last - (position.rem_euclid((2 * last).max(1)) - last).abs(),
    } as usize)
}

impl Addresses {
    /// The block as a view of the buffer, if one stride a slot describes it.
    pub fn as_layout(&self) -> Option<Layout> {
        let mut layout = Layout { offset: self.offset, lens: self.lens, strides: [0; SLOTS] };
        for (slot, segments) in &self.slots {
            let [segment] = segments[..] else { return None };
            layout.offset += segment.start?;
            layout.strides[*slot] = segment.stride;
        }
        Some(layout)
    }

    /// Whether the fastest slot has rows of adjacent elements that are worth taking one by one.
    pub fn has_long_stretches(&self) -> bool {
        let fastest = self.slots.iter().find(|(slot, _)| self.lens[*slot] > 1);
        let is_long = |(slot, segments): &(usize, Vec<Segment>)| self.lens[*slot] >= LONG_STRETCH * segments.len();
        self.as_layout().is_some_and(|layout| layout.is_dense())
            || fastest.is_some_and(|it| is_long(it) && it.1.iter().all(|segment| segment.stride <= 1))
    }

    /// Visits the block in the order of a dense array's lanes, with the first lane of each segment.
    pub fn for_each_segment(self, mut visit: impl FnMut(usize, Segment)) {
        let mut row = vec![Segment { start: Some(0), stride: 0, len: 1 }];
        let mut outer = &self.slots[..];
        while let Some(((_, next), rest)) = outer.split_first()
            && let Some(longer) = join(&row, next)
        {
            (row, outer) = (longer, rest);
        }
        let mut lane = 0;
        for_each_start(outer, Some(self.offset), &mut |start| {
            for segment in &row {
                visit(lane, Segment { start: sum(start, segment.start), ..*segment });
                lane += segment.len;
            }
        });
    }
}

/// The segments of two slots as those of one, if that takes no more of them.
fn join(inner: &[Segment], outer: &[Segment]) -> Option<Vec<Segment>> {
    let shifted = |segments: &[Segment], by: Option<usize>| {
        segments.iter().map(|segment| Segment { start: sum(by, segment.start), ..*segment }).collect()
    };
    match (inner, outer) {
        ([Segment { start, len: 1, .. }], other) | (other, [Segment { start, len: 1, .. }]) => {
            Some(shifted(other, *start))
        }
        ([inner], [outer]) if outer.stride == inner.len * inner.stride => {
            Some(shifted(&[Segment { len: inner.len * outer.len, ..*inner }], outer.start))
        }
        _ => None,
    }
}

fn for_each_start(slots: &[(usize, Vec<Segment>)], base: Option<usize>, visit: &mut impl FnMut(Option<usize>)) {
    let Some(((_, segments), inner)) = slots.split_last() else { return visit(base) };
    for segment in segments {
        for index in 0..segment.len {
            for_each_start(inner, sum(base, segment.start).map(|start| start + index * segment.stride), visit);
        }
    }
}

fn sum(a: Option<usize>, b: Option<usize>) -> Option<usize> {
    Some(a? + b?)
}
