use crate::*;

#[tile_kernel]
fn mish<N: Grid>(x: In<f32, (N,)>, out: Out<f32, (N,)>) {
    let x = x.load();
    out.store(x * x.exp().ln_1p().tanh());
}

#[test]
fn agrees() {
    by_lane(&ramp(-8.0, 8.0), |d, x, y| mish::launch(d, x, y), |x| x * x.exp().ln_1p().tanh());
}
