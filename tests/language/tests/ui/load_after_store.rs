use tile_core::prelude::*;

#[tile_kernel]
fn kernel<N: Grid>(x: InOut<f32, (N,)>, out: Out<f32, (N,)>) {
    x.store(x.load() * 2.0);
    out.store(x.load());
}

fn main() {}
