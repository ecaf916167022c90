//! Textures as tensors: which ones fit, and how they are bound.

use super::interop::driver_of;
use super::wgpu::{self, TextureAspect, TextureFormat, TextureUsages};
use crate::gpu::backend::Handle;
use crate::gpu::{Texels, TextureSlot};
use crate::{DType, Device, Error, Result, Shape, Storable, Tensor};
use tile_abi::texture::{Curve, PITCH};

/// The formats that a kernel can write, with WGSL's names.
static WRITABLE: [(TextureFormat, &str); 5] = [
    (TextureFormat::Rgba8Unorm, "rgba8unorm"),
    (TextureFormat::Bgra8Unorm, "bgra8unorm"),
    (TextureFormat::Rgba16Float, "rgba16float"),
    (TextureFormat::Rgba32Float, "rgba32float"),
    (TextureFormat::R32Float, "r32float"),
];

/// One level of one layer.
pub(super) struct Picture {
    pub place: (wgpu::Texture, u32, u32),
    pub view: wgpu::TextureView,
}

/// A tensor of shape `[height, width]` over one level of one layer of a 2-D texture, with no copy.
///
/// Of `view`, only `base_mip_level`, `base_array_layer` and `format` matter. The format is the texture's, or that with or
/// without sRGB, whatever its `view_formats` are. `T` says how a kernel sees a pixel:
///
/// | `T` | Formats | Values |
/// |---|---|---|
/// | `[f32; 4]` | Any of floats or normalised integers, with several channels | As a shader sees them: RGBA, in linear light if the format is sRGB |
/// | `f32` | The same with one channel, and depth | Likewise |
/// | `[u8; 4]` | `Rgba8Unorm`, `Bgra8Unorm` and their sRGB forms | The stored bytes, as RGBA |
/// | `[f16; 4]` | `Rgba16Float` | The stored halves |
///
/// An input needs the usage `TEXTURE_BINDING`, and so does reading it back. An output needs `STORAGE_BINDING`, and the format
/// `Rgba8Unorm`, `Bgra8Unorm`, `Rgba16Float`, `Rgba32Float` or `R32Float`. It cannot be an `InOut`.
pub fn texture<T: Storable>(
    device: &Device,
    texture: &wgpu::Texture,
    view: &wgpu::TextureViewDescriptor,
) -> Result<Tensor<T>> {
    let (gpu, driver) = driver_of(device)?;
    let (shape, texels) = (shape_of(texture, view)?, texels_of(texture, view, T::STORED)?);
    let (level, layer) = (view.base_mip_level, view.base_array_layer);
    let descriptor = wgpu::TextureViewDescriptor {
        label: Some("tile"),
        dimension: Some(wgpu::TextureViewDimension::D2),
        aspect: aspect_of(texture.format()),
        base_mip_level: level,
        mip_level_count: Some(1),
        base_array_layer: layer,
        array_layer_count: Some(1),
        ..Default::default()
    };
    let view = driver.guarded(Error::Rejected, || texture.create_view(&descriptor))?;
    let format = match (texels.read, texels.write) {
        (Ok(_), _) => None,
        (_, Ok((_, format))) => Some(format),
        (Err(_), Err(_)) => {
            let allowed = "one with TEXTURE_BINDING, or with STORAGE_BINDING for a format that a kernel can write";
            return Err(Error::argument("the texture's usage", texture.usage(), allowed));
        }
    };
    driver.check_binds(binding_type(TextureSlot { binding: 0, format }), wgpu::BindingResource::TextureView(&view))?;
    let picture = Handle::new(Picture { place: (texture.clone(), level, layer), view });
    let wrapped = gpu.wrap_texture(picture, shape.elements() as u64 * size_of::<T>() as u64, texels);
    Ok(Tensor::wrapping(device, wrapped, 0, shape))
}

fn aspect_of(format: TextureFormat) -> TextureAspect {
    if format.has_depth_aspect() { TextureAspect::DepthOnly } else { TextureAspect::All }
}

fn shape_of(texture: &wgpu::Texture, view: &wgpu::TextureViewDescriptor) -> Result<Shape> {
    if texture.dimension() != wgpu::TextureDimension::D2 {
        return Err(Error::argument("the texture's dimension", texture.dimension(), "D2"));
    } else if texture.sample_count() != 1 {
        return Err(Error::argument("the texture's sample count", texture.sample_count(), "1: resolve it first"));
    }
    let parts = [
        ("mip level", view.base_mip_level, view.mip_level_count, texture.mip_level_count()),
        ("array layer", view.base_array_layer, view.array_layer_count, texture.depth_or_array_layers()),
    ];
    for (name, base, count, all) in parts {
        if base >= all {
            return Err(Error::argument(format_args!("the {name}"), base, format_args!("below {all}")));
        } else if let Some(count @ (0 | 2..)) = count {
            return Err(Error::argument(format_args!("the {name} count"), count, "1: a tensor is one of them"));
        }
    }
    let sides = [texture.height(), texture.width()].map(|side| (side >> view.base_mip_level).max(1) as usize);
    Error::check_limit("the side of a texture", sides[0].max(sides[1]) as u128, PITCH as u64)?;
    Shape::new(sides)
}

fn texels_of(texture: &wgpu::Texture, view: &wgpu::TextureViewDescriptor, pixel: DType) -> Result<Texels> {
    let (stored, seen) = (texture.format(), view.format.unwrap_or(texture.format()));
    let plain = stored.remove_srgb_suffix();
    if seen.remove_srgb_suffix() != plain && Some(seen) != stored.aspect_specific_format(aspect_of(stored)) {
        return Err(Error::argument("the view's format", seen, format_args!("{plain:?}, or its sRGB form")));
    }
    check_pixel(plain, pixel)?;
    let (is_decoded, wants_linear) = (stored != plain, seen != seen.remove_srgb_suffix() && pixel == DType::F32X4);
    let read = match (is_decoded, wants_linear) {
        _ if !texture.usage().contains(TextureUsages::TEXTURE_BINDING) => Err("one with the usage TEXTURE_BINDING"),
        (false, true) => Ok(Curve::FromSrgb),
        (true, false) => Ok(Curve::ToSrgb),
        _ => Ok(Curve::None),
    };
    let write = match WRITABLE.iter().find(|(format, _)| *format == plain) {
        None => Err("of the format Rgba8Unorm, Bgra8Unorm, Rgba16Float, Rgba32Float or R32Float"),
        Some(_) if is_decoded => Err("made without sRGB, with the usage STORAGE_BINDING, and given an sRGB view"),
        Some(_) if !texture.usage().contains(TextureUsages::STORAGE_BINDING) => {
            Err("one with the usage STORAGE_BINDING")
        }
        Some(&(_, name)) => Ok((if wants_linear { Curve::ToSrgb } else { Curve::None }, name)),
    };
    Ok(Texels { read, write })
}

fn check_pixel(format: TextureFormat, pixel: DType) -> Result<()> {
    use wgpu::TextureSampleType::{Depth, Float};
    let aspect = aspect_of(format);
    if !matches!(format.sample_type(Some(aspect), None), Some(Float { .. } | Depth)) {
        return Err(Error::argument("the texture's format", format, "one of floats, normalised integers or depth"));
    }
    let (types, names): (&[_], _) = match format {
        TextureFormat::Rgba8Unorm | TextureFormat::Bgra8Unorm => (&[DType::F32X4, DType::U8X4], "[f32; 4] or [u8; 4]"),
        TextureFormat::Rgba16Float => (&[DType::F32X4, DType::F16X4], "[f32; 4] or [f16; 4]"),
        _ if format.components_with_aspect(aspect) == 1 => (&[DType::F32], "f32"),
        _ => (&[DType::F32X4], "[f32; 4]"),
    };
    if types.contains(&pixel) {
        return Ok(());
    }
    Err(Error::argument("the element type", format_args!("{pixel}"), format_args!("{names} for {format:?}")))
}

/// Nothing is filtered, which lets depth and `f32` be bound as any other floats are.
pub(super) fn binding_type(slot: TextureSlot) -> wgpu::BindingType {
    let view_dimension = wgpu::TextureViewDimension::D2;
    match WRITABLE.iter().find(|(_, name)| Some(*name) == slot.format) {
        Some(&(format, _)) => {
            wgpu::BindingType::StorageTexture { access: wgpu::StorageTextureAccess::WriteOnly, format, view_dimension }
        }
        None => {
            let sample_type = wgpu::TextureSampleType::Float { filterable: false };
            wgpu::BindingType::Texture { sample_type, view_dimension, multisampled: false }
        }
    }
}
