use tile_core::prelude::*;

#[tile_kernel]
fn kernel<N: Grid>(x: In<f32, (N,)>) -> Tile<f32, (N,)> {
    x.load()
}

fn main() {}
