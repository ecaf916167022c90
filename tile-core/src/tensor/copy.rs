//! Copies that change the layout or the element type, as a kernel on the tensor's own device.

use super::{Layout, Strided, Tensor, View, ViewMut};
use crate::{Device, Element, Error, Grid, In, Kernel, Out, Result, tile_kernel};

#[tile_kernel(T = [f32, f16, bf16, i32, u32, u8], U = [f32, f16, bf16, i32, u32, u8])]
fn convert<T: Element, U: Element, N: Grid>(x: In<T, (N,)>, out: Out<U, (N,)>) {
    out.store(x.load().cast::<U>());
}

/// The kernels behind [`ViewMut::copy_from`].
pub fn kernels() -> Vec<&'static Kernel> {
    vec![convert::kernel()]
}

impl<T: Element> ViewMut<'_, T> {
    /// Overwrites the view with `source`, which has the same shape and device. Elements of another type are converted
    /// as by a kernel's `cast`.
    pub fn copy_from<'s, S: Element>(&mut self, source: impl Into<View<'s, S>>) -> Result<()> {
        let (mut source, mut out) = (source.into(), ViewMut::from(self));
        let (from, to) = (source.raw.place.clone()?, out.raw.place.clone()?);
        if from.shape() != to.shape() {
            return Err(Error::argument("the shape of the source", from.shape(), to.shape()));
        }
        let [from, to] = Strided::in_order_of_second(from, to).map(Strided::flattened);
        (source.raw.place, out.raw.place) = (from, to);
        convert::launch(out.device(), source, out)
    }

    /// Sets every element of the view.
    pub fn fill(&mut self, value: T) -> Result<()> {
        let value = Tensor::from_slice(self.device(), [], &[value])?;
        self.copy_from(value.broadcast(self.shape()?))
    }
}

impl<T: Element> View<'_, T> {
    /// A dense copy, in the view's [`layout`](Self::layout).
    pub fn to_tensor(&self) -> Result<Tensor<T>> {
        self.converted(self.layout())
    }

    /// A dense copy in a given layout.
    pub fn to_layout(&self, layout: Layout) -> Result<Tensor<T>> {
        self.converted(layout)
    }

    /// A dense copy with another element type. Floats saturate on the way to integers, and integers wrap.
    pub fn cast<U: Element>(&self) -> Result<Tensor<U>> {
        self.converted(self.layout())
    }

    /// A dense copy on another device, by way of the host. This waits for the launches that are queued.
    pub fn to_device(&self, device: &Device) -> Result<Tensor<T>> {
        Tensor::from_slice_in(device, self.shape()?, self.layout(), &self.to_vec()?)
    }

    fn converted<U: Element>(&self, layout: Layout) -> Result<Tensor<U>> {
        let mut out = Tensor::zeros_in(self.device(), self.shape()?, layout)?;
        out.as_view_mut().copy_from(self)?;
        Ok(out)
    }
}

impl<T: Element> Tensor<T> {
    /// A row-major tensor with `value` in every element.
    pub fn full(device: &Device, shape: impl AsRef<[usize]>, value: T) -> Result<Self> {
        let mut tensor = Self::zeros(device, shape)?;
        tensor.as_view_mut().fill(value)?;
        Ok(tensor)
    }

    /// A copy in a given layout.
    ///
    /// ```
    /// # use tile_core::{Device, Layout, Tensor, f16};
    /// let x = Tensor::full(&Device::cpu(), [1, 3, 2, 2], 0.5_f32)?;
    /// let y = x.to_layout(Layout::ChannelsLast)?.cast::<f16>()?;
    /// assert_eq!((y.layout(), y.to_vec()?), (Layout::ChannelsLast, vec![f16::from_f32(0.5); 12]));
    /// # Ok::<(), tile_core::Error>(())
    /// ```
    pub fn to_layout(&self, layout: Layout) -> Result<Self> {
        self.as_view().converted(layout)
    }

    /// A copy with another element type. Floats saturate on the way to integers, and integers wrap.
    pub fn cast<U: Element>(&self) -> Result<Tensor<U>> {
        self.as_view().converted(self.layout())
    }

    /// A copy on another device, by way of the host. This waits for the launches that are queued.
    pub fn to_device(&self, device: &Device) -> Result<Self> {
        Self::from_slice_in(device, self.shape(), self.layout(), &self.to_vec()?)
    }
}
