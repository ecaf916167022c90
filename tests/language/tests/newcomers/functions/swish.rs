use crate::*;

#[tile_fn]
fn sigmoid(x: f32) -> f32 {
    1.0 / (1.0 + (-x).exp())
}

#[tile_kernel]
fn swish<N: Grid>(x: In<f32, (N,)>, out: Out<f32, (N,)>) {
    let x = x.load();
    out.store(x * sigmoid(x));
}

#[test]
fn agrees() {
    by_lane(&ramp(-4.0, 4.0), |d, x, y| swish::launch(d, x, y), |x| x / (1.0 + (-x).exp()));
}
