use anyhow::{Context, Result};
use safetensors::{Dtype, SafeTensors};
use std::collections::HashMap;
use std::path::Path;
use tile_core::{Device, Tensor};

/// The `f32` tensors of a folder's `model.safetensors`, on a device.
pub struct Weights(HashMap<String, Tensor<f32>>);

impl Weights {
    pub fn read(device: &Device, folder: &Path) -> Result<Self> {
        let path = folder.join("model.safetensors");
        let read = || -> Result<Self> {
            let bytes = std::fs::read(&path)?;
            let file = SafeTensors::deserialize(&bytes)?;
            let floats = file.iter().filter(|(_, stored)| stored.dtype() == Dtype::F32);
            let tensors = floats.map(|(name, stored)| Ok((name.into(), Tensor::from_safetensors(device, &stored)?)));
            tensors.collect::<Result<_>>().map(Self)
        };
        read().with_context(|| format!("cannot read {}", path.display()))
    }

    /// The tensor `LAYER.PART`.
    pub fn get(&self, layer: &str, part: &str) -> Result<&Tensor<f32>> {
        self.0.get(&format!("{layer}.{part}")).with_context(|| format!("the model has no f32 tensor {layer}.{part}"))
    }
}

impl FromIterator<(String, Tensor<f32>)> for Weights {
    fn from_iter<I: IntoIterator<Item = (String, Tensor<f32>)>>(tensors: I) -> Self {
        Self(tensors.into_iter().collect())
    }
}
