use tile_core::prelude::*;

pub struct Filter;

impl Filter {
    #[tile_fn]
    fn double(x: f32) -> f32 {
        2.0 * x
    }
}

fn main() {}
