use tile_core::prelude::*;

#[tile_kernel]
fn kernel<N: Grid>(x: In<f32, (N,)>, out: Out<f32, (N,)>) {
    let y = x.load();
    y += 1.0;
    out.store(y);
}

fn main() {}
