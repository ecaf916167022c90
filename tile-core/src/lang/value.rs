//! What a lane can hold.

use super::loops::Holds;
use crate::cpu::Item;

/// A scalar, or a tuple or an array of lanes.
#[diagnostic::on_unimplemented(
    message = "a tile cannot hold `{Self}`",
    note = "lanes are `f32`, `i32`, `u32`, `i64`, `bool`, and tuples of two to four lanes"
)]
pub trait Lane: Item + Holds {}

macro_rules! scalars {
    ($($scalar:ty),*) => { $(impl Lane for $scalar {})* };
}

scalars!(f32, i32, u32, i64, bool, u8, i8, u16, i16);

impl Holds for i8 {}
impl Holds for u16 {}
impl Holds for i16 {}

#[diagnostic::do_not_recommend]
impl<A: Lane, B: Lane> Lane for (A, B) {}
#[diagnostic::do_not_recommend]
impl<A: Lane, B: Lane, C: Lane> Lane for (A, B, C) {}
#[diagnostic::do_not_recommend]
impl<A: Lane, B: Lane, C: Lane, D: Lane> Lane for (A, B, C, D) {}
#[diagnostic::do_not_recommend]
impl<A: Lane, const N: usize> Lane for [A; N] {}
