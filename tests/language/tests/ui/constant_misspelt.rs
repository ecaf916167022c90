use tile_core::prelude::*;

pub const SCALE: f32 = 2.0;

#[tile_kernel]
fn kernel<N: Grid>(x: In<f32, (N,)>, out: Out<f32, (N,)>) {
    out.store(x.load() * SCAEL);
}

fn main() {}
