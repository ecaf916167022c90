//! Conversions to and from `ndarray` 0.17.

use super::{Tensor, View};
use crate::{Device, Error, Result, Storable};
use ::ndarray::{ArrayD, ArrayRef, Dimension};

impl<T: Storable> Tensor<T> {
    /// A row-major tensor with a copy of an array or a view of one, whatever its strides.
    ///
    /// ```
    /// # use tile_core::{Device, Tensor};
    /// let array = ndarray::array![[1, 2, 3], [4, 5, 6]];
    /// let x = Tensor::from_ndarray(&Device::cpu(), &array.t())?;
    /// assert_eq!(x.to_ndarray()?, array.t().into_dyn());
    /// # Ok::<(), tile_core::Error>(())
    /// ```
    pub fn from_ndarray<D: Dimension>(device: &Device, array: &ArrayRef<T, D>) -> Result<Self> {
        if let Some(data) = array.as_slice() {
            return Self::from_slice(device, array.shape(), data);
        }
        // A broadcast view can be far larger than its memory.
        let mut data = Vec::new();
        data.try_reserve_exact(crate::Shape::new(array.shape())?.elements()).map_err(|_| Error::OutOfMemory)?;
        data.extend(array.iter().copied());
        Self::from_slice(device, array.shape(), &data)
    }

    /// A copy as an array. This waits for the launches that are queued.
    pub fn to_ndarray(&self) -> Result<ArrayD<T>> {
        self.as_view().to_ndarray()
    }
}

impl<T: Storable> View<'_, T> {
    /// A copy as an array. This waits for the launches that are queued.
    pub fn to_ndarray(&self) -> Result<ArrayD<T>> {
        let shape = self.shape()?;
        ArrayD::from_shape_vec(&*shape, self.to_vec()?)
            .map_err(|_| Error::argument("the shape", shape, "one that ndarray can hold"))
    }
}
