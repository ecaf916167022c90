//! Devices, tensors and the queue, through the public API.

#![allow(clippy::duplicate_mod)]

mod conversions;
mod copies;
mod device;
#[cfg(feature = "export")]
mod export;
mod faults;
mod kernels;
mod logging;
mod names;
mod printing;
mod scopes;
#[cfg(feature = "wgpu-31")]
mod tables;
mod threads;
mod tuning;

#[cfg(feature = "wgpu-30")]
#[path = "."]
mod wgpu30 {
    use tile_core::wgpu30 as tile_wgpu;
    #[cfg(not(feature = "wgpu-31"))]
    macro_rules! texture_descriptor {
        ($($fields:tt)*) => { wgpu::TextureDescriptor { $($fields)* } };
    }
    mod interop;
    // With both versions of wgpu, the tests' devices are of the newer.
    #[cfg(not(feature = "wgpu-31"))]
    mod textures;
}

#[cfg(feature = "wgpu-31")]
#[path = "."]
mod wgpu31 {
    use tile_core::wgpu31 as tile_wgpu;
    macro_rules! texture_descriptor {
        ($($fields:tt)*) => { wgpu::TextureDescriptor { $($fields)* texture_binding_view_dimension: None } };
    }
    mod interop;
    mod textures;
}
