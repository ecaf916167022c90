use crate::*;

#[tile_kernel]
fn biased<N: Grid>(x: In<f32, (N,)>, bias: Option<In<f32, (N,)>>, out: Out<f32, (N,)>) {
    let mut y = x.load();
    if let Some(bias) = bias {
        y += bias.load();
    }
    out.store(y);
}

#[test]
fn agrees() {
    by_lane(&ramp(-2.0, 2.0), |d, x, y| biased::launch(d, x, Some(x), y), |x| x + x);
    by_lane(&ramp(-2.0, 2.0), |d, x, y| biased::launch(d, x, None, y), |x| x);
}
