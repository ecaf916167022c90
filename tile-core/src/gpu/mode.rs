//! Scopes that change what becomes of one thread's launches: timing, recording and preparing.

use super::backend::{BufferKind, Command, Region, Step};
use super::memory::Lease;
use super::{Buffer, Dispatch, Gpu, Pipeline, Use, check_can_block, lock};
use crate::{Error, Result};
use std::cell::RefCell;
use std::rc::Rc;
use std::sync::{Arc, Mutex};
use std::time::Duration;

#[derive(Clone)]
pub(super) enum Mode {
    Time(Arc<Stopwatch>),
    Record(Rc<RefCell<Recording>>),
    Prepare,
}

thread_local! {
    /// The scopes that this thread is in, with their devices. The innermost decides.
    static SCOPES: RefCell<Vec<(*const Gpu, Mode)>> = const { RefCell::new(Vec::new()) };
}

/// The device time of some passes, whichever thread submits them.
pub(super) struct Stopwatch(Mutex<Result<Duration>>);

impl Stopwatch {
    pub fn add(&self, time: Duration) {
        if let Ok(total) = &mut *lock(&self.0) {
            *total += time;
        }
    }

    pub fn fail(&self, error: &Error) {
        *lock(&self.0) = Err(error.clone());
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
    pipeline: Arc<Pipeline>,
    groups: [u32; 3],
    uniform_bytes: u64,
    regions: Vec<Region>,
}

impl Gpu {
    pub(super) fn mode(&self) -> Option<Mode> {
        let innermost = |scopes: &RefCell<Vec<(*const Gpu, Mode)>>| {
            scopes.borrow().iter().rfind(|(gpu, _)| std::ptr::eq(*gpu, self)).map(|(_, mode)| mode.clone())
        };
        SCOPES.try_with(innermost).ok().flatten()
    }

    fn in_mode<R>(&self, mode: Mode, work: impl FnOnce() -> R) -> R {
        struct Leave;
        impl Drop for Leave {
            fn drop(&mut self) {
                SCOPES.with_borrow_mut(Vec::pop);
            }
        }
        SCOPES.with_borrow_mut(|scopes| scopes.push((self, mode)));
        let _leave = Leave;
        work()
    }

    /// The device time of the launches that `work` queues on this thread. They share one pass, unless something else
    /// is queued between them.
    pub fn time(&self, work: impl FnOnce() -> Result<()>) -> Result<Duration> {
        check_can_block("timing")?;
        self.flush()?;
        let stopwatch = Arc::new(Stopwatch(Mutex::new(Ok(Duration::ZERO))));
        self.in_mode(Mode::Time(stopwatch.clone()), work)?;
        self.flush()?;
        lock(&stopwatch.0).clone()
    }

    /// Runs `work`, whose launches are planned and then dropped.
    pub fn prepare<R>(&self, work: impl FnOnce() -> R) -> R {
        self.in_mode(Mode::Prepare, work)
    }

    /// Runs `work`, and returns its launches as a pass, with the leases to hold until that pass has run.
    pub(super) fn record<R>(&self, work: impl FnOnce() -> Result<R>) -> Result<(R, Command, Vec<Arc<Lease>>)> {
        let recording = Rc::new(RefCell::default());
        let result = self.in_mode(Mode::Record(Rc::clone(&recording)), work)?;
        let Recording { dispatches, uniforms, leases } = recording.take();
        // The uploads, clears and launches that the pass depends on must reach the queue before it does.
        self.flush()?;

        let mut steps = Vec::new();
        if !dispatches.is_empty() {
            let bytes: &[u8] = bytemuck::cast_slice(&uniforms);
            let buffer = self.making_room(|| self.backend.buffer(bytes.len() as u64, BufferKind::Uniforms))?;
            self.backend.write(&buffer, bytes)?;
            let mut offset = 0;
            for Recorded { pipeline, groups, uniform_bytes, mut regions } in dispatches {
                regions.insert(0, Region { buffer: buffer.clone(), offset, size: uniform_bytes });
                let bind_group = self.backend.bind_group(&pipeline.raw, &regions)?;
                steps.push(Step { pipeline, bind_group, uniform_offset: 0, groups });
                offset += uniform_bytes;
            }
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
        for &(buffer, _) in buffers {
            // Even what will be overwritten is cleared, since the encoder may never be submitted.
            self.queue()?.acquire(buffer, Use::Write)?;
            recording.leases.push(buffer.lease.clone());
        }
        for dispatch in dispatches {
            dispatch.write_uniforms(numbers, &mut recording.uniforms);
            recording.dispatches.push(Recorded {
                pipeline: dispatch.pipeline.clone(),
                groups: dispatch.groups,
                uniform_bytes: dispatch.uniform_bytes() as u64,
                regions: dispatch.regions(buffers).collect(),
            });
        }
        Ok(())
    }
}
