use tile_core::prelude::*;

#[tile_kernel]
pub struct Kernel(pub Device);

fn main() {}
