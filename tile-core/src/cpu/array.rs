//! The values of a block's lanes.

use super::block::{PerSlot, SLOTS};
use super::buffer::{Buffer, Item};
use super::layout::Layout;
use super::simd::{self, vectorised};
use std::any::Any;
use std::sync::Arc;

/// Never empty. Along each slot it is as long as its block, or has one lane that broadcasts.
#[derive(Clone)]
pub(crate) struct Array<V: Item> {
    data: Data<V>,
    pub layout: Layout,
}

#[derive(Clone)]
enum Data<V: Item> {
    Scalar(V),
    Scratch(Arc<Buffer<V>>),
    /// An input of the running launch.
    Input(&'static [V]),
}

/// A dense array that is still being written.
pub(crate) struct Draft<V: Item> {
    pub lanes: Buffer<V>,
    pub layout: Layout,
}

impl<V: Item> Draft<V> {
    /// The lanes start with arbitrary values.
    pub fn new(lens: PerSlot) -> Self {
        let layout = Layout::dense(lens);
        Self { lanes: Buffer::new(layout.lanes()), layout }
    }

    pub fn filled(lens: PerSlot, value: V) -> Self {
        let mut draft = Self::new(lens);
        draft.lanes.fill(value);
        draft
    }

    pub fn copy_of(array: &Array<V>, lens: PerSlot) -> Self {
        let mut draft = Self::new(lens);
        draft.paste(Layout::dense(lens), array);
        draft
    }

    /// Overwrites `part`, which is a slice of this layout.
    pub fn paste(&mut self, part: Layout, from: &Array<V>) {
        self.update(part, from, |_, lane| lane);
    }

    pub fn update(&mut self, part: Layout, from: &Array<V>, f: impl Fn(V, V) -> V) {
        let (lanes, source) = (&mut *self.lanes, from.memory());
        part.for_each_plane(&from.layout, &mut |to, from, plane| {
            vectorised(
                &mut lanes[to..],
                #[inline(always)]
                |to| plane.update(to, &source[from..], &f),
            );
        });
    }

    pub fn finish(self) -> Array<V> {
        Array { data: Data::Scratch(Arc::new(self.lanes)), layout: self.layout }
    }
}

impl<V: Item> Array<V> {
    pub fn scalar(value: V) -> Self {
        Self { data: Data::Scalar(value), layout: Layout::dense([1; SLOTS]) }
    }

    pub fn borrowed(input: &'static [V], layout: Layout) -> Self {
        Self { data: Data::Input(input), layout }
    }

    /// `len` lanes along one slot.
    pub fn along(slot: usize, len: usize, lane: impl Fn(usize) -> V) -> Self {
        let mut draft = Draft::new(std::array::from_fn(|other| if other == slot { len } else { 1 }));
        draft.lanes.iter_mut().enumerate().for_each(|(index, to)| *to = lane(index));
        draft.finish()
    }

    fn memory(&self) -> &[V] {
        match &self.data {
            Data::Scalar(value) => std::slice::from_ref(value),
            Data::Scratch(buffer) => buffer,
            Data::Input(input) => input,
        }
    }

    /// The memory from the first lane on.
    pub fn onwards(&self) -> &[V] {
        &self.memory()[self.layout.offset..]
    }

    pub fn first(&self) -> V {
        self.memory()[self.layout.offset]
    }

    pub fn with_layout(&self, layout: Layout) -> Self {
        Self { data: self.data.clone(), layout }
    }

    pub fn slice(&self, slot: usize, start: usize, step: usize, len: usize) -> Self {
        self.with_layout(self.layout.slice(slot, start, step, len))
    }

    /// The array broadcast to `lens` with its lanes adjacent, which takes a copy unless they are.
    pub fn to_dense(&self, lens: PerSlot) -> Dense<V> {
        let is_dense = self.layout.lens == lens && self.layout.is_dense();
        Dense(if is_dense { self.clone() } else { Draft::copy_of(self, lens).finish() })
    }

    /// The same array, if `U` is `V`.
    pub fn as_type<U: Item>(&self) -> Option<Array<U>> {
        (self as &dyn Any).downcast_ref().cloned()
    }

    /// Converts all the lanes in one call.
    pub fn convert<U: Item>(&self, convert: &dyn Fn(&[V], &mut [U])) -> Array<U> {
        let mut draft = Draft::new(self.layout.lens);
        convert(self.to_dense(self.layout.lens).lanes(), &mut draft.lanes);
        draft.finish()
    }

    pub fn map<U: Item>(&self, f: impl Fn(V) -> U) -> Array<U> {
        self.convert(&|from, to| simd::map(to, from, &f))
    }

    pub fn zip<W: Item, U: Item>(&self, other: &Array<W>, f: impl Fn(V, W) -> U) -> Array<U> {
        if other.layout.lanes() == 1 {
            let other = other.first();
            return self.map(move |lane| f(lane, other));
        }
        let lens = broadcast(self.layout.lens, other.layout.lens);
        let (left, right, mut draft) = (self.to_dense(lens), other.to_dense(lens), Draft::new(lens));
        simd::zip(&mut draft.lanes, left.lanes(), right.lanes(), f);
        draft.finish()
    }
}

impl Array<bool> {
    pub fn select<V: Item>(&self, yes: &Array<V>, no: &Array<V>) -> Array<V> {
        let choose = |condition, yes, no| if condition { yes } else { no };
        let (first_yes, first_no) = (yes.first(), no.first());
        if yes.layout.lanes() == 1 {
            return self.zip(no, move |condition, no| choose(condition, first_yes, no));
        }
        if no.layout.lanes() == 1 {
            return self.zip(yes, move |condition, yes| choose(condition, yes, first_no));
        }
        let lens = broadcast(self.layout.lens, broadcast(yes.layout.lens, no.layout.lens));
        let (conditions, yes, no, mut draft) =
            (self.to_dense(lens), yes.to_dense(lens), no.to_dense(lens), Draft::new(lens));
        let operands = conditions.lanes().iter().zip(yes.lanes().iter().zip(no.lanes()));
        vectorised(
            &mut *draft.lanes,
            #[inline(always)]
            |to| {
                for (to, (&condition, (&yes, &no))) in to.iter_mut().zip(operands) {
                    *to = choose(condition, yes, no);
                }
            },
        );
        draft.finish()
    }
}

pub(crate) fn broadcast(a: PerSlot, b: PerSlot) -> PerSlot {
    std::array::from_fn(|slot| a[slot].max(b[slot]))
}

/// An array whose lanes are adjacent, in the order of the slots.
pub(crate) struct Dense<V: Item>(Array<V>);

impl<V: Item> Dense<V> {
    pub fn lanes(&self) -> &[V] {
        &self.onwards()[..self.0.layout.lanes()]
    }

    /// The lanes, and whatever comes after them.
    pub fn onwards(&self) -> &[V] {
        self.0.onwards()
    }
}
