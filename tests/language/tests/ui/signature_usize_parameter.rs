use tile_core::prelude::*;

#[tile_kernel]
fn kernel<N: Grid>(count: usize, out: Out<f32, (N,)>) {
    out.store(out.full(count as f32));
}

fn main() {}
