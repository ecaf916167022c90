use tile_core::prelude::*;

#[tile_fn]
pub fn bump(x: &mut f32) -> f32 {
    *x += 1.0;
    *x
}

fn main() {}
