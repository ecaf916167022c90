//! Ordinary Rust in a kernel means what it means anywhere else.

mod idioms;

use crate::check;
use tile_core::prelude::*;

/// A doc comment on the kernel.
#[tile_kernel]
#[allow(clippy::needless_late_init)]
fn bindings<N: Grid>(x: In<f32, (N,)>, mut scale: f32, out: Out<f32, (N,)>) {
    /// A doc comment on a constant.
    const WEIGHTS: [f32; COUNT] = [1.0, 0.5, 0.25];
    let x = x.load();
    let x = x.maximum(f32::NEG_INFINITY) + 1.;
    let mut total = out.full(0.0);
    for (index, weight) in WEIGHTS.into_iter().enumerate() {
        let x = x * weight;
        total += x + WEIGHTS[COUNT - 1 - index];
    }
    scale *= 2.0;
    let offset;
    if scale > 3.0 {
        offset = x;
    } else {
        offset = -x;
    }
    let (mut low, mut high) = (total, offset);
    (low, high) = (high, low);
    out.store(high * scale - low);
    const COUNT: usize = 3;
}

#[test]
fn shadowing_mutation_and_constants() {
    check(&[0.0f32, 3.0], |device, x, out| bindings::launch(device, x, 2.0, out), &[13.0, 31.0f32]);
    check(&[0.0f32, 3.0], |device, x, out| bindings::launch(device, x, 1.0, out), &[8.0, 21.5f32]);
}

#[tile_kernel]
fn choices<N: Grid>(x: In<i32, (N,)>, mode: u32, limit: Option<i32>, out: Out<i32, (N,)>) {
    let Some(limit) = limit else {
        out.store(x.load());
        return;
    };
    if mode == 0 {
        return out.store(out.full(limit));
    }
    out.store(x.load().map(|lane| match (mode, lane) {
        (1, ..0) => -1,
        (1 | 2, value) if value > limit => limit,
        (_, value @ 0..=9) => value * 10,
        _ => lane,
    }));
}

#[test]
fn matches_and_early_returns() {
    for (mode, limit, expected) in [
        (1, None, [-5, 2, 7, 50]),
        (0, Some(4), [4; 4]),
        (1, Some(4), [-1, 20, 4, 4]),
        (2, Some(8), [-5, 20, 70, 8]),
        (3, Some(4), [-5, 20, 70, 50]),
    ] {
        check(&[-5, 2, 7, 50], |device, x, out| choices::launch(device, x, mode, limit, out), &expected);
    }
}

#[tile_fn]
fn exits(bits: u32) -> u32 {
    let mut total = 0_u32;
    for row in 0..3 {
        for column in 0..3 {
            if bits >> column & 1 == 1 {
                continue;
            }
            if bits >> (3 + column) & 1 == 1 {
                break;
            }
            if bits >> 6 == 3 * row + column {
                return 1000 + total;
            }
            total += 1 + column;
        }
    }
    total
}

#[tile_kernel]
fn leave_loops<N: Grid>(x: In<u32, (N,)>, out: Out<u32, (N,)>) {
    out.store(x.load().map(exits));
}

#[test]
fn an_exit_that_was_skipped_is_not_taken() {
    let input = Vec::from_iter(0..1024);
    let expected = Vec::from_iter(input.iter().copied().map(exits));
    check(&input, |device, x, out| leave_loops::launch(device, x, out), &expected);
}

#[tile_kernel]
fn counters<N: Grid>(x: In<u32, (N,)>, out: Out<u32, (N,)>) {
    let (digits, mut taken, mut x) = ([1, 20, 300], 0, x.load());
    for step in (0..6).step_by(2) {
        x += digits[taken];
        taken += 1;
        x = x.map(move |lane| if step == 2 { lane << step } else { lane + step });
    }
    out.store(x + x.gt(400).select(1, 0));
}

#[test]
fn integers_take_their_type_from_later_uses() {
    check(&[0u32, 10], |device, x, out| counters::launch(device, x, out), &[388, 429u32]);
}

#[tile_kernel]
fn r#loop<Step: Grid>(target: In<f32, (Step,)>, filter: f32, r#override: bool, device: Out<f32, (Step,)>) {
    let (min, var, größe) = (target.load(), filter + 1.0, 2.0);
    let (array, r#fn, __bitcast, launch) = (min * var, min + größe, min - 1.0, min * min);
    let r#select = array + r#fn + __bitcast;
    device.store(if r#override { select + launch } else { min });
}

#[test]
fn names_may_be_wgsl_keywords() {
    check(&[1.0f32, 2.0], |device, x, out| r#loop::launch(device, x, 2.0, true, out), &[7.0, 15.0f32]);
    assert_eq!(r#loop::kernel().name(), "loop");
}

macro_rules! doubled {
    ($(#[$attribute:meta])* $name:ident: $element:ty, $method:ident, |$lane:pat_param| $body:expr) => {
        $(#[$attribute])*
        #[tile_kernel]
        fn $name<N: Grid>(x: In<$element, (N,)>, out: Out<$element, (N,)>) {
            out.store(x.load().$method().map(|$lane| $body * 2 as $element));
        }
    };
}

doubled!(
    /// `(floor(x) + 1) * 2`, which lost parentheses would change.
    of_floats: f32, floor, |x| x + 1.0
);
doubled!(of_integers: i32, abs, |lane| lane - 3);

macro_rules! widen {
    ($($name:ident [$($element:ty),*] $shape:ty, $radius:literal;)*) => {$(
        #[tile_kernel(T = [$($element),*])]
        fn $name<T: Float, N: Grid>(x: In<T, $shape>, out: Out<f32, $shape>) {
            out.store(x.around([$radius]).sum());
        }
    )*};
}

widen!(box_sum [f16, bf16] (N,), 1;);

#[test]
fn macro_rules_can_make_kernels() {
    check(&[0.5f32, 3.25], |device, x, out| of_floats::launch(device, x, out), &[2.0, 8.0f32]);
    check(&[-5, 1], |device, x, out| of_integers::launch(device, x, out), &[4, -4]);
    check(&[1.0, 2.0, 4.0].map(f16::from_f32), |device, x, out| box_sum::launch(device, x, out), &[3.0, 7.0, 6.0f32]);
}

#[tile_kernel]
fn debugged<N: Whole>(x: In<f32, (N,)>, out: Out<f32, (N,)>) {
    let x = dbg!(x.load() + 1.0);
    dbg!(x);
    let scaled = |tile: Tile<f32, (N,)>, factor| tile * factor;
    println!("{} lanes", len::<N>());
    out.store(scaled(dbg!(x), dbg!(f32::EPSILON) / f32::EPSILON).map(|lane| lane + len::<N>() as f32));
}

#[test]
fn printing_changes_nothing() {
    check(&[1.0f32, 2.0], |device, x, out| debugged::launch(device, x, out), &[4.0, 5.0f32]);
}

#[tile_fn]
#[allow(unreachable_code)]
fn noisy(x: i32) -> i32 {
    let mut count = x;
    dbg!(count += 1);
    println!("{} {next} {x}", String::from("any Rust"), next = x + 1);
    println!("{}", {
        count *= 10;
        count
    });
    eprintln!("{nested:?}", nested = dbg!(count += 2));
    let (a, b) = dbg!(count, count + 1,);
    if x < 0 {
        println!("{}", {
            return 0;
            1
        });
    }
    dbg! { a + b }
}

#[tile_kernel]
fn printed<N: Grid>(x: In<i32, (N,)>, out: Out<i32, (N,)>) {
    dbg!("before", &x.load());
    dbg!(out.store(x.load().map(noisy)));
}

#[test]
fn what_the_arguments_of_a_print_do_is_done_on_every_device() {
    check(&[1, -5], |device, x, out| printed::launch(device, x, out), &[45, 0]);
}

#[tile_kernel]
#[allow(non_upper_case_globals)]
fn scoped<N: Grid>(x: In<i32, (N,)>, out: Out<i32, (N,)>) {
    const BASE: i32 = 2;
    let factor = {
        const SCALED: i32 = {
            const LOCAL: i32 = BASE;
            LOCAL * 10
        };
        const BASE: i32 = LOCAL + 2;
        const LOCAL: i32 = 1;
        SCALED
    };
    const limit: i32 = 7;
    out.store(x.load().map(|lane| match lane {
        limit => BASE,
        other => other * factor,
    }));
}

#[test]
fn a_constant_is_seen_in_the_whole_of_its_block_and_in_patterns() {
    check(&[1, 7], |device, x, out| scoped::launch(device, x, out), &[30, 2]);
}

#[test]
fn a_kernel_can_be_local_to_a_function() {
    #[tile_fn]
    fn halved(x: f32) -> f32 {
        x / 2.0
    }

    #[tile_kernel]
    fn local(x: In<f32, ()>, out: Out<f32, ()>) {
        out.store(x.load().map(halved));
    }

    check(&[3.0f32], |device, x, out| local::launch(device, x.view([]), out.view_mut([])), &[1.5f32]);
}
