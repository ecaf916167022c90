//! Tiles and windows at run time: functions from a block to its values.
//!
//! A tile that fits the cache is computed where the kernel names it. A larger one, and the taps of
//! a window, are computed a block at a time by the fold or the store that wants them, so memory
//! does not grow with the length of a `Whole` dimension.

use super::array::{Array, Draft};
use super::block::{BLOCK_LANES, Block, Slots};
use super::buffer::Item;
use super::frame::Frame;
use std::any::Any;
use std::cell::Cell;
use std::rc::Rc;

/// A longer chain of deferred tiles is cut by computing one, so that it cannot exhaust the stack.
const MOST_DEFERRED: usize = 48;

/// What a node's values depend on.
#[derive(Clone, Copy, Default)]
pub(crate) struct Needs {
    /// The slots whose own coordinates it reads.
    pub slots: Slots,
    /// Whether it reads the position in a window's input.
    pub input: bool,
    /// Whether it reads the number of a tap.
    pub tap: bool,
    /// The longest chain of deferred nodes below it.
    pub depth: usize,
}

impl Needs {
    pub fn slots(slots: Slots) -> Self {
        Self { slots, ..Self::default() }
    }

    pub fn union(self, other: Self) -> Self {
        Self {
            slots: self.slots.union(other.slots),
            input: self.input || other.input,
            tap: self.tap || other.tap,
            depth: self.depth.max(other.depth),
        }
    }

    /// Whether windows that overlap see the same values where they do.
    pub fn is_shared_by_windows(self) -> bool {
        !self.tap && self.slots == Slots::default()
    }

    fn is_tile(self) -> bool {
        !self.input && !self.tap
    }
}

#[derive(Clone)]
pub(crate) struct Node<V: Item> {
    pub needs: Needs,
    values: Rc<Values<V>>,
}

type Compute<V> = dyn Fn(&Block) -> Array<V>;

enum Values<V: Item> {
    Constant(V),
    Ready(Block, Array<V>),
    /// With its latest result, so that a value that is used twice is computed once.
    Deferred(Box<Compute<V>>, Cell<Option<(Block, Array<V>)>>),
}

impl<V: Item> Node<V> {
    pub fn constant(value: V) -> Self {
        Self { needs: Needs::default(), values: Rc::new(Values::Constant(value)) }
    }

    /// `compute` is never given an empty block.
    pub fn new(needs: Needs, compute: Box<Compute<V>>) -> Self {
        let is_small = || Frame::current().tile.along(needs.slots).lanes() <= 2 * BLOCK_LANES;
        if needs.is_tile() && (needs.depth >= MOST_DEFERRED || is_small()) {
            return Self::ready(needs.slots, &compute);
        }
        let needs = Needs { depth: needs.depth + 1, ..needs };
        Self { needs, values: Rc::new(Values::Deferred(compute, Cell::new(None))) }
    }

    /// A tile that is computed now, whatever its size.
    pub fn ready(slots: Slots, compute: &dyn Fn(&Block) -> Array<V>) -> Self {
        let whole = Frame::current().tile.along(slots);
        let array = match whole.lanes() {
            0 => Array::scalar(V::default()),
            lanes if lanes <= 2 * BLOCK_LANES => compute(&whole),
            _ => {
                let mut draft = Draft::new(whole.lens());
                whole.for_each_piece(&mut |piece| draft.paste(draft.layout.part(&whole, piece), &compute(piece)));
                draft.finish()
            }
        };
        Self { needs: Needs::slots(slots), values: Rc::new(Values::Ready(whole, array)) }
    }

    pub fn get(&self, block: &Block) -> Array<V> {
        let block = if self.needs.is_tile() { &block.along(self.needs.slots) } else { block };
        match &*self.values {
            Values::Constant(value) => Array::scalar(*value),
            Values::Ready(whole, array) => array.with_layout(array.layout.part(whole, block)),
            Values::Deferred(compute, latest) => {
                let known = latest.take().filter(|(known, _)| known == block);
                let array = known.map_or_else(|| compute(block), |(_, array)| array);
                latest.set(Some((*block, array.clone())));
                array
            }
        }
    }

    /// The same node, if `U` is `V`.
    pub fn as_type<U: Item>(&self) -> Option<Node<U>> {
        (self as &dyn Any).downcast_ref().cloned()
    }

    pub fn convert<U: Item>(self, convert: fn(&[V], &mut [U])) -> Node<U> {
        Node::new(self.needs, Box::new(move |block| self.get(block).convert(&convert)))
    }

    pub fn map<U: Item>(self, f: impl Fn(V) -> U + 'static) -> Node<U> {
        Node::new(self.needs, Box::new(move |block| self.get(block).map(&f)))
    }

    pub fn zip<W: Item, U: Item>(self, other: Node<W>, f: impl Fn(V, W) -> U + 'static) -> Node<U> {
        Node::new(self.needs.union(other.needs), Box::new(move |block| self.get(block).zip(&other.get(block), &f)))
    }
}

impl Node<i32> {
    /// The coordinate along a slot.
    pub fn coordinate(slot: usize) -> Self {
        let compute = move |block: &Block| {
            let start = block[slot].start();
            Array::along(slot, block[slot].len, |index| (start + index) as i32)
        };
        Self::new(Needs::slots(Slots::from_iter([slot])), Box::new(compute))
    }
}
