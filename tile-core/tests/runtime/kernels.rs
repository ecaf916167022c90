//! What the tests launch.

use tile_core::prelude::*;

#[tile_kernel(T = [f32, f16, i32])]
pub fn add<T: Num, Row: Grid, Col: Grid>(x: In<T, (Row, Col)>, y: In<T, (Row, Col)>, out: Out<T, (Row, Col)>) {
    out.store(x.load() + y.load());
}

#[tile_kernel]
pub fn advance<N: Grid>(step: u32, state: InOut<u32, (N,)>) {
    state.store(state.load() * 31_u32 + step);
}

#[tile_kernel]
pub fn row_sums<Row: Grid, Col: Whole>(x: In<f32, (Row, Col)>, out: Out<f32, (Row,)>) {
    out.store(x.load().sum::<Col>());
}
