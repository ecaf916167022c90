use tile_core::prelude::*;

#[tile_kernel]
fn kernel<N: Grid>(x: In<f32, (N,)>) {
    let _ = x.load();
}

fn main() {}
