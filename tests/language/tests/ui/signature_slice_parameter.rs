use tile_core::prelude::*;

#[tile_kernel]
fn kernel<N: Grid>(x: &[f32], out: Out<f32, (N,)>) {
    out.store(out.full(x[0]));
}

fn main() {}
