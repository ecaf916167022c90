//! A tile-programming language for GPUs, embedded in Rust.

#![warn(missing_docs)]

mod device;
mod element;
mod error;
mod geometry;
mod gpu;
mod launch;
mod tensor;

pub use device::Device;
pub use element::{Element, Float, Num};
pub use error::{Error, Result};
pub use geometry::Geometry;
pub use half::{bf16, f16};
pub use tensor::{Layout, Shape, Tensor, View, ViewMut};
pub use tile_abi::DType;
