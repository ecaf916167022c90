use tile_core::prelude::*;

#[tile_kernel]
fn kernel<const N: usize>(x: In<f32, (N,)>, out: Out<f32, (N,)>) {
    out.store(x.load());
}

fn main() {}
