use crate::*;

#[tile_kernel]
fn grey<N: Grid>(pixels: In<[u8; 4], (N,)>, out: Out<f32, (N,)>) {
    out.store(pixels.load().map(|[r, g, b, _]| (r as f32 + g as f32 + b as f32) / 3.0));
}

#[test]
fn agrees() {
    whole(&[[0_u8, 3, 6, 255], [255, 255, 255, 0]], |d, x, y| grey::launch(d, x, y), &[3.0, 255.0]);
}
