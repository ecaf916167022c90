use tile_core::prelude::*;

#[tile_kernel]
fn kernel<Row: Grid, Col: Whole>(x: In<f32, (Row, Col)>, out: Out<f32, (Row, Col)>, total: Out<f32, (Col,)>) {
    out.store(x.load());
    total.store(total.full(0.0));
}

fn main() {}
