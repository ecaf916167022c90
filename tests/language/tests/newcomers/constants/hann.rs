use crate::*;
use std::f32::consts::TAU;

#[tile_kernel]
fn hann<N: Grid>(x: In<f32, (N,)>, out: Out<f32, (N,)>) {
    out.store(x.load().map(|t| 0.5 - 0.5 * (TAU * t).cos()));
}

#[test]
fn agrees() {
    by_lane(&ramp(0.0, 1.0), |d, x, y| hann::launch(d, x, y), |t| 0.5 - 0.5 * (TAU * t).cos());
}
