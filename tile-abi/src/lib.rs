//! What tile's compiler and runtime agree on. Use `tile-core`: nothing here is a stable interface.
//!
//! The compiler describes a kernel with a [`Descriptor`], which the macro emits as a constant. It
//! holds WGSL bodies that work for any schedule. The runtime picks a [`Configuration`], [`link`]
//! joins a body to the fixed fragments that it selects, and [`Uniforms`] carry the rest.

mod aliases;
mod constants;
mod descriptor;
mod dtype;
mod link;
mod prune;
mod template;
mod uniforms;

pub use constants::Constants;
pub use descriptor::*;
pub use dtype::DType;
pub use link::{AccessMode, BufferKind, Configuration, Dialect, Shader, level_name, link, link_function};
pub use uniforms::{AxisUniforms, Header, Linear, Number, Uniforms};

/// The most axes that a tensor has, and that one dispatch walks after merging.
pub const MAX_RANK: usize = 8;
