use tile_core::prelude::*;

const RADIUS: usize = 1;

#[tile_kernel]
fn kernel<N: Grid>(x: In<f32, (N,)>, out: Out<f32, (N,)>) {
    out.store(x.around([RADIUS]).at([2]));
}

fn main() {}
