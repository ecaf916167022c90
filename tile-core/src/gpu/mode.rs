//! Scopes that change what becomes of one thread's launches: timing, recording, preparing and capturing.

use super::backend::{BufferKind, Command, Region, Step};
use super::memory::{Contents, Lease, bound_parts};
use super::overruns::RECORDED_WORD;
use super::{Buffer, Captured, Dispatch, Gpu, Use, check_can_block, lock};
use crate::{Error, Result, scope};
use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::time::Duration;

#[derive(Clone)]
pub(super) enum Mode {
    Time(Arc<Stopwatch>),
    Record(Rc<RefCell<Recording>>),
    Prepare(Preparation),
    Capture(Rc<Cell<Option<Captured>>>),
}

/// Tells one call of `prepare` from another.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Preparation(u64);

/// The innermost one of a device decides for it.
struct Scope {
    gpu: *const Gpu,
    mode: Mode,
}

/// The device time of some passes, whichever thread submits them.
pub(super) struct Stopwatch {
    total: Mutex<Result<Duration>>,
    /// That of the `time` around this one.
    outer: Option<Arc<Stopwatch>>,
}

impl Stopwatch {
    pub fn add(&self, time: Duration) {
        if let Ok(total) = &mut *lock(&self.total) {
            *total += time;
        }
        self.outer.iter().for_each(|outer| outer.add(time));
    }

    pub fn fail(&self, error: &Error) {
        *lock(&self.total) = Err(error.clone());
        self.outer.iter().for_each(|outer| outer.fail(error));
    }
}

/// Launches for an encoder that the application submits when it likes, or never.
#[derive(Default)]
pub(super) struct Recording {
    dispatches: Vec<Recorded>,
    uniforms: Vec<u32>,
    leases: Vec<Arc<Lease>>,
}

struct Recorded {
    dispatch: Dispatch,
    parts: Vec<[u64; 3]>,
    regions: Vec<Region>,
}

impl Gpu {
    pub(super) fn mode(&self) -> Option<Mode> {
        scope::innermost(|Scope { gpu, mode }| std::ptr::eq(*gpu, self).then(|| mode.clone()))
    }

    pub(super) fn preparation(&self) -> Option<Preparation> {
        if let Some(Mode::Prepare(preparation)) = self.mode() { Some(preparation) } else { None }
    }

    /// Nothing runs inside `prepare`, whatever else is entered there.
    pub(super) fn in_mode<R>(&self, mode: Mode, work: impl FnOnce() -> R) -> R {
        if self.preparation().is_some() { work() } else { scope::within(Rc::new(Scope { gpu: self, mode }), work) }
    }

    /// The device time of the launches that `work` queues on this thread. They share one pass, unless something else
    /// is queued between them.
    pub fn time(&self, work: impl FnOnce() -> Result<()>) -> Result<Duration> {
        check_can_block("timing")?;
        let outer = match self.mode() {
            Some(Mode::Record(_)) => return Err(cannot_time_recording()),
            Some(Mode::Time(outer)) => Some(outer),
            Some(Mode::Prepare(_) | Mode::Capture(_)) | None => None,
        };
        self.flush()?;
        let stopwatch = Arc::new(Stopwatch { total: Mutex::new(Ok(Duration::ZERO)), outer });
        self.in_mode(Mode::Time(stopwatch.clone()), work)?;
        self.flush()?;
        lock(&stopwatch.total).clone()
    }

    /// Runs `work`, whose launches are planned and then dropped.
    pub fn prepare<R>(&self, work: impl FnOnce() -> R) -> R {
        static PREPARATIONS: AtomicU64 = AtomicU64::new(0);
        self.in_mode(Mode::Prepare(Preparation(PREPARATIONS.fetch_add(1, Relaxed))), work)
    }

    /// An older tensor keeps its value. One that was made to hold this launch's result must not pass for it.
    pub(super) fn drop_launch(&self, preparation: Preparation, buffers: &[(&Buffer, Use)]) -> Result<()> {
        for &(buffer, usage) in buffers {
            if usage != Use::Read && buffer.made_in == Some(preparation) {
                let _queue = self.queue()?;
                let why = "using a tensor that was computed inside `prepare`, where launches do not run";
                *lock(&buffer.contents) = Contents::Failed(Error::Unsupported(why.to_owned()));
            }
        }
        Ok(())
    }

    /// Runs `work`, and returns its launches as a pass, with the leases to hold until that pass has run.
    pub(super) fn record<R>(&self, work: impl FnOnce() -> Result<R>) -> Result<(R, Command, Vec<Arc<Lease>>)> {
        if let Some(Mode::Time(_)) = self.mode() {
            return Err(cannot_time_recording());
        }
        let recording = Rc::new(RefCell::default());
        let result = self.in_mode(Mode::Record(Rc::clone(&recording)), work)?;
        let Recording { dispatches, uniforms, mut leases } = recording.take();
        // The uploads, clears and launches that the pass depends on must reach the queue before it does.
        self.flush()?;

        let mut steps = Vec::new();
        if !dispatches.is_empty() {
            let bytes: &[u8] = bytemuck::cast_slice(&uniforms);
            let (lease, _) = self.lease(bytes.len() as u64, BufferKind::Uniforms)?;
            self.backend.write(lease.raw(), bytes)?;
            let mut uniform_offset = 0;
            for Recorded { dispatch, parts, regions } in dispatches {
                let bind_group = self.cached_bind_group(&dispatch, Some(&lease), parts.into_iter(), || Ok(regions))?;
                steps.push(Step {
                    pipeline: dispatch.pipeline.clone(),
                    bind_group,
                    uniform_offset,
                    groups: dispatch.groups,
                });
                uniform_offset += dispatch.uniform_bytes() as u32;
            }
            leases.push(Arc::new(lease));
        }
        Ok((result, Command::Pass { steps, stopwatch: None }, leases))
    }

    pub(super) fn add_to_recording(
        &self,
        recording: &RefCell<Recording>,
        dispatches: &[Dispatch],
        buffers: &[(&Buffer, Use)],
        numbers: &[u32],
    ) -> Result<()> {
        let recording = &mut *recording.borrow_mut();
        for &(buffer, usage) in buffers {
            let mut queue = self.queue()?;
            // Even what will be overwritten is cleared, since the encoder may never be submitted.
            if usage == Use::Overwrite
                && !buffer.is_shared()
                && let contents @ Contents::Failed(_) = &mut *lock(&buffer.contents)
            {
                *contents = Contents::Uncleared;
            }
            queue.acquire(buffer, Use::Write)?;
            recording.leases.push(buffer.lease.clone());
        }
        for dispatch in dispatches {
            dispatch.write_uniforms(numbers, RECORDED_WORD, &mut recording.uniforms);
            recording.dispatches.push(Recorded {
                dispatch: dispatch.clone(),
                parts: bound_parts(dispatch, buffers).collect(),
                regions: self.regions(dispatch, buffers)?,
            });
        }
        Ok(())
    }
}

fn cannot_time_recording() -> Error {
    Error::Unsupported("`time` and `record` inside each other, as recorded launches run later".to_owned())
}
