//! A tile-programming language for GPUs, embedded in Rust.
//!
//! [`#[tile_kernel]`](tile_kernel) compiles a function to WGSL while your crate builds, and gives it a typed `launch`.
//!
//! ```
//! use tile_core::prelude::*;
//!
//! #[tile_kernel]
//! fn moving_sum<N: Grid>(x: In<f32, (N,)>, out: Out<f32, (N,)>) {
//!     out.store(x.around([1]).sum());
//! }
//!
//! let device = Device::new();
//! let x = Tensor::from_slice(&device, [4], &[1.0, 2.0, 3.0, 4.0])?;
//! let mut y = Tensor::zeros(&device, [4])?;
//! moving_sum::launch(&device, &x, &mut y)?;
//! assert_eq!(y.to_vec()?, [3.0, 6.0, 9.0, 7.0]);
//! # Ok::<(), tile_core::Error>(())
//! ```
//!
//! | For | See |
//! |---|---|
//! | A kernel's signature | [`In`], [`Out`], [`InOut`], [`Scatter`], [`Window`], [`Grid`], [`Whole`] |
//! | Its body | [`Tile`], [`TileAxes`], [`Dot`], [`Windows`], [`tile_fn`], [`TileValue`] |
//! | Launching it | [`Device`], [`Tensor`], [`View`], [`Geometry`] |
//! | How it runs | [`explain`], [`Schedule`], [`Tuner`] |

#![warn(missing_docs)]

// The macros name this crate as its users do.
extern crate self as tile_core;

mod call;
mod cpu;
mod device;
mod element;
mod error;
#[cfg(feature = "export")]
pub mod export;
mod geometry;
mod gpu;
mod gradient_check;
mod helper;
mod kernel;
mod lang;
mod launch;
mod plan;
mod schedule;
mod scope;
mod tensor;
mod tune;

pub use device::Device;
pub use element::{Element, Float, Num, Storable};
pub use error::{Error, Result};
pub use geometry::Geometry;
#[cfg(feature = "wgpu-30")]
pub use gpu::versions::wgpu30;
#[cfg(feature = "wgpu-31")]
pub use gpu::versions::wgpu31;
pub use gpu::{AdapterInfo, DeviceOptions, SpeedLimit};
pub use gradient_check::{GradientCheck, check_gradient};
pub use half::{bf16, f16};
pub use kernel::{Instance, Kernel};
pub use lang::{
    Border, Coord, Dot, Grid, In, InOut, Nan, One, Out, Rank, Scatter, Tap, Taps, Tile, TileAxes, Whole, Window,
    Windows, len, splat,
};
pub use launch::explain;
pub use plan::{Explanation, Temporary};
pub use schedule::Schedule;
#[cfg(feature = "safetensors")]
pub use tensor::SafeTensor;
pub use tensor::{Layout, Shape, Tensor, View, ViewMut};
pub use tile_abi::{DType, Lowering};
pub use tile_macros::{TileValue, tile_fn, tile_kernel};
pub use tune::Tuner;

/// Everything that writing and launching a kernel takes.
pub mod prelude {
    /// How the macros find this crate from one that has it only through a re-export. As a plain alias, it would
    /// replace the crate's name in rustc's messages.
    #[doc(hidden)]
    pub mod __tile_core {
        pub use crate::*;
    }

    pub use crate::{
        Border, Coord, Device, Dot, Element, Float, Geometry, Grid, In, InOut, Nan, Num, One, Out, Rank, Scatter,
        Storable, Tap, Taps, Tensor, Tile, TileAxes, TileValue, View, ViewMut, Whole, Window, Windows, bf16, f16, len,
        splat, tile_fn, tile_kernel,
    };
}

/// What the code that the macros generate refers to, and what tile's own tests need. It is not a stable interface.
#[doc(hidden)]
pub mod __private {
    pub use crate::call::{Argument, OptionalInput, with_stand_ins};
    pub use crate::cpu::Item;
    pub use crate::device::{dry_h100, dry_h100_with_matrix_units};
    pub use crate::helper::{Unseen, alias, built_in, group, print_only, undefined, unmarked};
    pub use crate::lang::{Clamped, Index, Indices, Lane, contract, element, reshaped, swapped, words};
    pub use crate::lang::{GridDim, Nth, Numbered, Program, WholeDim, constants, loops, wrapping};
    pub use crate::launch::Derived;
    pub use crate::tensor::copy::kernels;
    pub use tile_abi as abi;
    pub use tile_macros::{configured, replaced_by};
}
