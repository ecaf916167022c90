use tile_core::prelude::*;

#[tile_kernel]
fn kernel<N: Grid>(x: In<i32, (N,)>, out: Out<f32, (N,)>) {
    out.store(x.load() as f32);
}

fn main() {}
