use tile_core::prelude::*;

#[tile_fn]
fn half_of(x: f32) -> f32 {
    x / 2
}

#[tile_kernel]
fn kernel<N: Grid>(x: In<f32, (N,)>, out: Out<f32, (N,)>) {
    out.store(x.load().map(half_of));
}

fn main() {}
