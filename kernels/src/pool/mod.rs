//! Sliding, adaptive and global pools.

pub(crate) mod kernels;
pub(crate) mod operators;
pub(crate) mod options;
mod pooling;
mod sliding;

pub(crate) use pooling::{Extreme, Numbering, Pooling, spatial_axes};
pub(crate) use sliding::{Names, Sliding, check_range};
