//! Runs a launch on scratch copies of its tensors.

use crate::gpu::{Buffer, Gpu, Use};
use crate::launch::Call;
use crate::plan::{Blueprint, Choice, Placement, Plan, Planner, Problem, Request};
use crate::{Result, Schedule};
use rayon::prelude::*;
use std::time::Duration;

/// More than a device's cache holds, so that schedules are compared at the speed of memory.
const ROTATED_BYTES: u64 = 128 << 20;
const MAX_COPIES: u64 = 64;
const RUN_TIME: Duration = Duration::from_micros(500);
/// An offset keeps its alignment up to this many elements.
const ALIGNMENT: usize = 256;

pub(super) struct Trial<'a> {
    planner: &'a Planner,
    gpu: &'a Gpu,
    request: Request<'a>,
    call: &'a Call<'a>,
    problems: Vec<Problem<'a>>,
    /// A buffer for each tensor, several times over. What they hold is never read back.
    copies: Vec<Vec<Buffer>>,
}

impl<'a> Trial<'a> {
    pub fn new(planner: &'a Planner, gpu: &'a Gpu, request: Request<'a>, call: &'a Call<'a>) -> Result<Self> {
        let placement = |tensor: crate::launch::TensorArgument| {
            let offset = tensor.place.offset % ALIGNMENT;
            let elements = offset + tensor.place.end() - tensor.place.offset;
            Placement { offset, bytes: (elements.max(1) as u64 * tensor.dtype.size() as u64).next_multiple_of(16) }
        };
        let placements: Vec<_> = call.tensors().map(placement).collect();
        let problems = Problem::all(request, call, &placements, gpu.capabilities())?;
        let count = ROTATED_BYTES.div_ceil(placements.iter().map(|placement| placement.bytes).sum()).min(MAX_COPIES);
        let copy = |_| placements.iter().map(|placement| gpu.scratch(placement.bytes)).collect();
        Ok(Self { planner, gpu, request, call, problems, copies: (0..count).map(copy).collect::<Result<_>>()? })
    }

    /// The rule's schedule, and the pass that it is for.
    pub fn by_rule(&self) -> Result<(Schedule, &Problem<'_>)> {
        let blueprint = Blueprint::new(self.request, self.call, &self.problems, Choice::Rule)?;
        Ok((blueprint.schedule, blueprint.main))
    }

    pub fn build(&self, schedule: Schedule) -> Result<Plan> {
        let blueprint = Blueprint::new(self.request, self.call, &self.problems, Choice::Tuned(schedule))?;
        let mut plan = self.planner.build(self.gpu, self.request, self.call, &blueprint)?;
        plan.uses.iter_mut().filter(|usage| **usage == Use::Overwrite).for_each(|usage| *usage = Use::Write);
        Ok(plan)
    }

    /// Building pipelines is most of a tuner's time. A schedule that fails to build is no winner.
    pub fn build_all(&self, schedules: &[Schedule]) -> Vec<(Schedule, Plan)> {
        schedules.par_iter().filter_map(|&schedule| Some((schedule, self.build(schedule).ok()?))).collect()
    }

    /// The time of one launch. It is only rough if that is far above `best`.
    pub fn time(&self, plan: &Plan, best: Option<Duration>) -> Result<Duration> {
        let (numbers, mut copies) = (self.request.numbers(), self.copies.iter().cycle());
        let mut run = |launches: u32| {
            let work = || {
                copies.by_ref().take(launches as usize).try_for_each(|copy| plan.run(self.gpu, copy.iter(), &numbers))
            };
            Ok(self.gpu.time(work)? / launches)
        };
        self.gpu.warm_up()?;
        let rough: Duration = run(1)?.min(run(1)?);
        if best.is_some_and(|best| rough > 3 * best + Duration::from_micros(20)) {
            return Ok(rough);
        }
        let launches = (RUN_TIME.div_duration_f64(rough.max(Duration::from_micros(1))) as u32).clamp(1, 64);
        let mut times = [run(launches)?, run(launches)?, run(launches)?];
        times.sort();
        Ok(times[1])
    }
}
