//! Turns a launch into dispatches.
//!
//! Each pass of the kernel becomes a `problem` over physical axes. The `rule` proposes schedules, a
//! `mapping` works out what one of them means for the problem or that it does not fit, and
//! `dispatch` writes the numbers. Pipelines are cached.

mod axes;
mod blueprint;
mod cache;
mod dispatch;
mod explanation;
mod long_window;
mod mapping;
mod neighbours;
mod pieces;
mod problem;
mod rows;
mod rule;
mod short_fold;
mod staged_rule;
mod staging;
mod vectors;

pub(crate) use blueprint::{Blueprint, Choice};
pub(crate) use cache::Cache;
pub use explanation::Explanation;
pub(crate) use problem::{Placement, Problem};

use crate::call::{Argument, Call, TensorArgument, Value};
use crate::gpu::{Buffer, Dispatch, Gpu, Pipeline, Use};
use crate::{DType, Instance, Kernel, Result, Schedule};
use blueprint::Step;
use std::sync::Arc;
use tile_abi::{Configuration, ParamKind, Pass, Role, Scalar, Variant};

const PIPELINE_BYTES: usize = 1 << 30;

/// A launch whose arguments are of the right kinds and on the right device.
#[derive(Clone, Copy)]
pub(crate) struct Request<'a> {
    pub kernel: &'a Kernel,
    pub variant: &'static Variant,
    pub types: &'a [DType],
    pub arguments: &'a [Argument<'a>],
}

/// What a launch queues. Its buffers are the tensor arguments in order, and then the scratch.
#[derive(Default)]
pub(crate) struct Plan {
    dispatches: Vec<Dispatch>,
    pub uses: Vec<Use>,
    /// In bytes.
    scratch: Vec<u64>,
}

/// A pipeline, and which of the numbers of a dispatch it takes.
type Built = (Arc<Pipeline>, Arc<[usize]>);

#[derive(Default)]
pub(crate) struct Planner {
    /// By the address of the pass, which is a static.
    pipelines: Cache<(usize, Configuration), Built, PIPELINE_BYTES>,
}

impl Planner {
    /// Changes whenever pipelines may have left the cache.
    pub fn sweeps(&self) -> u64 {
        self.pipelines.sweeps()
    }

    /// Makes the pipelines that a blueprint names.
    pub fn build(&self, gpu: &Gpu, request: Request, call: &Call, blueprint: &Blueprint) -> Result<Plan> {
        let mut dispatches = Vec::new();
        for step in &blueprint.steps {
            let (pipeline, inputs) = self.pipeline(gpu, request, step)?;
            let param = |(word, &input): (usize, &usize)| match step.pass.scalars.get(input)? {
                (_, Scalar::Param(param)) => Some((word, *param)),
                _ => None,
            };
            dispatches.push(Dispatch {
                pipeline,
                groups: step.numbers.groups,
                slices: step.numbers.slices.clone(),
                uniforms: inputs.iter().map(|&input| step.numbers.uniforms[input].bits).collect(),
                numbers: inputs.iter().enumerate().filter_map(param).collect(),
            });
        }
        let usage = |(tensor, buffer): (TensorArgument, &Buffer)| match tensor.role {
            Role::In => Use::Read,
            Role::Out if (tensor.place.elements() * tensor.dtype.size()) as u64 == buffer.bytes() => Use::Overwrite,
            Role::Out | Role::InOut => Use::Write,
        };
        let uses = call.tensors().zip(request.buffers()).map(usage).collect();
        Ok(Plan { dispatches, uses, scratch: blueprint.scratch.clone() })
    }

    fn pipeline(&self, gpu: &Gpu, request: Request, step: &Step) -> Result<Built> {
        let Step { pass, configuration, schedule, .. } = step;
        let key = (std::ptr::from_ref::<Pass>(pass).addr(), configuration.clone());
        if let Some(built) = self.pipelines.get(&key) {
            return Ok(built);
        }
        let shader = request.kernel.link(pass, configuration, gpu.capabilities().dialect);
        let written =
            pass.bindings.iter().map(|binding| binding.written).chain(configuration.constants.split.then_some(true));
        let label = request.instance(*schedule).to_string();
        let pipeline = gpu.pipeline(&label, &shader.wgsl, &written.collect::<Vec<_>>())?;
        let (bytes, built) = (pipeline.bytes, (pipeline, Arc::from(shader.inputs)));
        self.pipelines.insert(key, built.clone(), bytes);
        Ok(built)
    }
}

impl Plan {
    /// The memory that it owns, which leaves out its pipelines.
    pub fn bytes(&self) -> usize {
        let spare = (self.dispatches.capacity() - self.dispatches.len()) * size_of::<Dispatch>();
        let dispatches = self.dispatches.iter().map(Dispatch::bytes).sum::<usize>() + spare;
        size_of::<Self>() + dispatches + size_of_val(&*self.uses) + size_of_val(&*self.scratch)
    }

    pub fn run<'a>(&self, gpu: &Gpu, tensors: impl Iterator<Item = &'a Buffer>, numbers: &[u32]) -> Result<()> {
        if self.dispatches.is_empty() {
            return Ok(());
        }
        let scratch = self.scratch.iter().map(|&bytes| gpu.scratch(bytes)).collect::<Result<Vec<_>>>()?;
        let mut buffers: Vec<_> = tensors.zip(self.uses.iter().copied()).collect();
        buffers.extend(scratch.iter().map(|buffer| (buffer, Use::Overwrite)));
        gpu.run(&self.dispatches, &buffers, numbers)
    }
}

impl<'a> Request<'a> {
    pub fn buffers(self) -> impl Iterator<Item = &'a Buffer> {
        self.arguments.iter().filter_map(|argument| match &argument.0 {
            Value::Tensor { view, .. } => view.storage.as_gpu(),
            _ => None,
        })
    }

    /// The bits of each parameter that is a number.
    pub fn numbers(self) -> Vec<u32> {
        self.arguments
            .iter()
            .map(|argument| if let Value::Scalar { bits, .. } = argument.0 { bits } else { 0 })
            .collect()
    }

    pub fn is_set(self, param: usize) -> bool {
        matches!(self.arguments[param].0, Value::Scalar { set: true, .. })
    }

    fn instance(self, schedule: Schedule) -> Instance {
        let nans = self.kernel.descriptor.params.iter().enumerate().filter(|(_, param)| param.kind == ParamKind::Nan);
        let propagates: Vec<_> = nans.map(|(param, _)| self.is_set(param)).collect();
        Instance::new(self.kernel.descriptor, self.types, &propagates, schedule)
    }

    /// Everything that a plan depends on.
    pub fn key(self) -> Vec<usize> {
        let mut key = Vec::with_capacity(96);
        key.push(std::ptr::from_ref(self.variant).addr());
        key.extend(self.types.iter().map(|&dtype| dtype as usize));
        for argument in self.arguments {
            match &argument.0 {
                Value::Tensor { view, .. } => {
                    view.place.iter().for_each(|place| place.write_key(&mut key));
                    let bytes = view.storage.as_gpu().map_or([0; 2], |buffer| [buffer.size(), buffer.bytes()]);
                    key.extend(bytes.map(|bytes| bytes as usize));
                }
                Value::Geometry(geometry) => geometry.write_key(&mut key),
                Value::Scalar { set, .. } => key.push(usize::from(*set)),
            }
        }
        if let Some(schedule) = Schedule::pinned() {
            schedule.write_key(&mut key);
        }
        key
    }
}
