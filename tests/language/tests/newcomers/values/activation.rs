use crate::*;

#[derive(Clone, Copy, TileValue)]
enum Activation {
    Relu,
    Tanh,
}

#[tile_kernel]
fn activate<N: Grid>(x: In<f32, (N,)>, kind: Activation, out: Out<f32, (N,)>) {
    out.store(x.load().map(|x| match kind {
        Activation::Relu => x.max(0.0),
        Activation::Tanh => x.tanh(),
    }));
}

#[test]
fn agrees() {
    by_lane(&ramp(-2.0, 2.0), |d, x, y| activate::launch(d, x, Activation::Relu, y), |x| x.max(0.0));
    by_lane(&ramp(-2.0, 2.0), |d, x, y| activate::launch(d, x, Activation::Tanh, y), f32::tanh);
}
