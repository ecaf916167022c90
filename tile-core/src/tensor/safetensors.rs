//! Conversions to and from `safetensors` 0.8.

use super::{Tensor, View, with_channels};
use crate::{DType, Device, Error, Result, Storable};
use ::safetensors::Dtype;
use std::borrow::Cow;

// The format is little-endian, and its bytes are used as they are.
const _: () = assert!(cfg!(target_endian = "little"));

fn dtype_of<T: Storable>() -> Result<Dtype> {
    Ok(match T::STORED.channels().0 {
        DType::F32 => Dtype::F32,
        DType::F16 => Dtype::F16,
        DType::BF16 => Dtype::BF16,
        DType::I32 => Dtype::I32,
        DType::U32 => Dtype::U32,
        DType::U8 => Dtype::U8,
        DType::U16 => Dtype::U16,
        DType::I16 => Dtype::I16,
        DType::I8 => Dtype::I8,
        other => return Err(Error::Unsupported(format!("{other} in safetensors"))),
    })
}

/// A host copy of a tensor of any element type, from [`Tensor::to_safetensors`].
#[derive(Clone, Debug)]
pub struct SafeTensor {
    dtype: Dtype,
    shape: Vec<usize>,
    bytes: Vec<u8>,
}

impl ::safetensors::View for SafeTensor {
    fn dtype(&self) -> Dtype {
        self.dtype
    }

    fn shape(&self) -> &[usize] {
        &self.shape
    }

    fn data(&self) -> Cow<'_, [u8]> {
        Cow::Borrowed(&self.bytes)
    }

    fn data_len(&self) -> usize {
        self.bytes.len()
    }
}

impl<T: Storable> Tensor<T> {
    /// A copy of one tensor of a safetensors file, whose element type must be `T`. The items of an array are the
    /// file's last axis.
    ///
    /// ```
    /// # use tile_core::{Device, Tensor};
    /// # let device = Device::cpu();
    /// let x = Tensor::from_slice(&device, [2], &[0.5_f32, 1.5])?;
    /// let bytes = safetensors::serialize([("x", x.to_safetensors()?)], None)?;
    ///
    /// let file = safetensors::SafeTensors::deserialize(&bytes)?;
    /// assert_eq!(Tensor::<f32>::from_safetensors(&device, &file.tensor("x")?)?.to_vec()?, [0.5, 1.5]);
    /// assert!(Tensor::<i32>::from_safetensors(&device, &file.tensor("x")?).is_err());
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn from_safetensors(device: &Device, stored: &impl ::safetensors::View) -> Result<Self> {
        if stored.dtype() != dtype_of::<T>()? {
            return Err(Error::argument("the stored element type", stored.dtype(), dtype_of::<T>()?));
        }
        let (bytes, channels) = (stored.data(), with_channels::<T>(&[]));
        let Some(shape) = stored.shape().strip_suffix(&channels[..]) else {
            let allowed = format_args!("one that ends in {channels:?} for {}", T::STORED);
            return Err(Error::argument("the stored shape", stored.shape(), allowed));
        };
        if !bytes.len().is_multiple_of(size_of::<T>()) {
            return Err(Error::argument("the number of stored bytes", bytes.len(), "that of whole elements"));
        }
        match bytemuck::try_cast_slice(&bytes) {
            Ok(data) => Self::from_slice(device, shape, data),
            // A file's tensors need not be aligned.
            Err(_) => Self::from_slice(device, shape, &bytemuck::pod_collect_to_vec(&bytes)),
        }
    }

    /// A copy that `safetensors::serialize` takes. This waits for the launches that are queued.
    pub fn to_safetensors(&self) -> Result<SafeTensor> {
        self.as_view().to_safetensors()
    }
}

impl<T: Storable> View<'_, T> {
    /// A copy that `safetensors::serialize` takes. This waits for the launches that are queued.
    pub fn to_safetensors(&self) -> Result<SafeTensor> {
        let bytes = bytemuck::cast_slice(&self.to_vec()?).to_vec();
        Ok(SafeTensor { dtype: dtype_of::<T>()?, shape: with_channels::<T>(&self.shape()?), bytes })
    }
}
