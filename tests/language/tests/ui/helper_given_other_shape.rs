use tile_core::prelude::*;

#[tile_fn]
pub fn centred<D: Whole>(x: Tile<f32, (D,)>) -> Tile<f32, (D,)> {
    x - x.max::<D>()
}

#[tile_kernel]
fn kernel<Row: Whole, Col: Whole>(x: In<f32, (Row, Col)>, out: Out<f32, (Row, Col)>) {
    out.store(centred(x.load().sum::<Col>()));
}

fn main() {}
