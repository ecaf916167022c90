//! Iterators, `Option`s, closures and imports, each against the same tokens as plain Rust.

use crate::check;
use tile_core::prelude::*;

const WEIGHTS: [u32; 3] = [3, 5, 7];
const STEP: usize = 7;
const COUNT: u32 = 20;

mod limits {
    pub const LOW: u32 = 2;
    pub const HIGH: u32 = 9;
}

/// Each case is a test of an expression of a `u32`.
macro_rules! as_in_rust {
    ($($name:ident: |$n:ident| $value:expr;)*) => {$(
        #[test]
        fn $name() {
            #[tile_kernel]
            fn kernel<N: Grid>(x: In<u32, (N,)>, out: Out<u32, (N,)>) {
                out.store(x.load().map(|$n| $value));
            }
            let inputs = [0_u32, 1, 2, 3, 9, 40, 97];
            check(&inputs, |device, x, out| kernel::launch(device, x, out), &inputs.map(|$n| $value));
        }
    )*};
}

#[tile_fn]
fn twice(step: impl Fn(u32) -> u32, n: u32) -> u32 {
    step(step(n + COUNT)) + limits::LOW
}

#[tile_fn]
fn four_times(step: impl Fn(u32) -> u32 + Copy, n: u32) -> u32 {
    twice(|n| step(step(n) + 1), n)
}

#[tile_fn]
fn half_of_previous(n: u32) -> Option<u32> {
    let previous = n.checked_sub(1)?;
    previous.is_multiple_of(2).then_some(previous / 2)
}

as_in_rust! {
    a_run_time_range_is_summed: |n| (0..n).map(|i| i * i).sum::<u32>() + (1..=n % 5).product::<u32>();
    a_range_to_a_constant_is_folded: |n| (0..COUNT).rev().fold(n, |total, i| (total * 3 + i) % 1000);
    a_step_is_known_at_run_time: |n| {
        let mut total = 0_i32;
        for i in (-7..90_i32).step_by(n as usize + 1).rev() {
            total = (total * 3 + i) % 1000;
        }
        total as u32 ^ (n..200).step_by(STEP).sum::<u32>()
    };
    floats_are_summed_by_an_annotation: |n| {
        let total: f32 = (0..n).map(|i| i as f32 * 0.5).sum();
        total as u32
    };
    a_constant_array_is_iterated: |n| WEIGHTS.iter().enumerate().map(|(i, weight)| weight * (n + i as u32)).sum::<u32>();
    items_are_filtered: |n| [n, 4, 50].iter().filter(|&&item| item > 8).count() as u32 + (0..n).filter(|i| i % 3 == 1).sum::<u32>();
    a_search_of_a_range_stops: |n| u32::from((2..n).any(|i| n % i == 0)) + 2 * u32::from((0..n).all(|i| i < 9));
    arrays_are_searched: |n| {
        let items = [9, n, 3];
        let extremes = items.into_iter().max().unwrap_or(0) * 100 + items.iter().min().copied().unwrap_or(0);
        let place = items.iter().position(|&item| item < 4).unwrap_or(7) as u32;
        extremes * 10 + place + items.into_iter().find(|item| item % 2 == 0).unwrap_or(1)
    };
    items_may_be_absent: |n| {
        let mut items = [n, 5, 6];
        let found = items.get(n as usize).map_or(77, |item| item + 1) + items.last().copied().unwrap_or(0);
        items.fill(found);
        items.first().copied().unwrap_or(0)
    };
    options_are_chained: |n| {
        let half = n.checked_add(2).and_then(half_of_previous).filter(|&half| half != 2).map(|half| half * 3);
        half.or(half_of_previous(n / 2)).unwrap_or_else(|| n + COUNT) + u32::from(half.is_some_and(|half| half > 9))
    };
    a_question_mark_returns_none: |n| half_of_previous(n).unwrap_or(77) + u32::from((n > 2).then(|| n - 3).is_none_or(|m| m > 0));
    sums_of_one_number_are_ordered_as_they_wrap: |n| {
        let (half, before) = (n / 2, n.wrapping_sub(2));
        half.min(half.wrapping_sub(1)) + 100 * u32::from(before < n.wrapping_sub(1))
    };
    parts_are_compared: |n| {
        u32::from((n, true) == (2, n > 1)) + 2 * u32::from([n, 3] != [3, n]) + 4 * u32::from(n.checked_sub(1) == Some(8))
    };
    closures_are_arguments: |n| twice(|m| m * WEIGHTS[0] + n, 1) + four_times(|m| twice(|k| k + m, n) % 50, n);
    a_body_imports_constants: |n| {
        use limits::{HIGH as TOP, LOW};
        match n {
            LOW => 100,
            _ => std::cmp::min(n, TOP) + u32::from(n as u8 == b'a'),
        }
    };
}

#[tile_kernel]
fn count_steps<N: Grid>(x: In<u32, (N,)>, out: Out<u32, (N,)>) {
    out.store(x.load().map(|step| (0..10_u32).step_by(step as usize).count() as u32));
}

#[test]
fn a_step_of_zero_is_one() {
    check(&[0_u32, 3, u32::MAX], |device, x, out| count_steps::launch(device, x, out), &[10_u32, 4, 1]);
}
