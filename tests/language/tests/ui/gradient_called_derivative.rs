use tile_core::prelude::*;

#[tile_fn(derivative = slope)]
fn square(a: f32) -> f32 {
    a * a
}

fn main() {}
