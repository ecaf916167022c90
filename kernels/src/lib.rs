//! Products, attention, pooling, reductions, scans, indexing and normalisation with PyTorch's and ONNX's meaning, written in tile.
//!
//! ```
//! use tile_core::{Device, Tensor};
//! use tile_kernels::{AvgPool, avg_pool2d, mean};
//!
//! let x = Tensor::from_slice(&Device::new(), [1, 1, 2, 4], &[1.0_f32, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0, 8.0])?;
//! let pooled = avg_pool2d(&x, AvgPool::new([2, 2]).stride(2))?;
//! assert_eq!(pooled.to_vec()?, [3.5, 5.5]);
//! assert_eq!(mean(&pooled, [2, 3])?.to_vec()?, [4.5]);
//! # Ok::<(), tile_core::Error>(())
//! ```
//!
//! An operator takes a tensor or any strided view of one, and runs on that tensor's device. Each
//! has a form that ends in `_into` and writes to a given tensor or view. The `output_shape` method
//! of an operator's options gives the result's shape without running it. [`backward`] has the gradients.

#![warn(missing_docs)]
#![forbid(unsafe_code)]

pub mod backward;
pub mod functions;
mod index;
pub mod onnx;
mod operator;
mod pool;
mod product;
mod reduce;
mod rows;
mod scan;

pub use index::operators::*;
pub use pool::operators::*;
pub use pool::options::{AdaptivePool, AvgPool, MaxPool, MinPool, PerAxis};
pub use product::attention::*;
pub use product::conv::*;
pub use product::matmul::*;
pub use reduce::axes::Axes;
pub use reduce::operators::*;
pub use rows::operators::*;
pub use scan::operators::*;
pub use tile_core::prelude::Nan;

/// The kernels that the operators launch.
pub fn kernels() -> Vec<&'static tile_core::Kernel> {
    let families = [
        pool::kernels::all,
        reduce::kernels::all,
        rows::kernels::all,
        product::kernels::all,
        scan::kernels::all,
        index::kernels::all,
        backward::kernels,
    ];
    families.iter().flat_map(|all| all()).collect()
}
