use crate::functions;
use tile_core::prelude::*;

pub fn all() -> Vec<&'static tile_core::Kernel> {
    vec![softmax::kernel(), layer_norm::kernel(), rms_norm::kernel(), bias_gelu::kernel(), transpose::kernel()]
}

#[tile_kernel(gradient, T = [f32, f16, bf16])]
pub fn softmax<T: Float, Row: Grid, Col: Whole>(x: In<T, (Row, Col)>, out: Out<T, (Row, Col)>) {
    out.store(functions::softmax(x.load()));
}

#[tile_kernel(T = [f32, f16, bf16])]
pub fn layer_norm<T: Float, Row: Grid, Col: Whole>(
    x: In<T, (Row, Col)>,
    weight: In<T, (Col,)>,
    bias: In<T, (Col,)>,
    eps: f32,
    out: Out<T, (Row, Col)>,
) {
    out.store(functions::layer_norm(x.load(), eps) * weight.load() + bias.load());
}

#[tile_kernel(T = [f32, f16, bf16])]
pub fn rms_norm<T: Float, Row: Grid, Col: Whole>(
    x: In<T, (Row, Col)>,
    weight: In<T, (Col,)>,
    eps: f32,
    out: Out<T, (Row, Col)>,
) {
    out.store(functions::rms_norm(x.load(), eps) * weight.load());
}

#[tile_kernel(gradient, T = [f32, f16, bf16])]
pub fn bias_gelu<T: Float, Row: Grid, Col: Grid>(x: In<T, (Row, Col)>, bias: In<T, (Col,)>, out: Out<T, (Row, Col)>) {
    out.store(functions::gelu_tanh(x.load() + bias.load()));
}

#[tile_kernel(T = [f32, f16, bf16, i32, u32, u8])]
pub fn transpose<T: Element, Row: Grid, Col: Grid>(x: In<T, (Row, Col)>, out: Out<T, (Col, Row)>) {
    out.store(x.load());
}
