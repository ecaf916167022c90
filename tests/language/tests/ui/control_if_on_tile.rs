use tile_core::prelude::*;

#[tile_kernel]
fn kernel<N: Grid>(x: In<f32, (N,)>, out: Out<f32, (N,)>) {
    let y = if x.load().gt(0.0) { x.load() } else { -x.load() };
    out.store(y);
}

fn main() {}
