use tile_core::prelude::*;

#[tile_fn]
pub fn sum(a: f32, b: f32) -> f32 {
    a + b
}

#[tile_kernel]
fn kernel<N: Grid>(x: In<f32, (N,)>, out: Out<f32, (N,)>) {
    out.store(x.load().map(sum));
}

fn main() {}
