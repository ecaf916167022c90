//! Each of these sees all its batch axes as one. An input whose flag is `false` is not read.

use crate::functions;
use tile_core::prelude::*;

pub fn all() -> Vec<&'static tile_core::Kernel> {
    vec![matmul::kernel(), conv::kernel(), attention::kernel()]
}

#[tile_kernel(T = [f32, f16, bf16])]
pub fn matmul<T: Float, B: Grid, M: Grid, N: Grid, K: Whole>(
    x: In<T, (B, M, K)>,
    other: In<T, (B, K, N)>,
    bias: In<T, (N,)>,
    biased: bool,
    relu: bool,
    gelu: bool,
    out: Out<T, (B, M, N)>,
) {
    let product = x.load().dot::<K>(other.load());
    let y = if biased { product + bias.load() } else { product };
    let y = if relu { y.maximum(0.0) } else { y };
    out.store(if gelu { functions::gelu(y) } else { y });
}

/// `N` is batch and group, and `C` and `O` are the channels of one group.
#[tile_kernel(T = [f32, f16, bf16])]
pub fn conv<T: Float, N: Grid, O: Grid, C: Whole, D: Grid, H: Grid, W: Grid>(
    x: In<T, Rank<5>>,
    window: Window<(N, C, D, H, W)>,
    weight: In<T, (O, N, C, Tap, Tap, Tap)>,
    bias: In<T, (N, O)>,
    biased: bool,
    out: Out<T, (N, O, D, H, W)>,
) {
    let y = x.windows(window).border(Border::Constant(0.0)).dot::<C>(weight.taps()).to::<(N, O, D, H, W)>();
    out.store(if biased { y + bias.load().to::<(N, O, One, One, One)>() } else { y });
}

/// From the products of queries and keys to weights that are yet to be divided by their sum. The largest of a row is 1,
/// unless the row is wholly masked, when all are 0. So a caller bounds the sum below by 1.
#[tile_fn]
pub fn attention_weights<T: Float, B: Grid, Q: Grid, K: Whole>(
    products: Tile<f32, (B, Q, K)>,
    mask: In<T, (B, Q, K)>,
    masked: bool,
    causal: bool,
    scale: f32,
) -> Tile<f32, (B, Q, K)> {
    let scores = products * scale;
    let scores = if masked { scores + mask.load() } else { scores };
    let is_seen = scores.coord::<K>().le(scores.coord::<Q>());
    let scores = if causal { is_seen.select(scores, f32::NEG_INFINITY) } else { scores };
    (scores - scores.max::<K>().maximum(f32::MIN)).exp()
}

#[tile_kernel(T = [f32, f16, bf16])]
pub fn attention<T: Float, B: Grid, Q: Grid, K: Whole, D: Whole, E: Grid>(
    query: In<T, (B, Q, D)>,
    key: In<T, (B, K, D)>,
    value: In<T, (B, K, E)>,
    mask: In<T, (B, Q, K)>,
    masked: bool,
    causal: bool,
    scale: f32,
    out: Out<T, (B, Q, E)>,
) {
    let weights = attention_weights(query.load().dot::<D>(key.load()), mask, masked, causal, scale);
    out.store(weights.dot::<K>(value.load()) / weights.sum::<K>().maximum(1.0));
}
