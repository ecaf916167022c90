use tile_core::prelude::*;

#[tile_kernel]
fn kernel<N: Grid>(x: In<u32, (N,)>, out: Out<u32, (N,)>) {
    out.store(x.load().checked_add(1).unwrap_or(0));
}

fn main() {}
