//! Operators that see their input as rows and columns.

pub(crate) mod kernels;
pub(crate) mod operators;
