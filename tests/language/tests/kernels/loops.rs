//! Loops that stay loops, and those that must be unrolled after all.

mod overruns;
mod run_time;
mod tables;

use crate::check;
use tile_core::prelude::*;
use tile_test_support::gpus;

fn wgsl(kernel: &tile_core::Kernel) -> String {
    kernel.wgsl().concat()
}

/// The length of a kernel's WGSL, but for the digits of its numbers.
fn length(kernel: &tile_core::Kernel) -> usize {
    wgsl(kernel).chars().filter(|letter| !letter.is_ascii_digit()).count()
}

macro_rules! with_turns {
    ($module:ident, $turns:literal) => {
        mod $module {
            use tile_core::prelude::*;

            /// The steps that each number takes to reach 1, or as many as there are turns.
            #[tile_kernel]
            pub fn collatz<N: Grid>(x: In<u32, (N,)>, out: Out<u32, (N,)>) {
                out.store(x.load().map(|mut number| {
                    let mut taken = 0;
                    for _ in 0..$turns {
                        if number == 1 {
                            break;
                        }
                        number = if number % 2 == 0 { number / 2 } else { 3 * number + 1 };
                        taken += 1;
                    }
                    taken
                }));
            }

            #[tile_kernel]
            pub fn add_least<N: Whole>(x: In<u32, (N,)>, out: Out<u32, (N,)>) {
                let mut y = x.load();
                for _ in 0..$turns {
                    y += y.min::<N>() % 3;
                }
                out.store(y);
            }
        }
    };
}

with_turns!(few, 20);
with_turns!(many, 4096);

#[test]
fn the_text_of_a_loop_does_not_grow_with_its_count() {
    let text = wgsl(many::collatz::kernel());
    assert!(text.contains("4096") && text.contains("break;") && text.contains("taken"), "{text}");
    assert_eq!(length(many::collatz::kernel()), length(few::collatz::kernel()));
    assert_eq!(length(many::add_least::kernel()), length(few::add_least::kernel()));

    check(&[0, 1, 6, 27], |device, x, out| few::collatz::launch(device, x, out), &[20, 0, 8, 20]);
    check(&[0, 1, 6, 27], |device, x, out| many::collatz::launch(device, x, out), &[4096, 0, 8, 111]);
    check(&[1, 5], |device, x, out| few::add_least::launch(device, x, out), &[31, 35]);
}

/// The first divisor and the greatest, up to 2,000. Its loop returns, and carries an `Option` that starts as `None`.
#[tile_fn]
fn divisors(number: u32) -> (u32, u32) {
    let mut least = None;
    for divisor in 2..2000 {
        if number % divisor > 0 {
            continue;
        }
        match least {
            Some(least) if least * divisor == number => return (least, divisor),
            Some(_) => {}
            None => least = Some(divisor),
        }
    }
    (least.unwrap_or(0), 0)
}

#[tile_kernel]
fn factorise<N: Grid>(x: In<u32, (N,)>, out: Out<u32, (N,)>) {
    let (least, greatest) = x.load().map::<(u32, u32)>(divisors).unzip();
    out.store(least * 10_000 + greatest);
}

#[test]
fn a_helper_returns_from_its_loop() {
    let (input, expected) = ([1, 6, 13, 49, 1001, 3998, 4006], [0, 20_003, 130_000, 70_000, 70_143, 21_999, 20_000]);
    check(&input, |device, x, out| factorise::launch(device, x, out), &expected);
}

/// Only the last line says that `state` is a `u32` and `wide` an `i64`. `plain` is left an `i32`.
#[tile_kernel]
fn late_types<N: Grid>(x: In<u32, (N,)>, out: Out<u32, (N,)>) {
    const TURNS: usize = 2000;
    let (mut state, mut wide, mut plain, mut halves) = (3_000_000_000, 1, 7, 0.0);
    for turn in (0..2000).rev().step_by(3) {
        state = (state * 1_664_525 - turn) / 3;
        wide = wide * 5 % 1_000_000_000_039;
        plain = -plain * 12_345 + (1 << (plain & 63));
    }
    for turn in 0..TURNS {
        halves += turn as f32 * 0.5;
    }
    out.store(x.load() + state + (splat(1_i64) * wide / 1000).cast::<u32>() + (plain / 7) as u32 + halves as u32);
}

#[test]
fn integers_in_a_loop_wrap_in_the_type_of_a_later_use() {
    let (mut state, mut wide, mut plain) = (3_000_000_000_u32, 1_i64, 7_i32);
    for turn in (0..2000).rev().step_by(3) {
        state = state.wrapping_mul(1_664_525).wrapping_sub(turn) / 3;
        wide = wide * 5 % 1_000_000_000_039;
        plain = plain.wrapping_mul(-12_345).wrapping_add(1_i32.wrapping_shl(plain as u32));
    }
    let terms = [state, (wide / 1000) as u32, (plain / 7) as u32, 999_500];
    let expected = [0, 1].map(|x| terms.into_iter().fold(x, u32::wrapping_add));
    check(&[0, 1], |device, x, out| late_types::launch(device, x, out), &expected);
}

/// Each loop has a reason to be unrolled, which shows inside it or after it. The one of 2,000 turns has none.
#[tile_kernel]
fn needs_constants<N: Grid>(x: In<i32, (N,)>, out: Out<i32, (N,)>) {
    const DIGITS: [i32; 12] = [3, 1, 4, 1, 5, 9, 2, 6, 5, 3, 5, 8];
    let (mut y, mut taps, mut last) = (x.load(), x.around([0]), 0);
    for index in 0..12 {
        y += DIGITS[index];
    }
    for _ in 0..11 {
        last += 1;
    }
    for index in 0..DIGITS.len() {
        y += (index + 1) as i32 * DIGITS[last];
    }
    for _ in 0..10 {
        taps = taps * 2;
    }
    for turn in 0..10 {
        for _ in 0..turn {
            y += 1;
        }
    }
    for _ in 0..2000 {
        y += 1;
    }
    for turn in 0..20 {
        y += 1;
        if turn == 19 {
            out.store(y + taps.sum());
        }
    }
}

#[test]
fn loops_that_need_constants_are_unrolled() {
    let constant = 52 + 78 * 8 + 45 + 2000 + 20;
    check(&[0, 1], |device, x, out| needs_constants::launch(device, x, out), &[constant, constant + 1025]);
}

type Count = u64;

/// rustc gives these integers types that the macro cannot see, and in which nothing may be computed on an adapter.
#[tile_kernel]
fn hidden_types<N: Grid>(x: In<f32, (N,)>, out: Out<f32, (N,)>) {
    let (mut count, mut total): (Count, f32) = (0, 0.0);
    for _ in 0..20 {
        count += 2;
    }
    for index in 0..20 {
        let next = index + 1;
        if cfg!(any()) {
            total = [0.0; 21][next];
        }
        total += next as f32;
    }
    out.store(x.load() + total + count as f32);
}

#[test]
fn integers_of_unknown_types_stay_constants() {
    check(&[1.0f32], |device, x, out| hidden_types::launch(device, x, out), &[251.0f32]);
}

/// Moves the largest element of each row to a total, until `limit` turns have been taken, and skips every third turn.
#[tile_kernel]
fn take_largest<Row: Grid, Col: Whole>(x: In<i32, (Row, Col)>, limit: i32, out: Out<i32, (Row,)>) {
    let (mut left, mut taken) = ([x.load()], None);
    for turn in 0..50 {
        if turn == limit {
            break;
        } else if turn % 3 == 2 {
            continue;
        }
        let largest = left[0].max::<Col>();
        left[0] = left[0].eq(largest).select(0, left[0]);
        taken = Some(if let Some(taken) = taken { largest + taken } else { largest });
    }
    out.store(taken.unwrap_or(x.load().min::<Col>()));
}

#[test]
fn a_loop_with_reductions_breaks_and_continues() {
    for (limit, expected) in [(0, [1, 10]), (1, [5, 50]), (3, [9, 90]), (4, [12, 120]), (99, [15, 150])] {
        let input = [2, 5, 1, 4, 3, 10, 20, 30, 40, 50];
        check(&input, |device, x, out| take_largest::launch(device, x.view([2, 5]), limit, out), &expected);
    }
}

#[tile_fn]
fn count_on(mut count: u32) -> u32 {
    for _ in 0..10_000 {
        count = count * 3 + 1;
    }
    count
}

/// Each loop is within the limit, and the macro cannot see that one is inside the other.
#[tile_kernel]
fn too_many_turns<N: Grid>(x: In<u32, (N,)>, out: Out<u32, (N,)>) {
    let mut y = x.load();
    for _ in 0..10 {
        y = y.map(count_on);
    }
    out.store(y);
}

/// One thread cannot take all of a row, but several can.
#[tile_kernel]
fn sum_of_long_loops<Row: Grid, Col: Whole>(x: In<u32, (Row, Col)>, out: Out<u32, (Row,)>) {
    out.store(x.load().map(count_on).sum::<Col>());
}

#[tile_kernel]
fn window_of_long_loops<N: Grid>(x: In<u32, (N,)>, out: Out<u32, (N,)>) {
    out.store(x.around([4]).border(Border::Wrap).map(count_on).sum());
}

/// Its inner sum would stay out of memory, if one thread could take that many turns.
#[tile_kernel]
fn pairs_of_long_loops<A: Grid, B: Whole, C: Whole>(
    a: In<u32, (A,)>,
    b: In<u32, (B,)>,
    c: In<u32, (C,)>,
    out: Out<u32, (A,)>,
) {
    let triples = a.load().to::<(A, B, C)>() * b.load().to::<(B, C)>() + c.load();
    out.store(triples.map(count_on).sum::<C>().max::<B>());
}

#[test]
fn a_loop_is_never_cut_short() {
    let (input, total) = (Vec::from_iter(0..9), |first| (first..first + 9).map(count_on).fold(0, u32::wrapping_add));
    check(&input, |device, x, out| window_of_long_loops::launch(device, x, out), &[total(0); 9]);
    let expected = Vec::from_iter((0..9).map(|a| (0..9).map(|b| total(a * b)).max().unwrap()));
    check(&input, |device, x, out| pairs_of_long_loops::launch(device, x, x, x, out), &expected);

    let input = Vec::from_iter(0..40);
    let sums = Vec::from_iter(input.chunks(20).map(|row| row.iter().copied().map(count_on).fold(0, u32::wrapping_add)));
    check(&input, |device, x, out| sum_of_long_loops::launch(device, x.view([2, 20]), out), &sums);

    for device in gpus() {
        let (x, mut out) = (Tensor::zeros(device, [4]).unwrap(), Tensor::zeros(device, [4]).unwrap());
        let error = too_many_turns::launch(device, &x, &mut out).unwrap_err();
        assert!(error.to_string().contains("turns"), "{error:?}");
        assert_eq!(out.to_vec().unwrap(), [0; 4]);
    }
}

/// The totals of its one pass have 162 words, which is more than a thread has registers for.
#[tile_kernel]
fn many_sums<N: Whole>(x: In<i32, (N,)>, out: Out<i32, ()>) {
    let (floors, mut total) = (0..81, splat(0_i64).to::<(One,)>());
    for floor in floors {
        total += x.load().maximum(floor).cast::<i64>().sum::<N>();
    }
    out.store(total.cast::<i32>());
}

#[test]
fn a_pass_has_a_schedule_however_many_totals_it_has() {
    let input = Vec::from_iter((0..21).map(|index| index * 5));
    let expected: i32 = (0..81).flat_map(|floor| input.iter().map(move |&x| x.max(floor))).sum();
    check(&input, |device, x, out| many_sums::launch(device, x, out.view_mut([0; 0])), &[expected]);
}

#[test]
fn folds_that_take_turns_are_each_computed_once() {
    let item = "fn scale<A: Whole, B: Whole>(x: In<f32, (A, B)>, out: Out<f32, (A, B)>) {
        let mut y = x.load();
        for _ in [0; 5] { y /= y.sum::<A>(); y /= y.sum::<B>(); }
        out.store(y);
    }";
    let kernel = tile_compiler::compile(Default::default(), item.parse().unwrap()).unwrap();
    let passes = &kernel.variants[0].programs[0].passes;
    assert_eq!(passes.iter().flat_map(|pass| pass.levels.iter()).sum::<usize>(), 10);
}

#[test]
fn a_long_nest_is_not_unrolled_to_save_memory() {
    let item = "fn scale<A: Whole, B: Whole>(a: In<f32, (A,)>, b: In<f32, (B,)>, out: Out<f32, (A,)>) {
        let mut pairs = a.load().to::<(A, B)>() * b.load();
        for _ in 0..13 { pairs /= pairs.sum::<A>(); for _ in 0..13 { pairs /= pairs.sum::<B>(); } }
        out.store(pairs.max::<B>());
    }";
    let kernel = tile_compiler::compile(Default::default(), item.parse().unwrap()).unwrap();
    let turns = kernel.variants[0].programs[0].repeats.iter().map(|repeat| format!("{:?}", repeat.turns));
    assert_eq!(Vec::from_iter(turns), ["Fixed(Known(13))"; 2]);
}
