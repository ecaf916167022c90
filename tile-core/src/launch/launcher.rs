//! Launches on an adapter: finds the plan for each, or has one made with the schedule that is pinned, tuned or ruled.

use super::explain;
use crate::call::Call;
use crate::gpu::Gpu;
use crate::plan::{Blueprint, Cache, Choice, Placement, Plan, Planner, Problem, Request};
use crate::{Explanation, Result, Schedule, Tuner, scope};
use std::sync::{Arc, PoisonError, RwLock};

const MAX_PLANS: usize = 4096;

#[derive(Default)]
pub(crate) struct Launcher {
    plans: Cache<Vec<usize>, Arc<Plan>, MAX_PLANS>,
    planner: Planner,
    tuner: RwLock<Option<Tuner>>,
}

impl Launcher {
    pub fn set_tuner(&self, tuner: Option<Tuner>) {
        *self.tuner.write().unwrap_or_else(PoisonError::into_inner) = tuner;
        self.plans.clear();
    }

    pub fn launch(&self, gpu: &Gpu, request: Request) -> Result<()> {
        let key = request.key();
        let plan = match self.plans.get(&key).filter(|_| !explain::is_explaining()) {
            Some(plan) => plan,
            None => {
                let plan = Arc::new(self.plan(gpu, request)?);
                self.plans.insert(key, plan.clone());
                plan
            }
        };
        plan.run(gpu, request.buffers(), &request.numbers())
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
        let problems = Problem::all(request, &call, &placements, gpu.capabilities())?;
        let tuner = self.tuner.read().unwrap_or_else(PoisonError::into_inner).clone();
        let choice = match (Schedule::pinned(), tuner) {
            (Some(schedule), _) => Choice::Pinned(schedule),
            (None, Some(tuner)) => scope::outside(|| tuner.choose(&self.planner, gpu, request, &call, &problems)),
            (None, None) => Choice::Rule,
        };
        let blueprint = Blueprint::new(request, &call, &problems, choice)?;
        let plan = self.planner.build(gpu, request, &call, &blueprint)?;
        if explain::is_explaining() {
            explain::record(&Explanation::new(gpu, request, &blueprint));
        }
        Ok(plan)
    }
}
