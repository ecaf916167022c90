use tile_core::prelude::*;

#[tile_fn]
pub fn weight(class: u32) -> f32 {
    class as f32
}

#[tile_kernel]
fn kernel<N: Grid>(x: In<f32, (N,)>, out: Out<f32, (N,)>) {
    out.store(x.load().gt(0.0).select(1, 0).map::<f32>(weight));
}

fn main() {}
