//! Scratch memory, recycled so that it stays in the cache.

use super::abandon;
use crate::Error;
use crate::tensor::LINE_BYTES;
use std::any::Any;
use std::cell::RefCell;
use std::ops::{Deref, DerefMut, Range, RangeInclusive};

/// What buffers hold: lanes and elements.
pub trait Item: Copy + Send + Sync + 'static {
    /// Zero, where it is a number. A struct of the author's need not be `Default`.
    const BLANK: Self;
}

macro_rules! numbers {
    ($($number:ty),*) => { $(impl Item for $number { const BLANK: Self = 0 as Self; })* };
}

numbers!(f32, i32, u32, i64, u8, i8, u16, i16);

impl Item for bool {
    const BLANK: Self = false;
}

impl Item for half::f16 {
    const BLANK: Self = Self::ZERO;
}

impl Item for half::bf16 {
    const BLANK: Self = Self::ZERO;
}

impl<V: Item, const N: usize> Item for [V; N] {
    const BLANK: Self = [V::BLANK; N];
}

macro_rules! tuples {
    ($(($($field:ident)*))*) => {
        $(impl<$($field: Item),*> Item for ($($field,)*) { const BLANK: Self = ($($field::BLANK,)*); })*
    };
}

tuples!((A B) (A B C) (A B C D));

/// The allocator is quick below this range, and anything above it is not worth holding on to.
const RECYCLED_BYTES: RangeInclusive<usize> = 1 << 10..=(1 << 20) + (1 << 10);
const MOST_SPARES: usize = 24;

thread_local! {
    /// Vectors of any item, the most recently used last.
    static SPARES: RefCell<Vec<Box<dyn Any>>> = const { RefCell::new(Vec::new()) };
}

pub(crate) struct Buffer<V: Item> {
    /// Never shortened, so that reuse need not initialise it again.
    items: Vec<V>,
    used: Range<usize>,
}

impl<V: Item> Buffer<V> {
    /// `len` items with arbitrary values.
    pub fn new(len: usize) -> Self {
        let slack = if len.saturating_mul(size_of::<V>()) < *RECYCLED_BYTES.start() { 0 } else { LINE_BYTES / 4 };
        let room = len.saturating_add(slack);
        let mut items = Self::spare(room).unwrap_or_default();
        if items.len() < room {
            if items.try_reserve_exact(room).is_err() {
                abandon(Error::OutOfMemory);
            }
            items.resize(room, V::BLANK);
        }
        let start = Some(items.as_ptr().align_offset(LINE_BYTES)).filter(|&start| start <= slack).unwrap_or(0);
        Self { items, used: start..start + len }
    }

    fn spare(len: usize) -> Option<Vec<V>> {
        if !RECYCLED_BYTES.contains(&len.saturating_mul(size_of::<V>())) {
            return None;
        }
        SPARES.with_borrow_mut(|spares| {
            let fits = |items: &Vec<V>| items.len() >= len;
            let index = spares.iter().rposition(|spare| spare.downcast_ref().is_some_and(fits))?;
            spares.remove(index).downcast().ok().map(|items| *items)
        })
    }
}

impl<V: Item> Drop for Buffer<V> {
    fn drop(&mut self) {
        if RECYCLED_BYTES.contains(&size_of_val(self.items.as_slice())) {
            SPARES.with_borrow_mut(|spares| {
                if spares.len() == MOST_SPARES {
                    spares.remove(0);
                }
                spares.push(Box::new(std::mem::take(&mut self.items)));
            });
        }
    }
}

impl<V: Item> Deref for Buffer<V> {
    type Target = [V];

    fn deref(&self) -> &[V] {
        &self.items[self.used.clone()]
    }
}

impl<V: Item> DerefMut for Buffer<V> {
    fn deref_mut(&mut self) -> &mut [V] {
        &mut self.items[self.used.clone()]
    }
}
