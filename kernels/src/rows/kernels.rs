use tile_core::prelude::*;

pub fn all() -> Vec<&'static tile_core::Kernel> {
    vec![softmax::kernel(), layer_norm::kernel(), rms_norm::kernel(), bias_gelu::kernel(), transpose::kernel()]
}

#[tile_kernel(T = [f32, f16, bf16])]
pub fn softmax<T: Float, Row: Grid, Col: Whole>(x: In<T, (Row, Col)>, out: Out<T, (Row, Col)>) {
    let x = x.load();
    let e = (x - x.max::<Col>()).exp();
    out.store(e * e.sum::<Col>().recip());
}

/// The variance is taken about the mean, so a large offset does not cancel it away. In a constant row the mean's
/// rounding error is all that is left, and must not be scaled up.
#[tile_kernel(T = [f32, f16, bf16])]
pub fn layer_norm<T: Float, Row: Grid, Col: Whole>(
    x: In<T, (Row, Col)>,
    weight: In<T, (Col,)>,
    bias: In<T, (Col,)>,
    eps: f32,
    out: Out<T, (Row, Col)>,
) {
    let x = x.load();
    let (count, bits) = (len::<Col>(), x.to_bits().cast::<i32>());
    let mean = x.sum::<Col>() / count as f32;
    // Integer sums wrap but do not round, so this is the value of a constant row, with no further level of sums.
    let near = mean.to_bits().cast::<i32>();
    let constant = near + (bits.sum::<Col>() - near * count) / count;
    let varies = bits.ne(constant).cast::<u32>().sum::<Col>().ne(0);
    let centred = x - mean;
    let variance = (centred * centred).sum::<Col>() / count as f32;
    out.store(centred * varies.select((variance + eps).sqrt().recip(), 0.0) * weight.load() + bias.load());
}

#[tile_kernel(T = [f32, f16, bf16])]
pub fn rms_norm<T: Float, Row: Grid, Col: Whole>(
    x: In<T, (Row, Col)>,
    weight: In<T, (Col,)>,
    eps: f32,
    out: Out<T, (Row, Col)>,
) {
    let x = x.load();
    let mean_square = (x * x).sum::<Col>() / len::<Col>() as f32;
    out.store(x * (mean_square + eps).sqrt().recip() * weight.load());
}

/// `(1 + tanh(u)) / 2` is `1 / (1 + exp(-2u))`, which is cheaper and keeps its accuracy in the tail.
#[tile_kernel(T = [f32, f16, bf16])]
pub fn bias_gelu<T: Float, Row: Grid, Col: Grid>(x: In<T, (Row, Col)>, bias: In<T, (Col,)>, out: Out<T, (Row, Col)>) {
    // -2 · √(2/π) · log₂ e
    const LINEAR: f32 = -2.302_208_2;
    const CUBIC: f32 = 0.044_715 * LINEAR;
    out.store((x.load() + bias.load()).map(|v| v / ((v * (v * v * CUBIC + LINEAR)).exp2() + 1.0)));
}

#[tile_kernel(T = [f32, f16, bf16, i32, u32, u8])]
pub fn transpose<T: Element, Row: Grid, Col: Grid>(x: In<T, (Row, Col)>, out: Out<T, (Col, Row)>) {
    out.store(x.load());
}
