//! Matrix products, convolution and attention.

pub(crate) mod attention;
pub(crate) mod conv;
pub(crate) mod kernels;
pub(crate) mod matmul;
pub(crate) mod views;
