use tile_core::prelude::*;

#[tile_kernel(gradient)]
fn product<N: Grid>(x: In<f32, (N,)>, out: Out<f32, (N,)>) {
    out.store(x.around([1]).reduce(1.0, |a, b| a * b));
}

fn main() {}
