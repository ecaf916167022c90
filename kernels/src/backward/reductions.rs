//! The reductions' gradients.

use super::{gradient_of, of_result};
use crate::Axes;
use crate::reduce::axes::Reduction;
use tile_core::prelude::*;
use tile_core::{Kernel, Result, View, ViewMut};

pub(super) fn kernels() -> Vec<&'static Kernel> {
    vec![sum_backward::kernel(), max_backward::kernel()]
}

#[tile_kernel(T = [f32, f16, bf16])]
fn sum_backward<T: Float, Keep: Grid, Reduce: Grid>(
    grad: In<T, (Keep, One)>,
    is_mean: bool,
    grad_x: Out<T, (Keep, Reduce)>,
) {
    let share = if is_mean { grad.load() / len::<Reduce>() as f32 } else { grad.load() };
    grad_x.store(share.to::<(Keep, Reduce)>());
}

#[tile_kernel(T = [f32, f16, bf16])]
fn max_backward<T: Float, Keep: Grid, Reduce: Whole>(
    grad: In<T, (Keep, One)>,
    x: In<T, (Keep, Reduce)>,
    y: In<T, (Keep, One)>,
    grad_x: Out<T, (Keep, Reduce)>,
) {
    let wins = x.load().eq(y.load()) | x.load().is_nan();
    grad_x.store(wins.select(grad.load() / wins.cast::<i32>().sum::<Reduce>().cast::<f32>(), 0.0));
}

impl Reduction {
    /// A tensor of the result's shape, as a column.
    fn column<'a, T: Float>(&self, name: &str, view: View<'a, T>) -> Result<View<'a, T>> {
        Ok(of_result(name, view, self.shape())?.group(&[&Vec::from_iter(0..self.shape().len()), &[]]))
    }

    pub(super) fn spread<T: Float>(&self, grad: View<T>, is_mean: bool, grad_x: ViewMut<T>) -> Result<()> {
        sum_backward::launch(grad.device(), self.column("grad", grad)?, is_mean, grad_x.group(&self.groups()))
    }
}

/// Of [`mean`](crate::mean).
pub fn mean<'g, 'o, T: Float>(
    grad: impl Into<View<'g, T>>,
    axes: impl Into<Axes>,
    grad_x: impl Into<ViewMut<'o, T>>,
) -> Result<()> {
    let grad_x = grad_x.into();
    axes.into().over(&grad_x.shape()?)?.spread(grad.into(), true, grad_x)
}

/// Of [`sum`](crate::sum).
pub fn sum<'g, 'o, T: Float>(
    grad: impl Into<View<'g, T>>,
    axes: impl Into<Axes>,
    grad_x: impl Into<ViewMut<'o, T>>,
) -> Result<()> {
    let grad_x = grad_x.into();
    axes.into().over(&grad_x.shape()?)?.spread(grad.into(), false, grad_x)
}

/// Of [`max`](crate::max), which made `y` of `x`. Equal maxima share a gradient evenly, and so do NaNs.
pub fn max<'g, 'a, 'o, T: Float>(
    grad: impl Into<View<'g, T>>,
    x: impl Into<View<'a, T>>,
    y: impl Into<View<'a, T>>,
    axes: impl Into<Axes>,
    grad_x: impl Into<ViewMut<'o, T>>,
) -> Result<()> {
    let x = x.into();
    let (reduction, grad_x) = (axes.into().over(&x.shape()?)?, gradient_of("x", grad_x.into(), x.shape()?)?);
    let (grad, y, groups) =
        (reduction.column("grad", grad.into())?, reduction.column("y", y.into())?, reduction.groups());
    max_backward::launch(x.device(), grad, x.group(&groups), y, grad_x.group(&groups))
}

/// Of [`min`](crate::min), as [`max`] is.
pub fn min<'g, 'a, 'o, T: Float>(
    grad: impl Into<View<'g, T>>,
    x: impl Into<View<'a, T>>,
    y: impl Into<View<'a, T>>,
    axes: impl Into<Axes>,
    grad_x: impl Into<ViewMut<'o, T>>,
) -> Result<()> {
    max(grad, x, y, axes, grad_x)
}
