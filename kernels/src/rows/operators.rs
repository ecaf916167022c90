//! Softmax, the norms, GELU and transposition.

use super::kernels;
use crate::operator::{checked, like, wrong_shape};
use crate::reduce::axes::as_rows;
use tile_core::{Element, Error, Float, Result, Shape, Tensor, View, ViewMut};

/// `exp(x)` over its sum along `axis`, for rows of any length. The result has the shape of `x`.
///
/// ```
/// # use tile_core::{Device, Tensor};
/// let x = Tensor::from_slice(&Device::cpu(), [3], &[1000.0, f32::NEG_INFINITY, 1000.0])?;
/// assert_eq!(tile_kernels::softmax(&x, -1)?.to_vec()?, [0.5, 0.0, 0.5]);
/// # Ok::<(), tile_core::Error>(())
/// ```
pub fn softmax<'a, T: Float>(x: impl Into<View<'a, T>>, axis: isize) -> Result<Tensor<T>> {
    like(x.into(), |x, out| softmax_into(x, axis, out))
}

/// [`softmax`], written to `out`.
pub fn softmax_into<'a, 'b, T: Float>(
    x: impl Into<View<'a, T>>,
    axis: isize,
    out: impl Into<ViewMut<'b, T>>,
) -> Result<()> {
    let (x, out) = as_rows(x.into(), axis, out.into())?;
    kernels::softmax::launch(x.device(), x, out)
}

/// `(x - mean) / sqrt(variance + eps) * weight + bias` along the last axis. The result has the
/// shape of `x`. PyTorch's `eps` is 1e-5.
pub fn layer_norm<'a, 'w, T: Float>(
    x: impl Into<View<'a, T>>,
    weight: impl Into<View<'w, T>>,
    bias: impl Into<View<'w, T>>,
    eps: f32,
) -> Result<Tensor<T>> {
    like(x.into(), |x, out| layer_norm_into(x, weight, bias, eps, out))
}

/// [`layer_norm`], written to `out`.
pub fn layer_norm_into<'a, 'w, 'b, T: Float>(
    x: impl Into<View<'a, T>>,
    weight: impl Into<View<'w, T>>,
    bias: impl Into<View<'w, T>>,
    eps: f32,
    out: impl Into<ViewMut<'b, T>>,
) -> Result<()> {
    let x = x.into();
    let (weight, bias) = (per_column("weight", weight.into(), &x)?, per_column("bias", bias.into(), &x)?);
    let (x, out) = as_rows(x, -1, out.into())?;
    kernels::layer_norm::launch(x.device(), x, weight, bias, checked_eps(eps)?, out)
}

/// `x / sqrt(mean(x²) + eps) * weight` along the last axis. The result has the shape of `x`.
pub fn rms_norm<'a, 'w, T: Float>(
    x: impl Into<View<'a, T>>,
    weight: impl Into<View<'w, T>>,
    eps: f32,
) -> Result<Tensor<T>> {
    like(x.into(), |x, out| rms_norm_into(x, weight, eps, out))
}

/// [`rms_norm`], written to `out`.
pub fn rms_norm_into<'a, 'w, 'b, T: Float>(
    x: impl Into<View<'a, T>>,
    weight: impl Into<View<'w, T>>,
    eps: f32,
    out: impl Into<ViewMut<'b, T>>,
) -> Result<()> {
    let x = x.into();
    let weight = per_column("weight", weight.into(), &x)?;
    let (x, out) = as_rows(x, -1, out.into())?;
    kernels::rms_norm::launch(x.device(), x, weight, checked_eps(eps)?, out)
}

/// The tanh form of GELU of `x + bias`, with `bias` along the last axis. The result has the shape
/// of `x`.
pub fn bias_gelu<'a, 'w, T: Float>(x: impl Into<View<'a, T>>, bias: impl Into<View<'w, T>>) -> Result<Tensor<T>> {
    like(x.into(), |x, out| bias_gelu_into(x, bias, out))
}

/// [`bias_gelu`], written to `out`.
pub fn bias_gelu_into<'a, 'w, 'b, T: Float>(
    x: impl Into<View<'a, T>>,
    bias: impl Into<View<'w, T>>,
    out: impl Into<ViewMut<'b, T>>,
) -> Result<()> {
    let x = x.into();
    let bias = per_column("bias", bias.into(), &x)?;
    let (x, out) = as_rows(x, -1, out.into())?;
    kernels::bias_gelu::launch(x.device(), x, bias, out)
}

/// The shape that [`transpose`] gives, or why it would be refused.
pub fn transpose_shape(input: impl AsRef<[usize]>) -> Result<Shape> {
    match *input.as_ref() {
        [rows, columns] => Shape::new([columns, rows]),
        ref shape => Err(wrong_shape("x", shape, "of rank 2")),
    }
}

/// A matrix's transpose, as a row-major copy. [`View::permute`] gives one without a copy.
pub fn transpose<'a, T: Element>(x: impl Into<View<'a, T>>) -> Result<Tensor<T>> {
    let x = x.into();
    let mut out = Tensor::zeros(x.device(), transpose_shape(x.shape()?)?)?;
    transpose_into(x, &mut out)?;
    Ok(out)
}

/// [`transpose`], written to `out`.
pub fn transpose_into<'a, 'b, T: Element>(x: impl Into<View<'a, T>>, out: impl Into<ViewMut<'b, T>>) -> Result<()> {
    let x = x.into();
    let out = checked("out", out.into(), transpose_shape(x.shape()?)?)?;
    kernels::transpose::launch(x.device(), x, out)
}

/// Passes on a vector that has one value for each index of the last axis of `x`.
pub(crate) fn per_column<'w, T: Float>(name: &str, vector: View<'w, T>, x: &View<T>) -> Result<View<'w, T>> {
    let (shape, input) = (vector.shape()?, x.shape()?);
    match input.last() {
        None => Err(wrong_shape("x", &input, "of rank 1 or more")),
        Some(&columns) if shape == [columns] => Ok(vector),
        Some(columns) => Err(wrong_shape(name, &shape, format_args!("[{columns}], as the last axis of `x` is"))),
    }
}

pub(crate) fn checked_eps(eps: f32) -> Result<f32> {
    if eps.is_finite() && eps >= 0.0 { Ok(eps) } else { Err(Error::argument("eps", eps, "finite and at least 0")) }
}
