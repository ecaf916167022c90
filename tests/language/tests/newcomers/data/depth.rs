use crate::*;

#[tile_kernel]
fn metres<N: Grid>(depth: In<u16, (N,)>, out: Out<f32, (N,)>) {
    out.store(depth.load().cast::<f32>() * 0.001);
}

#[test]
fn agrees() {
    by_lane(&[0_u16, 1, 999, 65_535], |d, x, y| metres::launch(d, x, y), |depth| f32::from(depth) * 0.001);
}
