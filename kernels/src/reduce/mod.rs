//! Reductions over any set of axes.

pub(crate) mod axes;
pub(crate) mod kernels;
pub(crate) mod operators;
