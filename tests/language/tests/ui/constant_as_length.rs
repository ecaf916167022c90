use tile_core::prelude::*;

pub const SIZE: usize = 3;

#[tile_kernel]
fn kernel<N: Grid>(x: In<f32, (N,)>, out: Out<f32, (N,)>) {
    out.store(x.load() * [2.0; SIZE][0]);
}

fn main() {}
