use crate::*;

#[tile_kernel]
fn octaves<N: Grid>(x: In<f32, (N,)>, out: Out<f32, (N,)>) {
    out.store(x.load().map(|x| {
        let mut sum = 0.0;
        for octave in (1..=5).rev() {
            sum += (x * octave as f32).sin() / octave as f32;
        }
        sum
    }));
}

#[test]
fn agrees() {
    let plain = |x: f32| (1..=5).rev().map(|octave| (x * octave as f32).sin() / octave as f32).sum::<f32>();
    by_lane(&ramp(-0.6, 0.6), |d, x, y| octaves::launch(d, x, y), plain);
}
