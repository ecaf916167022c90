//! The numbers of a box of items that a workgroup's threads share.

use super::{Draft, Problem};
use crate::layout::{Items, Side};
use crate::numbers::{Number, Uniform};
use std::cmp::Ordering;

/// Items are numbered in this many bits, which makes their digits cheap.
pub const ITEM_BITS: u32 = 15;

/// Where the threads take the box in at most `fixed_rounds`, the pipeline is built for that.
pub fn set<'a>(draft: &mut Draft<'a>, problem: &Problem, name: &'a str, sides: [usize; 3], fixed_rounds: usize) {
    let items: usize = sides.iter().product();
    let rounds = items.div_ceil(draft.threads);
    let item_rounds = Number::fixed_if(rounds <= fixed_rounds, rounds);
    draft.settings.set_of(name, [Items { items: Number::varying(items), item_rounds }]);
    let last = if sides[2] > 1 { 2 } else { 1 };
    let side = |axis: usize| {
        let length = sides.get(axis).map_or(1, |&side| side.max(1));
        let shift = ITEM_BITS + length.next_power_of_two().ilog2();
        let side = match axis.cmp(&last) {
            Ordering::Less => Number::fixed_if(axis == 0 && problem.has_fixed_channels(), length),
            Ordering::Equal => Number::fixed(0),
            Ordering::Greater => Number::fixed(1),
        };
        Side { side, factor: Uniform((1_usize << shift).div_ceil(length)), shift: Uniform(shift as usize) }
    };
    draft.settings.set_of(name, (0..problem.axes.len()).map(side));
}
