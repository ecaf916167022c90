use tile_core::prelude::*;

type Half = f16;

#[tile_kernel]
fn kernel<N: Grid>(x: In<Half, (N,)>, out: Out<Half, (N,)>) {
    out.store(x.load());
}

fn main() {}
