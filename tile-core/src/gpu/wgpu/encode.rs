//! Commands as calls on a wgpu encoder.

use super::driver::Compiled;
use super::wgpu;
use crate::gpu::backend::{Command, Step};
use std::sync::Arc;

/// Each pass with a stopwatch takes the next two of `queries`.
pub(super) fn encode(encoder: &mut wgpu::CommandEncoder, commands: &[Command], queries: Option<&wgpu::QuerySet>) {
    let mut indices = 0..;
    for command in commands {
        match command {
            Command::Clear(region) => encoder.clear_buffer(region.buffer.get(), region.offset, Some(region.size)),
            Command::Copy { from, to, offset } => {
                encoder.copy_buffer_to_buffer(from.buffer.get(), from.offset, to.get(), *offset, from.size);
            }
            Command::Pass { steps, stopwatch } => {
                let timestamp_writes =
                    queries.filter(|_| stopwatch.is_some()).map(|query_set| wgpu::ComputePassTimestampWrites {
                        query_set,
                        beginning_of_pass_write_index: indices.next(),
                        end_of_pass_write_index: indices.next(),
                    });
                let descriptor = wgpu::ComputePassDescriptor { label: Some("tile"), timestamp_writes };
                dispatch(&mut encoder.begin_compute_pass(&descriptor), steps);
            }
        }
    }
}

fn dispatch(pass: &mut wgpu::ComputePass, steps: &[Step]) {
    for run in steps.chunk_by(|a, b| Arc::ptr_eq(&a.pipeline, &b.pipeline)) {
        let pipeline = &run[0].pipeline;
        pass.push_debug_group(&pipeline.label);
        pass.set_pipeline(&pipeline.raw.get::<Compiled>().pipeline);
        for Step { bind_group, uniform_offset, groups: [x, y, z], .. } in run {
            pass.set_bind_group(0, bind_group.get::<wgpu::BindGroup>(), &[*uniform_offset]);
            pass.dispatch_workgroups(*x, *y, *z);
        }
        pass.pop_debug_group();
    }
}
