use tile_core::prelude::*;

#[tile_fn]
fn is_small(x: f32) -> bool {
    x < 1.0
}

#[tile_kernel]
fn kernel<N: Grid>(x: In<f32, (N,)>, out: Out<f32, (N,)>) {
    out.store(x.load().map(is_small).cast::<f32>());
}

fn main() {}
