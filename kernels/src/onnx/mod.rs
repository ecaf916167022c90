//! ONNX's pools and `ReduceMean`, with its attribute names and defaults.
//!
//! ```
//! use tile_core::{Device, Tensor};
//! use tile_kernels::onnx::{self, AutoPad, AveragePool};
//!
//! let x = Tensor::from_slice(&Device::cpu(), [1, 1, 3], &[1.0_f32, 2.0, 4.0])?;
//! let y = onnx::average_pool(&x, AveragePool::new([2]).auto_pad(AutoPad::SameUpper))?;
//! assert_eq!(y.to_vec()?, [1.5, 3.0, 4.0]);
//! # Ok::<(), tile_core::Error>(())
//! ```
//!
//! A pool's input is `[N, C, spatial…]`, with one to four spatial axes.

mod attributes;
mod windows;

pub use crate::{
    global_avg_pool as global_average_pool, global_avg_pool_into as global_average_pool_into, global_max_pool,
    global_max_pool_into,
};
pub use attributes::{AveragePool, LpPool, MaxPool, ReduceMean, StorageOrder};
pub use windows::AutoPad;

use crate::Nan;
use crate::operator::{operators, operators_with_indices};
use crate::pool::{Extreme, Numbering, Pooling};
use crate::reduce::operators::launch_mean;
use tile_core::{Float, Num, Result, View, ViewMut};

operators! {
    /// `AveragePool`, as of opset 19. A window that lies wholly in the padding gives 0.
    fn average_pool, average_pool_into<T: Float>(pool: AveragePool) -> T = average;

    /// `MaxPool`. NaN propagates, and a window that lies wholly in the padding gives minus infinity.
    fn max_pool, max_pool_into<T: Float>(pool: MaxPool) -> T = largest;

    /// `LpPool`: the `p`-norm of each window.
    fn lp_pool, lp_pool_into<T: Float>(pool: LpPool) -> T = norm;

    /// `ReduceMean`, which computes as [`mean`](crate::mean) does.
    fn reduce_mean, reduce_mean_into<T: Num>(reduce: ReduceMean) -> T = launch_mean;
}

operators_with_indices! {
    /// [`max_pool`] with its `Indices`, which count within the whole input. A window that lies
    /// wholly in the padding has index -1.
    fn max_pool_with_indices, max_pool_with_indices_into(pool: MaxPool) = largest_with_indices;
}

fn average<T: Float>(x: View<T>, pool: &AveragePool, pooling: &Pooling, out: ViewMut<T>) -> Result<()> {
    pooling.average(x, pool.count_include_pad, None, out)
}

fn largest<T: Float>(x: View<T>, _: &MaxPool, pooling: &Pooling, out: ViewMut<T>) -> Result<()> {
    pooling.extreme(Extreme::Max, x, Nan::Propagate, out)
}

fn largest_with_indices<T: Float>(
    x: View<T>,
    pool: &MaxPool,
    pooling: &Pooling,
    out: ViewMut<T>,
    indices: ViewMut<i32>,
) -> Result<()> {
    match pool.storage_order {
        StorageOrder::RowMajor => pooling.locate(Extreme::Max, x, Nan::Propagate, Numbering::Tensor, out, indices),
        StorageOrder::ColumnMajor => pooling.locate_column_major(x, out, indices),
    }
}

fn norm<T: Float>(x: View<T>, pool: &LpPool, pooling: &Pooling, out: ViewMut<T>) -> Result<()> {
    pooling.norm(x, pool.p, out)
}
