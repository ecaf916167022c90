use tile_core::prelude::*;

#[tile_fn]
pub fn twice(f: impl Fn(f32) -> f32, x: f32) -> f32 {
    f(f(x))
}

fn main() {}
