use crate::*;

#[tile_kernel]
fn quantize<N: Grid>(x: In<f32, (N,)>, scale: f32, out: Out<f32, (N,)>) {
    out.store(x.load().map(|x| (x / scale).round_ties_even() as i8 as f32 * scale));
}

#[test]
fn agrees() {
    let plain = |x: f32| (x / 0.25).round_ties_even() as i8 as f32 * 0.25;
    by_lane(&ramp(-40.0, 40.0), |d, x, y| quantize::launch(d, x, 0.25, y), plain);
}
