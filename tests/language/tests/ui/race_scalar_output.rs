use tile_core::prelude::*;

#[tile_kernel]
fn kernel<N: Grid>(x: In<f32, (N,)>, total: InOut<f32, ()>) {
    total.store(total.load() + x.load().sum::<N>());
}

fn main() {}
