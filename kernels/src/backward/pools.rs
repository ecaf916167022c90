//! The pools' gradients. Each element gathers from the windows that hold it, so every run gives the same bits.

use super::{gradient_of, of_result, with_unread};
use crate::operator::output_for;
use crate::pool::{Extreme, Numbering, Pooling, kernels};
use crate::{AdaptivePool, AvgPool, Axes, MaxPool, MinPool};
use tile_core::prelude::*;
use tile_core::{Kernel, Result, View, ViewMut};

pub(super) fn kernels() -> Vec<&'static Kernel> {
    [kernels::avg_pool::backward_kernels(), vec![max_pool_backward::kernel(), lp_pool_backward::kernel()]].concat()
}

/// Indices count within one channel of one batch entry.
#[tile_kernel(T = [f32, f16, bf16])]
fn max_pool_backward<T: Float, N: Grid, C: Grid, S: Grid, D: Grid, H: Grid, W: Grid>(
    grad: In<T, Rank<6>>,
    indices: In<i32, Rank<6>>,
    window: Window<(N, C, S, D, H, W)>,
    grad_x: Out<T, (N, C, S, D, H, W)>,
) {
    let row = (grad_x.coord::<S>() * len::<D>() + grad_x.coord::<D>()) * len::<H>() + grad_x.coord::<H>();
    let taps = grad.transposed_windows(window).zip(indices.transposed_windows(window));
    let taps = taps.zip(row * len::<W>() + grad_x.coord::<W>());
    // With +0, a missing window would be left out by zeroing both its loads, which takes more than leaving out the term.
    grad_x.store(taps.map(|((grad, index), own)| if index == own { grad } else { -0.0 }).sum());
}

#[tile_kernel(T = [f32, f16, bf16])]
fn lp_pool_backward<T: Float, N: Grid, C: Grid, S: Grid, D: Grid, H: Grid, W: Grid>(
    grad: In<T, Rank<6>>,
    x: In<T, (N, C, S, D, H, W)>,
    y: In<T, Rank<6>>,
    window: Window<(N, C, S, D, H, W)>,
    p: f32,
    grad_x: Out<T, (N, C, S, D, H, W)>,
) {
    let taps = grad.transposed_windows(window).zip(y.transposed_windows(window)).zip(x.load());
    let slope = move |x: f32, y: f32| if p == 1.0 { 1.0 } else { (x.abs() / y).powf(p - 1.0) };
    grad_x.store(taps.map(move |((grad, y), x)| if x == 0.0 { 0.0 } else { grad * slope(x, y).copysign(x) }).sum());
}

impl Pooling {
    fn result<'a, T: Element>(&self, name: &str, view: View<'a, T>) -> Result<View<'a, T>> {
        Ok(of_result(name, view, self.shape())?.reshape(self.output))
    }

    pub(super) fn average_backward<T: Float>(
        &self,
        grad: View<T>,
        (count_include_pad, divisor): (bool, Option<i32>),
        grad_x: ViewMut<T>,
    ) -> Result<()> {
        let (reshaped, grad_x) = (self.result("grad", grad.clone())?, Some(grad_x.reshape(self.input)));
        with_unread(&grad, &self.input, |x| {
            kernels::avg_pool::backward(x.device(), x, &self.geometry, count_include_pad, divisor, reshaped, grad_x)
        })
    }

    fn extreme_backward<T: Float>(&self, grad: View<T>, indices: View<i32>, grad_x: ViewMut<T>) -> Result<()> {
        let (grad, indices) = (self.result("grad", grad)?, self.result("indices", indices)?);
        max_pool_backward::launch(grad.device(), grad, indices, &self.geometry, grad_x.reshape(self.input))
    }

    /// Finds the maxima of `x` again.
    pub(super) fn max_backward<T: Float>(&self, grad: View<T>, x: View<T>, grad_x: ViewMut<T>) -> Result<()> {
        let (grad, grad_x) = (of_result("grad", grad, self.shape())?, gradient_of("x", grad_x, x.shape()?)?);
        let (mut y, mut indices) = (output_for(&x, self.shape())?, output_for(&x, self.shape())?);
        self.locate(Extreme::Max, x, Nan::Propagate, Numbering::Plane, y.as_view_mut(), indices.as_view_mut())?;
        self.extreme_backward(grad, indices.as_view(), grad_x)
    }

    pub(super) fn norm_backward<T: Float>(
        &self,
        grad: View<T>,
        x: View<T>,
        y: View<T>,
        p: u32,
        grad_x: ViewMut<T>,
    ) -> Result<()> {
        let (grad, y) = (self.result("grad", grad)?, self.result("y", y)?);
        let grad_x = gradient_of("x", grad_x, x.shape()?)?.reshape(self.input);
        lp_pool_backward::launch(grad.device(), grad, x.reshape(self.input), y, &self.geometry, p as f32, grad_x)
    }
}

/// Of [`avg_pool1d`](crate::avg_pool1d), [`avg_pool2d`](crate::avg_pool2d) and [`avg_pool3d`](crate::avg_pool3d).
pub fn avg_pool<'g, 'o, T: Float, const D: usize>(
    grad: impl Into<View<'g, T>>,
    pool: AvgPool<D>,
    grad_x: impl Into<ViewMut<'o, T>>,
) -> Result<()> {
    let (grad_x, divisor) = (grad_x.into(), (pool.count_include_pad, pool.divisor_override));
    pool.over(&grad_x.shape()?)?.average_backward(grad.into(), divisor, grad_x)
}

/// Of the max pools, from the `indices` that [`max_pool2d_with_indices`](crate::max_pool2d_with_indices) or its like gave.
/// An index that is not in its window is left out.
pub fn max_pool<'g, 'i, 'o, T: Float, const D: usize>(
    grad: impl Into<View<'g, T>>,
    indices: impl Into<View<'i, i32>>,
    pool: MaxPool<D>,
    grad_x: impl Into<ViewMut<'o, T>>,
) -> Result<()> {
    let grad_x = grad_x.into();
    pool.over(&grad_x.shape()?)?.extreme_backward(grad.into(), indices.into(), grad_x)
}

/// Of the min pools, as [`max_pool`] is.
pub fn min_pool<'g, 'i, 'o, T: Float, const D: usize>(
    grad: impl Into<View<'g, T>>,
    indices: impl Into<View<'i, i32>>,
    pool: MinPool<D>,
    grad_x: impl Into<ViewMut<'o, T>>,
) -> Result<()> {
    max_pool(grad, indices, pool, grad_x)
}

/// Of [`adaptive_avg_pool2d`](crate::adaptive_avg_pool2d) and its like.
pub fn adaptive_avg_pool<'g, 'o, T: Float, const D: usize>(
    grad: impl Into<View<'g, T>>,
    pool: AdaptivePool<D>,
    grad_x: impl Into<ViewMut<'o, T>>,
) -> Result<()> {
    let grad_x = grad_x.into();
    pool.over(&grad_x.shape()?)?.average_backward(grad.into(), (true, None), grad_x)
}

/// Of the adaptive max pools, as [`max_pool`] is.
pub fn adaptive_max_pool<'g, 'i, 'o, T: Float, const D: usize>(
    grad: impl Into<View<'g, T>>,
    indices: impl Into<View<'i, i32>>,
    pool: AdaptivePool<D>,
    grad_x: impl Into<ViewMut<'o, T>>,
) -> Result<()> {
    let grad_x = grad_x.into();
    pool.over(&grad_x.shape()?)?.extreme_backward(grad.into(), indices.into(), grad_x)
}

/// Of [`global_avg_pool`](crate::global_avg_pool).
pub fn global_avg_pool<'g, 'o, T: Float>(
    grad: impl Into<View<'g, T>>,
    grad_x: impl Into<ViewMut<'o, T>>,
) -> Result<()> {
    let grad_x = grad_x.into();
    let spatial = Vec::from_iter(2..Pooling::global(&grad_x.shape()?)?.shape().len() as isize);
    super::mean(grad, Axes::new(spatial).keepdims(true), grad_x)
}

/// Of [`global_max_pool`](crate::global_max_pool). A channel's gradient goes to its first maximum.
pub fn global_max_pool<'g, 'a, 'o, T: Float>(
    grad: impl Into<View<'g, T>>,
    x: impl Into<View<'a, T>>,
    grad_x: impl Into<ViewMut<'o, T>>,
) -> Result<()> {
    let x = x.into();
    Pooling::global(&x.shape()?)?.max_backward(grad.into(), x, grad_x.into())
}
