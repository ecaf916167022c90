use crate::*;

type Real = f32;

#[tile_kernel]
fn decay<N: Grid>(x: In<Real, (N,)>, rate: Real, out: Out<Real, (N,)>) {
    out.store(x.load().map(|x: Real| x * (-rate).exp()));
}

#[test]
fn agrees() {
    by_lane(&ramp(0.0, 5.0), |d, x, y| decay::launch(d, x, 0.5, y), |x| x * (-0.5_f32).exp());
}
