//! A frame's post-processing. A wgpu application renders to a texture, and tile's kernels add bloom and map its tones,
//! from texture to texture in the same encoder.
//!
//! `cargo run -p tile-example-texture [FILE.png]` writes the picture, to `bloom.png` unless a file is named.

mod bloom;
mod scene;
#[cfg(test)]
mod tests;

use bloom::{Bloom, Picture};
use tile_core::prelude::*;
use tile_core::wgpu31::{self, wgpu};
use wgpu::{TextureFormat, TextureUsages, TextureViewDescriptor};

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

const WIDTH: u32 = 400;
const HEIGHT: u32 = 250;
const LEVELS: u32 = 5;

struct Renderer {
    device: wgpu::Device,
    queue: wgpu::Queue,
    tile: Device,
    scene: scene::Scene,
    target: wgpu::Texture,
    frame: Picture,
    bloom: Bloom,
    screen: Picture,
    /// The screen again, as the bytes that it stores.
    bytes: Tensor<[u8; 4]>,
}

impl Renderer {
    fn new() -> Result<Self> {
        let adapter = pollster::block_on(wgpu::Instance::default().request_adapter(&Default::default()))?;
        let (device, queue) = pollster::block_on(adapter.request_device(&Default::default()))?;
        let tile = wgpu31::device(&device, &queue)?;

        let target = texture(&device, TextureFormat::Rgba16Float, 1, 1, TextureUsages::RENDER_ATTACHMENT);
        let chain = |levels| {
            let chain = texture(&device, TextureFormat::Rgba16Float, 2, levels, TextureUsages::STORAGE_BINDING);
            let view = |base_mip_level| TextureViewDescriptor { base_mip_level, ..Default::default() };
            (0..levels).map(|level| wgpu31::texture(&tile, &chain, &view(level))).collect::<tile_core::Result<_>>()
        };
        // No texture with sRGB in its format can be stored to, so it is the view that has it.
        let screen = texture(&device, TextureFormat::Rgba8Unorm, 1, 1, TextureUsages::STORAGE_BINDING);
        let srgb = TextureViewDescriptor { format: Some(TextureFormat::Rgba8UnormSrgb), ..Default::default() };
        Ok(Self {
            scene: scene::Scene::new(&device, target.format()),
            frame: wgpu31::texture(&tile, &target, &Default::default())?,
            bloom: Bloom { down: chain(LEVELS)?, up: chain(LEVELS - 1)? },
            bytes: wgpu31::texture(&tile, &screen, &srgb)?,
            screen: wgpu31::texture(&tile, &screen, &srgb)?,
            device,
            queue,
            tile,
            target,
        })
    }

    fn draw(&mut self, exposure: f32) -> Result<()> {
        let mut encoder = self.device.create_command_encoder(&Default::default());
        self.scene.draw(&mut encoder, &self.target);
        wgpu31::record(&self.tile, &mut encoder, || self.bloom.apply(&self.frame, exposure, &mut self.screen))?;
        self.queue.submit([encoder.finish()]);
        Ok(())
    }
}

fn texture(
    device: &wgpu::Device,
    format: TextureFormat,
    shrink: u32,
    levels: u32,
    usage: TextureUsages,
) -> wgpu::Texture {
    device.create_texture(&wgpu::TextureDescriptor {
        label: None,
        size: wgpu::Extent3d { width: WIDTH / shrink, height: HEIGHT / shrink, depth_or_array_layers: 1 },
        mip_level_count: levels,
        sample_count: 1,
        dimension: wgpu::TextureDimension::D2,
        format,
        usage: usage | TextureUsages::TEXTURE_BINDING,
        view_formats: &[],
        texture_binding_view_dimension: None,
    })
}

fn write_picture(path: &std::path::Path) -> Result<()> {
    let mut renderer = Renderer::new()?;
    let mut pixels = vec![[0; 4]; (WIDTH * HEIGHT) as usize];
    for exposure in [0.5, 0.75, 1.0] {
        renderer.draw(exposure)?;
        renderer.bytes.read_into(&mut pixels)?;
    }
    image::save_buffer(path, pixels.as_flattened(), WIDTH, HEIGHT, image::ColorType::Rgba8)?;
    println!("wrote {}, drawn on {}", path.display(), renderer.tile);
    Ok(())
}

fn main() -> Result<()> {
    write_picture(std::env::args_os().nth(1).unwrap_or("bloom.png".into()).as_ref())
}
