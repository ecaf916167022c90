use tile_core::prelude::*;

#[tile_kernel]
fn kernel<N: Grid, C: Whole>(x: In<f32, (N, C)>, out: Out<f32, (N,)>) {
    out.store(x.load().at(1));
}

fn main() {}
