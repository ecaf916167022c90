//! From a typed `launch` call to work on a device.

mod argument;
mod check;

pub use argument::Argument;
pub(crate) use argument::Value;
pub(crate) use check::{Call, TensorArgument};
