//! Tensors on a device, with a type that is known only at run time.

use crate::array::{Array, with_element};
use std::any::Any;
use tile_core::{DType, Device, Element, Layout, Result, Shape, Tensor, View, ViewMut};

const RIGHT_TYPE: &str = "an operation is given tensors of the types that it was built for";

pub struct AnyTensor {
    dtype: DType,
    tensor: Box<dyn Any + Send + Sync>,
}

impl AnyTensor {
    pub fn zeros(device: &Device, dtype: DType, shape: Shape, layout: Layout) -> Result<Self> {
        with_element!(dtype, T => Tensor::<T>::zeros_in(device, shape, layout).map(Self::new))
    }

    pub fn upload(device: &Device, array: &Array, layout: Layout) -> Result<Self> {
        with_element!(array.dtype, T => {
            Tensor::<T>::from_slice_in(device, array.shape, layout, &array.elements()).map(Self::new)
        })
    }

    pub fn download(&self) -> Result<Array> {
        with_element!(self.dtype, T => Ok(Array::new(self.typed::<T>().shape(), &self.typed::<T>().to_vec()?)))
    }

    pub fn typed<T: Element>(&self) -> &Tensor<T> {
        self.tensor.downcast_ref().expect(RIGHT_TYPE)
    }

    pub fn view_mut<T: Element>(&mut self) -> ViewMut<'_, T> {
        self.tensor.downcast_mut::<Tensor<T>>().expect(RIGHT_TYPE).as_view_mut()
    }

    fn new<T: Element>(tensor: Tensor<T>) -> Self {
        Self { dtype: T::DTYPE, tensor: Box::new(tensor) }
    }
}

/// A dense tensor that lies within a flat one.
#[derive(Clone, Copy)]
pub struct Part {
    pub offset: usize,
    pub shape: Shape,
    pub layout: Layout,
}

/// A tensor, or a part of one, to read.
#[derive(Clone, Copy)]
pub struct Input<'a>(pub &'a AnyTensor, pub Option<Part>);

impl<'a> From<&'a AnyTensor> for Input<'a> {
    fn from(tensor: &'a AnyTensor) -> Self {
        Self(tensor, None)
    }
}

impl<'a> Input<'a> {
    pub fn view<T: Element>(self) -> View<'a, T> {
        let whole = self.0.typed().as_view();
        let Some(Part { offset, shape, layout }) = self.1 else { return whole };
        let flat = whole.slice(0, offset..offset + shape.elements());
        match (layout, &*shape) {
            (Layout::ChannelsLast, [batch, channels, spatial @ ..]) => {
                let order: Vec<_> = [0, shape.len() - 1].into_iter().chain(1..=spatial.len()).collect();
                flat.reshape([&[*batch], spatial, &[*channels]].concat()).permute(order)
            }
            _ => flat.reshape(shape),
        }
    }
}
