//! Tensors and strided views of them.

pub(crate) mod copy;
mod host;
#[cfg(feature = "ndarray")]
mod ndarray;
mod numbers;
mod owned;
mod pixels;
mod print;
#[cfg(feature = "safetensors")]
mod safetensors;
mod shape;
mod storage;
mod strided;
mod view;

#[cfg(feature = "safetensors")]
pub use self::safetensors::SafeTensor;
pub(crate) use host::LINE_BYTES;
pub use owned::Tensor;
pub(crate) use shape::MAX_ELEMENTS;
pub use shape::{Layout, Shape};
pub(crate) use storage::Storage;
pub(crate) use strided::{Run, Strided, merged};
pub(crate) use view::RawView;
pub use view::{View, ViewMut};

/// A shape of `T` as one of numbers: the items of an array are one more axis.
fn with_channels<T: crate::Storable>(shape: &[usize]) -> Vec<usize> {
    let channels = Some(T::STORED.channels().1).filter(|&count| count > 1);
    shape.iter().copied().chain(channels).collect()
}
