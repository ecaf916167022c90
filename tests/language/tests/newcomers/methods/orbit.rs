use crate::*;

#[tile_kernel]
fn orbit<N: Grid>(angle: In<f32, (N,)>, out: Out<f32, (N,)>) {
    out.store(angle.load().map(|angle| {
        let (sin, cos) = angle.sin_cos();
        (3.0 * cos - sin).rem_euclid(2.5)
    }));
}

#[test]
fn agrees() {
    by_lane(&ramp(-3.0, 3.0), |d, x, y| orbit::launch(d, x, y), |a| (3.0 * a.cos() - a.sin()).rem_euclid(2.5));
}
