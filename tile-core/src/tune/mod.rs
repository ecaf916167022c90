//! Finds the fastest schedule by timing them.

mod key;
mod store;
mod trial;

use crate::call::Call;
use crate::gpu::Gpu;
use crate::plan::{Choice, Planner, Request, Work};
use crate::{Error, Result, Schedule};
use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};
use store::Store;
use tile_backend::rule;
use trial::Trial;

/// A schedule must win by this much, so that noise does not move the choice.
const MARGIN: f64 = 0.99;

/// Times the schedules that fit a launch, the first time that a kernel meets a class of shapes, and
/// keeps the winner in a file.
///
/// Trials run on scratch memory, so no tensor is touched. Winners are keyed by adapter, driver, kernel
/// and shape class. A damaged or stale entry is ignored, and processes can share one file. A
/// browser can neither time nor store, so there a tuner does nothing.
///
/// ```no_run
/// # use tile_core::{Device, Tuner};
/// let device = Device::new();
/// device.set_tuner(Tuner::default_path().map(Tuner::new));
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Tuner {
    store: Arc<Store>,
    budget: Duration,
    error: Arc<Mutex<Option<Error>>>,
}

impl Tuner {
    /// A tuner that keeps its winners in the file at `path`, which need not exist.
    pub fn new(path: impl Into<PathBuf>) -> Self {
        Self { store: Arc::new(Store::new(path.into())), budget: Duration::from_secs(2), error: Arc::default() }
    }

    /// `tile/tuning` in the user's cache folder, if there is one.
    pub fn default_path() -> Option<PathBuf> {
        let variable = |name| std::env::var_os(name).map(PathBuf::from).filter(|path| path.is_absolute());
        let under_home = if cfg!(target_vendor = "apple") { "Library/Caches" } else { ".cache" };
        let folder = variable("XDG_CACHE_HOME").or_else(|| variable("LOCALAPPDATA"));
        Some(folder.or_else(|| Some(variable("HOME")?.join(under_home)))?.join("tile").join("tuning"))
    }

    /// The time after which no further schedule is tried for one class of shapes: 2 seconds unless
    /// set. With none, the tuner only reads its file.
    pub fn budget(self, budget: Duration) -> Self {
        Self { budget, ..self }
    }

    /// The first failure to time schedules or to save a winner, by this tuner or a clone of it, since
    /// the last call. Neither fails a launch.
    pub fn take_error(&self) -> Option<Error> {
        self.error.lock().unwrap_or_else(PoisonError::into_inner).take()
    }

    fn report(&self, kernel: &str, error: Error) {
        log::warn!("no winner is kept for `{kernel}`: {error}");
        self.error.lock().unwrap_or_else(PoisonError::into_inner).get_or_insert(error);
    }

    pub(crate) fn choose(&self, planner: &Planner, gpu: &Gpu, request: Request, call: &Call, work: &Work) -> Choice {
        // A trial has only buffers, whose winner need not suit a texture.
        if cfg!(target_family = "wasm") || request.buffers().any(|buffer| buffer.texels().is_some()) {
            return Choice::Rule;
        }
        let key = key::of(&gpu.capabilities().identity, &work.problems[work.heaviest()]);
        if let Some(schedule) = self.store.get(key) {
            return Choice::Tuned(schedule);
        } else if self.budget.is_zero() {
            return Choice::Rule;
        }
        match Trial::new(planner, gpu, request, call).and_then(|trial| self.search(&trial)) {
            Ok(schedule) => {
                if let Err(error) = self.store.insert(key, schedule) {
                    self.report(request.kernel.name(), error);
                }
                Choice::Tuned(schedule)
            }
            Err(error) => {
                self.report(request.kernel.name(), error);
                Choice::Rule
            }
        }
    }

    /// Starts from the rule's schedule for each lowering, and moves to faster neighbours.
    fn search(&self, trial: &Trial) -> Result<Schedule> {
        let start = Instant::now();
        let (by_rule, problem) = trial.by_rule()?;
        let rule_time = trial.time(&trial.build(by_rule)?, None)?;
        let mut best = (by_rule, rule_time);
        // Each schedule that was timed, and whether its neighbours were.
        let mut timed = vec![(by_rule, rule_time, false)];
        let mut pending: Vec<_> = rule::starting_points(problem).into_iter().map(Schedule::with_sizes).collect();
        while start.elapsed() < self.budget {
            pending.retain(|schedule| timed.iter().all(|(other, ..)| other != schedule));
            let batch: Vec<_> = pending.drain(..pending.len().min(rayon::current_num_threads())).collect();
            for (schedule, plan) in trial.build_all(&batch) {
                let time = trial.time(&plan, Some(best.1))?;
                log::debug!("{schedule} takes {time:.2?}");
                timed.push((schedule, time, false));
                if time < best.1.mul_f64(MARGIN) {
                    best = (schedule, time);
                }
            }
            if pending.is_empty() {
                let is_promising =
                    |(_, time, expanded): &&mut (_, Duration, bool)| !expanded && *time < best.1.mul_f64(1.25);
                let Some((schedule, _, expanded)) =
                    timed.iter_mut().filter(is_promising).min_by_key(|(_, time, _)| *time)
                else {
                    break;
                };
                let neighbours = schedule.exact().into_iter().flat_map(|exact| rule::neighbours(problem, exact));
                (pending, *expanded) = (neighbours.map(Schedule::with_sizes).collect(), true);
            }
        }
        log::info!(
            "tuned in {:.1?}: {} takes {:.2?}, and the rule's choice {rule_time:.2?}",
            start.elapsed(),
            best.0,
            best.1
        );
        Ok(best.0)
    }
}
