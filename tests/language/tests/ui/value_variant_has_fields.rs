use tile_core::prelude::*;

#[derive(Clone, Copy, TileValue)]
pub enum Shape {
    Point,
    Circle(f32),
}

fn main() {}
