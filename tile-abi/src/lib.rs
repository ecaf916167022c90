//! What tile's compiler and runtime agree on. Use `tile-core`: nothing here is a stable interface.
//!
//! The compiler describes a kernel with a [`Descriptor`], which the macro emits as a constant. It holds every
//! [`Module`] that a launch can run.

pub mod backward;
mod control;
mod descriptor;
mod dtype;
mod lowering;
mod module;
pub mod texture;
mod window;

pub use control::{Carry, Control, MAX_TURNS, Term};
pub use descriptor::*;
pub use dtype::DType;
pub use lowering::Lowering;
pub use module::{Cost, Formula, Module};
pub use texture::TextureForm;
pub use window::{WindowAxis, gcd};

/// The most axes that a tensor has, and that one dispatch walks after merging.
pub const MAX_RANK: usize = 8;

/// The most elements in a tensor, so that an index fits an `i32`.
pub const MAX_ELEMENTS: usize = i32::MAX as usize;

/// The most items of an array from outside a kernel that is read at run-time indices.
pub const MAX_TABLE: usize = 64;

/// FNV-1a. The standard hasher may change between releases of Rust, and these hashes are stored.
pub fn fingerprint(text: &str) -> u64 {
    text.bytes().fold(0xcbf2_9ce4_8422_2325, |hash, byte| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3))
}
