use crate::*;

#[tile_kernel]
fn leaky<N: Grid>(x: In<f32, (N,)>, out: Out<f32, (N,)>) {
    const SLOPE: f32 = 0.01;
    let leak = |x: f32| if x > 0.0 { x } else { SLOPE * x };
    out.store(x.load().map(leak));
}

#[test]
fn agrees() {
    by_lane(&ramp(-2.0, 2.0), |d, x, y| leaky::launch(d, x, y), |x| x.max(0.01 * x));
}
