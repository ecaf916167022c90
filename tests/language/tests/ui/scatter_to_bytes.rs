use tile_core::prelude::*;

#[tile_kernel]
fn kernel<N: Grid, Bins: Whole>(x: In<i32, (N,)>, counts: Scatter<u8, (Bins,)>) {
    counts.add([x.load()], 1);
}

fn main() {}
