//! Turns a launch into dispatches.
//!
//! The `work` of a launch is a `problem` for each pass, over physical axes. `tile-backend` works out what a schedule
//! means for each, the `blueprint` lists the dispatches, and the planner builds their pipelines, which it caches.

mod axes;
mod blueprint;
mod cache;
mod explanation;
mod pipelines;
mod problem;
mod shader;
mod short_fold;
mod slices;
mod textures;
mod turns;
mod work;

pub(crate) use blueprint::{Blueprint, Choice};
pub(crate) use cache::Cache;
pub use explanation::{Explanation, Temporary};
pub(crate) use work::Work;

use crate::call::{Argument, Call, TensorArgument, Value};
use crate::gpu::{Buffer, Dispatch, Gpu, Texels, Use};
use crate::{DType, Error, Instance, Kernel, Result, Schedule};
use blueprint::Step;
use pipelines::Pipelines;
use tile_abi::{Control, ParamKind, Role, Scalar, Variant};
use tile_backend::control::OVERRUN_WORD;
use tile_backend::launch::Scratch;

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
    scratch: Vec<Scratch>,
    /// What the launch fails with if one of its checked loops does not end.
    overrun: Option<Error>,
}

#[derive(Default)]
pub(crate) struct Planner {
    pipelines: Pipelines,
}

impl Planner {
    /// Changes whenever pipelines may have left the cache.
    pub fn sweeps(&self) -> u64 {
        self.pipelines.sweeps()
    }

    /// Makes the pipelines that a blueprint names.
    pub fn build(&self, gpu: &Gpu, request: Request, call: &Call, blueprint: &Blueprint) -> Result<Plan> {
        self.pipelines.build_side_by_side(gpu, request, &blueprint.steps);
        let steps = blueprint.steps.iter().map(|step| self.dispatch(gpu, request, step)).collect::<Result<Vec<_>>>()?;
        let mut dispatches = Vec::new();
        blueprint.each_dispatch(|step, buffers| {
            let mut dispatch = steps[step].clone();
            dispatch.slices.iter_mut().for_each(|slice| slice.buffer = buffers[slice.buffer]);
            dispatches.push(dispatch);
        });
        let usage = |(tensor, buffer): (TensorArgument, &Buffer)| match tensor.role {
            Role::In => Use::Read,
            Role::Out if (tensor.place.elements() * tensor.dtype.size()) as u64 == buffer.bytes() => Use::Overwrite,
            Role::Out | Role::InOut | Role::Scatter => Use::Write,
        };
        let uses = call.tensors().zip(request.buffers()).map(usage).collect();
        let overrun = blueprint.work.checks_turns().then(|| Error::too_many_turns(request.kernel.name()));
        Ok(Plan { dispatches, uses, scratch: blueprint.scratch.clone(), overrun })
    }

    fn dispatch(&self, gpu: &Gpu, request: Request, step: &Step) -> Result<Dispatch> {
        let (pipeline, shader) = self.pipelines.get(gpu, request, step)?;
        let names: Vec<_> = step.module.uniforms.split_whitespace().collect();
        let param = |(word, &original): (usize, &usize)| match step
            .pass
            .scalars
            .iter()
            .find(|it| names.get(original) == Some(&&*it.0))?
        {
            (_, Scalar::Param(param)) => Some((word, *param)),
            _ => None,
        };
        Ok(Dispatch {
            pipeline,
            groups: step.groups,
            slices: step.slices.clone(),
            uniforms: shader.uniform_words.iter().map(|&word| step.uniforms[word]).collect(),
            numbers: shader.uniform_words.iter().enumerate().filter_map(param).collect(),
            overrun_word: shader.uniform_words.iter().position(|&word| names.get(word) == Some(&OVERRUN_WORD)),
        })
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
        let buffer = |&scratch: &Scratch| match scratch {
            Scratch::Words(words) => gpu.scratch(problem::scratch_bytes(words)),
            Scratch::Zeros => gpu.zeros(),
        };
        let scratch = self.scratch.iter().map(buffer).collect::<Result<Vec<_>>>()?;
        let mut buffers: Vec<_> = tensors.zip(self.uses.iter().copied()).collect();
        buffers.extend(scratch.iter().map(|buffer| (buffer, Use::Overwrite)));
        gpu.run_checked(&self.dispatches, &buffers, numbers, self.overrun.as_ref())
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

    /// The number parameters that pipelines or dispatches depend on: radii, and those that decide how often passes repeat.
    pub fn shaping_numbers(self) -> impl Iterator<Item = usize> {
        self.kernel.descriptor.radii().chain(self.variant.programs[0].repeat_controls().flat_map(Control::params))
    }

    /// Those, and the ones that a plan checks against the limit on turns.
    fn planned_numbers(self) -> impl Iterator<Item = usize> {
        let checked = self.variant.programs[0].passes.iter().flat_map(|pass| pass.controls.iter());
        self.shaping_numbers().chain(checked.flat_map(Control::params))
    }

    /// Everything that a plan depends on.
    pub fn key(self) -> Vec<usize> {
        let mut key = Vec::with_capacity(96);
        // The values of a const parameter share their variants.
        key.extend([std::ptr::from_ref(self.variant).addr(), self.kernel.descriptor.constants.as_ptr().addr()]);
        key.extend(self.types.iter().map(|&dtype| dtype as usize));
        for argument in self.arguments {
            match &argument.0 {
                Value::Tensor { view, .. } => {
                    view.place.iter().for_each(|place| place.write_key(&mut key));
                    let bytes = view.storage.as_gpu().map_or([0; 2], |buffer| [buffer.size(), buffer.bytes()]);
                    key.extend(bytes.map(|bytes| bytes as usize));
                    key.extend(view.storage.as_gpu().and_then(Buffer::texels).into_iter().flat_map(Texels::key));
                }
                Value::Geometry(geometry) => geometry.write_key(&mut key),
                Value::Scalar { set, .. } => key.push(usize::from(*set)),
            }
        }
        for param in self.planned_numbers() {
            if let Value::Scalar { bits, .. } = self.arguments[param].0 {
                key.push(bits as usize);
            }
        }
        if let Some(schedule) = Schedule::pinned() {
            schedule.write_key(&mut key);
        }
        key
    }
}
