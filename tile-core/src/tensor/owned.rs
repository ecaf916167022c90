use super::{Layout, RawView, Shape, Storage, Strided, View, ViewMut};
use crate::{Device, Error, Result, Storable, gpu};
use std::marker::PhantomData;
use std::ops::RangeBounds;
use tile_abi::texture::PITCH;

/// A dense array of `T` on a [`Device`].
///
/// ```
/// # use tile_core::{Device, Tensor};
/// let x = Tensor::from_slice(&Device::cpu(), [2, 3], &[1, 2, 3, 4, 5, 6])?;
/// assert_eq!(x.as_view().permute([1, 0]).to_vec()?, [1, 4, 2, 5, 3, 6]);
/// # Ok::<(), tile_core::Error>(())
/// ```
pub struct Tensor<T> {
    storage: Storage,
    /// In elements. Only a wrapped buffer has one.
    offset: usize,
    shape: Shape,
    layout: Layout,
    element: PhantomData<T>,
}

impl<T: Storable> Tensor<T> {
    /// A row-major tensor of zeros. They cost nothing if a launch overwrites all of them first.
    pub fn zeros(device: &Device, shape: impl AsRef<[usize]>) -> Result<Self> {
        Self::zeros_in(device, shape, Layout::ChannelsFirst)
    }

    /// [`zeros`](Self::zeros) in a given layout.
    pub fn zeros_in(device: &Device, shape: impl AsRef<[usize]>, layout: Layout) -> Result<Self> {
        let shape = Shape::new(shape)?;
        let storage = Storage::zeroed::<T>(device, shape.elements())?;
        Ok(Self { storage, offset: 0, shape, layout, element: PhantomData })
    }

    /// A row-major tensor with a copy of `data`.
    pub fn from_slice(device: &Device, shape: impl AsRef<[usize]>, data: &[T]) -> Result<Self> {
        Self::from_slice_in(device, shape, Layout::ChannelsFirst, data)
    }

    /// [`from_slice`](Self::from_slice) for data that is no longer needed on the host.
    pub fn from_vec(device: &Device, shape: impl AsRef<[usize]>, data: Vec<T>) -> Result<Self> {
        Self::from_slice(device, shape, &data)
    }

    /// [`from_slice`](Self::from_slice) in a given layout. `data` is in row-major order of `shape`
    /// whatever the layout.
    pub fn from_slice_in(device: &Device, shape: impl AsRef<[usize]>, layout: Layout, data: &[T]) -> Result<Self> {
        let shape = Shape::new(shape)?;
        if data.len() != shape.elements() {
            let allowed = format_args!("{} for shape {shape}", shape.elements());
            return Err(Error::argument("the length of the data", data.len(), allowed));
        }
        let storage = Storage::filled(device, &Strided::dense(shape, layout), data)?;
        Ok(Self { storage, offset: 0, shape, layout, element: PhantomData })
    }

    /// The extents of the axes.
    pub fn shape(&self) -> Shape {
        self.shape
    }

    /// How the elements lie in memory.
    pub fn layout(&self) -> Layout {
        self.layout
    }

    /// Where the tensor lives.
    pub fn device(&self) -> &Device {
        &self.storage.device
    }

    /// The elements in row-major order. This waits for the launches that are queued.
    pub fn to_vec(&self) -> Result<Vec<T>> {
        self.as_view().to_vec()
    }

    /// [`to_vec`](Self::to_vec) into memory of the caller's, which has room for exactly the elements.
    pub fn read_into(&self, out: &mut [T]) -> Result<()> {
        self.as_view().read_into(out)
    }

    /// [`to_vec`](Self::to_vec) without blocking, as a browser needs. It gives the elements as they are at this call,
    /// whatever is launched before it is awaited.
    pub fn to_vec_async(&self) -> impl Future<Output = Result<Vec<T>>> + Send + use<T> {
        self.as_view().to_vec_async()
    }

    /// A view of the whole tensor.
    pub fn as_view(&self) -> View<'_, T> {
        View::new(self.raw())
    }

    /// A view of the whole tensor that a kernel can write.
    pub fn as_view_mut(&mut self) -> ViewMut<'_, T> {
        ViewMut::new(self.raw())
    }

    /// The same elements under another shape: short for `as_view().reshape(shape)`.
    pub fn view(&self, shape: impl AsRef<[usize]>) -> View<'_, T> {
        self.as_view().reshape(shape)
    }

    /// [`view`](Self::view), with a mistake reported here and not by whatever uses the view.
    pub fn reshape(&self, shape: impl AsRef<[usize]>) -> Result<View<'_, T>> {
        let view = self.view(shape);
        view.shape().map(|_| view)
    }

    /// Short for `as_view_mut().reshape(shape)`.
    pub fn view_mut(&mut self, shape: impl AsRef<[usize]>) -> ViewMut<'_, T> {
        self.as_view_mut().reshape(shape)
    }

    /// Short for `as_view().permute(order)`.
    pub fn permute(&self, order: impl AsRef<[usize]>) -> View<'_, T> {
        self.as_view().permute(order)
    }

    /// Short for `as_view().slice(axis, range)`.
    pub fn slice(&self, axis: usize, range: impl RangeBounds<usize>) -> View<'_, T> {
        self.as_view().slice(axis, range)
    }

    /// Short for `as_view().broadcast(shape)`.
    pub fn broadcast(&self, shape: impl AsRef<[usize]>) -> View<'_, T> {
        self.as_view().broadcast(shape)
    }

    fn raw(&self) -> RawView<'_> {
        if self.storage.is_texture() {
            let padded = Shape::new([self.shape[0], PITCH]).map(|shape| Strided::dense(shape, self.layout));
            return RawView { storage: &self.storage, place: padded.and_then(|rows| rows.slice(1, ..self.shape[1])) };
        }
        let mut place = Strided::dense(self.shape, self.layout);
        place.offset = self.offset;
        RawView { storage: &self.storage, place: Ok(place) }
    }
}

#[cfg_attr(not(any(feature = "wgpu-30", feature = "wgpu-31")), allow(dead_code))]
impl<T: Storable> Tensor<T> {
    /// The caller has checked that the tensor lies inside `buffer`.
    pub(crate) fn wrapping(device: &Device, buffer: gpu::Buffer, offset: usize, shape: Shape) -> Self {
        let storage = Storage::wrapping(device, buffer);
        Self { storage, offset, shape, layout: Layout::ChannelsFirst, element: PhantomData }
    }

    /// The buffer, and the offset in bytes of the first element.
    pub(crate) fn gpu_buffer(&self) -> Option<(&gpu::Buffer, u64)> {
        Some((self.storage.as_gpu()?, self.offset as u64 * size_of::<T>() as u64))
    }
}
