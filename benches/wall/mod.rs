//! Timing by the wall clock, for tile's launches and for shaders written by hand.

use std::time::Instant;
use tile_core::wgpu31::{self, wgpu};
use tile_core::{Device, Result};

/// The median of five batches, in microseconds a launch.
pub fn time(device: &Device, launches: u32, mut batch: impl FnMut(u32) -> Result<()>) -> Result<f64> {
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

/// Builds a shader with none of wgpu's checks, and gives what dispatches it some times and waits.
pub fn by_hand<'a>(
    device: &'a Device,
    wgsl: String,
    resources: [wgpu::BindingResource; 2],
    groups: [u32; 2],
) -> Result<impl Fn(u32) -> Result<()> + use<'a>> {
    let (gpu, queue) = wgpu31::handles(device)?;
    let module = wgpu::ShaderModuleDescriptor { label: None, source: wgpu::ShaderSource::Wgsl(wgsl.into()) };
    let pipeline = gpu.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
        label: None,
        layout: None,
        // SAFETY: the benchmarks' loops are counted, they divide nothing, and their indices are within bounds.
        module: &unsafe { gpu.create_shader_module_trusted(module, wgpu::ShaderRuntimeChecks::unchecked()) },
        entry_point: None,
        compilation_options: Default::default(),
        cache: None,
    });
    let entry = |binding: u32| wgpu::BindGroupEntry { binding, resource: resources[binding as usize].clone() };
    let (layout, entries) = (&pipeline.get_bind_group_layout(0), &[0, 1].map(entry));
    let group = gpu.create_bind_group(&wgpu::BindGroupDescriptor { label: None, layout, entries });
    Ok(move |launches| {
        let mut encoder = gpu.create_command_encoder(&Default::default());
        let mut pass = encoder.begin_compute_pass(&Default::default());
        pass.set_pipeline(&pipeline);
        pass.set_bind_group(0, &group, &[]);
        (0..launches).for_each(|_| pass.dispatch_workgroups(groups[0], groups[1], 1));
        drop(pass);
        queue.submit([encoder.finish()]);
        gpu.poll(wgpu::PollType::wait_indefinitely()).expect("the device is alive");
        Ok(())
    })
}
