//! Loops over arrays from outside, and run-time indices into them.

use crate::check;
use tile_core::explain;
use tile_core::prelude::*;
use tile_test_support::gpus;

const DIGITS: [i32; 5] = [3, 1, 4, 1, 5];
const STEPS: &[(u32, f32)] = &[(2, 0.5), (7, 4.0), (1, -2.0)];
const PAIRS: [(u32, f32); 3] = [STEPS[0], STEPS[1], STEPS[2]];
const SQUARES: [u32; 64] = squares();
static LONG: [u32; 100] = squares();

const fn squares<const N: usize>() -> [u32; N] {
    let (mut squares, mut at) = ([0; N], 0);
    while at < N {
        squares[at] = (at * at) as u32;
        at += 1;
    }
    squares
}

#[tile_fn]
fn mix(x: i32) -> i32 {
    let mut hash = x;
    for digit in DIGITS {
        if digit > x {
            break;
        }
        hash = hash * 3 + digit;
    }
    for (at, &digit) in DIGITS.iter().enumerate().rev() {
        hash = hash * 2 - digit + at as i32;
    }
    for (at, digit) in DIGITS.into_iter().rev().enumerate() {
        hash ^= (2 * digit) * (hash % 5) + at as i32;
    }
    for &(times, factor) in STEPS {
        hash += (factor * x as f32) as i32 * times as i32;
    }
    for at in 0..DIGITS.len() {
        hash = hash * 2 + DIGITS[at];
    }
    hash + DIGITS[1]
}

#[tile_kernel]
fn mixed<N: Grid>(x: In<i32, (N,)>, out: Out<i32, (N,)>) {
    out.store(x.load().map(mix));
}

#[tile_kernel]
fn add_shares<N: Whole>(x: In<i32, (N,)>, out: Out<i32, (N,)>) {
    let mut y = x.load();
    for digit in &DIGITS {
        y += y.min::<N>() * *digit;
    }
    out.store(y);
}

#[test]
fn a_for_goes_over_a_constant() {
    let input = Vec::from_iter(-3..9);
    check(&input, |device, x, out| mixed::launch(device, x, out), &Vec::from_iter(input.iter().copied().map(mix)));
    check(&[1, 2], |device, x, out| add_shares::launch(device, x, out), &[480, 481]);
}

#[tile_fn]
fn square(index: u32) -> u32 {
    SQUARES[index as usize]
}

#[tile_kernel]
fn look_up<N: Grid>(x: In<u32, (N,)>, out: Out<u32, (N,)>) {
    out.store(x.load().map(|index| square(index) + square(2) + PAIRS[index as usize].0));
}

#[tile_kernel]
fn add_long<N: Grid>(x: In<u32, (N,)>, out: Out<u32, (N,)>) {
    let (mut y, mut at) = (x.load(), 0);
    for _ in 0..20 {
        y += LONG[at];
        at += 5;
    }
    out.store(y);
}

#[test]
fn an_index_past_the_end_means_the_last_item() {
    let expected = [6, 12, 9, 1094, 3974, 3974, 3974];
    check(&[0, 1, 2, 33, 63, 64, u32::MAX], |device, x, out| look_up::launch(device, x, out), &expected);
}

#[test]
fn a_longer_one_is_read_where_unrolling_makes_the_index_constant() {
    check(&[1], |device, x, out| add_long::launch(device, x, out), &[1 + (0..20).map(|at| 25 * at * at).sum::<u32>()]);
}

#[tile_kernel]
fn digit<N: Grid>(x: In<i32, (N,)>, out: Out<i32, (N,)>) {
    out.store(x.load().map(|index| DIGITS[index as usize] as i32));
}

#[test]
fn the_driver_sees_only_the_items_that_there_are() {
    check(&[2, 4], |device, x, out| digit::launch(device, x, out), &[4, 5]);
    for device in gpus() {
        let (x, mut out) = (Tensor::zeros(device, [1]).unwrap(), Tensor::zeros(device, [1]).unwrap());
        let text = explain(|| digit::launch(device, &x, &mut out)).1[0].modules.concat();
        assert!(text.matches("select(").count() < 16, "{text}");
    }
}
