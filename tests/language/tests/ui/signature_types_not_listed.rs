use tile_core::prelude::*;

#[tile_kernel]
fn kernel<T: Float, N: Grid>(x: In<T, (N,)>, out: Out<T, (N,)>) {
    out.store(x.load());
}

fn main() {}
