use tile_core::prelude::*;

#[tile_kernel]
fn kernel<N: Grid>(x: In<f32, (N,)>, out: Out<f32, (N,)>) {
    out.store(x.load().cumsum::<N>());
}

fn main() {}
