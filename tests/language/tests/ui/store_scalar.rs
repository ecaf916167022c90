use tile_core::prelude::*;

#[tile_kernel]
fn kernel<N: Grid>(out: Out<f32, (N,)>) {
    out.store(1.0);
}

fn main() {}
