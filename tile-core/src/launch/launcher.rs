//! Launches on an adapter: finds the plan for each, or has one made with the schedule that is pinned, tuned or ruled.

use super::explain;
use super::tape::{Names, Tape};
use crate::call::Call;
use crate::gpu::Gpu;
use crate::plan::{Blueprint, Cache, Choice, Plan, Planner, Request, Work};
use crate::{Explanation, Result, Schedule, Tuner, scope};
use std::sync::{Arc, PoisonError, RwLock};
use tile_backend::launch::Placement;

const PLAN_BYTES: usize = 16 << 20;

#[derive(Default)]
pub(crate) struct Launcher {
    plans: Cache<Vec<usize>, Arc<Plan>, PLAN_BYTES>,
    planner: Planner,
    tuner: RwLock<Option<Tuner>>,
    /// Takes the launches in place of the queue.
    tape: Option<Arc<Tape>>,
}

impl Launcher {
    #[cfg(feature = "export")]
    pub fn onto(tape: Arc<Tape>) -> Self {
        Self { tape: Some(tape), ..Self::default() }
    }

    pub fn set_tuner(&self, tuner: Option<Tuner>) {
        *self.tuner.write().unwrap_or_else(PoisonError::into_inner) = tuner.filter(|_| self.tape.is_none());
        self.plans.clear();
    }

    pub fn tape(&self) -> Option<&Tape> {
        self.tape.as_deref()
    }

    pub fn launch(&self, gpu: &Gpu, request: Request, names: Names) -> Result<()> {
        let key = request.key();
        let plan = match self.plans.get(&key).filter(|_| !explain::is_explaining()) {
            Some(plan) => plan,
            None => self.plan_and_keep(gpu, request, key)?,
        };
        let run = || plan.run(gpu, request.buffers(), &request.numbers());
        match &self.tape {
            Some(tape) => tape.add(gpu, request, names, run),
            None => run(),
        }
    }

    fn plan_and_keep(&self, gpu: &Gpu, request: Request, key: Vec<usize>) -> Result<Arc<Plan>> {
        let sweeps = self.planner.sweeps();
        let plan = self.plan(gpu, request).map(Arc::new).inspect(|plan| {
            let bytes = key.capacity() * size_of::<usize>() + plan.bytes();
            self.plans.insert(key, plan.clone(), bytes);
        });
        // Plans would keep the pipelines that a sweep dropped. Making them again also marks the others as in use.
        if self.planner.sweeps() != sweeps {
            self.plans.clear();
        }
        plan
    }

    fn plan(&self, gpu: &Gpu, request: Request) -> Result<Plan> {
        let call = Call::new(request.kernel.descriptor, request.arguments)?;
        if call.is_empty() {
            return Ok(Plan::default());
        }
        let placements: Vec<_> = call
            .tensors()
            .zip(request.buffers())
            .map(|(tensor, buffer)| Placement { offset: tensor.place.offset, bytes: buffer.size() })
            .collect();
        let work = Work::new(request, &call, &placements, gpu.capabilities().limits, Schedule::pinned())?;
        if work.problems.is_empty() {
            return Ok(Plan::default());
        }
        let tuner = self.tuner.read().unwrap_or_else(PoisonError::into_inner).clone();
        let choice = match (Schedule::pinned(), tuner) {
            (Some(schedule), _) => Choice::Pinned(schedule),
            // The tuner times launches on whatever its scratch holds.
            (None, Some(tuner)) if !work.depends_on_data() => {
                scope::outside(|| tuner.choose(&self.planner, gpu, request, &call, &work))
            }
            (None, _) => Choice::Rule,
        };
        let blueprint = Blueprint::new(request, &work, choice)?;
        let plan = self.planner.build(gpu, request, &call, &blueprint)?;
        if explain::is_explaining() {
            explain::record(&Explanation::new(&self.planner, gpu, request, &blueprint)?);
        }
        Ok(plan)
    }
}
