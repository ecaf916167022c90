use tile_core::prelude::*;

#[tile_kernel]
fn kernel<Row: Grid, Col: Grid>(x: In<f32, (Row, Col)>, y: In<f32, (Col, Row)>, out: Out<f32, (Row, Col)>) {
    out.store(x.load() + y.load());
}

fn main() {}
