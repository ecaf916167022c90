use tile_core::prelude::*;

#[tile_kernel]
fn kernel<Row: Grid, Col: Whole>(x: In<f32, (Row, Col)>, out: Out<f32, (Row,)>) {
    out.store(x.load().reduce::<Col>(1, |a, b| a * b));
}

fn main() {}
