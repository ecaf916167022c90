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
    mod interop;
}

#[cfg(feature = "wgpu-31")]
#[path = "."]
mod wgpu31 {
    use tile_core::wgpu31 as tile_wgpu;
    mod interop;
}
