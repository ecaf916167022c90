//! A launch's arguments, checked against its kernel. The CPU and the planner both start from here.

mod argument;
mod check;
mod optional;

pub use argument::Argument;
pub(crate) use argument::Value;
pub(crate) use check::{Call, TensorArgument, check_ownership};
pub use optional::{OptionalInput, with_stand_ins};
