use tile_core::prelude::*;

#[tile_kernel]
fn kernel<Row: Grid, Col: Whole>(x: In<f32, (Row, Col)>, out: Out<f32, (Row, Col)>, clear: bool) {
    let y = if clear { 0.0 } else { x.load() };
    out.store(y);
}

fn main() {}
