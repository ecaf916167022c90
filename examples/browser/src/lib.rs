//! Pools a picture on WebGPU, for `index.html`. docs/integration.md says how to build and serve it.

#![cfg(target_family = "wasm")]

use tile_core::prelude::*;
use tile_core::{DeviceOptions, Layout};
use tile_kernels::{AvgPool, MaxPool, MinPool, avg_pool2d, max_pool2d, min_pool2d};
use wasm_bindgen::prelude::*;

/// Rounds, where a cast alone would truncate.
#[tile_kernel]
fn to_pixels<H: Grid, W: Grid, C: Grid>(x: In<f32, (C, H, W)>, out: Out<u8, (H, W, C)>) {
    out.store(x.load().round().cast::<u8>());
}

/// The browser's adapter.
#[wasm_bindgen]
pub struct Gpu(Device);

/// A picture on the adapter, as `[1, 4, height, width]`.
#[wasm_bindgen]
pub struct Picture(Tensor<f32>);

/// What a canvas can show.
#[wasm_bindgen(getter_with_clone)]
pub struct Pixels {
    pub width: usize,
    pub height: usize,
    pub rgba: Vec<u8>,
}

#[wasm_bindgen]
impl Gpu {
    pub async fn open() -> Result<Self, JsError> {
        Ok(Self(Device::open_async(&DeviceOptions::new()).await?))
    }

    pub fn name(&self) -> String {
        self.0.to_string()
    }

    pub fn upload(&self, rgba: &[u8], width: usize, height: usize) -> Result<Picture, JsError> {
        let bytes = Tensor::from_slice(&self.0, [1, height, width, 4], rgba)?;
        let mut picture = Tensor::zeros_in(&self.0, [1, 4, height, width], Layout::ChannelsLast)?;
        picture.as_view_mut().copy_from(bytes.permute([0, 3, 1, 2]))?;
        Ok(Picture(picture))
    }
}

#[wasm_bindgen]
impl Picture {
    /// `kind` is `max`, `min` or `average`.
    pub async fn pool(&self, kind: &str, across: usize, down: usize, stride: usize) -> Result<Pixels, JsError> {
        let (x, window, padding) = (&self.0, [down, across], [down / 2, across / 2]);
        let pooled = match kind {
            "max" => max_pool2d(x, MaxPool::new(window).stride(stride).padding(padding))?,
            "min" => min_pool2d(x, MinPool::new(window).stride(stride).padding(padding))?,
            _ => avg_pool2d(x, AvgPool::new(window).stride(stride).padding(padding).count_include_pad(false))?,
        };
        let (height, width) = (pooled.shape()[2], pooled.shape()[3]);
        let mut pixels = Tensor::zeros(x.device(), [height, width, 4])?;
        to_pixels::launch(x.device(), pooled.view([4, height, width]), &mut pixels)?;
        Ok(Pixels { width, height, rgba: pixels.to_vec_async().await? })
    }
}
