use tile_core::prelude::*;

#[tile_fn]
fn third(items: [f32; 3]) -> f32 {
    items[3]
}

fn main() {}
