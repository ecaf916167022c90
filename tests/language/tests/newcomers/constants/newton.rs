use crate::*;

const STEPS: u32 = 6;

#[tile_kernel]
fn newton<N: Grid>(x: In<f32, (N,)>, out: Out<f32, (N,)>) {
    let x = x.load();
    let mut root = x;
    for _ in 0..STEPS {
        root = (root + x / root) * 0.5;
    }
    out.store(root);
}

#[test]
fn agrees() {
    let plain = |x: f32| (0..STEPS).fold(x, |root, _| (root + x / root) * 0.5);
    by_lane(&ramp(1.0, 900.0), |d, x, y| newton::launch(d, x, y), plain);
}
