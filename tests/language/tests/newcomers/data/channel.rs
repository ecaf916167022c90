use crate::*;

#[tile_kernel]
fn green<N: Grid, C: Whole>(pixels: In<f32, (N, C)>, out: Out<f32, (N,)>) {
    out.store(pixels.load().at::<C>(1));
}

#[test]
fn agrees() {
    let launch = |d: &Device, x: &Tensor<f32>, y: &mut Tensor<f32>| green::launch(d, &x.reshape([2, 3])?, y);
    whole(&[1.0, 2.0, 3.0, 4.0, 5.0, 6.0], launch, &[2.0, 5.0]);
}
