use crate::*;

#[tile_kernel]
fn dilate<N: Grid>(x: In<f32, (N,)>, radius: u32, out: Out<f32, (N,)>) {
    out.store(x.around([radius]).max());
}

#[test]
fn agrees() {
    let x = ramp(0.0, 1.0);
    let expected = Vec::from_iter((0..x.len()).map(|i| x[(i + 3).min(x.len() - 1)]));
    whole(&x, |d, x, y| dilate::launch(d, x, 3, y), &expected);
}
