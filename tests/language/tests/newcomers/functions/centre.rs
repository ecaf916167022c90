use crate::*;

#[tile_fn]
fn centred<N: Whole>(x: Tile<f32, (N,)>) -> Tile<f32, (N,)> {
    x - x.max::<N>()
}

#[tile_kernel]
fn centre<N: Whole>(x: In<f32, (N,)>, out: Out<f32, (N,)>) {
    out.store(centred(x.load()));
}

#[test]
fn agrees() {
    by_lane(&ramp(-1.0, 3.0), |d, x, y| centre::launch(d, x, y), |x| x - 3.0);
}
