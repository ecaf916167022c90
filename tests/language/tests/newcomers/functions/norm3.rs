use crate::*;

#[tile_fn]
fn dot(a: [f32; 3], b: [f32; 3]) -> f32 {
    a[0] * b[0] + a[1] * b[1] + a[2] * b[2]
}

#[tile_kernel]
fn lambert<N: Grid>(x: In<f32, (N,)>, out: Out<f32, (N,)>) {
    out.store(x.load().map(|x| dot([x, 1.0 - x, 0.5], [0.6, 0.0, 0.8]).max(0.0)));
}

#[test]
fn agrees() {
    by_lane(&ramp(-2.0, 2.0), |d, x, y| lambert::launch(d, x, y), |x| (x * 0.6 + 0.4).max(0.0));
}
