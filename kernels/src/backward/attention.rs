//! Attention's gradients, from its scores made again and kept in memory.

use super::{of_result, wanted};
use crate::Attention;
use crate::product::kernels::attention_weights;
use crate::product::matmul::Product;
use crate::product::views::with_optional;
use tile_core::prelude::*;
use tile_core::{Kernel, Result, Shape, View, ViewMut};

pub(super) fn kernels() -> Vec<&'static Kernel> {
    vec![attention_products::kernel(), attention_backward::kernel()]
}

/// Scores need more bits than a half has.
#[tile_kernel(T = [f32, f16, bf16])]
fn attention_products<T: Float, B: Grid, Q: Grid, K: Grid, D: Whole>(
    x: In<T, (B, Q, D)>,
    other: In<T, (B, D, K)>,
    out: Out<f32, (B, Q, K)>,
) {
    out.store(x.load().dot::<D>(other.load()));
}

/// From the products of queries and keys and the gradient of the weights, to the weights and the gradient of the products.
#[tile_kernel(T = [f32, f16, bf16])]
fn attention_backward<T: Float, B: Grid, Q: Grid, K: Whole>(
    products: In<f32, (B, Q, K)>,
    grad_weights: In<f32, (B, Q, K)>,
    mask: In<T, (B, Q, K)>,
    masked: bool,
    causal: bool,
    scale: f32,
    weights: Out<T, (B, Q, K)>,
    grad_products: Out<T, (B, Q, K)>,
) {
    let powers = attention_weights(products.load(), mask, masked, causal, scale);
    let (grad, share) = (grad_weights.load(), powers.sum::<K>().maximum(1.0).recip());
    weights.store(powers * share);
    grad_products.store(powers * share * (grad - (powers * grad).sum::<K>() * share) * scale);
}

/// Swaps the last two of `rank` axes.
fn swapping(rank: usize) -> Vec<usize> {
    (0..rank - 2).chain([rank - 1, rank - 2]).collect()
}

/// `x @ otherᵀ`.
fn products<T: Float>(x: View<T>, other: View<T>) -> Result<Tensor<f32>> {
    let other = other.clone().permute(swapping(other.shape()?.len()));
    let product = Product::new(x.shape()?, other.shape()?)?;
    let (mut out, groups) = (Tensor::zeros(x.device(), product.shape)?, product.groups());
    let groups = groups.each_ref().map(Vec::as_slice);
    attention_products::launch(x.device(), x.group(&groups), other.group(&groups), out.as_view_mut().group(&groups))?;
    Ok(out)
}

/// Of [`attention`](crate::attention), whose mask gets none.
///
/// It needs scratch for all the scores of all heads, which are fewer than 2³¹: 16 bytes for each in `f32`, and 12 in `f16` or
/// `bf16`.
#[expect(clippy::too_many_arguments, reason = "the operator's own, and a gradient for each")]
pub fn attention<'g, 'a, 'k, 'v, T: Float>(
    grad: impl Into<View<'g, T>>,
    query: impl Into<View<'a, T>>,
    key: impl Into<View<'k, T>>,
    value: impl Into<View<'v, T>>,
    mask: Option<View<T>>,
    options: Attention,
    grad_query: Option<ViewMut<T>>,
    grad_key: Option<ViewMut<T>>,
    grad_value: Option<ViewMut<T>>,
) -> Result<()> {
    let (query, key, value) = (query.into(), key.into(), value.into());
    let (device, shapes) = (query.device(), [query.shape()?, key.shape()?, value.shape()?]);
    let heads = options.over(shapes[0], shapes[1], shapes[2])?;
    let grad_query = wanted("query", grad_query, shapes[0])?.map(|it| it.reshape(heads.cut(shapes[0])));
    let grad_key = wanted("key", grad_key, shapes[1])?.map(|it| it.reshape(heads.cut(shapes[1])));
    let grad_value = wanted("value", grad_value, shapes[2])?.map(|it| it.reshape(heads.cut(shapes[2])));
    let (grad, mask) =
        (heads.input(of_result("grad", grad, heads.shape)?)?, mask.map(|it| heads.mask(it)).transpose()?);
    let (query, key, value) = (heads.input(query)?, heads.input(key)?, heads.input(value)?);
    let count = heads.scores.iter().fold(1u128, |count, &extent| count.saturating_mul(extent as u128));
    if count > i32::MAX as u128 {
        let allowed = "below 2³¹ for its gradients: cut the batch into parts";
        return Err(tile_core::Error::argument("the number of attention's scores", count, allowed));
    }

    let shape = Shape::new([&heads.batch[..], &[heads.queries, heads.keys]].concat())?;
    let (rank, [mut weights, mut grad_products]) =
        (shape.len(), [Tensor::zeros(device, shape)?, Tensor::zeros(device, shape)?]);
    let groups: &[&[usize]] = &[&Vec::from_iter(0..rank - 2), &[rank - 2], &[rank - 1]];
    with_optional(mask, &query, |mask, masked| {
        let inputs = [products(query.clone(), key.clone())?, products(grad.clone(), value.clone())?];
        let ([products, grad_weights], mask) =
            (inputs.each_ref().map(|it| it.as_view().group(groups)), mask.broadcast(shape));
        let [weights, grad_products] = [&mut weights, &mut grad_products].map(|it| it.as_view_mut().group(groups));
        let (mask, causal, scale) = (mask.group(groups), options.causal, options.scale_for(heads.depth));
        attention_backward::launch(device, products, grad_weights, mask, masked, causal, scale, weights, grad_products)
    })?;
    Product::new(shape, value.shape()?)?.backward(grad, weights.as_view(), value, None, grad_value)?;
    let (key, grad_key) = (key.permute(swapping(rank)), grad_key.map(|it| it.permute(swapping(rank))));
    Product::new(query.shape()?, key.shape()?)?.backward(grad_products.as_view(), query, key, grad_query, grad_key)
}
