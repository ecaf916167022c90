use tile_core::prelude::*;

#[tile_fn]
fn double(x: Tile<f32, ()>) -> Tile<f32, ()> {
    x * 2.0
}

fn main() {}
