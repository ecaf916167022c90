//! Selecting and adding at indices are each other's gradients.

use super::{of_result, wanted};
use crate::{index_add_into, index_select_into, index_select_shape};
use tile_core::{Float, Result, Tensor, View, ViewMut};

/// Of [`index_select`](crate::index_select). As with [`index_add`](crate::index_add), its last bits can differ between runs.
pub fn index_select<'g, 'i, 'o, T: Float>(
    grad: impl Into<View<'g, T>>,
    axis: isize,
    index: impl Into<View<'i, i32>>,
    grad_x: impl Into<ViewMut<'o, T>>,
) -> Result<()> {
    let (index, grad_x) = (index.into(), grad_x.into());
    let grad = of_result("grad", grad, index_select_shape(grad_x.shape()?, axis, index.shape()?)?)?;
    index_add_into(Tensor::zeros(grad.device(), [])?.broadcast(grad_x.shape()?), axis, index, grad, grad_x)
}

/// Of [`index_add`](crate::index_add).
pub fn index_add<'g, 'i, T: Float>(
    grad: impl Into<View<'g, T>>,
    axis: isize,
    index: impl Into<View<'i, i32>>,
    grad_x: Option<ViewMut<T>>,
    grad_source: Option<ViewMut<T>>,
) -> Result<()> {
    let (grad, index) = (grad.into(), index.into());
    let grad_source = wanted("source", grad_source, index_select_shape(grad.shape()?, axis, index.shape()?)?)?;
    wanted("x", grad_x, grad.shape()?)?.map_or(Ok(()), |mut grad_x| grad_x.copy_from(&grad))?;
    grad_source.map_or(Ok(()), |grad_source| index_select_into(grad, axis, index, grad_source))
}
