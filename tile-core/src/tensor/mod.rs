//! Tensors and strided views of them.

mod owned;
mod shape;
mod storage;
mod strided;
mod view;

pub use owned::Tensor;
pub(crate) use shape::MAX_ELEMENTS;
pub use shape::{Layout, Shape};
pub(crate) use storage::{HostBuffer, Storage};
pub(crate) use strided::{Run, Strided, merged};
pub(crate) use view::RawView;
pub use view::{View, ViewMut};
