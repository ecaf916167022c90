//! Copies that change the layout or the element type, as a kernel on the tensor's own device.

use super::{Layout, RawView, Strided, Tensor, View, ViewMut};
use crate::{DType, Device, Element, Error, Grid, In, Kernel, Lowering, Out, Result, Schedule, Storable, tile_kernel};

/// One kernel could not list every pair of types.
macro_rules! conversions {
    ($($name:ident: $from:tt => $to:tt;)*) => {
        $(
            #[tile_kernel(T = $from, U = $to)]
            fn $name<T: Element, U: Element, N: Grid>(x: In<T, (N,)>, out: Out<U, (N,)>) {
                out.store(x.load().cast::<U>());
            }
        )*

        /// The kernels behind [`ViewMut::copy_from`].
        pub fn kernels() -> Vec<&'static Kernel> {
            vec![$($name::kernel()),*]
        }
    };
}

conversions! {
    convert: [f32, f16, bf16, i32, u32, u8] => [f32, f16, bf16, i32, u32, u8];
    convert_to_short: [f32, f16, bf16, i32, u32, u8] => [u16, i16, i8];
    convert_from_short: [u16, i16, i8] => [f32, f16, bf16, i32, u32, u8];
    convert_short: [u16, i16, i8] => [u16, i16, i8];
}

const fn is_short(dtype: DType) -> bool {
    matches!(dtype, DType::U16 | DType::I16 | DType::I8)
}

/// Converts elements that are each `count` numbers. Both views have one axis of numbers by the time they are launched.
fn copy<S: Element, T: Element>([source, out]: [(RawView, Strided); 2], count: usize) -> Result<()> {
    let [source, out] = [source, out].map(|(view, place)| RawView { place: place.flattened(count), ..view });
    let (source, out) = (View::<S>::new(source), ViewMut::<T>::new(out));
    // Only the arm that is taken is compiled.
    let launch = || match const { 2 * is_short(S::DTYPE) as u8 + is_short(T::DTYPE) as u8 } {
        0 => convert::launch(out.device(), source, out),
        1 => convert_to_short::launch(out.device(), source, out),
        2 => convert_from_short::launch(out.device(), source, out),
        _ => convert_short::launch(out.device(), source, out),
    };
    // Any other pin is meant for the operator that this copy is a step of.
    match Schedule::pinned() {
        Some(pin) if pin.lowering() != Lowering::Direct => Schedule::from(Lowering::Direct).pin(launch),
        _ => launch(),
    }
}

impl<T: Storable> ViewMut<'_, T> {
    /// Overwrites the view with `source`, which has the same shape and device. Elements of another type are converted
    /// as by a kernel's `cast`, and arrays item by item to arrays of the same length.
    pub fn copy_from<'s, S: Storable>(&mut self, source: impl Into<View<'s, S>>) -> Result<()> {
        let (source, out) = (source.into(), ViewMut::from(self));
        let (from, to) = (source.raw.place.clone()?, out.raw.place.clone()?);
        if from.shape() != to.shape() {
            return Err(Error::argument("the shape of the source", from.shape(), to.shape()));
        }
        let channels = T::STORED.channels().1;
        if S::STORED.channels().1 != channels {
            let allowed = format_args!("one that has as many numbers as {}", T::STORED);
            return Err(Error::argument("the element type of the source", format_args!("{}", S::STORED), allowed));
        }
        let has_texture = source.raw.storage.is_texture() || out.raw.storage.is_texture();
        if has_texture && S::STORED != T::STORED {
            return match source.raw.storage.is_texture() {
                true => { out }.copy_from(&source.to_tensor()?),
                false => { out }.copy_from(&source.cast::<T>()?),
            };
        }
        let [from, to] = Strided::in_order_of_second(from, to);
        let views = [(source.raw, from), (out.raw, to)];
        if has_texture {
            return super::pixels::copy(T::STORED, views);
        }
        // Whole words need no atomics.
        if const { S::STORED as u8 == T::STORED as u8 && matches!(T::STORED.units().0, DType::U32) } {
            copy::<u32, u32>(views, T::STORED.units().1)
        } else {
            copy::<S::Number, T::Number>(views, channels)
        }
    }

    /// Sets every element of the view.
    pub fn fill(&mut self, value: T) -> Result<()> {
        let value = Tensor::from_slice(self.device(), [], &[value])?;
        self.copy_from(value.broadcast(self.shape()?))
    }
}

impl<T: Storable> View<'_, T> {
    /// A dense copy, in the view's [`layout`](Self::layout).
    pub fn to_tensor(&self) -> Result<Tensor<T>> {
        self.converted(self.layout())
    }

    /// A dense copy in a given layout.
    pub fn to_layout(&self, layout: Layout) -> Result<Tensor<T>> {
        self.converted(layout)
    }

    /// A dense copy with another element type. Floats saturate on the way to integers, and integers wrap.
    pub fn cast<U: Storable>(&self) -> Result<Tensor<U>> {
        self.converted(self.layout())
    }

    /// A dense copy on another device, by way of the host. This waits for the launches that are queued.
    pub fn to_device(&self, device: &Device) -> Result<Tensor<T>> {
        Tensor::from_slice_in(device, self.shape()?, self.layout(), &self.to_vec()?)
    }

    fn converted<U: Storable>(&self, layout: Layout) -> Result<Tensor<U>> {
        let mut out = Tensor::zeros_in(self.device(), self.shape()?, layout)?;
        out.as_view_mut().copy_from(self)?;
        Ok(out)
    }
}

impl<T: Storable> Tensor<T> {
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
    pub fn cast<U: Storable>(&self) -> Result<Tensor<U>> {
        self.as_view().converted(self.layout())
    }

    /// A copy on another device, by way of the host. This waits for the launches that are queued.
    pub fn to_device(&self, device: &Device) -> Result<Self> {
        Self::from_slice_in(device, self.shape(), self.layout(), &self.to_vec()?)
    }
}
