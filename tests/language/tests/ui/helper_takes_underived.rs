use tile_core::prelude::*;

#[derive(Clone, Copy)]
struct Point {
    x: f32,
}

#[tile_fn]
fn first(point: Point) -> f32 {
    point.x
}

fn main() {}
