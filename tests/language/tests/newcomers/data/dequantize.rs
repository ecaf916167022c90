use crate::*;

#[tile_kernel]
fn dequantize<N: Grid>(weights: In<i8, (N,)>, scale: f32, out: Out<f32, (N,)>) {
    out.store(weights.load().cast::<f32>() * scale);
}

#[test]
fn agrees() {
    by_lane(&[-128_i8, -1, 0, 127], |d, x, y| dequantize::launch(d, x, 0.5, y), |weight| f32::from(weight) * 0.5);
}
