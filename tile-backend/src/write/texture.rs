//! Which bindings can be textures.

use super::Writer;
use crate::layout::Buffer;
use crate::loops::{Expr, Port};
use tile_abi::texture::PIXELS;
use tile_abi::{Access, Memory, Target, Usage};

impl Writer<'_> {
    /// Whether a load is of a texture, through a border that moves every tap inside. A guard would only hold it up.
    pub(super) fn is_brought_in(self, access: &Access) -> Expr {
        match access.target {
            Target::Binding(binding) if access.usage.has_border() && self.port(binding).is_some() => {
                Buffer::is_texture().of(&self.resources.bindings[binding].name).and(self.is_padded(0))
            }
            _ => false.into(),
        }
    }

    /// For a tensor of pixels that the pass only reads, or only stores to.
    pub(super) fn port(self, binding: usize) -> Option<Port> {
        let described = &self.resources.bindings[binding];
        let mut own = self.resources.accesses.iter().filter(|access| access.target == Target::Binding(binding));
        let is_updated = described.written && (described.gathered || own.any(|access| access.usage != Usage::Store));
        let pixel = self.context.dtypes(described.dtype).into_iter().find(|dtype| PIXELS.contains(dtype))?;
        let port = Port { name: described.name.to_string(), pixel, is_written: described.written };
        (matches!(described.memory, Memory::Param(_)) && !is_updated).then_some(port)
    }
}
