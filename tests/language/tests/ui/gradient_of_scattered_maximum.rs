use tile_core::prelude::*;

#[tile_kernel(gradient)]
fn highest<N: Grid, Bins: Whole>(x: In<f32, (N,)>, bins: In<i32, (N,)>, out: Scatter<f32, (Bins,)>) {
    out.max([bins.load()], x.load());
}

fn main() {}
