use tile_core::prelude::*;

#[tile_fn]
fn splat(x: i32) -> i32 {
    x + 1
}

#[tile_kernel]
fn kernel<N: Grid>(x: In<i32, (N,)>, out: Out<i32, (N,)>) {
    out.store(x.load() * splat(3_i32));
}

fn main() {}
