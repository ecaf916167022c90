//! The gradients of [ONNX's operators](crate::onnx).

use crate::onnx::{AveragePool, LpPool, MaxPool, ReduceMean};
use tile_core::{Float, Result, View, ViewMut};

/// Of [`onnx::average_pool`](crate::onnx::average_pool).
pub fn average_pool<'g, 'o, T: Float>(
    grad: impl Into<View<'g, T>>,
    pool: &AveragePool,
    grad_x: impl Into<ViewMut<'o, T>>,
) -> Result<()> {
    let grad_x = grad_x.into();
    pool.over(&grad_x.shape()?)?.average_backward(grad.into(), (pool.count_include_pad, None), grad_x)
}

/// Of [`onnx::max_pool`](crate::onnx::max_pool). A window's gradient goes to its first maximum.
pub fn max_pool<'g, 'a, 'o, T: Float>(
    grad: impl Into<View<'g, T>>,
    x: impl Into<View<'a, T>>,
    pool: &MaxPool,
    grad_x: impl Into<ViewMut<'o, T>>,
) -> Result<()> {
    let x = x.into();
    pool.over(&x.shape()?)?.max_backward(grad.into(), x, grad_x.into())
}

/// Of [`onnx::lp_pool`](crate::onnx::lp_pool), which made `y` of `x`. It is 0 where `x` is.
pub fn lp_pool<'g, 'a, 'o, T: Float>(
    grad: impl Into<View<'g, T>>,
    x: impl Into<View<'a, T>>,
    y: impl Into<View<'a, T>>,
    pool: &LpPool,
    grad_x: impl Into<ViewMut<'o, T>>,
) -> Result<()> {
    let x = x.into();
    pool.over(&x.shape()?)?.norm_backward(grad.into(), x, y.into(), pool.p, grad_x.into())
}

/// Of [`onnx::reduce_mean`](crate::onnx::reduce_mean).
pub fn reduce_mean<'g, 'o, T: Float>(
    grad: impl Into<View<'g, T>>,
    reduce: &ReduceMean,
    grad_x: impl Into<ViewMut<'o, T>>,
) -> Result<()> {
    let grad_x = grad_x.into();
    reduce.over(&grad_x.shape()?)?.spread(grad.into(), true, grad_x)
}
