//! Operators that read or write where a tensor of indices says.

pub(crate) mod kernels;
pub(crate) mod operators;
