use tile_core::prelude::*;

#[tile_fn(backward = slope)]
fn square(a: f32) -> f32 {
    a * a
}

#[tile_fn]
fn slope(a: f32, gradient: f32) -> f32 {
    2.0 * a * gradient
}

fn main() {}
