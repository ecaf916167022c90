use tile_core::prelude::*;

#[tile_kernel(gradient)]
fn halve<N: Grid>(x: In<f32, (N,)>, out: Out<f32, (N,)>) {
    out.store(x.load().map(|x| f32::from_bits(x.to_bits() - (1 << 23))));
}

pub fn train(x: &Tensor<f32>, dx: &mut Tensor<f32>) -> tile_core::Result<()> {
    halve::backward(x.device(), x, x, Some(dx.as_view_mut()))
}

fn main() {}
