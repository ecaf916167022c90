//! An author's names may be those that the macros or the language use.

use crate::check;
use tile_core::prelude::*;

mod abi {
    #[tile_core::tile_fn]
    pub fn twice(x: f32) -> f32 {
        x * 2.0
    }
}

#[allow(non_snake_case)]
mod Helper {
    #[tile_core::tile_fn]
    pub fn len(x: f32, y: f32) -> f32 {
        x + y
    }

    #[tile_core::tile_fn]
    pub fn splat(x: f32) -> f32 {
        x + 100.0
    }
}

use Helper as Borrowed;

#[allow(non_upper_case_globals, dead_code)]
const program: () = ();

#[tile_kernel]
fn crowded<One: Grid>(x: In<f32, (One,)>, out: Out<f32, (One,)>) {
    let built_in = tile_core::splat(tile_core::len::<One>() as f32);
    out.store(x.load().map(abi::twice).map(|x| Borrowed::splat(Helper::len(x, 10.0))) + built_in);
}

#[test]
fn names_do_not_collide() {
    check(&[1.0f32, 2.0], |device, x, out| crowded::launch(device, x, out), &[114.0, 116.0f32]);
}

/// A macro that wraps ours can give it a path that holds wherever it is called.
mod facade {
    pub use tile_core as tile;

    macro_rules! negation {
        ($name:ident) => {
            #[$crate::names::facade::tile::tile_fn(crate = $crate::names::facade::tile)]
            fn $name(x: f32) -> f32 {
                if cfg!(test) { -x } else { x }
            }
        };
    }
    pub(super) use negation;
}

facade::negation!(negated);

#[tile_kernel(T = [f32], crate = facade::tile)]
fn through_facade<T: Float, N: Grid>(x: In<T, (N,)>, out: Out<T, (N,)>) {
    out.store(x.load().map(negated));
}

#[test]
fn the_attributes_take_the_path_of_the_crate() {
    check(&[1.0f32, 2.0], |device, x, out| through_facade::launch(device, x, out), &[-1.0, -2.0f32]);
}

type Real = f32;

mod units {
    pub type Metres = f32;
}

#[tile_fn]
fn farther(a: units::Metres, (b, turns): (Real, i32)) -> units::Metres {
    Real::max(a, b).min(Real::MAX) + turns as Real
}

#[tile_kernel]
fn aliased<N: Grid>(x: In<i32, (N,)>, least: Real, scale: Option<Real>, out: Out<Real, (N,)>) {
    const ONE: Real = 1.0;
    out.store(x.load().cast::<Real>().map(|x: Real| farther(x, (least, 10_i32))) * scale.unwrap_or(ONE));
}

type Wide = u64;

#[tile_kernel]
fn aliased_where_nothing_runs<N: Grid>(x: In<i32, (N,)>, out: Out<i32, (N,)>) {
    out.store(x.load().map(|x| if cfg!(any()) { (x as Wide >> 40) as i32 } else { x }));
}

#[test]
fn an_alias_of_f32_stands_wherever_f32_does() {
    check(&[1, 5], |device, x, out| aliased::launch(device, x, 2.0, Some(2.0), out), &[24.0, 30.0f32]);
    check(&[1, 5], |device, x, out| aliased_where_nothing_runs::launch(device, x, out), &[1, 5]);
}
