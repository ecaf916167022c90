//! The files in `wgpu/`, once for each version of wgpu.

#![allow(clippy::duplicate_mod)]

#[cfg(feature = "wgpu-31")]
pub(crate) use wgpu31::open::{adapters, open};

#[cfg(all(feature = "wgpu-30", not(feature = "wgpu-31")))]
pub(crate) use wgpu30::open::{adapters, open};

#[cfg(not(any(feature = "wgpu-30", feature = "wgpu-31")))]
pub(crate) use no_wgpu::{adapters, open};

/// Sharing a device, buffers, textures and encoders with an application that uses wgpu 31.
///
/// ```no_run
/// use tile_core::wgpu31::{self, wgpu};
/// # fn frame(device: wgpu::Device, queue: wgpu::Queue, buffer: wgpu::Buffer) -> tile_core::Result<()> {
/// let tile = wgpu31::device(&device, &queue)?;
/// let x = wgpu31::tensor::<f32>(&tile, &buffer, 0, [1080, 1920])?;
///
/// let mut encoder = device.create_command_encoder(&Default::default());
/// wgpu31::record(&tile, &mut encoder, || {
///     // Launches on `x` go into `encoder`.
///     Ok(())
/// })?;
/// queue.submit([encoder.finish()]);
/// # Ok(())
/// # }
/// ```
#[cfg(feature = "wgpu-31")]
#[path = "wgpu"]
pub mod wgpu31 {
    mod driver;
    mod encode;
    mod interop;
    pub(crate) mod open;
    #[path = "pairing_31.rs"]
    mod pairing;
    mod texture;

    pub use ::wgpu;
    pub use interop::{buffer, device, handles, record, tensor};
    pub use texture::texture;

    const VERSION: u32 = 31;
}

/// Sharing a device, buffers, textures and encoders with an application that uses wgpu 30. It has the same functions
/// as the module for wgpu 31.
#[cfg(feature = "wgpu-30")]
#[path = "wgpu"]
pub mod wgpu30 {
    mod driver;
    mod encode;
    mod interop;
    #[cfg_attr(feature = "wgpu-31", allow(dead_code, reason = "tile opens its own devices with the newest wgpu"))]
    pub(crate) mod open;
    #[path = "pairing_30.rs"]
    mod pairing;
    mod texture;

    pub use ::wgpu30 as wgpu;
    pub use interop::{buffer, device, handles, record, tensor};
    pub use texture::texture;

    const VERSION: u32 = 30;
}

#[cfg(not(any(feature = "wgpu-30", feature = "wgpu-31")))]
mod no_wgpu {
    use crate::gpu::Gpu;
    use crate::{AdapterInfo, DeviceOptions, Error, Result};

    pub async fn adapters() -> Vec<AdapterInfo> {
        Vec::new()
    }

    pub async fn open(_: &DeviceOptions) -> Result<Gpu> {
        Err(Error::NoAdapter("tile-core was built with neither the `wgpu-30` nor the `wgpu-31` feature".to_owned()))
    }
}
