use super::Request;
use super::blueprint::{Blueprint, Step};
use crate::gpu::Gpu;
use crate::{Instance, Schedule};

/// What one launch ran as, from [`explain`](crate::explain).
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Explanation {
    /// The form of the kernel, with its exact schedule.
    pub instance: Instance,
    /// Why that schedule was taken.
    pub reason: String,
    /// The shader of the dispatch that does the most work.
    pub wgsl: String,
    /// The shader of each pipeline of the launch, in order of first use.
    pub modules: Vec<String>,
    /// How many dispatches the launch took.
    pub dispatches: usize,
    /// Schedules that fit the launch, the one that ran included.
    pub alternatives: Vec<Schedule>,
    /// The schedule of each pass. It is not a stable interface.
    #[doc(hidden)]
    pub passes: Vec<Schedule>,
}

impl Explanation {
    pub(crate) fn new(gpu: &Gpu, request: Request, blueprint: &Blueprint) -> Self {
        let link = |step: &Step| request.kernel.link(step.pass, &step.configuration, gpu.capabilities().dialect).wgsl;
        let mut modules = Vec::new();
        for module in blueprint.steps.iter().map(link) {
            if !modules.contains(&module) {
                modules.push(module);
            }
        }
        let main = blueprint.steps.iter().find(|step| std::ptr::eq(step.pass, blueprint.main.pass));
        Self {
            instance: request.instance(blueprint.schedule),
            reason: blueprint.reason(),
            wgsl: main.map(link).unwrap_or_default(),
            modules,
            dispatches: blueprint.steps.len(),
            alternatives: blueprint.main.alternatives(blueprint.schedule),
            passes: blueprint
                .steps
                .chunk_by(|a, b| std::ptr::eq(a.pass, b.pass))
                .map(|steps| steps[0].schedule)
                .collect(),
        }
    }
}
