use tile_core::prelude::*;

#[tile_kernel]
fn kernel<Row: Grid, Col: Grid>(x: In<f32, (Row, Col)>, out: Out<f32, (Row, Col)>) {
    out.store(x.load() - x.load().max::<Col>());
}

fn main() {}
