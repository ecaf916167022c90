use tile_core::prelude::*;

#[tile_kernel]
fn kernel<Row: Grid, Col: Whole>(x: In<f32, (Row, Col)>, out: Out<f32, (Row, Col)>, total: bool) {
    let y = if total { x.load().sum::<Col>() } else { x.load() };
    out.store(y);
}

fn main() {}
