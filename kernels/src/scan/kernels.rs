use tile_core::prelude::*;

pub fn all() -> Vec<&'static tile_core::Kernel> {
    vec![cumsum::kernel(), cummax::kernel()]
}

#[tile_kernel(gradient, T = [f32, f16, bf16, i32, u32])]
pub fn cumsum<T: Num, Row: Grid, Col: Whole>(x: In<T, (Row, Col)>, out: Out<T, (Row, Col)>) {
    out.store(x.load().cumsum::<Col>());
}

#[tile_kernel(T = [f32, f16, bf16, i32, u32])]
pub fn cummax<T: Num, Row: Grid, Col: Whole>(x: In<T, (Row, Col)>, out: Out<T, (Row, Col)>) {
    out.store(x.load().cummax::<Col>());
}
