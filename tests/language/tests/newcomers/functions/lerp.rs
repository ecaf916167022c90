use crate::*;
use std::ops::{Add, Mul, Sub};

#[tile_fn]
fn lerp<T: Copy + Add<Output = T> + Sub<Output = T> + Mul<Output = T>>(a: T, b: T, t: T) -> T {
    a + (b - a) * t
}

#[tile_kernel]
fn fade<N: Grid>(x: In<f32, (N,)>, out: Out<f32, (N,)>) {
    out.store(x.load().map(|t| lerp(2.0, 5.0, t)));
}

#[test]
fn agrees() {
    by_lane(&ramp(0.0, 1.0), |d, x, y| fade::launch(d, x, y), |t| 2.0 + 3.0 * t);
}
