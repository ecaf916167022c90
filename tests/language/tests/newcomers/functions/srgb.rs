use crate::*;

#[tile_fn]
fn to_linear(c: f32) -> f32 {
    if c <= 0.04045 {
        return c / 12.92;
    }
    ((c + 0.055) / 1.055).powf(2.4)
}

#[tile_kernel]
fn srgb<N: Grid>(x: In<f32, (N,)>, out: Out<f32, (N,)>) {
    out.store(x.load().map(to_linear));
}

#[test]
fn agrees() {
    by_lane(&ramp(0.0, 1.0), |d, x, y| srgb::launch(d, x, y), to_linear);
}
