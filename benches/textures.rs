//! Times a 3×3 blur from one 4K `rgba8unorm` texture to another, in tile and in WGSL written by hand:
//! `cargo bench -p tile-benches --bench textures`. Any further arguments are schedules to time too.
//!
//! Each time is the wall clock's for a batch of launches, so that a shader written by hand is measured as tile is.

mod wall;

use anyhow::{Result, ensure};
use tile_core::prelude::*;
use tile_core::wgpu31::{self, wgpu};
use tile_core::{Schedule, explain};

const SIZE: [usize; 2] = [2160, 3840];

#[tile_kernel]
fn blur<H: Grid, W: Grid>(x: In<[f32; 4], (H, W)>, out: Out<[f32; 4], (H, W)>) {
    let taps = x.around([1, 1]).border(Border::Clamp);
    let sums = taps.reduce([0.0; 4], |a, b| [a[0] + b[0], a[1] + b[1], a[2] + b[2], a[3] + b[3]]);
    out.store(sums.map(|sum| sum.map(|channel| channel * (1.0 / 9.0))));
}

/// A thread makes a block of pixels. It loads each texel once, and adds up each row's three once.
fn blur_by_hand([across, down]: [usize; 2], [columns, rows]: [usize; 2]) -> String {
    let [height, width] = SIZE;
    let mut body = String::new();
    for y in 0..rows + 2 {
        for x in 0..columns + 2 {
            let at = format!("clamp(first + vec2({x}, {y}) - 1, vec2(0), vec2({width}, {height}) - 1)");
            body += &format!("let t{y}_{x} = textureLoad(picture, {at}, 0);\n");
        }
        body.extend((0..columns).map(|x| format!("let s{y}_{x} = t{y}_{x} + t{y}_{} + t{y}_{};\n", x + 1, x + 2)));
    }
    for (y, x) in (0..rows).flat_map(|y| (0..columns).map(move |x| (y, x))) {
        let mean = format!("(s{y}_{x} + s{}_{x} + s{}_{x}) * (1.0 / 9.0)", y + 1, y + 2);
        body += &format!("textureStore(out, first + vec2({x}, {y}), {mean});\n");
    }
    format!(
        "@group(0) @binding(0) var picture: texture_2d<f32>;
        @group(0) @binding(1) var out: texture_storage_2d<rgba8unorm, write>;
        @compute @workgroup_size({across}, {down})
        fn main(@builtin(global_invocation_id) thread: vec3<u32>) {{
            let first = vec2<i32>(thread.xy) * vec2({columns}, {rows});
            if first.x >= {width} || first.y >= {height} {{ return; }}
            {body}
        }}"
    )
}

fn texture(device: &Device) -> Result<wgpu::Texture> {
    Ok(wgpu31::handles(device)?.0.create_texture(&wgpu::TextureDescriptor {
        label: None,
        size: wgpu::Extent3d { width: SIZE[1] as u32, height: SIZE[0] as u32, depth_or_array_layers: 1 },
        mip_level_count: 1,
        sample_count: 1,
        dimension: wgpu::TextureDimension::D2,
        format: wgpu::TextureFormat::Rgba8Unorm,
        usage: wgpu::TextureUsages::TEXTURE_BINDING | wgpu::TextureUsages::STORAGE_BINDING,
        view_formats: &[],
        texture_binding_view_dimension: None,
    }))
}

/// The sum of the nine taps of each channel of each pixel.
fn sums(pixels: &[[u8; 4]]) -> Vec<[u16; 4]> {
    let [height, width] = SIZE;
    let around = |at: usize, extent: usize| [at.saturating_sub(1), at, (at + 1).min(extent - 1)];
    let sum = |index: usize| {
        let taps = around(index / width, height).map(|y| around(index % width, width).map(|x| pixels[y * width + x]));
        std::array::from_fn(|channel| taps.as_flattened().iter().map(|tap| u16::from(tap[channel])).sum())
    };
    (0..height * width).map(sum).collect()
}

fn main() -> Result<()> {
    let device = &Device::gpu()?;
    let launches = if device.adapter().is_some_and(|adapter| adapter.kind() == "software") { 1 } else { 200 };
    let mut random = fastrand::Rng::with_seed(0);
    let pixels = Vec::from_iter((0..SIZE[0] * SIZE[1]).map(|_| random.u32(..).to_le_bytes()));
    let (expected, textures) = (sums(&pixels), [texture(device)?, texture(device)?]);
    let bytes = |index: usize| wgpu31::texture::<[u8; 4]>(device, &textures[index], &Default::default());
    bytes(0)?.as_view_mut().copy_from(&Tensor::from_vec(device, SIZE, pixels)?)?;

    let checked_time = |name: &str, batch: &mut dyn FnMut(u32) -> tile_core::Result<()>| {
        bytes(1)?.as_view_mut().fill([0; 4])?;
        device.warm_up()?;
        let us = wall::time(device, launches, batch)?;
        let is_nearest = |(&found, &sum): (&u8, &u16)| (9 * u16::from(found)).abs_diff(sum) <= 5;
        ensure!(
            bytes(1)?.to_vec()?.as_flattened().iter().zip(expected.as_flattened()).all(is_nearest),
            "{name} is wrong"
        );
        println!("{name:56}{us:10.1} µs");
        Ok(us)
    };

    let [x, mut out] = [0, 1].map(|index| wgpu31::texture(device, &textures[index], &Default::default()).unwrap());
    let mut batch = |count| (0..count).try_for_each(|_| blur::launch(device, &x, &mut out));
    let (launched, explained) = explain(|| batch(1));
    let ours =
        launched.map(|()| checked_time(&format!("tile, {}", explained[0].instance.schedule()), &mut batch))??;
    for schedule in std::env::args().skip(1).filter(|argument| !argument.starts_with('-')) {
        let pinned = schedule.parse::<Schedule>()?;
        checked_time(&format!("tile, pinned to {schedule}"), &mut |count| pinned.pin(|| batch(count)))?;
    }

    let (views, mut best) = (textures.each_ref().map(|it| it.create_view(&Default::default())), f64::INFINITY);
    for threads in [[8, 8], [16, 8], [32, 4]] {
        for block in [[1, 1], [1, 4], [1, 8], [2, 2], [2, 4], [4, 4]] {
            let groups = [0, 1].map(|axis| SIZE[1 - axis].div_ceil(threads[axis] * block[axis]) as u32);
            let resources = views.each_ref().map(wgpu::BindingResource::TextureView);
            let mut batch = wall::by_hand(device, blur_by_hand(threads, block), resources, groups)?;
            best = best.min(checked_time(&format!("by hand, {threads:?} threads of {block:?} pixels"), &mut batch)?);
        }
    }
    println!("tile takes {:.2} times as long as the best by hand, on {device}", ours / best);
    Ok(())
}
