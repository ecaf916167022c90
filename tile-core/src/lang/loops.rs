//! What the macro adds to the loops of a body, so that they end, and the CPU's memory does not grow with their counts.

use crate::Error;
use crate::cpu::{self, Frame, Handle};
use std::ops::Deref;
use tile_abi::MAX_TURNS;

/// One run of a loop.
pub struct Turns {
    taken: usize,
    /// The number of the first value that it makes, if it frees those.
    first_value: Option<u64>,
}

impl Turns {
    /// For a loop over scalars, in a closure or a function.
    pub const PLAIN: Self = Self { taken: 0, first_value: None };

    /// For one that may make tiles. Before each turn, the values that the earlier ones left behind are freed.
    pub fn freeing() -> Self {
        Self { taken: 0, first_value: Some(Frame::current().values.borrow().next_number()) }
    }

    /// Called at the top of the loop, before its test.
    #[inline]
    pub fn begin(&mut self) {
        if self.taken > MAX_TURNS {
            end_launch();
        }
        self.taken = self.taken.wrapping_add(1);
        if let Some(first) = self.first_value {
            Frame::current().free_from(first);
        }
    }
}

/// Plain Rust can call a `#[tile_fn]` too, and has no limit.
#[cold]
fn end_launch() {
    if let Some(frame) = Frame::running() {
        cpu::abandon(Error::too_many_turns(&frame.launch.kernel));
    }
}

/// Those of a `for`.
#[inline]
pub fn items<I: IntoIterator>(items: I, mut turns: Turns) -> impl Iterator<Item = I::Item> {
    let mut items = items.into_iter();
    std::iter::from_fn(move || {
        turns.begin();
        items.next()
    })
}

/// A variable that a loop has just assigned.
pub struct Assigned<'a, T>(pub &'a T);

impl<T: Holds> Assigned<'_, T> {
    /// Keeps its tiles until this assignment, which has a number of its own, runs again.
    pub fn keep(&self, assignment: usize) {
        let mut handles = Vec::new();
        self.0.handles(&mut handles);
        Frame::current().note_assignment(assignment, &handles);
    }
}

/// Where `keep` is found for a type that is not [`Holds`].
pub struct Opaque;

impl<T> Deref for Assigned<'_, T> {
    type Target = Opaque;

    fn deref(&self) -> &Opaque {
        &Opaque
    }
}

impl Opaque {
    /// The variable may have any value so far.
    pub fn keep(&self, _: usize) {
        Frame::current().values.borrow_mut().keep_all();
    }
}

/// A type whose tiles and windows can be listed.
pub trait Holds {
    /// Adds them to a list.
    fn handles(&self, _: &mut Vec<Handle>) {}
}

macro_rules! hold_nothing {
    ($($scalar:ty),*) => { $(impl Holds for $scalar {})* };
}

hold_nothing!(f32, i32, u32, i64, u8, usize, bool);

impl<T: Holds> Holds for Option<T> {
    fn handles(&self, found: &mut Vec<Handle>) {
        self.iter().for_each(|item| item.handles(found));
    }
}

impl<T: Holds, const N: usize> Holds for [T; N] {
    fn handles(&self, found: &mut Vec<Handle>) {
        self.iter().for_each(|item| item.handles(found));
    }
}

macro_rules! tuples {
    ($(($($item:ident $field:tt)*))*) => {$(
        impl<$($item: Holds),*> Holds for ($($item,)*) {
            fn handles(&self, found: &mut Vec<Handle>) {
                $(self.$field.handles(found);)*
            }
        }
    )*};
}

tuples!((A 0) (A 0 B 1) (A 0 B 1 C 2) (A 0 B 1 C 2 D 3) (A 0 B 1 C 2 D 3 E 4) (A 0 B 1 C 2 D 3 E 4 F 5));
