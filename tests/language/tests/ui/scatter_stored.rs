use tile_core::prelude::*;

#[tile_kernel]
fn kernel<N: Grid, Bins: Whole>(x: In<i32, (N,)>, counts: Scatter<i32, (Bins,)>) {
    counts.store(x.load());
}

fn main() {}
