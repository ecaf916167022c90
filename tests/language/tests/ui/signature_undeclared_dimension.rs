use tile_core::prelude::*;

#[tile_kernel]
fn kernel<Row: Grid>(x: In<f32, (Row, Col)>, out: Out<f32, (Row, Col)>) {
    out.store(x.load());
}

fn main() {}
