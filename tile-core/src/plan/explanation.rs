use super::problem::scratch_bytes;
use super::{Blueprint, Planner, Request};
use crate::gpu::Gpu;
use crate::{Instance, Result, Schedule};
use tile_backend::rule;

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
    /// The memory that the launch took for results between its passes.
    pub temporaries: Vec<Temporary>,
    /// The schedule of each pass. It is not a stable interface.
    #[doc(hidden)]
    pub passes: Vec<Schedule>,
}

/// A result that one pass of a launch leaves in memory for a later one.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Temporary {
    /// Its size.
    pub bytes: u64,
    /// The number of the kernel's line that makes it, in its file.
    pub line: usize,
    /// The text of that line.
    pub source: &'static str,
}

impl Explanation {
    pub(crate) fn new(planner: &Planner, gpu: &Gpu, request: Request, blueprint: &Blueprint) -> Result<Self> {
        let (mut modules, mut wgsl) = (Vec::new(), None);
        for step in &blueprint.steps {
            let (_, shader) = planner.pipelines.get(gpu, request, step)?;
            if !modules.contains(&shader.wgsl) {
                modules.push(shader.wgsl.clone());
            }
            if std::ptr::eq(step.pass, blueprint.main.pass) {
                wgsl.get_or_insert_with(|| shader.wgsl.clone());
            }
        }
        let temporary = |(described, &words): (&'static tile_abi::Temporary, &usize)| Temporary {
            bytes: scratch_bytes(words),
            line: described.line.0,
            source: &described.line.1,
        };
        let passes = blueprint.steps.chunk_by(|a, b| std::ptr::eq(a.pass, b.pass));
        let alternatives = blueprint.schedule.exact().map(|chosen| rule::alternatives(blueprint.main, chosen));
        Ok(Self {
            instance: request.instance(blueprint.schedule),
            reason: blueprint.reason(),
            wgsl: wgsl.unwrap_or_default(),
            modules,
            dispatches: blueprint.dispatches() as usize,
            alternatives: alternatives.into_iter().flatten().map(Schedule::with_sizes).collect(),
            temporaries: blueprint
                .work
                .program
                .temporaries
                .iter()
                .zip(&blueprint.work.temporaries)
                .map(temporary)
                .collect(),
            passes: passes.map(|steps| steps[0].schedule).collect(),
        })
    }
}
