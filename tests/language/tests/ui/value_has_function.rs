use tile_core::prelude::*;

#[derive(Clone, Copy, TileValue)]
pub struct Vec2 {
    x: f32,
    y: f32,
}

#[tile_kernel]
fn kernel<N: Grid>(x: In<f32, (N,)>, out: Out<f32, (N,)>) {
    out.store(x.load().map(|x| Vec2::new(x, 1.0).x));
}

fn main() {}
