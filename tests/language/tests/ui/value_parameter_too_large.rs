use tile_core::prelude::*;

#[tile_kernel]
fn kernel<N: Grid>(x: In<f32, (N,)>, table: [f32; 300], out: Out<f32, (N,)>) {
    out.store(x.load() * table[0]);
}

fn main() {}
