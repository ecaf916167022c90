use tile_core::prelude::*;

#[tile_kernel]
fn kernel<N: Grid>(x: In<f32, (N,)>, out: Out<[u8; 4], (N,)>) {
    out.store(x.load().cast::<[u8; 4]>());
}

fn main() {}
