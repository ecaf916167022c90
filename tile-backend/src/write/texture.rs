//! Which bindings can be textures.

use super::Writer;
use crate::loops::Port;
use tile_abi::texture::PIXELS;
use tile_abi::{Memory, Target, Usage};

impl Writer<'_> {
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
