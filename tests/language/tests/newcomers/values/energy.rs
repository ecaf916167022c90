use crate::*;

#[tile_kernel]
fn energy<N: Grid>(x: In<f32, (N,)>, out: Out<f32, (N,)>) {
    out.store(x.load().map(|t| {
        let velocity = [t, 2.0 * t, 1.0];
        0.5 * velocity.iter().map(|v| v * v).sum::<f32>()
    }));
}

#[test]
fn agrees() {
    by_lane(&ramp(-2.0, 2.0), |d, x, y| energy::launch(d, x, y), |t| 0.5 * (5.0 * t * t + 1.0));
}
