use tile_core::prelude::*;

#[tile_kernel]
fn kernel<N: Grid>(x: In<f32, (N,)>, radius: u32, out: Out<f32, (N,)>) {
    out.store(x.around([radius]).at([1]));
}

fn main() {}
