use crate::*;

struct Water;

impl Water {
    const DENSITY: f32 = 997.0;
}

mod earth {
    pub const GRAVITY: f32 = 9.81;
}

#[tile_fn]
fn lift(volume: f32) -> f32 {
    volume * Water::DENSITY * earth::GRAVITY
}

#[tile_kernel]
fn buoyancy<N: Grid>(volume: In<f32, (N,)>, out: Out<f32, (N,)>) {
    out.store(volume.load().map(lift));
}

#[test]
fn agrees() {
    by_lane(&ramp(0.0, 2.0), |d, x, y| buoyancy::launch(d, x, y), |volume| volume * 997.0 * 9.81);
}
