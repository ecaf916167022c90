//! Kernels and helpers for the tests to use from another crate, under the strictest lints.

#![forbid(unsafe_code, missing_docs, unreachable_pub, unused_macros, non_snake_case)]
#![deny(missing_debug_implementations, unused_qualifications, unused_results)]
#![deny(unused_lifetimes, single_use_lifetimes, trivial_casts, trivial_numeric_casts, rust_2018_idioms)]
#![deny(clippy::pedantic)]

use tile_core::prelude::*;

/// Helpers in a module of their own.
pub mod curves {
    use tile_core::tile_fn;

    #[tile_fn]
    fn square(x: f32) -> f32 {
        x * x
    }

    /// `3x² - 2x³` between 0 and 1, and flat outside. It calls a private helper.
    #[tile_fn]
    #[must_use]
    pub fn smoothstep(x: f32) -> f32 {
        let x = x.clamp(0.0, 1.0);
        square(x) * (3.0 - 2.0 * x)
    }
}

/// One step of a linear congruential generator, which overflows.
#[tile_fn]
#[must_use]
pub fn scramble(mut state: u32) -> u32 {
    state *= 1_664_525;
    state + 1_013_904_223
}

/// The whole product, and whether it is below zero.
#[tile_fn]
#[must_use]
pub fn wide_product((a, b): (i32, i32)) -> (i64, bool) {
    let product = i64::from(a) * i64::from(b);
    (product, product < 0)
}

/// How far apart the extremes of each window are, times `scale`.
#[tile_kernel(T = [f32, f16, bf16])]
pub fn local_range<T: Float, Row: Grid, Col: Grid>(
    x: In<T, Rank<2>>,
    window: Window<(Row, Col)>,
    nan: Nan,
    scale: Option<f32>,
    eased: bool,
    out: Out<T, (Row, Col)>,
) {
    let taps = x.windows(window);
    let range = (taps.max_with(nan) - taps.min_with(nan)) * scale.unwrap_or(1.0);
    out.store(if eased { range.map(curves::smoothstep) } else { range });
}

/// Adds to each element the checksum of its row. It has no type parameter.
#[tile_kernel]
pub fn add_checksums<Row: Grid, Col: Whole>(x: InOut<u32, (Row, Col)>) {
    let words = x.load();
    x.store(words + words.map(|word| scramble(word) >> 3).reduce::<Col>(0, |a, b| a ^ b));
}

const RATE: f32 = 0.5;
const HALVINGS: usize = 5;

/// `x / 1024`, by way of private constants.
#[tile_fn]
#[must_use]
pub fn damped(mut x: f32) -> f32 {
    for _ in 0..2 * HALVINGS {
        x *= RATE;
    }
    x
}

/// Halves each element `TIMES` times.
#[tile_kernel(T = [f32, f16])]
pub fn decay<T: Float, const TIMES: i32, N: Grid>(x: In<T, (N,)>, out: Out<T, (N,)>) {
    out.store(x.load() * (RATE * RATE / RATE).powi(TIMES));
}

/// A point of the plane, whose fields other crates cannot see.
#[derive(Clone, Copy, Debug, TileValue)]
pub struct Point {
    y: f32,
    x: f32,
}

/// How far apart two points are.
#[derive(Clone, Copy, Debug, TileValue)]
pub enum Metric {
    /// Along both axes.
    Taxicab = 3,
    /// Along the axis where that is most.
    Chessboard = -1,
    /// The square of the straight line.
    Squared,
}

const ORIGIN: Point = Point { x: 1.0, y: 1.0 };

/// A point, counted from a private origin.
#[tile_fn]
#[must_use]
pub fn point(x: f32, y: f32) -> Point {
    Point { x: x + ORIGIN.x, y: y + ORIGIN.y }
}

/// From that origin.
#[tile_fn]
#[must_use]
pub fn distance(to: Point, metric: Metric) -> f32 {
    let [x, y] = [to.x - ORIGIN.x, to.y - ORIGIN.y].map(f32::abs);
    match metric {
        Metric::Taxicab => x + y,
        Metric::Chessboard => x.max(y),
        Metric::Squared => x * x + y * y,
    }
}

/// Each lane's share of the sum along `D`, and that sum, damped.
#[tile_fn]
pub fn shares<D: Whole>(x: Tile<f32, (D,)>) -> (Tile<f32, (D,)>, Tile<f32, (One,)>) {
    let total = x.sum::<D>();
    (x / total, damped(total))
}

/// `x` itself, with a gradient that is scaled by a private constant.
#[tile_fn(backward = damping)]
#[must_use]
pub fn gently(x: f32) -> f32 {
    x
}

#[tile_fn]
fn damping(_: f32, _: f32, gradient: f32) -> f32 {
    gradient * RATE
}

/// The greatest of each element and its neighbours.
#[tile_kernel(gradient, T = [f32, f16])]
pub fn dilate<T: Float, N: Grid>(x: In<T, (N,)>, out: Out<T, (N,)>) {
    out.store(gently(x.around([1]).max()));
}
