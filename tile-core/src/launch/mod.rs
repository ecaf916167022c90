//! From a typed `launch` call to work on a device.

mod argument;
mod check;
pub(crate) mod explain;
mod instance;
mod kernel;
mod returned;

pub use argument::Argument;
pub(crate) use argument::Value;
pub(crate) use check::{Call, TensorArgument};
pub use instance::Instance;
pub use kernel::Kernel;
pub use returned::returned;
