use tile_core::prelude::*;

#[tile_fn]
pub fn twice<F: Fn(f32) -> f32>(f: F, x: f32) -> f32 {
    f(f(x))
}

fn main() {}
