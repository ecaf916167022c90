//! `cfg` removes the same code on every device. `test` holds here, and `miri` does not.

use crate::check;
use tile_core::prelude::*;

#[tile_fn]
fn digits(#[cfg(miri)] unused: f64, x: i32, #[cfg(test)] more: i32) -> i32 {
    #[cfg(miri)]
    return 0;
    #[cfg(miri)]
    const STEP: i32 = 7;
    #[cfg(not(miri))]
    const STEP: i32 = 10;
    let mut total = x;
    for digit in [
        1,
        #[cfg(miri)]
        2,
        #[cfg_attr(test, allow(unused), cfg_attr(not(miri), cfg(miri)))]
        3,
        #[cfg(test)]
        more,
    ] {
        #[cfg(miri)]
        break;
        #[cfg_attr(miri, cfg(miri))]
        {
            total = total * STEP + digit;
        }
    }
    #[cfg(test)]
    {
        total
    }
    #[cfg(not(test))]
    {
        -total
    }
}

#[tile_kernel]
#[cfg(test)]
fn conditional<#[cfg(miri)] Col: Whole, N: Grid>(
    #[cfg(miri)] x: In<i32, (N, Col)>,
    #[cfg(not(miri))] x: In<i32, (N,)>,
    #[cfg(miri)] extra: f32,
    #[cfg_attr(test, allow(unused_mut))] mut more: i32,
    out: Out<i32, (N,)>,
) {
    #![allow(clippy::let_and_return)]
    let mut x = x.load().map(|#[cfg(miri)] other, lane| {
        digits(
            #[cfg(miri)]
            0.0,
            lane,
            more,
        )
    });
    #[cfg(miri)]
    let x = no_such_function(x);
    #[cfg(miri)]
    if more > 0 {
        x *= 100;
    }
    #[cfg(miri)]
    for _ in 0..2 {
        x += 1;
    }
    #[cfg(miri)]
    assert!(false);
    let (_, sign) = (
        0,
        #[cfg(miri)]
        5,
        match more {
            #[cfg(miri)]
            4 => 0,
            4 if cfg!(test) && !cfg!(miri) => -1,
            _ => 1,
        },
    );
    x *= dbg!(if cfg!(miri) { 0 } else { sign });
    #[cfg(miri)]
    out.store(x + 1);
    #[cfg(test)]
    out.store(x);
}

#[test]
fn conditions_are_obeyed_wherever_rust_allows_them() {
    check(&[2, 9], |device, x, out| conditional::launch(device, x, 4, out), &[-214, -914]);
    assert_eq!(digits(2, 5), 215);
}

/// Each statement is under a condition of its own, so there are 2⁶⁴ ways to choose.
macro_rules! counting {
    ($step:expr; $($tens:literal)*; $units:tt) => { counting!(@ $step; $($tens $units)*); };
    (@ $step:expr; $($tens:literal [$($unit:literal)*])*) => {
        #[tile_kernel]
        fn counting<N: Grid>(x: In<i32, (N,)>, out: Out<i32, (N,)>) {
            let mut x = x.load();
            $($(#[cfg(not(all(target_os = $tens, target_os = $unit, miri)))] { x += 2 * $step; })*)*
            out.store(x);
        }
    };
}

counting!(1 + 2; "aix" "ios" "hurd" "none" "uefi" "vita" "wasi" "zkvm"; ["aix" "ios" "hurd" "none" "uefi" "vita" "wasi" "zkvm"]);

#[test]
fn many_conditions_take_one_step_each() {
    check(&[0], |device, x, out| counting::launch(device, x, out), &[64 * 6]);
}

#[tile_fn]
fn scaled(x: i32, factor: i32) -> i32 {
    x * factor
}

#[tile_fn]
fn centred<D: Whole>(x: Tile<i32, (D,)>) -> Tile<i32, (D,)> {
    if cfg!(miri) { scaled(x, 3) } else { scaled(x - x.min::<D>(), 2) }
}

fn unmarked<T>(x: T) -> T {
    x
}

#[tile_kernel]
fn ruled_out<N: Whole>(x: In<i32, (N,)>, out: Out<i32, (N,)>) {
    const IS_PLAIN: bool = true;
    let mut y = x.load();
    if cfg!(miri) {
        y = scaled(unmarked(y), unmarked(2));
    }
    out.store(if IS_PLAIN { centred(y) } else { scaled(x.gather([y.cast::<u32>()]), y) });
}

#[test]
fn a_branch_that_never_runs_may_call_by_lane() {
    check(&[5, 7], |device, x, out| ruled_out::launch(device, x, out), &[0, 4]);
}
