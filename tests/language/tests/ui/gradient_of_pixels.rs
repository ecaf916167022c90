use tile_core::prelude::*;

#[tile_kernel(gradient)]
fn red<N: Grid>(pixels: In<[f32; 3], (N,)>, out: Out<f32, (N,)>) {
    out.store(pixels.load().map(|pixel| pixel[0]));
}

fn main() {}
