//! Loads and stores. All the `unsafe` code of the CPU device that touches tensors is here.

use super::address::{Addresses, Place, Segment, Walk};
use super::array::{Array, Draft};
use super::block::{Block, Slots};
use super::buffer::Item;
use super::frame::Frame;
use super::node::{Needs, Node};
use super::strips::{Loaded, Strips};
use crate::call::TensorArgument;
use crate::{DType, Storable};
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicU16, AtomicU32};
use tile_abi::{Axis, Border, Role};

/// A tensor argument of the running launch.
pub(crate) struct Memory {
    pub role: Role,
    pub dtype: DType,
    pub axes: Vec<Axis>,
    pub place: Place,
    /// The slot of each axis that has a name.
    slots: Vec<Option<usize>>,
    buffer: *mut u8,
    /// In elements. The view lies below it.
    end: usize,
}

// SAFETY: threads share the buffer of an input, which nothing writes during the launch. They reach
// that of an output only through `own_addresses`, which gives each element to one program, or
// through atomics.
unsafe impl Send for Memory {}
// SAFETY: as for `Send`.
unsafe impl Sync for Memory {}

impl Memory {
    /// # Safety
    ///
    /// Neither the result nor any array or node made from it may be used once the borrow of
    /// `tensor` has ended. If it is stored to, it must have every `Grid` dimension, and the tiles
    /// of the frames that use it must not overlap.
    pub unsafe fn new(tensor: TensorArgument, slot_of: &[usize]) -> Self {
        let slot = |axis: &Axis| if let Axis::Dim(dim) = axis { Some(slot_of[*dim]) } else { None };
        Self {
            role: tensor.role,
            dtype: tensor.dtype,
            axes: tensor.axes.to_vec(),
            place: Place::new(tensor.place),
            slots: tensor.axes.iter().map(slot).collect(),
            buffer: tensor.storage.as_host().expect("the launch checked the device").as_mut_ptr(),
            end: if tensor.place.elements() == 0 { 0 } else { tensor.place.end() },
        }
    }

    pub fn named_slots(&self) -> Slots {
        self.slots.iter().flatten().copied().collect()
    }

    /// How a block walks an axis, if that has a name.
    pub fn walk(&self, axis: usize, block: &Block) -> Option<Walk> {
        self.slots[axis].map(|slot| Walk { slot, line: block[slot].output, len: block[slot].len })
    }

    /// The tile of an input or of an `InOut`.
    pub fn load<T: Storable>(self: Arc<Self>) -> Node<T::Lane> {
        let slots = self.named_slots();
        if self.role == Role::In {
            let memory = self.clone();
            let stream = move |block: &Block| memory.strips::<T>(memory.named_addresses(block));
            let read = move |block: &Block| self.read::<T>(self.named_addresses(block), Item::BLANK);
            let needs = Needs { is_streamed: true, ..Needs::slots(slots) };
            return Node::streamed(needs, Box::new(read), Some(Box::new(stream)));
        }
        // Copied now, as a store will overwrite it.
        Node::ready(slots, &|block| {
            let addresses = self.own_addresses::<T>(block);
            let mut draft = Draft::<T>::new(addresses.lens);
            addresses.for_each_segment(|lane, segment| {
                let first = self.first_of::<T>(segment);
                for (index, to) in draft.lanes[lane..][..segment.len].iter_mut().enumerate() {
                    // SAFETY: the segment is inside the buffer, and is this program's alone.
                    *to = unsafe { first.add(index * segment.stride).read() };
                }
            });
            widen(draft.finish())
        })
    }

    pub fn store<T: Storable>(&self, tile: &Node<T::Lane>) {
        let slots = self.named_slots();
        assert!(slots.union(tile.needs.slots) == slots, "the stored tile has a dimension that the output lacks");
        let block = Frame::current().tile.along(slots);
        if block.lanes() > 0 {
            self.store_block::<T>(tile, &block);
        }
    }

    fn store_block<T: Storable>(&self, tile: &Node<T::Lane>, block: &Block) {
        if let Some([low, high]) = block.halves() {
            Frame::join(block.lanes(), || self.store_block::<T>(tile, &low), || self.store_block::<T>(tile, &high));
            return;
        }
        let lanes = tile.get(block);
        let addresses = self.own_addresses::<T>(block);
        let elements = lanes.as_type().unwrap_or_else(|| lanes.convert(&T::from_lanes)).to_dense(addresses.lens);
        let elements = elements.lanes();
        addresses.for_each_segment(|lane, segment| {
            let (first, from) = (self.first_of::<T>(segment), &elements[lane..][..segment.len]);
            // SAFETY: the segment is inside the buffer. It is this program's alone, and the halves
            // that its threads take do not overlap. No reference to an output exists, so `from` is
            // other memory.
            unsafe {
                match segment.stride {
                    1 => first.copy_from_nonoverlapping(from.as_ptr(), from.len()),
                    stride => from.iter().enumerate().for_each(|(index, &to)| first.add(index * stride).write(to)),
                }
            }
        });
    }

    fn strips<T: Storable>(&self, addresses: Addresses) -> Option<Box<dyn Strips<T::Lane>>> {
        let mut segments = Vec::new();
        addresses.has_long_stretches().then(|| addresses.for_each_segment(|_, segment| segments.push(segment)))?;
        Some(Box::new(Loaded::new(self.input::<T>(), segments)?))
    }

    /// Lanes of an input. Where it can, this is a view and not a copy.
    pub fn read<T: Storable>(&self, addresses: Addresses, outside: T::Lane) -> Array<T::Lane> {
        let input = self.input::<T>();
        if let Some(layout) = addresses.as_layout() {
            return widen(Array::borrowed(input, layout));
        }
        let mut draft = Draft::new(addresses.lens);
        let (lanes, mut strided) = (&mut *draft.lanes, Vec::new());
        addresses.for_each_segment(|lane, Segment { start, stride, len }| {
            let to = &mut lanes[lane..][..len];
            match start {
                None => to.fill(outside),
                Some(start) if stride == 1 || len == 1 => T::to_lanes(&input[start..][..len], to),
                Some(start) => {
                    strided.clear();
                    strided.extend((0..len).map(|index| input[start + index * stride]));
                    T::to_lanes(&strided, to);
                }
            }
        });
        draft.finish()
    }

    /// The elements of an input at `indices`, which has a tile for each axis.
    pub fn gather<T: Storable>(self: Arc<Self>, indices: Vec<Node<i32>>, fallback: T::Lane) -> Node<T::Lane> {
        let needs = indices.iter().fold(Needs::default(), |needs, index| needs.union(index.needs));
        let compute = move |block: &Block| {
            let indices: Vec<_> = indices.iter().map(|index| index.get(block).to_dense(block.lens())).collect();
            let indices: Vec<_> = indices.iter().map(|index| index.lanes()).collect();
            let mut draft = Draft::new(block.lens());
            for (lane, to) in draft.lanes.iter_mut().enumerate() {
                *to = self.element::<T>(indices.iter().map(|index| index[lane])).unwrap_or(fallback);
            }
            draft.finish()
        };
        Node::new(needs, Box::new(compute))
    }

    /// The element of an input at an index along each axis, unless one is out of range.
    pub fn element<T: Storable>(&self, indices: impl IntoIterator<Item = i32>) -> Option<T::Lane> {
        let (element, mut lane) = (self.place.element(indices.into_iter())?, [Item::BLANK]);
        T::to_lanes(&self.input::<T>()[element..=element], &mut lane);
        Some(lane[0])
    }

    /// From its first element to one past its last.
    pub fn span(&self) -> Range<usize> {
        self.place.offset.min(self.end)..self.end
    }

    /// An element of a tensor that is scattered to, and has 32 bits in each.
    pub fn word(&self, element: usize) -> &AtomicU32 {
        // SAFETY: the element is inside the buffer, and during the launch nothing but atomics reaches it.
        unsafe { AtomicU32::from_ptr(self.scattered(element)) }
    }

    /// The same for 16 bits.
    pub fn half(&self, element: usize) -> &AtomicU16 {
        // SAFETY: as for `word`.
        unsafe { AtomicU16::from_ptr(self.scattered(element)) }
    }

    fn scattered<T>(&self, element: usize) -> *mut T {
        assert!(self.role == Role::Scatter && self.dtype.size() == size_of::<T>() && element < self.end);
        self.buffer.cast::<T>().wrapping_add(element)
    }

    fn input<T: Storable>(&self) -> &'static [T] {
        assert!(self.role == Role::In && self.dtype == T::STORED);
        // SAFETY: the buffer holds at least `end` elements of `T`. The launch borrows it, so nothing
        // writes it, and `new` demands that the slice is not used after that borrow.
        unsafe { std::slice::from_raw_parts(self.buffer.cast(), self.end) }
    }

    fn named_addresses(&self, block: &Block) -> Addresses {
        self.place.addresses((0..self.axes.len()).map(|axis| self.walk(axis, block)), Border::Zero)
    }

    /// Elements of an output, in a block of the running program's tile. No other program has
    /// them: its tile differs along a `Grid` dimension, which the output has, and no two indices
    /// of a `ViewMut` name one element.
    fn own_addresses<T: Storable>(&self, block: &Block) -> Addresses {
        assert!(matches!(self.role, Role::Out | Role::InOut) && self.dtype == T::STORED);
        self.named_addresses(block)
    }

    fn first_of<T>(&self, segment: Segment) -> *mut T {
        let start = segment.start.filter(|start| start + (segment.len - 1) * segment.stride < self.end);
        self.buffer.cast::<T>().wrapping_add(start.expect("a tile lies inside its output"))
    }
}

fn widen<T: Storable>(elements: Array<T>) -> Array<T::Lane> {
    elements.as_type().unwrap_or_else(|| elements.convert(&T::to_lanes))
}
