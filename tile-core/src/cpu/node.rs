//! Tiles and windows at run time: functions from a block to its values.
//!
//! A tile that fits the cache is computed where the kernel names it. A larger one, and the taps of
//! a window, are computed a block at a time by the fold or the store that wants them, so memory
//! does not grow with the length of a `Whole` dimension.

use super::array::{Array, Draft};
use super::block::{BLOCK_LANES, Block, Slots};
use super::buffer::Item;
use super::frame::Frame;
use super::simd;
use super::strips::{Computed, Convert, Converted, Strips};
use std::any::Any;
use std::sync::Arc;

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
    /// Whether it is a load or a chain of maps on one, whose strips come straight from memory.
    pub is_streamed: bool,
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
            is_streamed: false,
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
    values: Arc<Values<V>>,
}

type Compute<V> = dyn Fn(&Block) -> Array<V> + Send + Sync;
/// Gives the lanes of a block that has a node's slots, if it can without computing them all at once.
type Stream<V> = dyn Fn(&Block) -> Option<Box<dyn Strips<V>>> + Send + Sync;

enum Values<V: Item> {
    Constant(V),
    /// The lanes of the whole of the program's tile.
    Ready(Array<V>),
    Deferred(Box<Compute<V>>, Option<Box<Stream<V>>>),
}

/// A deferred node's latest result, so that a value that is used twice is computed once.
struct Memo<V: Item> {
    /// Keeps the address that is its key from being reused.
    _node: Arc<Values<V>>,
    block: Block,
    array: Array<V>,
}

impl<V: Item> Node<V> {
    pub fn constant(value: V) -> Self {
        Self { needs: Needs::default(), values: Arc::new(Values::Constant(value)) }
    }

    /// `compute` is never given an empty block.
    pub fn new(needs: Needs, compute: Box<Compute<V>>) -> Self {
        Self::streamed(needs, compute, None)
    }

    pub fn streamed(needs: Needs, compute: Box<Compute<V>>, stream: Option<Box<Stream<V>>>) -> Self {
        let is_small = || Frame::current().tile.lanes_along(needs.slots) <= 2 * BLOCK_LANES;
        if needs.is_tile() && (needs.depth >= MOST_DEFERRED || is_small()) {
            return Self::ready(needs.slots, &*compute);
        }
        let needs = Needs { depth: needs.depth + 1, is_streamed: needs.is_streamed && stream.is_some(), ..needs };
        Self { needs, values: Arc::new(Values::Deferred(compute, stream)) }
    }

    /// A tile that is computed now, whatever its size.
    pub fn ready(slots: Slots, compute: &dyn Fn(&Block) -> Array<V>) -> Self {
        let whole = Frame::current().tile.along(slots);
        let array = match whole.lanes() {
            0 => Array::scalar(V::BLANK),
            lanes if lanes <= 2 * BLOCK_LANES => compute(&whole),
            _ => {
                let mut draft = Draft::new(whole.lens());
                whole.for_each_piece(&mut |piece| draft.paste(draft.layout.part(&whole, piece), &compute(piece)));
                draft.finish()
            }
        };
        Self::whole(slots, array)
    }

    /// `array` has the lanes of all of the program's tile.
    pub fn whole(slots: Slots, array: Array<V>) -> Self {
        Self { needs: Needs::slots(slots), values: Arc::new(Values::Ready(array)) }
    }

    pub fn get(&self, block: &Block) -> Array<V> {
        match &*self.values {
            Values::Constant(value) => Array::scalar(*value),
            Values::Ready(array) => array.with_layout(array.layout.part(&Frame::current().tile, block)),
            Values::Deferred(compute, _) if self.needs.is_tile() => {
                self.recall(&block.along(self.needs.slots), compute)
            }
            Values::Deferred(compute, _) => self.recall(block, compute),
        }
    }

    /// The lanes of a tile in a block that has its slots and no others.
    pub fn strips(&self, block: &Block) -> Box<dyn Strips<V>> {
        let stream = if let Values::Deferred(_, Some(stream)) = &*self.values { stream(block) } else { None };
        stream.unwrap_or_else(|| Box::new(Computed::new(self.get(block).to_dense(block.lens()))))
    }

    pub fn has_strips(&self) -> bool {
        self.needs.is_tile() && matches!(*self.values, Values::Deferred(_, Some(_)))
    }

    fn recall(&self, block: &Block, compute: &Compute<V>) -> Array<V> {
        let memos = &Frame::current().memos;
        let key = Arc::as_ptr(&self.values).addr();
        let index = memos.borrow().iter().position(|(known, _)| *known == key);
        // Taken out so that a stale array is back in the pool, still in the cache, before `compute` wants one.
        let latest = index.and_then(|index| memos.borrow_mut().swap_remove(index).1.downcast::<Memo<V>>().ok());
        let memo = latest
            .filter(|memo| memo.block == *block)
            .unwrap_or_else(|| Box::new(Memo { _node: self.values.clone(), block: *block, array: compute(block) }));
        let array = memo.array.clone();
        memos.borrow_mut().push((key, memo));
        array
    }

    /// The same node, if `U` is `V`.
    pub fn as_type<U: Item>(&self) -> Option<Node<U>> {
        (self as &dyn Any).downcast_ref().cloned()
    }

    pub fn convert<U: Item>(self, convert: fn(&[V], &mut [U])) -> Node<U> {
        self.converted(Arc::new(convert))
    }

    fn converted<U: Item>(self, convert: Arc<Convert<V, U>>) -> Node<U> {
        let (from, by) = (self.clone(), convert.clone());
        let stream = move |block: &Block| Some(Box::new(Converted::new(from.strips(block), by.clone())) as _);
        let needs = self.needs;
        Node::streamed(needs, Box::new(move |block| self.get(block).convert(&*convert)), Some(Box::new(stream)))
    }

    pub fn map<U: Item>(self, f: impl Fn(V) -> U + Send + Sync + 'static) -> Node<U> {
        self.converted(Arc::new(move |from: &[V], to: &mut [U]| simd::map(to, from, &f)))
    }

    pub fn zip<W: Item, U: Item>(self, other: Node<W>, f: impl Fn(V, W) -> U + Send + Sync + 'static) -> Node<U> {
        Node::new(self.needs.union(other.needs), Box::new(move |block| self.get(block).zip(&other.get(block), &f)))
    }
}

impl Node<bool> {
    pub fn select<V: Item>(self, yes: Node<V>, no: Node<V>) -> Node<V> {
        let needs = self.needs.union(yes.needs).union(no.needs);
        Node::new(needs, Box::new(move |block| self.get(block).select(&yes.get(block), &no.get(block))))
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
