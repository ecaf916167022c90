use tile_core::prelude::*;

#[tile_kernel]
fn kernel<N: Grid>(x: In<i32, (N,)>, out: Out<f32, (N,)>) {
    out.store(x.load().map(|i| [0.5, 1.5][i as usize]));
}

fn main() {}
