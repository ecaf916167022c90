//! `translate NAME.wgsl` writes what wgpu would hand to Apple's and Microsoft's compilers: `NAME.metal`,
//! `NAME.dxc.hlsl` unless the shader has float atomics, and `NAME.fxc.hlsl` if it needs no optional feature.

use naga::back::{hlsl, msl, pipeline_constants};
use naga::proc::{BoundsCheckPolicies, BoundsCheckPolicy};
use naga::valid::{Capabilities, ModuleInfo, ValidationFlags, Validator};
use naga::{Module, ShaderStage};
use std::fs;
use std::path::PathBuf;

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

fn main() -> Result<()> {
    let path = PathBuf::from(std::env::args_os().nth(1).ok_or("usage: translate NAME.wgsl")?);
    let module = naga::front::wgsl::parse_str(&fs::read_to_string(&path)?)?;
    let validate = |capabilities| Validator::new(ValidationFlags::all(), capabilities).validate(&module);
    let (info, suits_fxc) = match validate(Capabilities::default()) {
        Ok(info) => (info, true),
        Err(_) => (validate(Capabilities::all())?, false),
    };
    let suits_dxc = validate(Capabilities::all() - Capabilities::SHADER_FLOAT32_ATOMIC).is_ok();
    let entry_point = Some((ShaderStage::Compute, "main"));
    let (module, info) = pipeline_constants::process_overrides(&module, &info, entry_point, &Default::default())?;

    fs::write(path.with_extension("metal"), to_msl(&module, &info)?)?;
    if suits_dxc {
        fs::write(path.with_extension("dxc.hlsl"), to_hlsl(&module, &info, hlsl::ShaderModel::V6_5)?)?;
    }
    if suits_fxc {
        fs::write(path.with_extension("fxc.hlsl"), to_hlsl(&module, &info, hlsl::ShaderModel::V5_1)?)?;
    }
    Ok(())
}

// Both turn off the two things that tile has wgpu turn off.

fn to_msl(module: &Module, info: &ModuleInfo) -> Result<String> {
    let mut options = msl::Options { lang_version: (3, 1), ..Default::default() };
    (options.force_loop_bounding, options.zero_initialize_workgroup_memory) = (false, false);
    let BoundsCheckPolicies { index, buffer, image_load, .. } = &mut options.bounds_check_policies;
    [*index, *buffer, *image_load] = [BoundsCheckPolicy::Restrict; 3];
    let (text, written) = msl::write_string(module, info, &options, &Default::default())?;
    // An entry point that cannot be written is left out, and the rest would compile.
    written.entry_point_names.into_iter().try_for_each(|name| name.map(drop))?;
    Ok(text)
}

fn to_hlsl(module: &Module, info: &ModuleInfo, shader_model: hlsl::ShaderModel) -> Result<String> {
    let mut options = hlsl::Options { shader_model, ..Default::default() };
    (options.force_loop_bounding, options.zero_initialize_workgroup_memory) = (false, false);
    let mut text = String::new();
    hlsl::Writer::new(&mut text, &options, &Default::default()).write(module, info, None)?;
    Ok(text)
}
