//! A wgpu application renders to a texture, blurs it with a tile kernel in the same encoder, and gets the texture back.
//!
//! Run it with `cargo run -p tile-example-texture`.

mod scene;

use tile_core::prelude::*;
use tile_core::wgpu31::{self, wgpu};

const WIDTH: usize = 300;
const HEIGHT: usize = 200;
/// Copies between textures and buffers need rows of a multiple of 256 bytes.
const ROW_BYTES: usize = (WIDTH * 4).next_multiple_of(256);

#[tile_kernel]
fn blur<H: Grid, W: Grid, C: Grid>(picture: In<u8, (H, W, C)>, out: Out<u8, (H, W, C)>) {
    let taps = picture.around([1, 1, 0]).border(Border::Clamp).cast::<f32>();
    out.store((taps.sum() / 9.0).round().cast::<u8>());
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let adapter = pollster::block_on(wgpu::Instance::default().request_adapter(&Default::default()))?;
    let (device, queue) = pollster::block_on(adapter.request_device(&Default::default()))?;
    let texture = create_texture(&device);
    let scene = scene::Scene::new(&device, texture.format());
    let [sharp, blurred] = ["sharp", "blurred"].map(|label| create_pixel_buffer(&device, label));

    // The tensors are the application's buffers, padding and all. The kernel gets views that leave the padding out.
    let tile = wgpu31::device(&device, &queue)?;
    let padded = [HEIGHT, ROW_BYTES / 4, 4];
    let picture = wgpu31::tensor::<u8>(&tile, &sharp, 0, padded)?;
    let mut out = wgpu31::tensor::<u8>(&tile, &blurred, 0, padded)?;
    let mut launch = || blur::launch(&tile, picture.slice(1, ..WIDTH), out.as_view_mut().slice(1, ..WIDTH));
    tile.prepare(&mut launch)?;

    for _frame in 0..3 {
        let mut encoder = device.create_command_encoder(&Default::default());
        scene.draw(&mut encoder, &texture);
        encoder.copy_texture_to_buffer(texture.as_image_copy(), rows_of(&sharp), texture.size());
        wgpu31::record(&tile, &mut encoder, &mut launch)?;
        encoder.copy_buffer_to_texture(rows_of(&blurred), texture.as_image_copy(), texture.size());
        queue.submit([encoder.finish()]);
    }

    // Read the texture itself, to see that the blur arrived there.
    let mut encoder = device.create_command_encoder(&Default::default());
    encoder.copy_texture_to_buffer(texture.as_image_copy(), rows_of(&sharp), texture.size());
    queue.submit([encoder.finish()]);
    let red = picture.slice(1, ..WIDTH).slice(2, ..1).reshape([HEIGHT, WIDTH]);
    assert!(red.to_vec()? == blurred_chequerboard());
    println!("blurred on {tile}; where four squares meet:\n{}", red.slice(0, 7..13).slice(1, 7..13));
    Ok(())
}

fn create_texture(device: &wgpu::Device) -> wgpu::Texture {
    device.create_texture(&wgpu::TextureDescriptor {
        label: Some("frame"),
        size: wgpu::Extent3d { width: WIDTH as u32, height: HEIGHT as u32, depth_or_array_layers: 1 },
        mip_level_count: 1,
        sample_count: 1,
        dimension: wgpu::TextureDimension::D2,
        format: wgpu::TextureFormat::Rgba8Unorm,
        usage: wgpu::TextureUsages::RENDER_ATTACHMENT | wgpu::TextureUsages::COPY_SRC | wgpu::TextureUsages::COPY_DST,
        view_formats: &[],
        texture_binding_view_dimension: None,
    })
}

fn create_pixel_buffer(device: &wgpu::Device, label: &str) -> wgpu::Buffer {
    device.create_buffer(&wgpu::BufferDescriptor {
        label: Some(label),
        size: (HEIGHT * ROW_BYTES) as u64,
        usage: wgpu::BufferUsages::STORAGE | wgpu::BufferUsages::COPY_SRC | wgpu::BufferUsages::COPY_DST,
        mapped_at_creation: false,
    })
}

fn rows_of(buffer: &wgpu::Buffer) -> wgpu::TexelCopyBufferInfo<'_> {
    let layout = wgpu::TexelCopyBufferLayout { offset: 0, bytes_per_row: Some(ROW_BYTES as u32), rows_per_image: None };
    wgpu::TexelCopyBufferInfo { buffer, layout }
}

fn blurred_chequerboard() -> Vec<u8> {
    let around = |at: usize, extent: usize| [at.saturating_sub(1), at, (at + 1).min(extent - 1)];
    let pixel = |index: usize| {
        let (rows, columns) = (around(index / WIDTH, HEIGHT), around(index % WIDTH, WIDTH));
        let white: usize = rows.iter().flat_map(|y| columns.map(|x| (y / 10 + x / 10) % 2)).sum();
        (white as f32 * 255.0 / 9.0).round() as u8
    };
    (0..HEIGHT * WIDTH).map(pixel).collect()
}

#[test]
fn the_example_checks_out() {
    // It is about sharing an adapter, so it needs one.
    if !tile_test_support::gpus().is_empty() {
        main().unwrap();
    }
}
