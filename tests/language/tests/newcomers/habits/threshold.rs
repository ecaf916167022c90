use crate::*;

#[tile_kernel]
fn midtones<N: Grid>(x: In<f32, (N,)>, out: Out<f32, (N,)>) {
    out.store(x.load().map(|x| if (0.25..0.75).contains(&x) { x } else { 0.0 }));
}

#[test]
fn agrees() {
    whole(&[0.0, 0.25, 0.5, 0.75], |d, x, y| midtones::launch(d, x, y), &[0.0, 0.25, 0.5, 0.0]);
}
