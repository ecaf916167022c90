//! Functions to call inside your own kernels. The operators' kernels are made of them.
//!
//! Those on tiles work along the last dimension, whatever comes before it. A kernel with `gradient` can call them.
//!
//! ```
//! use tile_core::prelude::*;
//! use tile_kernels::functions::{gelu, rms_norm, uniform};
//!
//! #[tile_kernel]
//! fn norm_gelu_dropout<Row: Grid, Col: Whole>(x: In<f32, (Row, Col)>, seed: u32, out: Out<f32, (Row, Col)>) {
//!     let y = gelu(rms_norm(x.load(), 1e-6));
//!     let index = y.coord::<Row>() * len::<Col>() + y.coord::<Col>();
//!     out.store(uniform(seed, index.cast::<u32>()).lt(0.1).select(0.0, y / 0.9));
//! }
//! ```

use tile_core::prelude::*;

/// `exp(x)` over its sum along `D`.
#[tile_fn]
pub fn softmax<D: Whole>(x: Tile<f32, (D,)>) -> Tile<f32, (D,)> {
    let e = (x - x.max::<D>().stop_gradient()).exp();
    e * e.sum::<D>().recip()
}

/// `(x - mean) / sqrt(variance + eps)` along `D`, with no weight or bias. It is 0 where all of `x` is equal.
#[tile_fn(backward = layer_norm_backward)]
pub fn layer_norm<D: Whole>(x: Tile<f32, (D,)>, eps: f32) -> Tile<f32, (D,)> {
    let (count, bits) = (len::<D>(), x.to_bits().cast::<i32>());
    let mean = x.sum::<D>() / count as f32;
    // In a constant row the mean's rounding error is all that is left, and must not be scaled up. Integer sums wrap but
    // do not round, so this is the value of such a row, with no further level of sums.
    let near = mean.to_bits().cast::<i32>();
    let constant = near + (bits.sum::<D>() - near * count) / count;
    let varies = bits.ne(constant).cast::<u32>().sum::<D>().ne(0);
    // The variance is taken about the mean, so a large offset does not cancel it away.
    let centred = x - mean;
    let variance = (centred * centred).sum::<D>() / count as f32;
    centred * varies.select((variance + eps).sqrt().recip(), 0.0)
}

/// The test for a constant row hides how such a row answers a change.
#[tile_fn]
fn layer_norm_backward<D: Whole>(
    x: Tile<f32, (D,)>,
    eps: f32,
    y: Tile<f32, (D,)>,
    grad: Tile<f32, (D,)>,
) -> Tile<f32, (D,)> {
    let count = len::<D>() as f32;
    let centred = x - x.sum::<D>() / count;
    let (scale, along) = (((centred * centred).sum::<D>() / count + eps).sqrt().recip(), (grad * y).sum::<D>());
    (grad - (grad.sum::<D>() + y * along) / count) * scale
}

/// `x / sqrt(mean(x²) + eps)` along `D`, with no weight.
#[tile_fn]
pub fn rms_norm<D: Whole>(x: Tile<f32, (D,)>, eps: f32) -> Tile<f32, (D,)> {
    let mean_square = (x * x).sum::<D>() / len::<D>() as f32;
    x * (mean_square + eps).sqrt().recip()
}

/// `x · Φ(x)`, where `Φ(x) = (1 + erf(x / √2)) / 2`: PyTorch's `gelu`.
#[tile_fn(backward = gelu_backward)]
pub fn gelu(x: f32) -> f32 {
    x * normal_cdf(x)
}

#[tile_fn]
pub(crate) fn gelu_backward(x: f32, _y: f32, grad: f32) -> f32 {
    // 1 / √(2π)
    const DENSITY: f32 = 0.398_942_3;
    // Beyond this the density is 0, and its product with an infinity would be NaN.
    let near = x.clamp(-16.0, 16.0);
    grad * (normal_cdf(x) + near * DENSITY * (near * near * -0.5).exp())
}

/// `Φ(x)`.
#[tile_fn]
fn normal_cdf(x: f32) -> f32 {
    // A minimax fit of log₂ Φ(-t). It gives Φ to 7e-8, and keeps falling.
    let t = x.abs().min(16.0);
    let high = ((-1.664_551e-6 * t + 2.705_083_5e-5) * t - 1.354_220_6e-4) * t - 2.412_492_8e-4;
    let slope = (((high * t + 7.176_575_7e-3) * t - 0.052_559_04) * t - 0.459_192_4) * t - 1.151_106_5;
    let tail = (slope * t - 1.0).exp2();
    if x < 0.0 { tail } else { 1.0 - tail }
}

/// PyTorch's `gelu` with `approximate="tanh"`.
#[tile_fn(backward = gelu_tanh_backward)]
pub fn gelu_tanh(x: f32) -> f32 {
    // -2 · √(2/π) · log₂ e
    const LINEAR: f32 = -2.302_208_2;
    const CUBIC: f32 = 0.044_715 * LINEAR;
    // `(1 + tanh(u)) / 2` is `1 / (1 + exp(-2u))`, which is cheaper and keeps its accuracy in the tail.
    x / ((x * (x * x * CUBIC + LINEAR)).exp2() + 1.0)
}

/// The derived one would divide one infinity by another in the tail.
#[tile_fn]
fn gelu_tanh_backward(x: f32, _y: f32, grad: f32) -> f32 {
    // 2 · √(2/π)
    const LINEAR: f32 = 1.595_769_2;
    const CUBIC: f32 = 0.044_715 * LINEAR;
    // Beyond this the slope is 0 or 1.
    let x = x.clamp(-12.0, 12.0);
    let smaller = (-(x * (x * x * CUBIC + LINEAR)).abs()).exp();
    let larger = 1.0 / (1.0 + smaller);
    let logistic = if x < 0.0 { smaller * larger } else { larger };
    grad * (logistic + x * smaller * larger * larger * (3.0 * CUBIC * x * x + LINEAR))
}

/// Random bits for each pair of a key and a counter, the same on every device: Threefry-2×32 with 20 rounds, of Salmon,
/// Moraes, Dror and Shaw. It is not for cryptography.
#[tile_fn]
pub fn random_bits(key: [u32; 2], counter: [u32; 2]) -> [u32; 2] {
    const ROTATIONS: [[u32; 4]; 2] = [[13, 15, 26, 6], [17, 29, 16, 24]];
    let keys = [key[0], key[1], key[0] ^ key[1] ^ 0x1bd1_1bda];
    let (mut a, mut b) = (counter[0] + keys[0], counter[1] + keys[1]);
    for group in 0..5 {
        for rotation in ROTATIONS[group % 2] {
            a += b;
            b = b.rotate_left(rotation) ^ a;
        }
        a += keys[(group + 1) % 3];
        b += keys[(group + 2) % 3] + group as u32 + 1;
    }
    [a, b]
}

/// A multiple of 2⁻²⁴ in `0.0..1.0`, from [`random_bits`].
#[tile_fn]
pub fn uniform(seed: u32, counter: u32) -> f32 {
    (random_bits([seed, 0], [counter, 0])[0] >> 8) as f32 * (f32::EPSILON / 2.0)
}
