//! Textures as tensors. The pixel in row `y` and column `x` has the address `y * PITCH + x`, so to all but the functions
//! that load and store it, a texture is a view of rows that are padded.

use crate::{DType, Text};

/// Also the longest side of a texture.
pub const PITCH: usize = 1 << 15;

/// The types that a pixel can be seen as.
pub const PIXELS: [DType; 4] = [DType::F32, DType::F32X4, DType::F16X4, DType::U8X4];

/// What stands for a line of a [`Module`](crate::Module) when one of its bindings is a texture.
#[derive(Clone, Debug)]
pub struct TextureForm {
    /// In [`Pass::bindings`](crate::Pass::bindings).
    pub binding: usize,
    /// The first byte of the line for a buffer, and one past its last.
    pub replaces: (usize, usize),
    pub wgsl: Text,
}

/// What is done to red, green and blue on their way to or from a texture. `curve` in the library has these numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Curve {
    None = 0,
    FromSrgb = 1,
    ToSrgb = 2,
}

/// The constant for the [`Curve`] of a binding, and the alias for its type. The header declares both.
pub fn header_names(binding: &str) -> [String; 2] {
    [format!("CURVE_OF_{}", binding.to_uppercase()), format!("Texture_of_{binding}")]
}
