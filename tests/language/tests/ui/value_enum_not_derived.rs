use tile_core::prelude::*;

pub enum Side {
    Left,
}

#[tile_kernel]
fn kernel<N: Grid>(x: In<f32, (N,)>, out: Out<f32, (N,)>) {
    out.store(x.load() * (Side::Left as i32 as f32));
}

fn main() {}
