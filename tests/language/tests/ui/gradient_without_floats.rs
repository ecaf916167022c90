use tile_core::prelude::*;

#[tile_kernel(gradient)]
fn best<Row: Grid, Col: Whole>(x: In<f32, (Row, Col)>, out: Out<i32, (Row,)>) {
    out.store(x.load().argmax::<Col>());
}

fn main() {}
