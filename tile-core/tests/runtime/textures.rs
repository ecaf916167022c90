//! Textures as arguments, against the CPU. They are filled and read without tile. This file is compiled for each version
//! of wgpu.

#[path = "textures/backward.rs"]
mod backward;

use super::tile_wgpu::{self, wgpu};
use tile_core::prelude::*;
use tile_core::{Lowering, Result, explain};
use tile_test_support::{gpus, save_launches};
use wgpu::TextureFormat::{self, *};
use wgpu::TextureUsages;

const SHAPE: [usize; 2] = [13, 37];
const COLOURS: [TextureFormat; 6] = [Rgba8Unorm, Rgba8UnormSrgb, Bgra8Unorm, Bgra8UnormSrgb, Rgba16Float, Rgba32Float];
const INPUT: TextureUsages = TextureUsages::TEXTURE_BINDING.union(TextureUsages::COPY_DST);
const BOTH: TextureUsages = INPUT.union(TextureUsages::STORAGE_BINDING).union(TextureUsages::COPY_SRC);

/// A load, a window under each kind of border, and a gather. Its results stay between 0 and 1.
#[tile_kernel]
fn mixture<H: Grid, W: Grid>(x: In<[f32; 4], (H, W)>, out: Out<[f32; 4], (H, W)>) {
    let taps = x.around([1, 2]);
    let red = taps.map(|pixel| pixel[0]).sum() + taps.border(Border::Clamp).map(|pixel| pixel[1]).sum();
    let green = taps.border(Border::Wrap).map(|pixel| pixel[2]).sum()
        + taps.border(Border::Reflect).at([-1, 2]).map(|pixel| pixel[0]);
    let far = x.gather([out.coord::<W>() - 3, out.coord::<H>() * 3], [0.25; 4]);
    let parts = red.zip(green).zip(far.zip(x.load()));
    out.store(parts.map(|((red, green), (far, own))| [red / 30.0, green / 16.0, far[3], own[2]]));
}

#[tile_kernel(T = [f32, f16])]
fn pool<T: Float, H: Grid, W: Grid>(x: In<T, Rank<2>>, window: Window<(H, W)>, out: Out<T, (H, W)>) {
    out.store(x.windows(window).max());
}

#[tile_kernel]
fn normalise<H: Grid, W: Whole>(x: In<f32, (H, W)>, out: Out<f32, (H, W)>) {
    out.store(x.load() / x.load().max::<W>());
}

#[tile_kernel]
fn gram<M: Grid, N: Grid, K: Whole>(a: In<f32, (M, One, K)>, b: In<f32, (N, K)>, out: Out<f32, (M, N, One)>) {
    out.store((a.load() * b.load()).sum::<K>());
}

#[tile_kernel]
fn running_sum<H: Whole, W: Grid>(x: In<f32, (H, W)>, out: Out<f32, (H, W)>) {
    out.store(x.load().cumsum::<H>());
}

#[tile_kernel]
fn histogram<H: Grid, W: Grid, Bin: Whole>(x: In<f32, (H, W)>, counts: Scatter<f32, (Bin,)>) {
    counts.add([(x.load() / 16.0).cast::<i32>()], 1.0);
}

#[tile_kernel]
fn rotate_bytes<H: Grid, W: Grid>(x: In<[u8; 4], (H, W)>, out: Out<[u8; 4], (H, W)>) {
    out.store(x.load().map(|[r, g, b, a]| [g, b, a, r]));
}

#[tile_kernel]
fn rotate_halves<H: Grid, W: Grid>(x: In<[f16; 4], (H, W)>, out: Out<[f16; 4], (H, W)>) {
    out.store(x.load().map(|[r, g, b, a]| [g, b, a, r]));
}

#[tile_kernel]
fn double<H: Grid, W: Grid>(x: InOut<f32, (H, W)>) {
    x.store(2.0 * x.load());
}

fn blank(device: &Device, format: TextureFormat, size: [usize; 3], levels: u32, usage: TextureUsages) -> wgpu::Texture {
    let [depth_or_array_layers, height, width] = size.map(|side| side as u32);
    tile_wgpu::handles(device).unwrap().0.create_texture(&texture_descriptor! {
        label: None,
        size: wgpu::Extent3d { width, height, depth_or_array_layers },
        mip_level_count: levels,
        sample_count: 1,
        dimension: wgpu::TextureDimension::D2,
        format,
        usage,
        view_formats: &[],
    })
}

/// One level of one layer of a texture.
#[derive(Clone)]
struct Picture {
    device: Device,
    texture: wgpu::Texture,
    level: u32,
    layer: u32,
}

impl Picture {
    fn new(device: &Device, format: TextureFormat, [height, width]: [usize; 2], usage: TextureUsages) -> Self {
        Self {
            device: device.clone(),
            texture: blank(device, format, [1, height, width], 1, usage),
            level: 0,
            layer: 0,
        }
    }

    fn seen_as<T: Storable>(&self, format: Option<TextureFormat>) -> Result<Tensor<T>> {
        let (base_mip_level, base_array_layer) = (self.level, self.layer);
        let view = wgpu::TextureViewDescriptor { format, base_mip_level, base_array_layer, ..Default::default() };
        tile_wgpu::texture(&self.device, &self.texture, &view)
    }

    fn tensor<T: Storable>(&self) -> Tensor<T> {
        self.seen_as(None).unwrap()
    }

    /// With its size, and the bytes of a row.
    fn place(&self) -> (wgpu::TexelCopyTextureInfo<'_>, wgpu::Extent3d, u32) {
        let origin = wgpu::Origin3d { x: 0, y: 0, z: self.layer };
        let size = self.texture.size().mip_level_size(self.level, wgpu::TextureDimension::D2);
        let place = wgpu::TexelCopyTextureInfo { mip_level: self.level, origin, ..self.texture.as_image_copy() };
        let row = size.width * self.texture.format().block_copy_size(None).unwrap();
        (place, wgpu::Extent3d { depth_or_array_layers: 1, ..size }, row)
    }

    fn holding<T: bytemuck::Pod>(self, data: &[T]) -> Self {
        let (place, size, row) = self.place();
        let layout = wgpu::TexelCopyBufferLayout { bytes_per_row: Some(row), ..Default::default() };
        tile_wgpu::handles(&self.device).unwrap().1.write_texture(place, bytemuck::cast_slice(data), layout, size);
        self
    }

    fn read<T: bytemuck::Pod>(&self) -> Vec<T> {
        let ((gpu, queue), (place, size, row)) = (tile_wgpu::handles(&self.device).unwrap(), self.place());
        let (padded, usage) = (row.next_multiple_of(256), wgpu::BufferUsages::MAP_READ | wgpu::BufferUsages::COPY_DST);
        let bytes = u64::from(padded * size.height);
        let buffer =
            &gpu.create_buffer(&wgpu::BufferDescriptor { label: None, size: bytes, usage, mapped_at_creation: false });
        let layout = wgpu::TexelCopyBufferLayout { bytes_per_row: Some(padded), ..Default::default() };
        let mut encoder = gpu.create_command_encoder(&Default::default());
        encoder.copy_texture_to_buffer(place, wgpu::TexelCopyBufferInfo { buffer, layout }, size);
        self.device.flush().unwrap();
        queue.submit([encoder.finish()]);
        buffer.map_async(wgpu::MapMode::Read, .., std::result::Result::unwrap);
        self.device.synchronize().unwrap();
        let mapped = buffer.get_mapped_range(..).unwrap();
        let rows = mapped.chunks(padded as usize).flat_map(|it| &it[..row as usize]).copied();
        bytemuck::pod_collect_to_vec(&Vec::from_iter(rows))
    }
}

/// Runs a test on the adapter with all its limits, and with WebGPU's, and saves the shaders.
fn on_each_adapter(test: impl Fn(&Device) -> Result<()>) {
    for device in gpus() {
        let (result, launches) = explain(|| test(device));
        save_launches(&launches);
        result.unwrap();
    }
}

fn noise(count: usize) -> impl Iterator<Item = u8> {
    (0..count).map(|index| (index * 151 + index / 256 * 7 + 11) as u8)
}

fn floats(count: usize) -> Vec<f32> {
    noise(count).map(f32::from).collect()
}

fn is_srgb(format: TextureFormat) -> bool {
    format != format.remove_srgb_suffix()
}

fn in_rgba_order<T>(format: TextureFormat, [a, b, c, d]: [T; 4]) -> [T; 4] {
    if format.remove_srgb_suffix() == Bgra8Unorm { [c, b, a, d] } else { [a, b, c, d] }
}

/// What a shader sees of some bytes.
fn decoded(format: TextureFormat, bytes: &[u8]) -> Vec<[f32; 4]> {
    let linear = |it: f32| if it <= 0.04045 { it / 12.92 } else { ((it + 0.055) / 1.055).powf(2.4) };
    let pixel = |bytes: [u8; 4]| {
        let [r, g, b, a] = in_rgba_order(format, bytes).map(|byte| f32::from(byte) / 255.0);
        if is_srgb(format) { [linear(r), linear(g), linear(b), a] } else { [r, g, b, a] }
    };
    match format {
        Rgba32Float => bytemuck::pod_collect_to_vec(bytes),
        Rgba16Float => {
            bytemuck::pod_collect_to_vec(bytes).into_iter().map(|it: [f16; 4]| it.map(f16::to_f32)).collect()
        }
        _ => bytes.as_chunks().0.iter().copied().map(pixel).collect(),
    }
}

fn picture_bytes(format: TextureFormat) -> Vec<u8> {
    let bytes = noise(4 * SHAPE[0] * SHAPE[1]);
    match format {
        Rgba32Float => bytes.flat_map(|byte| (f32::from(byte) / 255.0).to_le_bytes()).collect(),
        Rgba16Float => bytes.flat_map(|byte| f16::from_f32(f32::from(byte) / 255.0).to_le_bytes()).collect(),
        _ => bytes.collect(),
    }
}

fn mixed(x: &Tensor<[f32; 4]>) -> Result<Vec<[f32; 4]>> {
    let mut out = Tensor::zeros(x.device(), x.shape())?;
    mixture::launch(x.device(), x, &mut out).and_then(|()| out.to_vec())
}

#[track_caller]
fn assert_close(found: &[[f32; 4]], expected: &[[f32; 4]], error: impl Fn(f32) -> f32, what: impl std::fmt::Debug) {
    assert_eq!(found.len(), expected.len());
    for (index, (found, expected)) in found.as_flattened().iter().zip(expected.as_flattened()).enumerate() {
        assert!((found - expected).abs() <= error(*expected), "{what:?}: number {index} is {found}, not {expected}");
    }
}

/// One step of sRGB's 255 around a value, in linear light.
fn srgb_step(value: f32) -> f32 {
    (2.4 / 1.055 * value.powf(1.4 / 2.4)).max(1.0 / 12.92) / 255.0
}

fn can_store(device: &Device, format: TextureFormat) -> bool {
    let features = tile_wgpu::handles(device).unwrap().0.features();
    format.remove_srgb_suffix() != Bgra8Unorm || features.contains(wgpu::Features::BGRA8UNORM_STORAGE)
}

#[test]
fn each_format_of_colours_is_an_input() {
    on_each_adapter(|device| {
        let other_views = [(Rgba8Unorm, Rgba8UnormSrgb), (Bgra8UnormSrgb, Bgra8Unorm)];
        for (format, seen) in COLOURS.map(|it| (it, it)).into_iter().chain(other_views) {
            let bytes = picture_bytes(format);
            let x = Picture::new(device, format, SHAPE, INPUT).holding(&bytes).seen_as(Some(seen))?;
            let on_cpu = Tensor::from_vec(&Device::cpu(), SHAPE, decoded(seen, &bytes))?;
            // An adapter's own sRGB need only be right to half a step.
            let error = |value| match (is_srgb(format), is_srgb(seen)) {
                (true, true) => 0.5 * srgb_step(value),
                (true, false) => 0.5 / 255.0,
                _ => 2e-6,
            };
            assert_close(&x.to_vec()?, &on_cpu.to_vec()?, error, (format, seen));
            assert_close(&mixed(&x)?, &mixed(&on_cpu)?, error, (format, seen));
        }
        Ok(())
    });
}

#[test]
fn each_format_of_colours_is_an_output() {
    on_each_adapter(|device| {
        let pixels = decoded(Rgba32Float, &picture_bytes(Rgba32Float));
        let x = Picture::new(device, Rgba32Float, SHAPE, INPUT).holding(&pixels).tensor();
        let expected = mixed(&Tensor::from_vec(&Device::cpu(), SHAPE, pixels)?)?;
        for format in COLOURS.into_iter().filter(|&format| can_store(device, format)) {
            let out = Picture::new(device, format.remove_srgb_suffix(), SHAPE, BOTH);
            mixture::launch(device, &x, &mut out.seen_as(Some(format))?)?;
            let error = |value: f32| match format {
                Rgba32Float => 2e-6,
                Rgba16Float => value / 1024.0,
                // Alpha is stored as it is.
                _ if is_srgb(format) => 0.6 * srgb_step(value).max(1.0 / 255.0),
                _ => 0.6 / 255.0,
            };
            assert_close(&decoded(format, &out.read()), &expected, error, format);
        }
        Ok(())
    });
}

#[test]
fn stored_bytes_and_halves_are_seen_exactly() {
    on_each_adapter(|device| {
        for format in [Rgba8Unorm, Rgba8UnormSrgb, Bgra8Unorm, Bgra8UnormSrgb] {
            let pixels = Vec::from_iter((0..=255_u8).map(|it| [it, !it, it ^ 0x55, it.wrapping_mul(3)]));
            let x = Picture::new(device, format, [8, 32], INPUT).holding(&pixels);
            let stored = if can_store(device, format) { format.remove_srgb_suffix() } else { Rgba8Unorm };
            let out = Picture::new(device, stored, [8, 32], BOTH);
            rotate_bytes::launch(device, &x.tensor(), &mut out.tensor())?;
            let expected = pixels.iter().map(|&it| in_rgba_order(format, it)).map(|[r, g, b, a]| [g, b, a, r]);
            assert!(out.read::<[u8; 4]>().into_iter().map(|it| in_rgba_order(stored, it)).eq(expected), "{format:?}");
        }
        let halves = [[0.1, -65504.0, f32::INFINITY, 6.2e-5], [f32::NEG_INFINITY, 1.0, 0.0, 3.0]];
        let halves = halves.map(|pixel| pixel.map(f16::from_f32));
        let [x, out] = [(); 2].map(|()| Picture::new(device, Rgba16Float, [1, 2], BOTH));
        rotate_halves::launch(device, &x.holding(&halves).tensor(), &mut out.tensor())?;
        assert_eq!(out.read::<[f16; 4]>(), halves.map(|[r, g, b, a]| [g, b, a, r]));
        Ok(())
    });
}

#[test]
fn depth_is_an_input() {
    const SHADER: &str = "
        @vertex fn corner(@builtin(vertex_index) i: u32) -> @builtin(position) vec4f {
            return vec4(f32(i & 1u) * 4.0 - 1.0, f32(i >> 1u) * 4.0 - 1.0, 0.0, 1.0);
        }
        @fragment fn depth(@builtin(position) at: vec4f) -> @builtin(frag_depth) f32 {
            return f32((u32(at.x) * 7u + u32(at.y) * 3u) % 16u) / 16.0;
        }";
    let pooled = |x: &Tensor<f32>| {
        let mut out = Tensor::zeros(x.device(), [6, 18])?;
        pool::launch(x.device(), x, Geometry::sliding([2, 2]).stride([2, 2]), &mut out).and_then(|()| out.to_vec())
    };
    let depths = (0..SHAPE[0] * SHAPE[1]).map(|at| ((at % SHAPE[1] * 7 + at / SHAPE[1] * 3) % 16) as f32 / 16.0);
    let expected = pooled(&Tensor::from_vec(&Device::cpu(), SHAPE, depths.collect()).unwrap()).unwrap();
    on_each_adapter(|device| {
        let (gpu, queue) = tile_wgpu::handles(device)?;
        let source = wgpu::ShaderSource::Wgsl(SHADER.into());
        let module = &gpu.create_shader_module(wgpu::ShaderModuleDescriptor { label: None, source });
        for format in [Depth16Unorm, Depth24Plus, Depth24PlusStencil8, Depth32Float] {
            let (entry_point, compilation_options) = (None, wgpu::PipelineCompilationOptions::default());
            let pipeline = gpu.create_render_pipeline(&wgpu::RenderPipelineDescriptor {
                label: None,
                layout: None,
                vertex: wgpu::VertexState {
                    module,
                    entry_point,
                    compilation_options: Default::default(),
                    buffers: &[],
                },
                fragment: Some(wgpu::FragmentState { module, entry_point, compilation_options, targets: &[] }),
                primitive: Default::default(),
                depth_stencil: Some(wgpu::DepthStencilState {
                    format,
                    depth_write_enabled: Some(true),
                    depth_compare: Some(wgpu::CompareFunction::Always),
                    stencil: Default::default(),
                    bias: Default::default(),
                }),
                multisample: Default::default(),
                multiview_mask: None,
                cache: None,
            });
            let x =
                Picture::new(device, format, SHAPE, TextureUsages::TEXTURE_BINDING | TextureUsages::RENDER_ATTACHMENT);
            let mut encoder = gpu.create_command_encoder(&Default::default());
            let mut pass = encoder.begin_render_pass(&wgpu::RenderPassDescriptor {
                depth_stencil_attachment: Some(wgpu::RenderPassDepthStencilAttachment {
                    view: &x.texture.create_view(&Default::default()),
                    depth_ops: Some(Default::default()),
                    stencil_ops: format.has_stencil_aspect().then(Default::default),
                }),
                ..Default::default()
            });
            pass.set_pipeline(&pipeline);
            pass.draw(0..3, 0..1);
            drop(pass);
            queue.submit([encoder.finish()]);
            assert_close(pooled(&x.tensor())?.as_chunks().0, expected.as_chunks().0, |_| 1.0 / 65535.0, format);
        }
        Ok(())
    });
}

#[test]
fn every_lowering_reads_and_writes_textures() {
    type Launch = fn(&Tensor<f32>, &mut Tensor<f32>) -> Result<()>;
    let launches: [([usize; 2], Launch); 4] = [
        (SHAPE, |x, out| pool::launch(x.device(), x, Geometry::sliding([5, 3]).pad([2, 1]), out)),
        (SHAPE, |x, out| normalise::launch(x.device(), x, out)),
        (SHAPE, |x, out| running_sum::launch(x.device(), x, out)),
        ([13, 13], |x, out| gram::launch(x.device(), x.view([13, 1, 37]), x, out.view_mut([13, 13, 1]))),
    ];
    let values = floats(SHAPE[0] * SHAPE[1]);
    on_each_adapter(|device| {
        let (x, mut ran) = (Picture::new(device, R32Float, SHAPE, INPUT).holding(&values).tensor(), Vec::new());
        for (shape, launch) in launches {
            let mut expected = Tensor::zeros(&Device::cpu(), shape)?;
            launch(&Tensor::from_slice(&Device::cpu(), SHAPE, &values)?, &mut expected)?;
            let expected = expected.to_vec()?;
            let blank = || Picture::new(device, R32Float, shape, BOTH);
            let (launched, explained) = explain(|| device.prepare(|| launch(&x, &mut blank().tensor())));
            let mut schedules = launched.map(|()| explained[0].alternatives.clone())?;
            let kind = |it: &tile_core::Schedule| {
                (it.lowering().to_string(), ["rows", "depth"].map(|size| it.to_string().contains(size)))
            };
            schedules.sort_by_key(kind);
            schedules.dedup_by_key(|it| kind(it));
            for schedule in schedules {
                let out = blank();
                schedule.pin(|| launch(&x, &mut out.tensor()))?;
                let is_close = |(found, expected): (f32, &f32)| (found - expected).abs() <= 1e-6 * expected;
                assert!(out.read().into_iter().zip(&expected).all(is_close), "{schedule}");
                ran.push(schedule.lowering());
            }
        }
        let counts = |x: &Tensor<f32>| {
            let mut counts = Tensor::zeros(x.device(), [16])?;
            histogram::launch(x.device(), x, &mut counts).and_then(|()| counts.to_vec())
        };
        assert_eq!(counts(&x)?, counts(&Tensor::from_slice(&Device::cpu(), SHAPE, &values)?)?);
        use Lowering::*;
        assert!([Direct, Staged, Cooperative, Split, Contraction, Scan].iter().all(|it| ran.contains(it)), "{ran:?}");
        Ok(())
    });
}

#[test]
fn a_launch_goes_from_one_level_or_layer_to_another_and_touches_no_more() {
    on_each_adapter(|device| {
        let texture = blank(device, R32Float, [3, 10, 18], 3, BOTH);
        let part = |level, layer| Picture { device: device.clone(), texture: texture.clone(), level, layer };
        let (values, halve) = (floats(5 * 9), Geometry::sliding([2, 2]).stride([2, 2]));
        let mut expected = Tensor::zeros(&Device::cpu(), [2, 4])?;
        pool::launch(&Device::cpu(), &Tensor::from_slice(&Device::cpu(), [5, 9], &values)?, &halve, &mut expected)?;
        let x = part(1, 1).holding(&values).tensor::<f32>();
        pool::launch(device, &x, &halve, &mut part(2, 1).tensor())?;
        assert_eq!([part(2, 0).read::<f32>(), part(2, 1).read()], [vec![0.0; 8], expected.to_vec()?]);

        let mut out = part(1, 2).holding(&[-1.0_f32; 45]).tensor::<f32>();
        out.as_view_mut()
            .slice(0, 1..4)
            .slice(1, 2..7)
            .step(1, 2)
            .copy_from(x.slice(0, 2..).slice(1, 4..7).permute([1, 0]))?;
        let moved = |(y, x): (usize, usize)| match (y, x) {
            (1..4, 2 | 4 | 6) => values[(2 + (x - 2) / 2) * 9 + 3 + y],
            _ => -1.0,
        };
        assert_eq!(part(1, 2).read::<f32>(), Vec::from_iter((0..45).map(|at| moved((at / 9, at % 9)))));
        Ok(())
    });
}

#[test]
fn copies_convert_to_and_from_textures() {
    on_each_adapter(|device| {
        let [bytes, floats] = [Rgba8Unorm, Rgba32Float].map(|format| Picture::new(device, format, [2, 3], BOTH));
        let (mut x, mut y) = (bytes.tensor::<[u8; 4]>(), floats.tensor::<[f32; 4]>());
        x.as_view_mut().fill([1, 2, 3, 250])?;
        y.as_view_mut().copy_from(&x)?;
        assert_eq!(floats.read::<[f32; 4]>(), [[1.0, 2.0, 3.0, 250.0]; 6]);
        let mut room = [[0; 4]; 6];
        y.cast::<[i16; 4]>()?.read_into(&mut room)?;
        assert_eq!((room, pollster::block_on(x.to_vec_async())?), ([[1, 2, 3, 250]; 6], vec![[1, 2, 3, 250]; 6]));
        Ok(())
    });
}

#[track_caller]
fn refused<T>(result: Result<T>, needed: &str) {
    let message = result.err().map(|error| error.to_string());
    assert!(message.as_ref().is_some_and(|message| message.contains(needed)), "no {needed:?} in {message:?}");
}

#[test]
fn what_does_not_fit_is_told_what_is_needed() {
    on_each_adapter(|device| {
        let new = |format, usage| Picture::new(device, format, SHAPE, usage);
        let (colours, reds) = (new(Rgba8Unorm, BOTH), new(R32Float, BOTH));
        refused(colours.seen_as::<f32>(None), "must be [f32; 4] or [u8; 4] for Rgba8Unorm");
        refused(reds.seen_as::<[f32; 4]>(None), "must be f32 for R32Float");
        refused(new(Rgba8Uint, INPUT).seen_as::<[u8; 4]>(None), "one of floats, normalised integers or depth");
        refused(colours.seen_as::<[u8; 4]>(Some(Bgra8Unorm)), "Rgba8Unorm, or its sRGB form");
        refused(
            new(R32Float, TextureUsages::COPY_DST).seen_as::<f32>(None),
            "TEXTURE_BINDING, or with STORAGE_BINDING",
        );
        refused(Picture { level: 1, ..reds.clone() }.seen_as::<f32>(None), "the mip level is 1, but must be below 1");
        refused(Picture { layer: 2, ..reds.clone() }.seen_as::<f32>(None), "the array layer is 2, but must be below 1");
        refused(Picture { device: Device::cpu(), ..reds.clone() }.seen_as::<f32>(None), "one that runs on wgpu");

        let launch = |x: &Picture, out: &Picture| mixture::launch(device, &x.tensor(), &mut out.tensor());
        refused(
            launch(&colours, &new(Rgba8Unorm, INPUT)),
            "`out` is a texture that cannot be written, but must be one with the usage STORAGE_BINDING",
        );
        refused(launch(&colours, &new(Rgba8UnormSrgb, INPUT)), "given an sRGB view");
        refused(launch(&colours, &new(Rgb10a2Unorm, INPUT)), "Rgba8Unorm, Bgra8Unorm, Rgba16Float");
        refused(launch(&new(Rgba8Unorm, TextureUsages::STORAGE_BINDING), &colours), "the usage TEXTURE_BINDING");
        refused(launch(&colours, &colours), "an output's texture is bound twice");
        refused(double::launch(device, &mut reds.tensor()), "`x` is a texture, but must be in a buffer");
        let mut row = Picture::new(device, R32Float, [1, 16], BOTH).tensor();
        refused(histogram::launch(device, &reds.tensor(), row.view_mut([16])), "`counts` is a texture, but must be in");
        refused(tile_wgpu::buffer(&reds.tensor::<f32>()), "one in a buffer");
        refused(reds.tensor::<f32>().read_into(&mut [0.0; 3]), "481 for shape [13, 37]");
        reds.texture.destroy();
        refused(reds.seen_as::<f32>(None), "destroyed");
        launch(&colours, &new(Rgba16Float, BOTH)).and_then(|()| device.synchronize())
    });
}
