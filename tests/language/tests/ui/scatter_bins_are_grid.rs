use tile_core::prelude::*;

#[tile_kernel]
fn kernel<N: Grid, Bins: Grid>(x: In<i32, (N,)>, counts: Scatter<i32, (Bins,)>) {
    counts.add([x.load()], 1);
}

fn main() {}
