use super::{Layout, Shape, Storage, Strided, Tensor};
use crate::{Device, Result, Storable};
use std::marker::PhantomData;
use std::ops::RangeBounds;

/// A view without its element type.
#[derive(Clone)]
pub(crate) struct RawView<'a> {
    pub storage: &'a Storage,
    /// The first mistake in making the view is kept for whoever uses it.
    pub place: Result<Strided>,
}

/// Some elements of a tensor, in some order, without a copy.
///
/// The methods that make views chain without `?`: a mistake is reported by the launch that is
/// given the view, or by [`shape`](Self::shape).
#[derive(Clone)]
#[must_use]
pub struct View<'a, T> {
    pub(crate) raw: RawView<'a>,
    element: PhantomData<&'a [T]>,
}

/// A [`View`] that a kernel can write. No two of its indices name the same element.
#[must_use]
pub struct ViewMut<'a, T> {
    pub(crate) raw: RawView<'a>,
    element: PhantomData<&'a mut [T]>,
}

macro_rules! view_methods {
    ($view:ident) => {
        impl<'a, T: Storable> $view<'a, T> {
            pub(super) fn new(raw: RawView<'a>) -> Self {
                Self { raw, element: PhantomData }
            }

            /// The extents of the axes, or the mistake that was made in building the view.
            pub fn shape(&self) -> Result<Shape> {
                Ok(self.raw.place.clone()?.shape())
            }

            /// The layout that is closest to the order of the elements in memory.
            pub fn layout(&self) -> Layout {
                self.raw.place.as_ref().map_or(Layout::default(), Strided::layout)
            }

            /// Where the tensor lives.
            pub fn device(&self) -> &'a Device {
                &self.raw.storage.device
            }

            /// The elements in row-major order. This waits for the launches that are queued.
            pub fn to_vec(&self) -> Result<Vec<T>> {
                self.raw.storage.read(&self.raw.place.clone()?)
            }

            /// [`to_vec`](Self::to_vec) into memory of the caller's, which has room for exactly the elements.
            pub fn read_into(&self, out: &mut [T]) -> Result<()> {
                self.raw.storage.read_into(&self.raw.place.clone()?, out)
            }

            /// [`to_vec`](Self::to_vec) without blocking, as a browser needs. It gives the elements as
            /// they are at this call, whatever is launched before it is awaited.
            pub fn to_vec_async(&self) -> impl Future<Output = Result<Vec<T>>> + Send + use<T> {
                let reading = self.raw.place.clone().and_then(|place| self.raw.storage.start_read(&place));
                async move { reading?.finish().await }
            }

            /// The same elements in the same order under another shape. It can split any axis and
            /// add or drop axes of extent 1, but joins only axes that are adjacent in memory.
            pub fn reshape(self, shape: impl AsRef<[usize]>) -> Self {
                self.then(|place| place.reshape(shape.as_ref()))
            }

            /// Makes axis `order[i]` the `i`th.
            pub fn permute(self, order: impl AsRef<[usize]>) -> Self {
                self.then(|place| place.permute(order.as_ref()))
            }

            /// Keeps a range of one axis.
            pub fn slice(self, axis: usize, range: impl RangeBounds<usize>) -> Self {
                self.then(|place| place.slice(axis, range))
            }

            /// Keeps every `step`th index of one axis, starting with the first.
            pub fn step(self, axis: usize, step: usize) -> Self {
                self.then(|place| place.step(axis, step))
            }

            /// Joins each list of axes into one, whatever their strides, so that one dimension of
            /// a kernel walks them all. Each axis is named once; an empty list has extent 1. Take
            /// this step last.
            pub fn group(self, groups: &[&[usize]]) -> Self {
                self.then(|place| place.group(groups))
            }

            fn then(mut self, change: impl FnOnce(Strided) -> Result<Strided>) -> Self {
                self.raw.place = self.raw.place.and_then(change);
                self
            }
        }
    };
}

view_methods!(View);
view_methods!(ViewMut);

impl<T: Storable> View<'_, T> {
    /// Repeats axes of extent 1, and adds leading axes, to fill `shape`, as numpy does.
    pub fn broadcast(self, shape: impl AsRef<[usize]>) -> Self {
        self.then(|place| place.broadcast(shape.as_ref()))
    }
}

impl<'a, T: Storable> From<&'a Tensor<T>> for View<'a, T> {
    fn from(tensor: &'a Tensor<T>) -> Self {
        tensor.as_view()
    }
}

impl<'a, T: Storable> From<&View<'a, T>> for View<'a, T> {
    fn from(view: &View<'a, T>) -> Self {
        view.clone()
    }
}

impl<'a, T: Storable> From<&'a ViewMut<'_, T>> for View<'a, T> {
    fn from(view: &'a ViewMut<'_, T>) -> Self {
        Self::new(view.raw.clone())
    }
}

impl<'a, T: Storable> From<&'a mut Tensor<T>> for ViewMut<'a, T> {
    fn from(tensor: &'a mut Tensor<T>) -> Self {
        tensor.as_view_mut()
    }
}

impl<'a, T: Storable> From<&'a mut ViewMut<'_, T>> for ViewMut<'a, T> {
    fn from(view: &'a mut ViewMut<'_, T>) -> Self {
        Self::new(view.raw.clone())
    }
}
