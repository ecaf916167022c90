use tile_core::prelude::*;

#[tile_fn(backward = slope)]
fn product(a: f32, b: f32) -> f32 {
    a * b
}

#[tile_fn]
fn slope(_a: f32, b: f32, _result: f32, gradient: f32) -> f32 {
    gradient * b
}

fn main() {}
