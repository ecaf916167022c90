//! [`Backend`] on wgpu.

use super::encode::encode;
use super::texture::{Picture, binding_type};
use super::wgpu::{self, BufferUsages, ErrorFilter};
use crate::gpu::backend::{Backend, BufferKind, Command, Handle, Region};
use crate::gpu::faults::Faults;
use crate::gpu::{IN_BROWSER, TextureSlot};
use crate::{Error, Result, scope};
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::Arc;

pub(super) struct Driver {
    pub device: wgpu::Device,
    pub queue: wgpu::Queue,
    pub faults: Arc<Faults>,
}

pub(super) struct Compiled {
    pub pipeline: wgpu::ComputePipeline,
    layout: wgpu::BindGroupLayout,
}

impl Driver {
    /// Runs `work` inside error scopes. Outside them wgpu panics, and a browser carries on with zeros.
    pub fn guarded<R>(&self, refused: fn(String) -> Error, work: impl FnOnce() -> R) -> Result<R> {
        self.faults.check()?;
        let memory = self.device.push_error_scope(ErrorFilter::OutOfMemory);
        let validation = self.device.push_error_scope(ErrorFilter::Validation);
        let internal = self.device.push_error_scope(ErrorFilter::Internal);
        let result = work();
        let (internal, validation, memory) = (internal.pop(), validation.pop(), memory.pop());
        self.faults.settle(async move {
            // A failed allocation makes what uses it invalid, so it is the cause to report.
            match (memory.await, validation.await.or(internal.await)) {
                (Some(_), _) => Err(Error::OutOfMemory),
                (None, Some(error)) => Err(refused(one_line(&error.to_string()))),
                (None, None) => Ok(()),
            }
        })?;
        Ok(result)
    }

    /// On a lost device everything is invalid, and it is the loss that should be reported.
    fn checked<R>(&self, refused: fn(String) -> Error, work: impl FnOnce() -> R) -> Result<R> {
        self.guarded(refused, work).or_else(|error| {
            if error != Error::OutOfMemory {
                self.check_alive()?;
            }
            Err(error)
        })
    }

    fn create_buffer(&self, label: &str, size: u64, usage: BufferUsages) -> wgpu::Buffer {
        log::trace!("making a buffer of {size} bytes: {label}");
        let mapped_at_creation = usage.contains(BufferUsages::MAP_WRITE);
        self.device.create_buffer(&wgpu::BufferDescriptor { label: Some(label), size, usage, mapped_at_creation })
    }

    /// Tells a buffer or a texture of another device from one of this.
    pub fn check_binds(&self, ty: wgpu::BindingType, resource: wgpu::BindingResource) -> Result<()> {
        self.checked(Error::Rejected, || {
            let entries = [layout_entry(0, ty)];
            let layout = wgpu::BindGroupLayoutDescriptor { label: None, entries: &entries };
            let _ = self.device.create_bind_group(&wgpu::BindGroupDescriptor {
                label: Some("tile"),
                layout: &self.device.create_bind_group_layout(&layout),
                entries: &[wgpu::BindGroupEntry { binding: 0, resource }],
            });
        })
    }

    fn compile(&self, label: Option<&str>, wgsl: &str, written: &[bool], textures: &[TextureSlot]) -> Compiled {
        let source = wgpu::ShaderModuleDescriptor { label, source: wgpu::ShaderSource::Wgsl(wgsl.into()) };
        let checks = wgpu::ShaderRuntimeChecks { force_loop_bounding: false, ..wgpu::ShaderRuntimeChecks::checked() };
        // SAFETY: the one check that is off needs every loop to end. `Gpu::pipeline` is given only the probes and the
        // text of kernel descriptors, which safe code cannot forge, and all their loops are counted.
        let module = unsafe { self.device.create_shader_module_trusted(source, checks) };

        let mut types = Vec::from_iter(written.iter().map(|&written| buffer_type(written)));
        textures.iter().for_each(|&slot| types[slot.binding] = binding_type(slot));
        let ty = wgpu::BufferBindingType::Uniform;
        types.insert(0, wgpu::BindingType::Buffer { ty, has_dynamic_offset: true, min_binding_size: None });
        let entries: Vec<_> = (0..).zip(types).map(|(binding, ty)| layout_entry(binding, ty)).collect();
        let layout =
            self.device.create_bind_group_layout(&wgpu::BindGroupLayoutDescriptor { label, entries: &entries });
        let layouts = wgpu::PipelineLayoutDescriptor { label, bind_group_layouts: &[Some(&layout)], immediate_size: 0 };
        let pipeline = self.device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
            label,
            layout: Some(&self.device.create_pipeline_layout(&layouts)),
            module: &module,
            entry_point: Some("main"),
            compilation_options: wgpu::PipelineCompilationOptions {
                zero_initialize_workgroup_memory: false,
                ..Default::default()
            },
            cache: None,
        });
        Compiled { pipeline, layout }
    }

    fn lost(&self, why: impl std::fmt::Display) -> Error {
        self.faults.end(Error::DeviceLost(one_line(&why.to_string())))
    }
}

impl Backend for Driver {
    fn buffer(&self, size: u64, kind: BufferKind) -> Result<Handle> {
        let (label, usage) = match kind {
            BufferKind::Storage => ("tile tensor", BufferUsages::STORAGE | BufferUsages::COPY_SRC),
            BufferKind::Uniforms => ("tile uniforms", BufferUsages::UNIFORM),
            BufferKind::Readback => ("tile read-back", BufferUsages::MAP_READ),
        };
        self.checked(Error::Rejected, || Handle::new(self.create_buffer(label, size, usage | BufferUsages::COPY_DST)))
    }

    fn staging(&self, data: &[u8], size: u64) -> Result<Handle> {
        let usage = BufferUsages::MAP_WRITE | BufferUsages::COPY_SRC;
        let buffer = self.checked(Error::Rejected, || self.create_buffer("tile upload", size, usage))?;
        let mut mapped = buffer.get_mapped_range_mut(..).map_err(|error| self.lost(error))?;
        mapped.slice(..data.len()).copy_from_slice(data);
        drop(mapped);
        self.checked(Error::Rejected, || buffer.unmap())?;
        Ok(Handle::new(buffer))
    }

    fn write(&self, buffer: &Handle, data: &[u8]) -> Result<()> {
        self.checked(Error::Rejected, || self.queue.write_buffer(buffer.get(), 0, data))
    }

    fn is_same_buffer(&self, a: &Handle, b: &Handle) -> bool {
        match (a.try_get::<Picture>(), b.try_get::<Picture>()) {
            (Some(a), Some(b)) => a.place == b.place,
            _ => a.try_get::<wgpu::Buffer>() == b.try_get::<wgpu::Buffer>(),
        }
    }

    fn can_copy_from(&self, buffer: &Handle) -> bool {
        buffer.get::<wgpu::Buffer>().usage().contains(BufferUsages::COPY_SRC)
    }

    fn pipeline(&self, label: &str, wgsl: &str, written: &[bool], textures: &[TextureSlot]) -> Result<Handle> {
        self.checked(Error::Pipeline, || Handle::new(self.compile(Some(label), wgsl, written, textures)))
    }

    fn bind_group(&self, pipeline: &Handle, regions: &[Region]) -> Result<Handle> {
        log::trace!("making a bind group");
        let entries = (0..).zip(regions).map(|(binding, at)| wgpu::BindGroupEntry {
            binding,
            resource: match at.buffer.try_get::<Picture>() {
                Some(picture) => wgpu::BindingResource::TextureView(&picture.view),
                None => part_of(at.buffer.get(), at.offset, at.size),
            },
        });
        let entries: Vec<_> = entries.collect();
        let layout = &pipeline.get::<Compiled>().layout;
        let descriptor = wgpu::BindGroupDescriptor { label: None, layout, entries: &entries };
        self.checked(Error::Rejected, || Handle::new(self.device.create_bind_group(&descriptor)))
    }

    fn submit(&self, commands: &[Command], timestamps: Option<&Region>) -> Result<Handle> {
        let finished = self.checked(Error::Rejected, || {
            let mut encoder =
                self.device.create_command_encoder(&wgpu::CommandEncoderDescriptor { label: Some("tile") });
            if let Some(Region { buffer, offset, size }) = timestamps {
                let count = (size / 8) as u32;
                let descriptor = wgpu::QuerySetDescriptor { label: None, ty: wgpu::QueryType::Timestamp, count };
                let queries = self.device.create_query_set(&descriptor);
                let usage = BufferUsages::QUERY_RESOLVE | BufferUsages::COPY_SRC;
                let resolved = self.create_buffer("tile timestamps", *size, usage);
                encode(&mut encoder, commands, Some(&queries));
                encoder.resolve_query_set(&queries, 0..count, &resolved, 0);
                encoder.copy_buffer_to_buffer(&resolved, 0, buffer.get(), *offset, *size);
            } else {
                encode(&mut encoder, commands, None);
            }
            encoder.finish()
        })?;
        // wgpu 30 always gives an index, and wgpu 31 an option of one.
        #[allow(clippy::useless_conversion)]
        let submit = || Option::<wgpu::SubmissionIndex>::from(self.queue.submit([finished]));
        self.checked(Error::Rejected, || scope::outside(submit)).map(Handle::new)
    }

    fn tick(&self) -> Option<f64> {
        let has_timestamps = self.device.features().contains(wgpu::Features::TIMESTAMP_QUERY);
        has_timestamps.then(|| self.queue.get_timestamp_period().into())
    }

    fn wait(&self, submission: Option<&Handle>) -> Result<()> {
        let submission_index = submission.and_then(|handle| handle.get::<Option<wgpu::SubmissionIndex>>().clone());
        // `poll` panics when the driver reports an error.
        let poll = AssertUnwindSafe(|| self.device.poll(wgpu::PollType::Wait { submission_index, timeout: None }));
        match scope::outside(|| catch_unwind(poll)) {
            Ok(Ok(_)) => self.faults.check(),
            Ok(Err(error)) => self.check_alive().and(Err(Error::Rejected(error.to_string()))),
            Err(panic) => match panic.downcast_ref::<String>() {
                Some(message) if message.contains("Device::poll") => Err(self.lost(message)),
                // It came from one of the application's callbacks.
                _ => resume_unwind(panic),
            },
        }
    }

    fn check_alive(&self) -> Result<()> {
        if IN_BROWSER {
            return self.faults.check();
        }
        // A lost device raises no error, but makes buffers that cannot be mapped.
        let usage = BufferUsages::MAP_WRITE | BufferUsages::COPY_SRC;
        let probe = self.guarded(Error::Rejected, || self.create_buffer("tile probe", 4, usage))?;
        probe.get_mapped_range_mut(..).map(drop).map_err(|_| self.lost("it was destroyed, or its driver failed"))
    }

    fn map(&self, buffer: &Handle, done: Box<dyn FnOnce(bool) + Send>) -> Result<()> {
        let buffer = buffer.get::<wgpu::Buffer>();
        self.checked(Error::Rejected, || buffer.map_async(wgpu::MapMode::Read, .., |result| done(result.is_ok())))
    }

    fn read_mapped(&self, buffer: &Handle, read: &mut dyn FnMut(&[u8])) -> Result<()> {
        let buffer = buffer.get::<wgpu::Buffer>();
        read(&buffer.get_mapped_range(..).map_err(|error| self.lost(error))?);
        self.guarded(Error::Rejected, || buffer.unmap())
    }
}

pub(super) fn buffer_type(is_written: bool) -> wgpu::BindingType {
    let ty = wgpu::BufferBindingType::Storage { read_only: !is_written };
    wgpu::BindingType::Buffer { ty, has_dynamic_offset: false, min_binding_size: None }
}

fn layout_entry(binding: u32, ty: wgpu::BindingType) -> wgpu::BindGroupLayoutEntry {
    wgpu::BindGroupLayoutEntry { binding, visibility: wgpu::ShaderStages::COMPUTE, ty, count: None }
}

pub(super) fn part_of(buffer: &wgpu::Buffer, offset: u64, size: u64) -> wgpu::BindingResource<'_> {
    wgpu::BindingResource::Buffer(wgpu::BufferBinding { buffer, offset, size: size.try_into().ok() })
}

fn one_line(message: &str) -> String {
    message.split_whitespace().collect::<Vec<_>>().join(" ").replace("Validation Error Caused by: ", "")
}
