use tile_core::prelude::*;

#[tile_kernel]
fn kernel<N: Grid>(x: In<i32, (N,)>, out: Out<i32, (N,)>) {
    let big = 2_000_000_000;
    out.store(x.load() + (big + big) / 4);
}

fn main() {}
