use tile_core::prelude::*;

#[tile_kernel]
fn kernel<N: Grid>(x: InOut<f32, (N,)>) {
    x.store(x.around([1]).sum());
}

fn main() {}
