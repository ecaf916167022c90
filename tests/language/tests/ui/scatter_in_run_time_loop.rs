use tile_core::prelude::*;

#[tile_kernel]
fn kernel<N: Grid, Bins: Whole>(x: In<i32, (N,)>, turns: i32, counts: Scatter<i32, (Bins,)>) {
    for turn in 0..turns {
        counts.add([x.load() + turn], 1);
    }
}

fn main() {}
