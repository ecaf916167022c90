//! The values of a block's lanes.

use super::block::{PerSlot, SLOTS};
use super::buffer::{Buffer, Item};
use super::layout::Layout;
use std::any::Any;
use std::rc::Rc;

/// Never empty. Along each slot it is as long as its block, or has one lane that broadcasts.
#[derive(Clone)]
pub(crate) struct Array<V: Item> {
    data: Data<V>,
    pub layout: Layout,
}

#[derive(Clone)]
enum Data<V: Item> {
    Scalar(V),
    Scratch(Rc<Buffer<V>>),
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
        part.for_each_row(&from.layout, |to, from, row| row.update(&mut lanes[to..], &source[from..], &f));
    }

    pub fn finish(self) -> Array<V> {
        Array { data: Data::Scratch(Rc::new(self.lanes)), layout: self.layout }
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
        self.convert(&|from, to| to.iter_mut().zip(from).for_each(|(to, &from)| *to = f(from)))
    }

    pub fn zip<W: Item, U: Item>(&self, other: &Array<W>, f: impl Fn(V, W) -> U) -> Array<U> {
        if other.layout.lanes() == 1 {
            let other = other.first();
            return self.map(move |lane| f(lane, other));
        }
        let lens = std::array::from_fn(|slot| self.layout.lens[slot].max(other.layout.lens[slot]));
        let (left, right, mut draft) = (self.to_dense(lens), other.to_dense(lens), Draft::new(lens));
        for (to, (&left, &right)) in draft.lanes.iter_mut().zip(left.lanes().iter().zip(right.lanes())) {
            *to = f(left, right);
        }
        draft.finish()
    }
}

/// An array whose lanes are adjacent, in the order of the slots.
pub(crate) struct Dense<V: Item>(Array<V>);

impl<V: Item> Dense<V> {
    pub fn lanes(&self) -> &[V] {
        &self.0.memory()[self.0.layout.offset..][..self.0.layout.lanes()]
    }
}
