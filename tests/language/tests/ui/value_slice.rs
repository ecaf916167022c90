use tile_core::prelude::*;

#[tile_fn]
fn rest(items: [f32; 3]) -> f32 {
    items[1..].iter().sum::<f32>()
}

fn main() {}
