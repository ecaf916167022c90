//! The bindings of a dispatch that are textures: their constants, and which of the macro's texts declares each.

use super::Request;
use super::blueprint::Step;
use crate::gpu::TextureSlot;
use crate::{Error, Result};
use tile_abi::texture::{TextureForm, header_names};
use tile_abi::{Memory, Module};

#[derive(Default)]
pub(super) struct Textures {
    /// It follows the rest of the header.
    pub header: String,
    pub slots: Vec<TextureSlot>,
    forms: Vec<&'static TextureForm>,
}

impl Textures {
    pub fn of(request: Request, step: &Step) -> Result<Self> {
        let mut textures = Self::default();
        for (index, (binding, slice)) in step.pass.bindings.iter().zip(&step.slices).enumerate() {
            let texels = request.buffers().nth(slice.buffer).and_then(|buffer| buffer.texels());
            let (Some(texels), Memory::Param(param)) = (texels, binding.memory) else { continue };
            let name = format_args!("`{}`", request.kernel.descriptor.params[param].name);
            let refuse = |kind: &str, allowed| Error::argument(name, format_args!("{kind}"), allowed);
            let Some(form) = step.module.textures.iter().find(|form| form.binding == index) else {
                return Err(refuse("a texture", "in a buffer, as the launch updates it or needs atomics for it"));
            };
            let (curve, format) = match binding.written {
                true => texels
                    .write
                    .map(|(curve, format)| (curve, Some(format)))
                    .map_err(|needed| refuse("a texture that cannot be written", needed))?,
                false => (texels.read.map_err(|needed| refuse("a texture that cannot be read", needed))?, None),
            };
            let ty = format.map_or("texture_2d<f32>".to_owned(), |it| format!("texture_storage_2d<{it}, write>"));
            let [constant, alias] = header_names(&binding.name);
            textures.header += &format!("const {constant} = {}i; alias {alias} = {ty};\n", curve as i32);
            textures.slots.push(TextureSlot { binding: index, format });
            textures.forms.push(form);
        }
        textures.forms.sort_by_key(|form| form.replaces);
        Ok(textures)
    }

    pub fn text_of(&self, module: &Module) -> String {
        let (mut text, mut rest) = (self.header.clone(), 0);
        for TextureForm { replaces: (start, end), wgsl, .. } in &self.forms {
            text.extend([&module.wgsl[rest..*start], wgsl]);
            rest = *end;
        }
        text + &module.wgsl[rest..]
    }
}
