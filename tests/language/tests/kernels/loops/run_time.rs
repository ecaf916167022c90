//! Loops whose counts are known only at run time.

use crate::check;
use tile_core::explain;
use tile_core::prelude::*;
use tile_test_support::gpus;

#[tile_kernel]
fn collatz<N: Grid>(x: In<u32, (N,)>, out: Out<u32, (N,)>) {
    out.store(x.load().map(|mut n| {
        let mut steps = 0;
        while n != 1 {
            n = if n % 2 == 0 { n / 2 } else { 3 * n + 1 };
            steps += 1;
        }
        steps
    }));
}

#[tile_kernel]
fn digits<N: Grid>(x: In<u32, (N,)>, out: Out<u32, (N,)>) {
    out.store(x.load().map(|n| {
        let (mut rest, mut reversed) = (Some(n), 0);
        while let Some(n) = rest
            && reversed < 1000
        {
            reversed = reversed * 10 + n % 10;
            rest = if n >= 10 { Some(n / 10) } else { None };
        }
        reversed
    }));
}

#[tile_fn]
fn least_factor(n: u32) -> u32 {
    let mut factor = 2;
    loop {
        if factor * factor > n {
            return n;
        } else if n % factor == 0 {
            return factor;
        }
        factor += 1;
    }
}

#[tile_kernel]
fn greatest_factor<N: Grid>(x: In<u32, (N,)>, out: Out<u32, (N,)>) {
    out.store(x.load().map(|mut n| {
        loop {
            let factor: u32 = least_factor(n);
            if factor == n {
                break factor;
            }
            n /= factor;
        }
    }));
}

#[test]
fn while_and_loop_run_in_each_lane() {
    check(&[1, 2, 3, 27, 97], |device, x, out| collatz::launch(device, x, out), &[0, 1, 7, 111, 118]);
    check(&[0, 7, 120, 987_654], |device, x, out| digits::launch(device, x, out), &[0, 7, 21, 4567]);
    check(&[2, 12, 97, 1001, 1024], |device, x, out| greatest_factor::launch(device, x, out), &[2, 3, 97, 13, 2]);
}

/// Defines a kernel that maps a closure, and a test that it agrees with the same closure as plain Rust.
macro_rules! as_in_rust {
    ($($name:ident: |$x:ident, $n:ident| $body:block)*) => {$(
        mod $name {
            use super::*;

            #[tile_kernel]
            fn kernel<N: Grid>(input: In<i32, (N,)>, $n: i32, out: Out<i32, (N,)>) {
                out.store(input.load().map(|$x| $body));
            }

            #[test]
            fn agrees_with_rust() {
                let (input, plain) = (Vec::from_iter(-7..30), |$x: i32, $n: i32| -> i32 { $body });
                for n in [-3, 0, 1, 12] {
                    let expected = Vec::from_iter(input.iter().map(|&x| plain(x, n)));
                    check(&input, |device, x, out| kernel::launch(device, x, n, out), &expected);
                }
            }
        }
    )*};
}

as_in_rust! {
    ranges: |x, n| {
        let mut hash = 0_i32;
        for i in n..x { hash = hash.wrapping_mul(3) ^ i; }
        for i in (x..=n).rev() { hash = hash.wrapping_mul(5) ^ i; }
        for i in (n..x).step_by(3).rev() { hash = hash.wrapping_mul(7) ^ i; }
        for i in (-2..=x).rev().step_by(4) { hash = hash.wrapping_mul(9) ^ i; }
        hash
    }
    ranges_at_the_ends_of_their_types: |x, n| {
        let mut hash = 0_i32;
        for i in i32::MAX - x.abs()..=i32::MAX { hash = hash.wrapping_mul(3) ^ i; }
        for i in (i32::MIN + n.abs()..i32::MAX).step_by(1 << 30).rev() { hash = hash.wrapping_mul(5) ^ i; }
        for i in 0..=u32::MAX - n.unsigned_abs() { if i as i32 >= x { break; } hash ^= i as i32; }
        hash
    }
    triangles: |x, n| {
        let mut total = 0_i32;
        for i in 0..20 { for j in 0..i { if j == x { continue; } total += i * j + n; } }
        total
    }
    triangles_too_large_to_unroll: |x, n| {
        let mut total = 0_i32;
        for i in 0..150 { for j in 0..i { if j == x { break; } total += i * j + n; } }
        total
    }
    indices: |x, n| {
        let (items, mut total, mut at) = ([x, n, 3, x * n], 0_i32, 0);
        for i in 0..(x & 3) as usize { total += items[3 - i] * i as i32; }
        while at < items.len() && items[at] > 0 { at += 1; }
        total + at as i32
    }
    counted_whiles: |x, n| {
        let (mut i, mut total) = (x, 0_i32);
        while total < 100 && i < n { total += i * i; i += 1; }
        let mut j = 0_i32;
        while j < 10 { j += 1; total += j * i; }
        loop { if j >= x { break; } total ^= j; j += 1; }
        total + j
    }
    labels: |x, n| {
        let mut total = 0_i32;
        'rows: for row in 0..x {
            let mut column = 0_i32;
            while column < n {
                column += 1;
                total += row;
                if row + column == 9 { continue 'rows; }
                if total > 400 { break 'rows; }
                if total == 21 { return -1; }
                if column > row { break; }
                total += 2;
            }
            total += 1;
        }
        let found = 'search: {
            for i in 0..40 { if i * i > total { break 'search i; } }
            -5
        };
        total * 100 + found
    }
    labels_of_unrolled_loops: |x, n| {
        let mut total = 0_i32;
        'outer: for i in 0..3 {
            for j in 0..3 {
                if i + j == x { continue 'outer; }
                if i * j == n { break 'outer; }
                total += 1 + i;
            }
            total *= 2;
        }
        total
    }
    whiles_that_must_be_unrolled: |x, n| {
        let (items, mut i, mut total) = ([x, n, 3, x * n], 0, 0_i32);
        while i < 4 && total < 20 { total += items[i]; i += 1; }
        total
    }
}

#[tile_kernel]
fn cooling<N: Grid>(x: In<i32, (N,)>, steps: u32, out: Out<i32, (N,)>) {
    let (mut heat, mut time) = (x.load(), 0.0);
    for step in 0..steps {
        heat += step as i32;
    }
    for _ in 1..len::<N>() {
        heat *= 2;
    }
    let last = loop {
        time += 0.5;
        if time > steps as f32 {
            break heat - 1;
        }
        heat += 100;
    };
    out.store(last);
}

#[test]
fn a_kernel_carries_tiles_through_them() {
    check(&[1, 2, 3], |device, x, out| cooling::launch(device, x, 0, out), &[3, 7, 11]);
    check(&[1, 2, 3], |device, x, out| cooling::launch(device, x, 3, out), &[615, 619, 623]);
}

#[tile_kernel]
fn add_least<N: Whole>(x: In<i32, (N,)>, steps: i32, out: Out<i32, (N,)>) {
    let mut y = x.load();
    for _ in 0..steps {
        y += y.min::<N>() % 3 + 1;
    }
    out.store(y);
}

#[tile_kernel]
fn halve_steps<N: Whole>(x: In<i32, (N,)>, mut steps: i32, out: Out<i32, (N,)>) {
    let mut y = x.load();
    while steps > 0 {
        y += y.min::<N>() % 3 + 1;
        steps /= 2;
    }
    out.store(y + steps);
}

#[tile_kernel]
fn nested_rounds<N: Whole>(x: In<i32, (N,)>, rounds: i32, enabled: bool, out: Out<i32, (N,)>) {
    let (mut y, mut turns) = (x.load(), 0_i32);
    for round in 0..12 {
        y += y.max::<N>() % 5;
        if round == rounds {
            break;
        }
        while enabled && turns < round * round {
            y += y.min::<N>() % 3 + 1;
            turns += 3;
        }
    }
    for _ in 0..turns / 4 {
        y -= y.sum::<N>() % 7;
    }
    out.store(y);
}

const INPUT: [i32; 3] = [4, 9, 2];

fn add(y: &mut [i32; 3], amount: impl Fn([i32; 3]) -> i32) {
    let amount = amount(*y);
    *y = y.map(|lane| lane + amount);
}

fn least_step(y: [i32; 3]) -> i32 {
    y.into_iter().min().unwrap() % 3 + 1
}

#[test]
fn they_hold_reductions() {
    let after = |turns| (0..turns).fold(INPUT, |y, _| y.map(|lane| lane + least_step(y)));
    for (steps, halvings) in [(0, 0), (1, 1), (5, 3), (300, 9)] {
        check(&INPUT, |device, x, out| add_least::launch(device, x, steps, out), &after(steps));
        check(&INPUT, |device, x, out| halve_steps::launch(device, x, steps, out), &after(halvings));
    }
    for (rounds, enabled) in [(0, true), (4, true), (20, true), (4, false)] {
        let (mut y, mut turns) = (INPUT, 0);
        for round in 0..12.min(rounds + 1) {
            add(&mut y, |y| y.into_iter().max().unwrap() % 5);
            while round != rounds && enabled && turns < round * round {
                add(&mut y, least_step);
                turns += 3;
            }
        }
        (0..turns / 4).for_each(|_| add(&mut y, |y| -(y.iter().sum::<i32>() % 7)));
        check(&INPUT, |device, x, out| nested_rounds::launch(device, x, rounds, enabled, out), &y);
    }
}

#[test]
fn a_launch_issues_just_the_turns_that_are_taken() {
    for device in gpus() {
        let (x, mut out) = (Tensor::from_slice(device, [3], &INPUT).unwrap(), Tensor::zeros(device, [3]).unwrap());
        let counted = [0, 1, 7].map(|steps| explain(|| add_least::launch(device, &x, steps, &mut out)).1[0].dispatches);
        let halved =
            [0, 1, 7].map(|steps| explain(|| halve_steps::launch(device, &x, steps, &mut out)).1[0].dispatches);
        assert_eq!(counted.map(|count| count - counted[0]), [0, 1, 7]);
        assert_eq!(halved.map(|count| count - halved[0]), [0, 2, 6], "one pass carries `steps`, and one the tile");
    }
}
