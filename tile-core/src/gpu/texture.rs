//! What the planner knows of a texture.

use tile_abi::texture::Curve;

/// How a texture is read and how it is written, or else what it would have to be for that.
#[derive(Clone, Copy)]
pub(crate) struct Texels {
    pub read: Result<Curve, &'static str>,
    /// With WGSL's name for its format.
    pub write: Result<(Curve, &'static str), &'static str>,
}

/// A binding that is a texture.
#[derive(Clone, Copy)]
pub(crate) struct TextureSlot {
    /// Among those after the uniforms.
    pub binding: usize,
    /// WGSL's name for its format, if it is written.
    pub format: Option<&'static str>,
}

impl Texels {
    /// Tells apart those that a plan would differ for.
    pub fn key(self) -> [usize; 3] {
        let (write, format) = self.write.map_or((0, 0), |(curve, format)| (1 + curve as usize, format.as_ptr().addr()));
        [self.read.map_or(0, |curve| 1 + curve as usize), write, format]
    }
}
