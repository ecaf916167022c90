use tile_core::prelude::*;

#[tile_fn]
fn next(count: u32) -> u32 {
    count.checked_add(1).unwrap()
}

fn main() {}
