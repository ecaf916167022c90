//! The gradients of softmax, the norms, GELU and transposition.

use super::{gradient_of, of_result, or_scratch, wanted};
use crate::rows::kernels;
use crate::rows::operators::{checked_eps, per_column};
use crate::{Axes, transpose_into, transpose_shape};
use tile_core::prelude::*;
use tile_core::{Kernel, Result, Shape, View, ViewMut};

pub(super) fn kernels() -> Vec<&'static Kernel> {
    let norms = vec![norm_backward::kernel(), norm_moments::kernel(), norm_weights_backward::kernel()];
    [kernels::softmax::backward_kernels(), kernels::bias_gelu::backward_kernels(), norms].concat()
}

/// What a norm takes from a row, which is 0 unless it `is_centred`, and what it then multiplies the row by.
#[tile_fn]
fn mean_and_scale<D: Whole>(x: Tile<f32, (D,)>, eps: f32, is_centred: bool) -> (Tile<f32, (One,)>, Tile<f32, (One,)>) {
    let count = len::<D>() as f32;
    let mean = if is_centred { x.sum::<D>() / count } else { splat(0.0).to::<(One,)>() };
    let centred = x - mean;
    (mean, ((centred * centred).sum::<D>() / count + eps).sqrt().recip())
}

/// Each row's mean and scale are kept for the weights' gradients.
#[tile_kernel(T = [f32, f16, bf16])]
fn norm_backward<T: Float, Row: Grid, Col: Whole>(
    grad: In<T, (Row, Col)>,
    x: In<T, (Row, Col)>,
    weight: In<T, (Col,)>,
    eps: f32,
    is_centred: bool,
    grad_x: Out<T, (Row, Col)>,
    moments: Out<[f32; 2], (Row, One)>,
) {
    let (grad, x, count) = (grad.load() * weight.load(), x.load(), len::<Col>() as f32);
    let (mean, scale) = mean_and_scale(x, eps, is_centred);
    let drift = if is_centred { grad.sum::<Col>() / count } else { moments.full(0.0) };
    let centred = x - mean;
    let along = (grad * centred).sum::<Col>() / count * scale;
    grad_x.store((grad - drift - centred * scale * along) * scale);
    moments.store(mean.zip(scale).map(|(mean, scale)| [mean, scale]));
}

/// In place of `norm_backward`, where only the weights' gradients are wanted.
#[tile_kernel(T = [f32, f16, bf16])]
fn norm_moments<T: Float, Row: Grid, Col: Whole>(
    x: In<T, (Row, Col)>,
    eps: f32,
    is_centred: bool,
    moments: Out<[f32; 2], (Row, One)>,
) {
    let (mean, scale) = mean_and_scale(x.load(), eps, is_centred);
    moments.store(mean.zip(scale).map(|(mean, scale)| [mean, scale]));
}

#[tile_kernel(T = [f32, f16, bf16])]
fn norm_weights_backward<T: Float, Row: Whole, Col: Grid>(
    grad: In<T, (Row, Col)>,
    x: In<T, (Row, Col)>,
    moments: In<[f32; 2], (Row, One)>,
    grad_weight: Out<T, (Col,)>,
    grad_bias: Out<T, (Col,)>,
) {
    let normal = x.load().zip(moments.load()).map(|(x, [mean, scale])| (x - mean) * scale);
    grad_weight.store((grad.load() * normal).sum::<Row>());
    grad_bias.store(grad.load().sum::<Row>());
}

/// Of [`softmax`](crate::softmax).
pub fn softmax<'g, 'a, 'o, T: Float>(
    grad: impl Into<View<'g, T>>,
    x: impl Into<View<'a, T>>,
    axis: isize,
    grad_x: impl Into<ViewMut<'o, T>>,
) -> Result<()> {
    let x = x.into();
    let (shape, rows) = (x.shape()?, Axes::from(axis).over(&x.shape()?)?);
    let (grad, grad_x, groups) =
        (of_result("grad", grad, shape)?, gradient_of("x", grad_x.into(), shape)?, rows.groups());
    kernels::softmax::backward(x.device(), x.group(&groups), grad.group(&groups), Some(grad_x.group(&groups)))
}

/// Of [`layer_norm`](crate::layer_norm).
pub fn layer_norm<'g, 'a, 'w, T: Float>(
    grad: impl Into<View<'g, T>>,
    x: impl Into<View<'a, T>>,
    weight: impl Into<View<'w, T>>,
    eps: f32,
    grad_x: Option<ViewMut<T>>,
    grad_weight: Option<ViewMut<T>>,
    grad_bias: Option<ViewMut<T>>,
) -> Result<()> {
    norm(grad.into(), x.into(), weight.into(), (eps, true), grad_x, grad_weight, grad_bias)
}

/// Of [`rms_norm`](crate::rms_norm).
pub fn rms_norm<'g, 'a, 'w, T: Float>(
    grad: impl Into<View<'g, T>>,
    x: impl Into<View<'a, T>>,
    weight: impl Into<View<'w, T>>,
    eps: f32,
    grad_x: Option<ViewMut<T>>,
    grad_weight: Option<ViewMut<T>>,
) -> Result<()> {
    norm(grad.into(), x.into(), weight.into(), (eps, false), grad_x, grad_weight, None)
}

fn norm<T: Float>(
    grad: View<T>,
    x: View<T>,
    weight: View<T>,
    (eps, is_centred): (f32, bool),
    grad_x: Option<ViewMut<T>>,
    grad_weight: Option<ViewMut<T>>,
    grad_bias: Option<ViewMut<T>>,
) -> Result<()> {
    let (device, shape, weight, eps) = (x.device(), x.shape()?, per_column("weight", weight, &x)?, checked_eps(eps)?);
    let (rows, row, grad_x) = (Axes::from(-1).over(&shape)?, weight.shape()?, wanted("x", grad_x, shape)?);
    let (grad_weight, grad_bias) = (wanted("weight", grad_weight, row)?, wanted("bias", grad_bias, row)?);
    let (grad, x) = (of_result("grad", grad, shape)?.group(&rows.groups()), x.group(&rows.groups()));
    let mut moments = Tensor::zeros(device, Shape::new([rows.shape().elements(), 1])?)?;
    let are_weights_wanted = grad_weight.is_some() || grad_bias.is_some();
    if let Some(grad_x) = grad_x.map(|it| it.group(&rows.groups())) {
        norm_backward::launch(device, grad.clone(), x.clone(), weight, eps, is_centred, grad_x, &mut moments)?;
    } else if are_weights_wanted {
        norm_moments::launch(device, x.clone(), eps, is_centred, &mut moments)?;
    }
    if !are_weights_wanted {
        return Ok(());
    }
    or_scratch(grad_weight, (device, row), |grad_weight| {
        or_scratch(grad_bias, (device, row), |grad_bias| {
            norm_weights_backward::launch(device, grad, x, &moments, grad_weight, grad_bias)
        })
    })
}

/// Of [`bias_gelu`](crate::bias_gelu).
pub fn bias_gelu<'g, 'a, 'w, T: Float>(
    grad: impl Into<View<'g, T>>,
    x: impl Into<View<'a, T>>,
    bias: impl Into<View<'w, T>>,
    grad_x: Option<ViewMut<T>>,
    grad_bias: Option<ViewMut<T>>,
) -> Result<()> {
    let x = x.into();
    let (device, shape, bias) = (x.device(), x.shape()?, per_column("bias", bias.into(), &x)?);
    let (rows, row) = (Axes::from(-1).over(&shape)?, bias.shape()?);
    let (grad, grad_bias) = (of_result("grad", grad, shape)?.group(&rows.groups()), wanted("bias", grad_bias, row)?);
    let grad_x = wanted("x", grad_x, shape)?.map(|it| it.group(&rows.groups()));
    kernels::bias_gelu::backward(device, x.group(&rows.groups()), bias, grad, grad_x, grad_bias)
}

/// Of [`transpose`](crate::transpose).
pub fn transpose<'g, 'o, T: Float>(grad: impl Into<View<'g, T>>, grad_x: impl Into<ViewMut<'o, T>>) -> Result<()> {
    let grad_x = grad_x.into();
    transpose_into(of_result("grad", grad, transpose_shape(grad_x.shape()?)?)?, grad_x)
}
