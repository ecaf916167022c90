use tile_core::prelude::*;

#[tile_kernel]
fn kernel<N: Grid, C: Whole>(x: In<f32, (N, C)>, labels: In<i32, (N,)>, out: Out<f32, (N,)>) {
    out.store(x.load().at::<C>(labels.load()));
}

fn main() {}
