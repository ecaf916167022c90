use tile_core::prelude::*;

#[tile_fn]
pub fn double(x: f32) -> f32 {
    2.0 * x
}

#[tile_kernel]
fn kernel<N: Grid>(x: In<f32, (N,)>, out: Out<f32, (N,)>) {
    out.store(x.load().map(doubel));
}

fn main() {}
