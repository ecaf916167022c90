//! What tile's compiler and runtime agree on. Use `tile-core`: nothing here is a stable interface.
//!
//! The compiler describes a kernel with a [`Descriptor`], which the macro emits as a constant.

mod descriptor;
mod dtype;

pub use descriptor::*;
pub use dtype::DType;

/// The most axes that a tensor has, and that one dispatch walks after merging.
pub const MAX_RANK: usize = 8;
