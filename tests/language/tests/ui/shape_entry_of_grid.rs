use tile_core::prelude::*;

#[tile_kernel]
fn kernel<N: Grid, C: Grid>(x: In<f32, (N, C)>, out: Out<f32, (N, C)>) {
    out.store(x.load() - x.load().at::<C>(0));
}

fn main() {}
