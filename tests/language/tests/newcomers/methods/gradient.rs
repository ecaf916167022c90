use crate::*;

#[tile_kernel]
fn gradient<N: Grid>(x: In<f32, (N,)>, out: Out<f32, (N,)>) {
    let dx = x.load();
    let dy = 1.0 - dx * dx;
    out.store(dy.atan2(dx).to_degrees() * dx.hypot(dy));
}

#[test]
fn agrees() {
    let plain = |dx: f32| (1.0 - dx * dx).atan2(dx).to_degrees() * dx.hypot(1.0 - dx * dx);
    by_lane(&ramp(-2.0, 2.0), |d, x, y| gradient::launch(d, x, y), plain);
}
