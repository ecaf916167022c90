//! Times kernels with loops, and with folds inside folds: `cargo bench -p tile-benches --bench loops`.
//!
//! Each time is the wall clock's for a batch of launches, so that a shader written by hand is measured as tile is.

mod wall;

use tile_core::prelude::*;
use tile_core::wgpu31::{self, wgpu};
use tile_core::{DeviceOptions, Result, explain};
use tile_examples::gravity::{check_pull, gravity};
use tile_examples::mandelbrot::mandelbrot;
use tile_examples::nbody::{self, SOFTENING};
use tile_examples::sinkhorn::sinkhorn;
use wall::{by_hand, time};

const SIZE: [usize; 2] = [2160, 3840];
const CORNER: [f32; 2] = [-2.5, -1.0];
const SPACING: f32 = 1.0 / 1080.0;
const LIMIT: u32 = 256;
const BODIES: usize = 1 << 16;
const TIME: f32 = 0.5;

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

/// The usual form: a thread for each body, and the others a workgroup's worth at a time through its memory.
fn nbody_by_hand(threads: u32) -> String {
    let pair = |step| {
        format!(
            "{{ let other = near[first + {step}u]; let towards = other.xyz - own;
               let nearness = inverseSqrt(dot(towards, towards) + {SOFTENING:?});
               pull += towards * (other.w * nearness * nearness * nearness); }}"
        )
    };
    let pairs = String::from_iter((0..16).map(pair));
    format!(
        "@group(0) @binding(0) var<storage, read_write> velocities: array<array<f32, 3>>;
        @group(0) @binding(1) var<storage> bodies: array<vec4<f32>>;
        var<workgroup> near: array<vec4<f32>, {threads}>;
        @compute @workgroup_size({threads})
        fn main(@builtin(global_invocation_id) at: vec3<u32>, @builtin(local_invocation_index) thread: u32) {{
            let own = bodies[at.x].xyz;
            var pull = vec3(0.0);
            for (var start = 0u; start < {BODIES}u; start += {threads}u) {{
                near[thread] = bodies[start + thread];
                workgroupBarrier();
                for (var first = 0u; first < {threads}u; first += 16u) {{ {pairs} }}
                workgroupBarrier();
            }}
            for (var axis = 0; axis < 3; axis++) {{ velocities[at.x][axis] += pull[axis] * {TIME:?}; }}
        }}"
    )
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

fn fractal(device: &Device) -> Result<()> {
    let mut picture = Tensor::zeros(device, SIZE)?;
    report(device, &format!("mandelbrot, 4K, {LIMIT} turns"), 200, || {
        mandelbrot::launch(device, CORNER[0], CORNER[1], SPACING, LIMIT, &mut picture)
    })?;
    let ours = picture.to_vec()?;
    let (gpu, queue) = wgpu31::handles(device)?;
    let usage = wgpu::BufferUsages::UNIFORM | wgpu::BufferUsages::COPY_DST;
    let limit = gpu.create_buffer(&wgpu::BufferDescriptor { label: None, size: 16, usage, mapped_at_creation: false });
    queue.write_buffer(&limit, 0, &LIMIT.to_le_bytes());
    for side in [8, 16] {
        let groups = [SIZE[1], SIZE[0]].map(|extent| (extent as u32).div_ceil(side));
        let buffers = [&wgpu31::buffer(&picture)?.0, &limit];
        let batch = by_hand(device, mandelbrot_by_hand(side), buffers.map(wgpu::Buffer::as_entire_binding), groups)?;
        println!("{:36}{:12.1} µs", format!("the same by hand, {side}×{side} threads"), time(device, 200, batch)?);
    }
    // Near the edge of the set, rounding decides the count.
    let differing = ours.iter().zip(picture.to_vec()?).filter(|(ours, by_hand)| **ours != *by_hand).count();
    assert!(differing < ours.len() / 100, "{differing} pixels differ");
    Ok(())
}

fn bodies(device: &Device) -> Result<()> {
    let given = nbody::scatter(BODIES);
    let (bodies, at_rest) = (Tensor::from_slice(device, [BODIES], &given)?, vec![[0.0; 3]; BODIES]);
    let check = |velocities: &Tensor<[f32; 3]>| {
        let sample = given.iter().zip(velocities.to_vec()?).step_by(4099);
        sample.for_each(|(&body, velocity)| nbody::check(&given, body, TIME, velocity));
        Result::Ok(())
    };
    let launch = |velocities: &mut Tensor<[f32; 3]>| {
        nbody::accelerate::launch(device, bodies.view([BODIES, 1]), &bodies, TIME, velocities)
    };
    let mut velocities = Tensor::from_slice(device, [BODIES, 1], &at_rest)?;
    launch(&mut velocities).and_then(|()| check(&velocities))?;
    report(device, "nbody, 65,536 bodies", 10, || launch(&mut velocities))?;
    for threads in [128, 256] {
        let velocities = Tensor::from_slice(device, [BODIES, 1], &at_rest)?;
        let buffers = [&wgpu31::buffer(&velocities)?.0, &wgpu31::buffer(&bodies)?.0];
        let batch = by_hand(
            device,
            nbody_by_hand(threads),
            buffers.map(wgpu::Buffer::as_entire_binding),
            [BODIES as u32 / threads, 1],
        )?;
        device.synchronize().and_then(|()| batch(1)).and_then(|()| check(&velocities))?;
        println!("{:36}{:12.1} µs", format!("the same by hand, {threads} threads"), time(device, 10, batch)?);
    }
    Ok(())
}

fn main() -> Result<()> {
    let device = &Device::gpu()?;
    fractal(device)?;
    bodies(device)?;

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
