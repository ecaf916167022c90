#![deny(deprecated)]

#[tile_core::tile_fn]
#[test]
fn one() -> f32 {
    1.0
}

fn main() {}
