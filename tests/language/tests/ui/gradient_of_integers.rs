use tile_core::prelude::*;

#[tile_kernel(gradient(counts))]
fn scale<N: Grid>(x: In<f32, (N,)>, counts: In<i32, (N,)>, out: Out<f32, (N,)>) {
    out.store(x.load() * counts.load().cast::<f32>());
}

fn main() {}
