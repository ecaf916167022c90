use tile_core::prelude::*;

#[tile_kernel(crate = "tile_core")]
fn kernel<N: Grid>(x: In<i32, (N,)>, out: Out<i32, (N,)>) {
    out.store(x.load());
}

fn main() {}
