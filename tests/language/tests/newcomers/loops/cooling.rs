use crate::*;

#[tile_kernel]
fn cooling<N: Grid>(x: In<f32, (N,)>, steps: u32, out: Out<f32, (N,)>) {
    let mut heat = x.load();
    for _ in 0..steps {
        heat = heat * 0.9 + 2.0;
    }
    out.store(heat);
}

#[test]
fn agrees() {
    let plain = |x: f32| (0..12).fold(x, |heat, _| heat * 0.9 + 2.0);
    by_lane(&ramp(0.0, 90.0), |d, x, y| cooling::launch(d, x, 12, y), plain);
}
