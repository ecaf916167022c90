//! The pools, under PyTorch's names.

use super::options::{AdaptivePool, AvgPool, MaxPool, MinPool};
use super::{Extreme, Numbering, Pooling};
use crate::Nan;
use crate::operator::{operators, operators_with_indices, output_for};
use tile_core::{Float, Result, Shape, Tensor, View, ViewMut};

operators! {
    /// The mean of each window, over `[N, C, L]` or `[C, L]`.
    fn avg_pool1d, avg_pool1d_into<T: Float>(pool: AvgPool<1>) -> T = average;
    /// The mean of each window, over `[N, C, H, W]` or `[C, H, W]`.
    ///
    /// ```
    /// # use tile_core::{Device, Tensor};
    /// # use tile_kernels::{AvgPool, avg_pool2d};
    /// let x = Tensor::<f32>::zeros(&Device::cpu(), [2, 3, 8, 8])?;
    /// let y = avg_pool2d(&x, AvgPool::new([3, 3]).stride(2).padding(1))?;
    /// assert_eq!(y.shape(), [2, 3, 4, 4]);
    /// # Ok::<(), tile_core::Error>(())
    /// ```
    fn avg_pool2d, avg_pool2d_into<T: Float>(pool: AvgPool<2>) -> T = average;
    /// The mean of each window, over `[N, C, D, H, W]` or `[C, D, H, W]`.
    fn avg_pool3d, avg_pool3d_into<T: Float>(pool: AvgPool<3>) -> T = average;

    /// The largest value of each window, over `[N, C, L]` or `[C, L]`.
    fn max_pool1d, max_pool1d_into<T: Float>(pool: MaxPool<1>) -> T = largest;
    /// The largest value of each window, over `[N, C, H, W]` or `[C, H, W]`.
    fn max_pool2d, max_pool2d_into<T: Float>(pool: MaxPool<2>) -> T = largest;
    /// The largest value of each window, over `[N, C, D, H, W]` or `[C, D, H, W]`.
    fn max_pool3d, max_pool3d_into<T: Float>(pool: MaxPool<3>) -> T = largest;

    /// The smallest value of each window, over `[N, C, L]` or `[C, L]`.
    fn min_pool1d, min_pool1d_into<T: Float>(pool: MinPool<1>) -> T = smallest;
    /// The smallest value of each window, over `[N, C, H, W]` or `[C, H, W]`.
    fn min_pool2d, min_pool2d_into<T: Float>(pool: MinPool<2>) -> T = smallest;
    /// The smallest value of each window, over `[N, C, D, H, W]` or `[C, D, H, W]`.
    fn min_pool3d, min_pool3d_into<T: Float>(pool: MinPool<3>) -> T = smallest;

    /// The means of windows that give `output_size`, over `[N, C, L]` or `[C, L]`.
    fn adaptive_avg_pool1d, adaptive_avg_pool1d_into<T: Float>(output_size: AdaptivePool<1>) -> T = adaptive_average;
    /// The means of windows that give `output_size`, over `[N, C, H, W]` or `[C, H, W]`.
    fn adaptive_avg_pool2d, adaptive_avg_pool2d_into<T: Float>(output_size: AdaptivePool<2>) -> T = adaptive_average;
    /// The means of windows that give `output_size`, over `[N, C, D, H, W]` or `[C, D, H, W]`.
    fn adaptive_avg_pool3d, adaptive_avg_pool3d_into<T: Float>(output_size: AdaptivePool<3>) -> T = adaptive_average;

    /// The largest values of windows that give `output_size`, over `[N, C, L]` or `[C, L]`.
    fn adaptive_max_pool1d, adaptive_max_pool1d_into<T: Float>(output_size: AdaptivePool<1>) -> T = adaptive_largest;
    /// The largest values of windows that give `output_size`, over `[N, C, H, W]` or `[C, H, W]`.
    fn adaptive_max_pool2d, adaptive_max_pool2d_into<T: Float>(output_size: AdaptivePool<2>) -> T = adaptive_largest;
    /// The largest values of windows that give `output_size`, over `[N, C, D, H, W]` or `[C, D, H, W]`.
    fn adaptive_max_pool3d, adaptive_max_pool3d_into<T: Float>(output_size: AdaptivePool<3>) -> T = adaptive_largest;
}

operators_with_indices! {
    /// [`max_pool1d`], and the row-major index of each value within its `[L]`.
    fn max_pool1d_with_indices, max_pool1d_with_indices_into(pool: MaxPool<1>) = largest_with_indices;
    /// [`max_pool2d`], and the row-major index of each value within its `[H, W]`.
    ///
    /// ```
    /// # use tile_core::{Device, Tensor};
    /// # use tile_kernels::max_pool2d_with_indices;
    /// let x = Tensor::from_slice(&Device::cpu(), [1, 2, 2], &[1.0_f32, 7.0, 7.0, 3.0])?;
    /// let (values, indices) = max_pool2d_with_indices(&x, 2)?;
    /// assert_eq!((values.to_vec()?, indices.to_vec()?), (vec![7.0], vec![1]));
    /// # Ok::<(), tile_core::Error>(())
    /// ```
    fn max_pool2d_with_indices, max_pool2d_with_indices_into(pool: MaxPool<2>) = largest_with_indices;
    /// [`max_pool3d`], and the row-major index of each value within its `[D, H, W]`.
    fn max_pool3d_with_indices, max_pool3d_with_indices_into(pool: MaxPool<3>) = largest_with_indices;

    /// [`min_pool1d`], and the row-major index of each value within its `[L]`.
    fn min_pool1d_with_indices, min_pool1d_with_indices_into(pool: MinPool<1>) = smallest_with_indices;
    /// [`min_pool2d`], and the row-major index of each value within its `[H, W]`.
    fn min_pool2d_with_indices, min_pool2d_with_indices_into(pool: MinPool<2>) = smallest_with_indices;
    /// [`min_pool3d`], and the row-major index of each value within its `[D, H, W]`.
    fn min_pool3d_with_indices, min_pool3d_with_indices_into(pool: MinPool<3>) = smallest_with_indices;

    /// [`adaptive_max_pool1d`], and the row-major index of each value within its `[L]`.
    fn adaptive_max_pool1d_with_indices, adaptive_max_pool1d_with_indices_into(output_size: AdaptivePool<1>)
        = adaptive_largest_with_indices;
    /// [`adaptive_max_pool2d`], and the row-major index of each value within its `[H, W]`.
    fn adaptive_max_pool2d_with_indices, adaptive_max_pool2d_with_indices_into(output_size: AdaptivePool<2>)
        = adaptive_largest_with_indices;
    /// [`adaptive_max_pool3d`], and the row-major index of each value within its `[D, H, W]`.
    fn adaptive_max_pool3d_with_indices, adaptive_max_pool3d_with_indices_into(output_size: AdaptivePool<3>)
        = adaptive_largest_with_indices;
}

/// The shape that a global pool gives: `[N, C, 1, …]` for an input with one to four spatial axes.
pub fn global_pool_shape(input: impl AsRef<[usize]>) -> Result<Shape> {
    Ok(Pooling::global(input.as_ref())?.shape())
}

/// The mean of each channel of `[N, C, spatial…]`, in a tensor of [`global_pool_shape`].
pub fn global_avg_pool<'a, T: Float>(x: impl Into<View<'a, T>>) -> Result<Tensor<T>> {
    let x = x.into();
    let mut out = output_for(&x, global_pool_shape(x.shape()?)?)?;
    global_avg_pool_into(x, &mut out)?;
    Ok(out)
}

/// [`global_avg_pool`], written to `out`.
pub fn global_avg_pool_into<'a, 'b, T: Float>(x: impl Into<View<'a, T>>, out: impl Into<ViewMut<'b, T>>) -> Result<()> {
    let x = x.into();
    Pooling::global(&x.shape()?)?.average(x, true, None, out.into())
}

/// The largest value of each channel of `[N, C, spatial…]`, in a tensor of [`global_pool_shape`].
pub fn global_max_pool<'a, T: Float>(x: impl Into<View<'a, T>>) -> Result<Tensor<T>> {
    let x = x.into();
    let mut out = output_for(&x, global_pool_shape(x.shape()?)?)?;
    global_max_pool_into(x, &mut out)?;
    Ok(out)
}

/// [`global_max_pool`], written to `out`.
pub fn global_max_pool_into<'a, 'b, T: Float>(x: impl Into<View<'a, T>>, out: impl Into<ViewMut<'b, T>>) -> Result<()> {
    let x = x.into();
    Pooling::global(&x.shape()?)?.extreme(Extreme::Max, x, Nan::Propagate, out.into())
}

fn average<T: Float, const D: usize>(x: View<T>, pool: &AvgPool<D>, pooling: &Pooling, out: ViewMut<T>) -> Result<()> {
    pooling.average(x, pool.count_include_pad, pool.divisor_override, out)
}

fn adaptive_average<T: Float, const D: usize>(
    x: View<T>,
    _: &AdaptivePool<D>,
    pooling: &Pooling,
    out: ViewMut<T>,
) -> Result<()> {
    pooling.average(x, true, None, out)
}

fn largest<T: Float, const D: usize>(x: View<T>, pool: &MaxPool<D>, pooling: &Pooling, out: ViewMut<T>) -> Result<()> {
    pooling.extreme(Extreme::Max, x, pool.nan, out)
}

fn largest_with_indices<T: Float, const D: usize>(
    x: View<T>,
    pool: &MaxPool<D>,
    pooling: &Pooling,
    out: ViewMut<T>,
    indices: ViewMut<i32>,
) -> Result<()> {
    pooling.locate(Extreme::Max, x, pool.nan, Numbering::Plane, out, indices)
}

fn smallest<T: Float, const D: usize>(x: View<T>, pool: &MinPool<D>, pooling: &Pooling, out: ViewMut<T>) -> Result<()> {
    pooling.extreme(Extreme::Min, x, pool.nan, out)
}

fn smallest_with_indices<T: Float, const D: usize>(
    x: View<T>,
    pool: &MinPool<D>,
    pooling: &Pooling,
    out: ViewMut<T>,
    indices: ViewMut<i32>,
) -> Result<()> {
    pooling.locate(Extreme::Min, x, pool.nan, Numbering::Plane, out, indices)
}

fn adaptive_largest<T: Float, const D: usize>(
    x: View<T>,
    _: &AdaptivePool<D>,
    pooling: &Pooling,
    out: ViewMut<T>,
) -> Result<()> {
    pooling.extreme(Extreme::Max, x, Nan::Propagate, out)
}

fn adaptive_largest_with_indices<T: Float, const D: usize>(
    x: View<T>,
    _: &AdaptivePool<D>,
    pooling: &Pooling,
    out: ViewMut<T>,
    indices: ViewMut<i32>,
) -> Result<()> {
    pooling.locate(Extreme::Max, x, Nan::Propagate, Numbering::Plane, out, indices)
}
