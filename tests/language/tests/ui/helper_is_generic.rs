use tile_core::prelude::*;

#[tile_fn]
fn same<T: Float>(x: T) -> T {
    x
}

fn main() {}
