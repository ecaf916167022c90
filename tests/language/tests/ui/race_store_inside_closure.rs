use tile_core::prelude::*;

#[tile_kernel]
fn kernel<N: Grid>(x: In<f32, (N,)>, out: Out<f32, (N,)>) {
    let _ = x.load().map(|v| {
        out.store(splat(v));
        v
    });
}

fn main() {}
