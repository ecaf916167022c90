use tile_core::prelude::*;

#[tile_kernel]
fn kernel<N: Grid>(index: In<i32, (N,)>, x: InOut<f32, (N,)>) {
    x.store(x.gather([index.load()], 0.0));
}

fn main() {}
