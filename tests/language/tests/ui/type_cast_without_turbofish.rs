use tile_core::prelude::*;

#[tile_kernel]
fn kernel<N: Grid>(x: In<i32, (N,)>, out: Out<f32, (N,)>) {
    let y: Tile<f32, (N,)> = x.load().cast();
    out.store(y);
}

fn main() {}
