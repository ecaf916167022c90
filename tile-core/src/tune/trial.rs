//! Runs a launch on scratch copies of its tensors.

use crate::call::Call;
use crate::gpu::{Buffer, Gpu, Use};
use crate::plan::{Blueprint, Choice, Plan, Planner, Request, Work};
use crate::{Result, Schedule};
use rayon::prelude::*;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;
use tile_abi::Role;
use tile_backend::launch::{Placement, Problem};

/// More than a device's cache holds, so that schedules are compared at the speed of memory.
const ROTATED_BYTES: u64 = 128 << 20;
const MAX_COPIES: u64 = 256;
const RUN_TIME: Duration = Duration::from_micros(500);
/// An offset keeps its alignment up to this many elements.
const ALIGNMENT: usize = 256;

pub(super) struct Trial<'a> {
    planner: &'a Planner,
    gpu: &'a Gpu,
    request: Request<'a>,
    call: &'a Call<'a>,
    work: Work,
    /// Buffers for each tensor, to take in turn. What they hold is never read back.
    buffers: Vec<Vec<Buffer>>,
    /// The launches so far.
    turn: AtomicUsize,
}

impl<'a> Trial<'a> {
    pub fn new(planner: &'a Planner, gpu: &'a Gpu, request: Request<'a>, call: &'a Call<'a>) -> Result<Self> {
        let placement = |tensor: crate::call::TensorArgument| {
            let offset = tensor.place.offset % ALIGNMENT;
            let elements = offset + tensor.place.end() - tensor.place.offset;
            Placement { offset, bytes: (elements.max(1) as u64 * tensor.dtype.size() as u64).next_multiple_of(16) }
        };
        let placements: Vec<_> = call.tensors().map(placement).collect();
        let work = Work::new(request, call, &placements, gpu.capabilities().limits, None)?;
        let tensors = || call.tensors().map(|tensor| tensor.role == Role::In).zip(&placements);
        let read: u64 = tensors().filter(|(is_input, _)| *is_input).map(|(_, placement)| placement.bytes).sum();
        let copies = ROTATED_BYTES.div_ceil(read.max(1)).min(MAX_COPIES);
        // An output has one buffer, so that each launch waits for the one before. Otherwise small ones would run side
        // by side, and a schedule that leaves most of the device idle would win.
        let allocate = |(is_input, placement): (bool, &Placement)| {
            (0..if is_input { copies } else { 1 }).map(|_| gpu.scratch(placement.bytes)).collect()
        };
        let buffers = tensors().map(allocate).collect::<Result<_>>()?;
        Ok(Self { planner, gpu, request, call, work, buffers, turn: AtomicUsize::new(0) })
    }

    /// The rule's schedule, and the pass that it is for.
    pub fn by_rule(&self) -> Result<(Schedule, &Problem<'_>)> {
        let blueprint = Blueprint::new(self.request, &self.work, Choice::Rule)?;
        Ok((blueprint.schedule, blueprint.main))
    }

    pub fn build(&self, schedule: Schedule) -> Result<Plan> {
        let blueprint = Blueprint::new(self.request, &self.work, Choice::Tuned(schedule))?;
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
        let numbers = self.request.numbers();
        let launch = |_| {
            let turn = self.turn.fetch_add(1, Ordering::Relaxed);
            plan.run(self.gpu, self.buffers.iter().map(|copies| &copies[turn % copies.len()]), &numbers)
        };
        let run = |launches: u32| Ok(self.gpu.time(|| (0..launches).try_for_each(launch))? / launches);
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
