//! From one of the macro's modules to the text that wgpu is given.

use super::blueprint::Step;
use super::textures::Textures;
use crate::gpu::Capabilities;
use crate::{Error, Result};

pub(super) struct Shader {
    pub wgsl: String,
    /// For each word of its uniform buffer, which of a step's it is.
    pub uniform_words: Vec<usize>,
}

pub(super) fn shader(step: &Step, textures: &Textures, device: &Capabilities) -> Result<Shader> {
    let wgsl = step.header.clone() + &textures.text_of(step.module);
    let mut shader = if step.is_simplified {
        let tile_simplifier::Simplified { wgsl, uniform_words } =
            tile_simplifier::simplify(&wgsl, device.limits.may_use_fxc).map_err(Error::Pipeline)?;
        Shader { wgsl, uniform_words }
    } else {
        Shader { wgsl, uniform_words: (0..step.uniforms.len()).collect() }
    };
    // Tint needs this, and naga refuses it.
    if step.module.subgroups && device.is_webgpu {
        shader.wgsl.insert_str(0, "enable subgroups;\n");
    }
    Ok(shader)
}
