//! Launches wait here, to be submitted in batches.

use super::backend::{Command, Handle, Step};
use super::memory::Contents;
use super::mode::{Mode, Stopwatch};
use super::overruns::{Case, Verdict};
use super::{Buffer, Dispatch, Gpu, IN_BROWSER, Slice, Use, check_can_block, lock};
use crate::{Error, Result};
use std::cell::Cell;
use std::collections::VecDeque;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::{Duration, Instant};

pub(super) const UNIFORM_BYTES: usize = 1 << 20;
/// The largest alignment that WebGPU lets a device ask for.
const UNIFORM_ALIGNMENT: usize = 256;
const RECENT_UNIFORMS: usize = 16;

/// Enough to hide the cost of a submission, and few enough that the device starts early.
const BATCH_COMMANDS: usize = 256;
/// A batch that touches this many bytes is worth starting, and stays clear of the driver's watchdog.
const BATCH_TRAFFIC: u64 = 1 << 30;
/// Timed launches stay in one pass for as long as a query set of two timestamps for each is sure to be valid.
pub(super) const TIMED_BATCH_COMMANDS: usize = 2000;
const BATCHES_IN_FLIGHT: usize = 3;

thread_local! {
    /// The device whose queue this thread is submitting.
    static SUBMITTING: Cell<*const Gpu> = const { Cell::new(std::ptr::null()) };
}

/// Puts back the earlier value of [`SUBMITTING`].
struct Submitting(*const Gpu);

impl Drop for Submitting {
    fn drop(&mut self) {
        SUBMITTING.set(self.0);
    }
}

#[derive(Default)]
pub(super) struct Queue {
    commands: Vec<Command>,
    uniforms: Vec<u32>,
    /// The buffers that fail if this batch does.
    written: Vec<Arc<Mutex<Contents>>>,
    /// The commands and dispatches.
    length: usize,
    traffic: u64,
    /// The bytes of staging buffers that the batch holds.
    pub staged: u64,
    pub cases: Vec<Case>,
    in_flight: VecDeque<Handle>,
}

impl Dispatch {
    pub(super) fn uniform_bytes(&self) -> usize {
        (self.uniforms.len() * 4).max(1).next_multiple_of(UNIFORM_ALIGNMENT)
    }

    /// The bytes that it binds. A texture is bound whole.
    fn traffic(&self, buffers: &[(&Buffer, Use)]) -> u64 {
        let bytes = |slice: &Slice| match buffers[slice.buffer].0 {
            buffer if buffer.texels().is_some() => buffer.bytes(),
            _ => slice.size,
        };
        self.slices.iter().map(bytes).sum()
    }

    /// Appends [`uniform_bytes`](Self::uniform_bytes) bytes.
    pub(super) fn write_uniforms(&self, numbers: &[u32], overrun_word: u32, words: &mut Vec<u32>) {
        let start = words.len();
        words.extend_from_slice(&self.uniforms);
        words.resize(start + self.uniform_bytes() / 4, 0);
        for &(word, number) in &self.numbers {
            words[start + word] = numbers[number];
        }
        if let Some(word) = self.overrun_word {
            words[start + word] = overrun_word;
        }
    }
}

impl Queue {
    pub fn push(&mut self, command: Command) {
        self.commands.push(command);
        self.length += 1;
    }

    /// Notes that the batch gives `buffer` its contents.
    pub fn produces(&mut self, buffer: &Buffer) {
        self.produces_under(buffer, None);
    }

    fn produces_under(&mut self, buffer: &Buffer, verdict: Option<Verdict>) {
        *lock(&buffer.contents) = verdict.map_or(Contents::Valid, Contents::Awaiting);
        self.written.push(buffer.contents.clone());
    }

    /// Makes a buffer ready to be used. Gives the verdict that what it holds is still waiting for, if that matters.
    pub fn acquire(&mut self, buffer: &Buffer, usage: Use) -> Result<Option<Verdict>> {
        let mut contents = lock(&buffer.contents);
        if let Contents::Awaiting(verdict) = &*contents
            && let Some(given) = verdict.get().cloned()
        {
            *contents = given.map_or_else(Contents::Failed, |()| Contents::Valid);
        }
        match (&*contents, usage) {
            (Contents::Valid, _) => {}
            (_, Use::Overwrite) => {
                // The last word may be only partly the tensor's, and the rest of it cannot be cleared later.
                if !buffer.bytes().is_multiple_of(4) {
                    self.push(Command::Clear(buffer.region(buffer.bytes() / 4 * 4, 4)));
                }
            }
            (Contents::Awaiting(verdict), _) => return Ok(Some(verdict.clone())),
            (Contents::Failed(error), _) => return Err(error.clone()),
            (Contents::Uncleared, _) => {
                drop(contents);
                self.push(Command::Clear(buffer.region(0, buffer.size())));
                self.produces(buffer);
            }
        }
        Ok(None)
    }

    /// Returns their offset in bytes. A recent dispatch's are shared if they match, as the device has those in cache.
    fn push_uniforms(&mut self, dispatch: &Dispatch, numbers: &[u32]) -> u32 {
        let end = self.uniforms.len();
        dispatch.write_uniforms(numbers, self.next_word(), &mut self.uniforms);
        let (earlier, new) = self.uniforms.split_at(end);
        let mut recent = (0..end).step_by(UNIFORM_ALIGNMENT / 4).rev().take(RECENT_UNIFORMS);
        let used = &new[..dispatch.uniforms.len()];
        let Some(start) = recent.find(|&start| earlier[start..].starts_with(used)) else { return end as u32 * 4 };
        self.uniforms.truncate(end);
        start as u32 * 4
    }

    fn push_step(&mut self, dispatch: &Dispatch, bind_group: Handle, numbers: &[u32], timer: Option<&Arc<Stopwatch>>) {
        let uniform_offset = self.push_uniforms(dispatch, numbers);
        let step = Step { pipeline: dispatch.pipeline.clone(), bind_group, uniform_offset, groups: dispatch.groups };
        match self.commands.last_mut() {
            Some(Command::Pass { steps, stopwatch })
                if stopwatch.as_ref().map(Arc::as_ptr) == timer.map(Arc::as_ptr) =>
            {
                steps.push(step);
            }
            _ => self.commands.push(Command::Pass { steps: vec![step], stopwatch: timer.cloned() }),
        }
        self.length += 1;
    }

    pub fn is_due(&self) -> bool {
        self.length >= BATCH_COMMANDS || self.traffic >= BATCH_TRAFFIC
    }

    fn stopwatches(&self) -> impl Iterator<Item = &Arc<Stopwatch>> {
        self.commands.iter().filter_map(|command| match command {
            Command::Pass { stopwatch, .. } => stopwatch.as_ref(),
            _ => None,
        })
    }
}

impl Gpu {
    /// Queues one launch's dispatches, in order.
    pub fn run(&self, dispatches: &[Dispatch], buffers: &[(&Buffer, Use)], numbers: &[u32]) -> Result<()> {
        self.run_checked(dispatches, buffers, numbers, None)
    }

    /// The same for a launch that may have checked loops. `overrun` is its error if one of them does not end.
    pub fn run_checked(
        &self,
        dispatches: &[Dispatch],
        buffers: &[(&Buffer, Use)],
        numbers: &[u32],
        overrun: Option<&Error>,
    ) -> Result<()> {
        self.faults.check()?;
        self.check_aliasing(buffers)?;
        match self.mode() {
            None => self.enqueue(dispatches, buffers, numbers, overrun, None),
            Some(Mode::Time(stopwatch)) => self.enqueue(dispatches, buffers, numbers, overrun, Some(&stopwatch)),
            Some(Mode::Record(recording)) => {
                overrun.into_iter().for_each(|error| self.note_recorded(error));
                self.add_to_recording(&recording, dispatches, buffers, numbers)
            }
            Some(Mode::Prepare(preparation)) => self.drop_launch(preparation, buffers),
            Some(Mode::Capture(place)) => {
                self.captured(dispatches, buffers, overrun).map(|launch| place.set(Some(launch)))
            }
        }
    }

    fn enqueue(
        &self,
        dispatches: &[Dispatch],
        buffers: &[(&Buffer, Use)],
        numbers: &[u32],
        overrun: Option<&Error>,
        stopwatch: Option<&Arc<Stopwatch>>,
    ) -> Result<()> {
        let queue = &mut *self.queue()?;
        let mut verdicts = Vec::new();
        for &(buffer, usage) in buffers {
            verdicts.extend(queue.acquire(buffer, usage).inspect_err(|error| self.note_reported(error))?);
        }
        // After the launch's dispatches in each batch.
        let open_case = |queue: &mut Queue, verdicts: &mut Vec<Verdict>| {
            if overrun.is_some() || verdicts.len() > 1 {
                queue.open_case(overrun.map(|error| (queue.next_word(), error.clone())), verdicts);
            }
        };
        let outputs = || buffers.iter().filter(|(_, usage)| *usage != Use::Read).map(|&(buffer, _)| buffer);
        for (index, dispatch) in dispatches.iter().enumerate() {
            let is_full = match stopwatch {
                Some(_) => queue.length >= TIMED_BATCH_COMMANDS,
                None => queue.is_due(),
            } || queue.uniforms.len() * 4 + dispatch.uniform_bytes() > UNIFORM_BYTES;
            if is_full && index > 0 {
                open_case(queue, &mut verdicts);
            }
            let room = if is_full { self.submit(queue) } else { Ok(()) };
            match room.and_then(|()| self.bind_group(dispatch, buffers)) {
                Ok(bind_group) => {
                    queue.push_step(dispatch, bind_group, numbers, stopwatch);
                    queue.traffic += dispatch.traffic(buffers);
                }
                Err(error) if index == 0 => return Err(error),
                Err(error) => {
                    open_case(queue, &mut verdicts);
                    outputs().for_each(|output| *lock(&output.contents) = Contents::Failed(error.clone()));
                    return Err(error);
                }
            }
        }
        if !dispatches.is_empty() {
            open_case(queue, &mut verdicts);
            outputs().for_each(|output| queue.produces_under(output, verdicts.first().cloned()));
        }
        if stopwatch.is_none() && queue.is_due() { self.submit(queue) } else { Ok(()) }
    }

    /// Whether this thread is.
    pub(super) fn is_submitting(&self) -> bool {
        std::ptr::eq(SUBMITTING.get(), self)
    }

    /// wgpu runs the application's callbacks while a batch is submitted, and one that came back here would deadlock.
    pub(super) fn queue(&self) -> Result<MutexGuard<'_, Queue>> {
        if self.is_submitting() {
            return Err(Error::Unsupported("calls from a wgpu callback while tile is submitting".to_owned()));
        }
        Ok(lock(&self.queue))
    }

    /// Submits what is queued.
    pub fn flush(&self) -> Result<()> {
        self.submit(&mut *self.queue()?)
    }

    /// Submits what is queued, waits for it, and reports a loop that did not end.
    pub fn synchronize(&self) -> Result<()> {
        check_can_block("`synchronize`")?;
        let last = {
            let queue = &mut *self.queue()?;
            self.ask_about_recorded(queue, &mut Vec::new());
            self.submit(queue).map(|()| self.last_verdict())?
        };
        self.drain()?;
        // A read may have reported this one already.
        _ = pollster::block_on(self.hear(last.as_slice()));
        self.take_unreported()
    }

    /// Submits what is queued, and waits for it.
    pub(super) fn drain(&self) -> Result<()> {
        self.flush()?;
        self.backend.wait(None)?;
        self.backend.check_alive()
    }

    /// Submits what is queued, and returns the newest submission.
    pub(super) fn submit_last(&self, queue: &mut Queue) -> Result<Option<Handle>> {
        self.submit(queue)?;
        Ok(queue.in_flight.back().cloned())
    }

    pub(super) fn submit(&self, queue: &mut Queue) -> Result<()> {
        if queue.commands.is_empty() && queue.cases.is_empty() {
            return Ok(());
        }
        let _submitting = Submitting(SUBMITTING.replace(self));
        let words = self.fetch_words(queue);
        let submitted = words.clone().and_then(|_| self.submit_commands(queue));
        self.await_words(queue, submitted.clone().and(words));
        for contents in queue.written.drain(..) {
            if let Err(error) = &submitted {
                *lock(&contents) = Contents::Failed(error.clone());
            }
        }
        queue.commands.clear();
        queue.uniforms.clear();
        (queue.length, queue.traffic, queue.staged) = (0, 0, 0);
        queue.in_flight.push_back(submitted?);
        if queue.in_flight.len() > BATCHES_IN_FLIGHT {
            let oldest = queue.in_flight.pop_front();
            if !IN_BROWSER {
                self.backend.wait(oldest.as_ref())?;
            }
        }
        Ok(())
    }

    fn submit_commands(&self, queue: &Queue) -> Result<Handle> {
        if !queue.uniforms.is_empty() {
            self.backend.write(&self.uniforms, bytemuck::cast_slice(&queue.uniforms))?;
        }
        if queue.stopwatches().next().is_none() {
            return self.backend.submit(&queue.commands, None);
        }
        let submitted = match self.backend.tick() {
            Some(tick) => self.submit_with_timestamps(queue, tick),
            None => self.submit_by_the_clock(queue),
        };
        submitted.inspect_err(|error| queue.stopwatches().for_each(|stopwatch| stopwatch.fail(error)))
    }

    fn submit_with_timestamps(&self, queue: &Queue, tick: f64) -> Result<Handle> {
        let size = queue.stopwatches().count() as u64 * 16;
        // A new buffer each time can cost a whole block of the host's memory, and the device idles while that is mapped.
        let (readback, submission) =
            self.read_written(size, |timestamps| self.backend.submit(&queue.commands, Some(timestamps)))?;
        let ticks: Vec<[u64; 2]> = readback.wait(self, bytemuck::pod_collect_to_vec)?;
        for (stopwatch, [start, end]) in queue.stopwatches().zip(ticks) {
            stopwatch.add(Duration::from_nanos((end.saturating_sub(start) as f64 * tick) as u64));
        }
        Ok(submission)
    }

    /// Without timestamps, each timed pass is submitted alone to an idle device.
    fn submit_by_the_clock(&self, queue: &Queue) -> Result<Handle> {
        for command in &queue.commands {
            self.backend.wait(None)?;
            let start = Instant::now();
            self.backend.submit(std::slice::from_ref(command), None)?;
            if let Command::Pass { stopwatch: Some(stopwatch), .. } = command {
                self.backend.wait(None)?;
                stopwatch.add(start.elapsed());
            }
        }
        self.backend.submit(&[], None)
    }
}
