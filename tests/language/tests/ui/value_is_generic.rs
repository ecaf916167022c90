use tile_core::prelude::*;

#[derive(Clone, Copy, TileValue)]
pub struct Pair<T>(T, T);

fn main() {}
