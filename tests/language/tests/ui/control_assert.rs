use tile_core::prelude::*;

#[tile_kernel]
fn kernel<N: Grid>(x: In<f32, (N,)>, out: Out<f32, (N,)>, scale: f32) {
    assert!(scale > 0.0);
    out.store(x.load() * scale);
}

fn main() {}
