use tile_core::prelude::*;

#[tile_fn]
fn next(count: u32) -> u32 {
    count.strict_add(1)
}

fn main() {}
