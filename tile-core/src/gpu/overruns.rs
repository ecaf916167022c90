//! Finds out, without waiting, which launches had a loop that did not end.
//!
//! Such a launch is given a word of one buffer to set, and its batch ends by copying those words to the host. Until they
//! are there, its outputs and whatever is computed from them have a [`Verdict`] that is still open.

use super::backend::{BufferKind, Command, Handle, Region};
use super::queue::{Queue, TIMED_BATCH_COMMANDS};
use super::{Gpu, Readback, lock};
use crate::{Error, Result};
use std::collections::VecDeque;
use std::sync::{Arc, Mutex, OnceLock};
use std::task::{Poll, Waker};

/// Launches that are recorded run when the application likes, so they share this word.
pub(super) const RECORDED_WORD: u32 = 0;
/// Each command of a batch may be a launch, and a read adds one.
const WORDS: usize = TIMED_BATCH_COMMANDS + 48;

/// Whether the loops of a launch ended, and those of all that it depends on.
pub(super) type Verdict = Arc<OnceLock<Result<()>>>;

/// A launch, or its part in one batch, whose verdict is open.
pub(super) struct Case {
    verdict: Verdict,
    /// Its word, and what it means if that is set.
    own: Option<(u32, Error)>,
    /// Those of earlier cases.
    earlier: Vec<Verdict>,
}

struct Batch {
    words: Result<Option<Readback>>,
    cases: Vec<Case>,
}

#[derive(Default)]
pub(super) struct Overruns {
    /// Made for the first launch that needs it.
    buffer: OnceLock<Handle>,
    /// Those that were submitted and have open cases, oldest first.
    batches: Mutex<VecDeque<Batch>>,
    /// The first error that no read has returned.
    unreported: Mutex<Option<Error>>,
    /// That of the latest recorded launch that can overrun.
    recorded: Mutex<Option<Error>>,
}

impl Queue {
    /// The word for the next launch of this batch that needs one.
    pub(super) fn next_word(&self) -> u32 {
        RECORDED_WORD + 1 + self.cases.len() as u32
    }

    /// Adds a case to this batch, and makes it the only one of `verdicts`, which it depends on.
    pub(super) fn open_case(&mut self, own: Option<(u32, Error)>, verdicts: &mut Vec<Verdict>) {
        let verdict = Verdict::default();
        self.cases.push(Case { verdict: verdict.clone(), own, earlier: std::mem::replace(verdicts, vec![verdict]) });
    }
}

impl Gpu {
    /// The words, to be bound.
    pub(super) fn overrun_words(&self) -> Result<Region> {
        let (size, buffer) = (4 * WORDS as u64, &self.overruns.buffer);
        let buffer = match buffer.get() {
            Some(made) => made,
            None => self.backend.buffer(size, BufferKind::Storage).map(|new| buffer.get_or_init(|| new))?,
        };
        Ok(Region { buffer: buffer.clone(), offset: 0, size })
    }

    pub(super) fn note_recorded(&self, error: &Error) {
        *lock(&self.overruns.recorded) = Some(error.clone());
    }

    /// Makes `verdicts` depend on the recorded launches that have run since this was last done.
    pub(super) fn ask_about_recorded(&self, queue: &mut Queue, verdicts: &mut Vec<Verdict>) {
        if let Some(error) = lock(&self.overruns.recorded).clone() {
            queue.open_case(Some((RECORDED_WORD, error)), verdicts);
        }
    }

    /// Ends a batch with the commands that take its words to the host and clear them. Gives where they will be.
    pub(super) fn fetch_words(&self, queue: &mut Queue) -> Result<Option<Region>> {
        let used = || queue.cases.iter().filter_map(|case| case.own.as_ref()).map(|(word, _)| u64::from(*word));
        let (Some(first), Some(last)) = (used().min(), used().max()) else { return Ok(None) };
        let (words, size) = (self.overrun_words()?, 4 * (last + 1));
        let copy = self.backend.buffer(size, BufferKind::Readback)?;
        queue.push(Command::Copy { from: Region { size, ..words.clone() }, to: copy.clone(), offset: 0 });
        queue.push(Command::Clear(Region { offset: 4 * first, size: size - 4 * first, ..words }));
        Ok(Some(Region { buffer: copy, offset: 0, size }))
    }

    /// Takes the cases of a batch that has been submitted, or has failed.
    pub(super) fn await_words(&self, queue: &mut Queue, words: Result<Option<Region>>) {
        if !queue.cases.is_empty() {
            let words = words.and_then(|words| words.map(|words| self.map(words, None)).transpose());
            lock(&self.overruns.batches).push_back(Batch { words, cases: std::mem::take(&mut queue.cases) });
            self.give_verdicts(Waker::noop());
        }
    }

    /// Closes the cases whose words have come. If any are left, `waker` is told when there are more.
    fn give_verdicts(&self, waker: &Waker) {
        let mut batches = lock(&self.overruns.batches);
        let has_come = |batch: &mut Batch| batch.words.iter().flatten().all(|words| words.poll(waker).is_ready());
        while let Some(Batch { words, cases }) = batches.pop_front_if(has_come) {
            let words: Result<Vec<u32>> = words
                .and_then(|words| words.map_or(Ok(Vec::new()), |words| words.take(self, bytemuck::pod_collect_to_vec)));
            for Case { verdict, own, earlier } in cases {
                let overrun = own.filter(|(word, _)| words.as_ref().is_ok_and(|words| words[*word as usize] != 0));
                let overrun = overrun.map(|(_, error)| error);
                let inherited = earlier.iter().find_map(|earlier| earlier.get()?.clone().err());
                if let (Some(error), None) = (&overrun, &inherited) {
                    lock(&self.overruns.unreported).get_or_insert_with(|| error.clone());
                }
                _ = verdict.set(inherited.or(overrun).or(words.as_ref().err().cloned()).map_or(Ok(()), Err));
            }
        }
    }

    /// For verdicts whose batches have been submitted.
    pub(super) async fn hear(&self, verdicts: &[Verdict]) -> Result<()> {
        for verdict in verdicts {
            std::future::poll_fn(|context| {
                self.give_verdicts(context.waker());
                verdict.get().cloned().map_or(Poll::Pending, Poll::Ready)
            })
            .await?;
        }
        Ok(())
    }

    /// Notes that the caller is given this error, so that `synchronize` need not give it again.
    pub(super) fn note_reported(&self, error: &Error) {
        lock(&self.overruns.unreported).take_if(|unreported| unreported == error);
    }

    /// The latest verdict of the batches that have been submitted. The others are given before it.
    pub(super) fn last_verdict(&self) -> Option<Verdict> {
        Some(lock(&self.overruns.batches).back()?.cases.last()?.verdict.clone())
    }

    pub(super) fn take_unreported(&self) -> Result<()> {
        lock(&self.overruns.unreported).take().map_or(Ok(()), Err)
    }
}
