use tile_core::prelude::*;

#[tile_kernel]
fn kernel<N: Grid>(x: In<i32, Rank<1>>, window: Window<(N,)>, out: Out<i32, (N,)>) {
    out.store(x.windows(window).window_count().sum());
}

fn main() {}
