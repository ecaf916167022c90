use tile_core::prelude::*;

#[tile_kernel]
fn kernel<N: Grid>(x: In<[u8; 4], (N,)>, out: Out<f32, (N,)>) {
    out.store(x.load().cast::<f32>());
}

fn main() {}
