use crate::*;

#[tile_kernel]
fn safe_log<N: Grid>(x: In<f32, (N,)>, out: Out<f32, (N,)>) {
    out.store(x.load().map(f32::abs).map(|x| f32::max(x, f32::EPSILON).ln()));
}

#[test]
fn agrees() {
    by_lane(&ramp(-2.0, 2.0), |d, x, y| safe_log::launch(d, x, y), |x| x.abs().max(f32::EPSILON).ln());
}
