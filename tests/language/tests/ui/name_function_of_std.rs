use tile_core::prelude::*;

#[tile_fn]
fn zero(count: u32) -> u32 {
    std::convert::identity(count)
}

fn main() {}
