use tile_core::prelude::*;

#[tile_kernel]
fn kernel<Row: Grid, Col: Whole>(x: In<f32, (Row, Col)>, out: Out<f32, (Row,)>) {
    let mut y = x.load();
    y = y.sum::<Col>();
    out.store(y);
}

fn main() {}
