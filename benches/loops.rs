//! Times kernels with loops, and with folds inside folds: `cargo bench -p tile-benches --bench loops`.
//!
//! Each time is the wall clock's for a batch of launches, so that a shader written by hand is measured as tile is.

use std::time::Instant;
use tile_core::prelude::*;
use tile_core::wgpu31::{self, wgpu};
use tile_core::{DeviceOptions, Result, explain};
use tile_examples::gravity::{check_pull, gravity};
use tile_examples::mandelbrot::mandelbrot;
use tile_examples::sinkhorn::sinkhorn;

const SIZE: [usize; 2] = [2160, 3840];
const CORNER: [f32; 2] = [-2.5, -1.0];
const SPACING: f32 = 1.0 / 1080.0;
const LIMIT: u32 = 256;

fn mandelbrot_by_hand(side: u32) -> String {
    let ([left, top], [height, width]) = (CORNER, SIZE);
    format!(
        "@group(0) @binding(0) var<storage, read_write> out: array<u32>;
        @group(0) @binding(1) var<uniform> limit: u32;
        @compute @workgroup_size({side}, {side})
        fn main(@builtin(global_invocation_id) at: vec3<u32>) {{
            if at.x >= {width}u || at.y >= {height}u {{ return; }}
            let c = vec2<f32>(at.xy) * {SPACING:?} + vec2({left:?}, {top:?});
            var z = vec2(0.0);
            var survived = 0u;
            for (; survived < limit; survived++) {{
                if z.x * z.x + z.y * z.y > 4.0 {{ break; }}
                z = vec2(z.x * z.x - z.y * z.y, 2.0 * z.x * z.y) + c;
            }}
            out[at.y * {width}u + at.x] = survived;
        }}"
    )
}

/// The median of five batches, in microseconds a launch.
fn time(device: &Device, launches: u32, mut batch: impl FnMut(u32) -> Result<()>) -> Result<f64> {
    let mut run = || {
        device.synchronize()?;
        let start = Instant::now();
        batch(launches).and_then(|()| device.synchronize())?;
        Ok(start.elapsed().as_secs_f64() * 1e6 / f64::from(launches))
    };
    let mut times = (0..6).map(|_| run()).collect::<Result<Vec<_>>>()?.split_off(1);
    times.sort_by(f64::total_cmp);
    Ok(times[2])
}

fn time_by_hand(device: &Device, out: &Tensor<u32>, side: u32) -> Result<f64> {
    let ((gpu, queue), (buffer, _)) = (wgpu31::handles(device)?, wgpu31::buffer(out)?);
    let module =
        wgpu::ShaderModuleDescriptor { label: None, source: wgpu::ShaderSource::Wgsl(mandelbrot_by_hand(side).into()) };
    let pipeline = gpu.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
        label: None,
        layout: None,
        // SAFETY: its loop is counted, it divides nothing, and its one store is within the picture.
        module: &unsafe { gpu.create_shader_module_trusted(module, wgpu::ShaderRuntimeChecks::unchecked()) },
        entry_point: None,
        compilation_options: Default::default(),
        cache: None,
    });
    let usage = wgpu::BufferUsages::UNIFORM | wgpu::BufferUsages::COPY_DST;
    let limit = gpu.create_buffer(&wgpu::BufferDescriptor { label: None, size: 16, usage, mapped_at_creation: false });
    queue.write_buffer(&limit, 0, &LIMIT.to_le_bytes());
    let entry = |(binding, buffer)| wgpu::BindGroupEntry { binding, resource: wgpu::Buffer::as_entire_binding(buffer) };
    let (layout, entries) = (&pipeline.get_bind_group_layout(0), &[(0, &buffer), (1, &limit)].map(entry));
    let group = gpu.create_bind_group(&wgpu::BindGroupDescriptor { label: None, layout, entries });
    time(device, 200, |launches| {
        let mut encoder = gpu.create_command_encoder(&Default::default());
        let mut pass = encoder.begin_compute_pass(&Default::default());
        pass.set_pipeline(&pipeline);
        pass.set_bind_group(0, &group, &[]);
        (0..launches).for_each(|_| {
            pass.dispatch_workgroups((SIZE[1] as u32).div_ceil(side), (SIZE[0] as u32).div_ceil(side), 1)
        });
        drop(pass);
        queue.submit([encoder.finish()]);
        gpu.poll(wgpu::PollType::wait_indefinitely()).expect("the device is alive");
        Ok(())
    })
}

/// Times a launch, and says what it ran as.
fn report(device: &Device, name: &str, launches: u32, mut launch: impl FnMut() -> Result<()>) -> Result<()> {
    let (launched, explanations) = explain(&mut launch);
    let us = launched.and_then(|()| time(device, launches, |count| (0..count).try_for_each(|_| launch())))?;
    for it in explanations {
        let (text, temporaries) = (it.modules.concat().len(), it.temporaries.iter().map(|it| it.bytes).sum::<u64>());
        let ran = format!(
            "{} dispatches, {text} bytes of WGSL, {temporaries} of temporaries, {}",
            it.dispatches,
            it.instance.schedule()
        );
        println!("{name:36}{us:12.1} µs  {ran}");
    }
    Ok(())
}

fn main() -> Result<()> {
    let device = &Device::gpu()?;
    let mut picture = Tensor::zeros(device, SIZE)?;
    report(device, &format!("mandelbrot, 4K, {LIMIT} turns"), 200, || {
        mandelbrot::launch(device, CORNER[0], CORNER[1], SPACING, LIMIT, &mut picture)
    })?;
    let ours = picture.to_vec()?;
    for side in [8, 16] {
        println!(
            "{:36}{:12.1} µs",
            format!("the same by hand, {side}×{side} threads"),
            time_by_hand(device, &picture, side)?
        );
    }
    // Near the edge of the set, rounding decides the count.
    let differing = ours.iter().zip(picture.to_vec()?).filter(|(ours, by_hand)| **ours != *by_hand).count();
    assert!(differing < ours.len() / 100, "{differing} pixels differ");

    let mut random = fastrand::Rng::with_seed(0);
    let mut noise = |count: usize| Vec::from_iter((0..count).map(|_| random.f32() + 0.1));
    let (x, mut plan) = (Tensor::from_vec(device, [64, 4, 4], noise(1024))?, Tensor::zeros(device, [64, 4, 4])?);
    report(device, "sinkhorn, 64×4×4, 1,000 turns", 4, || sinkhorn::launch(device, &x, &mut plan))?;
    assert!(
        plan.to_vec()?.chunks(4).all(|row| (row.iter().sum::<f32>() - 1.0).abs() < 1e-4),
        "a row does not sum to 1"
    );

    let (baseline, places) = (&Device::open(&DeviceOptions::new().baseline(true))?, noise(3 << 16));
    let (bodies, mut pulls) =
        (Tensor::from_slice(baseline, [1 << 16, 3], &places)?, Tensor::zeros(baseline, [1 << 16, 3])?);
    report(baseline, "gravity, 65,536 bodies, baseline", 1, || {
        gravity::launch(baseline, &bodies, &bodies, &mut pulls)
    })?;
    pulls.to_vec()?.into_iter().enumerate().step_by(4099).for_each(|(index, pull)| check_pull(&places, index, pull));
    println!("on {device}");
    Ok(())
}
