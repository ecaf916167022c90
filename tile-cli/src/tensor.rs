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

    pub fn device(&self) -> &Device {
        with_element!(self.dtype, T => self.typed::<T>().device())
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

/// How a dense tensor lies in memory.
#[derive(Clone, Copy, Default)]
pub struct Order {
    pub layout: Layout,
    /// Whether its last two axes are swapped, before the layout applies.
    pub is_transposed: bool,
}

impl Order {
    /// The axes, from the slowest to the fastest.
    pub fn axes(self, rank: usize) -> Vec<usize> {
        let mut axes: Vec<_> = (0..rank).collect();
        if self.is_transposed && rank >= 2 {
            axes.swap(rank - 2, rank - 1);
        }
        if self.layout == Layout::ChannelsLast && rank >= 2 {
            axes[1..].rotate_left(1);
        }
        axes
    }
}

/// A dense tensor that lies within another.
#[derive(Clone, Copy)]
pub struct Part {
    pub dtype: DType,
    pub offset: usize,
    pub shape: Shape,
    pub order: Order,
}

impl Part {
    /// A tensor that holds `array` as this part, which starts it.
    pub fn upload(self, device: &Device, array: &Array) -> Result<AnyTensor> {
        let axes = self.order.axes(self.shape.len());
        if axes.is_sorted() {
            return AnyTensor::upload(device, array, Layout::ChannelsFirst);
        }
        let host = AnyTensor::upload(&Device::cpu(), array, Layout::ChannelsFirst)?;
        with_element!(array.dtype, T => {
            let elements = host.typed::<T>().permute(axes).to_vec()?;
            Tensor::from_vec(device, [elements.len()], elements).map(AnyTensor::new)
        })
    }
}

/// A part of a row-major tensor, to read.
#[derive(Clone, Copy)]
pub struct Input<'a>(pub &'a AnyTensor, pub Part);

impl<'a> Input<'a> {
    pub fn view<T: Element>(self) -> View<'a, T> {
        let (whole, Part { offset, shape, order, .. }) = (self.0.typed::<T>(), self.1);
        let flat = whole.view([whole.shape().elements()]).slice(0, offset..offset + shape.elements());
        let axes = order.axes(shape.len());
        let mut places: Vec<_> = (0..shape.len()).collect();
        places.sort_by_key(|&place| axes[place]);
        flat.reshape(axes.iter().map(|&axis| shape[axis]).collect::<Vec<_>>()).permute(places)
    }
}
