use crate::*;

#[tile_kernel]
fn lennard_jones<N: Grid>(r: In<f32, (N,)>, out: Out<f32, (N,)>) {
    out.store(r.load().map(|r| 4.0 * (r.powi(-12) - r.powi(-6))));
}

#[test]
fn agrees() {
    by_lane(&ramp(0.9, 3.0), |d, x, y| lennard_jones::launch(d, x, y), |r| 4.0 * (r.powi(-12) - r.powi(-6)));
}
