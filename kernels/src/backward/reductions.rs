//! The reductions' gradients.

use super::{gradient_of, of_result};
use crate::Axes;
use crate::reduce::axes::Reduction;
use crate::reduce::kernels;
use tile_core::prelude::*;
use tile_core::{Kernel, Result, View, ViewMut};

pub(super) fn kernels() -> Vec<&'static Kernel> {
    [vec![sum_backward::kernel()], kernels::max::backward_kernels(), kernels::min::backward_kernels()].concat()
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

impl Reduction {
    pub(super) fn spread<T: Float>(&self, grad: View<T>, is_mean: bool, grad_x: ViewMut<T>) -> Result<()> {
        let grad = of_result("grad", grad, self.shape())?.group(&[&Vec::from_iter(0..self.shape().len()), &[]]);
        sum_backward::launch(grad.device(), grad, is_mean, grad_x.group(&self.groups()))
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

macro_rules! extremes {
    ($($name:ident)*) => {$(
        #[doc = concat!("Of [`", stringify!($name), "`](crate::", stringify!($name), "). Equal values share a gradient evenly.")]
        pub fn $name<'g, 'a, 'o, T: Float>(
            grad: impl Into<View<'g, T>>,
            x: impl Into<View<'a, T>>,
            axes: impl Into<Axes>,
            grad_x: impl Into<ViewMut<'o, T>>,
        ) -> Result<()> {
            let x = x.into();
            let reduction = axes.into().over(&x.shape()?)?;
            let (groups, result) = (reduction.of_something(stringify!($name))?.groups(), reduction.shape());
            let grad = of_result("grad", grad, result)?.group(&[&Vec::from_iter(0..result.len())]);
            let grad_x = gradient_of("x", grad_x.into(), x.shape()?)?.group(&groups);
            kernels::$name::backward(x.device(), x.group(&groups), grad, Some(grad_x))
        }
    )*};
}

extremes!(max min);
