use tile_core::prelude::*;

fn double(x: f32) -> f32 {
    2.0 * x
}

#[tile_fn]
fn quadruple(x: f32) -> f32 {
    double(double(x))
}

fn main() {}
