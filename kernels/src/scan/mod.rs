//! Running sums and maxima.

pub(crate) mod kernels;
pub(crate) mod operators;
