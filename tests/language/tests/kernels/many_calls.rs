//! The first release had no limit on the number of functions, on the depth of their calls, or on their size together.

use crate::check;
use tile_core::prelude::*;

/// Gives a macro 150 names, which is more than rustc's 128 levels of expansion.
macro_rules! with_names {
    ($then:ident) => {
        $then! {
            a0 a1 a2 a3 a4 a5 a6 a7 a8 a9 a10 a11 a12 a13 a14 a15 a16 a17 a18 a19 a20 a21 a22 a23 a24
            b0 b1 b2 b3 b4 b5 b6 b7 b8 b9 b10 b11 b12 b13 b14 b15 b16 b17 b18 b19 b20 b21 b22 b23 b24
            c0 c1 c2 c3 c4 c5 c6 c7 c8 c9 c10 c11 c12 c13 c14 c15 c16 c17 c18 c19 c20 c21 c22 c23 c24
            d0 d1 d2 d3 d4 d5 d6 d7 d8 d9 d10 d11 d12 d13 d14 d15 d16 d17 d18 d19 d20 d21 d22 d23 d24
            e0 e1 e2 e3 e4 e5 e6 e7 e8 e9 e10 e11 e12 e13 e14 e15 e16 e17 e18 e19 e20 e21 e22 e23 e24
            g0 g1 g2 g3 g4 g5 g6 g7 g8 g9 g10 g11 g12 g13 g14 g15 g16 g17 g18 g19 g20 g21 g22 g23 g24
        }
    };
}

macro_rules! side_by_side {
    ($($name:ident)*) => {
        $(
            #[tile_fn]
            fn $name(x: u32) -> (u32, bool) {
                (x * 3 + 1, x > 9)
            }
        )*

        #[tile_fn]
        fn all(mut x: u32) -> u32 {
            $(
                let (next, is_large): (u32, bool) = $name(x);
                x = next ^ is_large as u32;
            )*
            x
        }

        #[tile_kernel]
        pub fn kernel<N: Grid>(x: In<u32, (N,)>, out: Out<u32, (N,)>) {
            let x = x.load().map(all);
            $(let (x, _) = x.map::<(u32, bool)>($name).unzip();)*
            out.store(x);
        }
    };
}

mod wide {
    use tile_core::prelude::*;

    with_names!(side_by_side);
}

fn step(x: u32) -> u32 {
    x.wrapping_mul(3).wrapping_add(1)
}

#[test]
fn a_kernel_and_a_function_call_150_functions() {
    let expected = |x| (0..150).fold((0..150).fold(x, |x, _| step(x) ^ u32::from(x > 9)), |x, _| step(x));
    check(&[0, 77], |device, x, out| wide::kernel::launch(device, x, out), &[0, 77].map(expected));
}

macro_rules! one_inside_another {
    ($first:ident $($rest:ident)*) => {
        one_inside_another!([$first $($rest)*] [$($rest)* innermost]);
    };
    ([$($name:ident)*] [$($next:ident)*]) => {$(
        #[tile_fn]
        fn $name(x: u32) -> u32 {
            if x == 5 { 0 } else { $next(x) * 3 + 1 }
        }
    )*};
}

with_names!(one_inside_another);

#[tile_fn]
fn innermost(x: u32) -> u32 {
    x
}

#[tile_kernel]
fn deep<N: Grid>(x: In<u32, (N,)>, out: Out<u32, (N,)>) {
    out.store(x.load().map(a0));
}

#[test]
fn calls_are_150_deep() {
    check(&[5, 77], |device, x, out| deep::launch(device, x, out), &[0, (0..150).fold(77, |x, _| step(x))]);
}

/// More than 10,000 steps, which fold to one operation.
#[tile_fn]
fn large(x: u32) -> u32 {
    let mut total = 0_u32;
    for term in [1_u32; 1000] {
        total += (term + term) * (term + term) - (term + term);
    }
    x ^ total
}

#[tile_kernel]
fn long<N: Grid>(x: In<u32, (N,)>, out: Out<u32, (N,)>) {
    let mut x = x.load();
    for _ in 0..8 {
        x = x.map(large) + 1;
    }
    out.store(x);
}

#[test]
fn each_call_has_the_limit_on_steps_to_itself() {
    check(&[77_u32], |device, x, out| long::launch(device, x, out), &[(0..8).fold(77_u32, |x, _| (x ^ 2000) + 1)]);
}

/// It leaves early for a few numbers.
#[tile_fn]
fn stirred(mut x: u32) -> u32 {
    for turn in 0..1024_u32 {
        if x % 4096 == 7 {
            break;
        }
        x = x * 3 + turn;
    }
    x + 1
}

#[tile_kernel]
fn stirred_often<N: Grid>(x: In<u32, (N,)>, out: Out<u32, (N,)>) {
    let mut x = x.load();
    for _ in 0..95 {
        x = x.map(stirred);
    }
    out.store(x);
}

#[test]
fn short_loops_take_more_turns_together_than_a_thread_has() {
    let expected = |x| (0..95).fold(x, |x, _| stirred(x));
    check(&[7, 77, 1000], |device, x, out| stirred_often::launch(device, x, out), &[7, 77, 1000].map(expected));
}
