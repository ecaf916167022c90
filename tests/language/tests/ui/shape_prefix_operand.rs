use tile_core::prelude::*;

#[tile_kernel]
fn kernel<Row: Grid, Col: Grid>(x: In<f32, (Row, Col)>, bias: In<f32, (Row,)>, out: Out<f32, (Row, Col)>) {
    out.store(x.load() + bias.load());
}

fn main() {}
