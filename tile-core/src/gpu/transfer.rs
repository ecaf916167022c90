//! Moving bytes to and from the device, through staging buffers whose allocation can fail without losing it.

use super::backend::{BufferKind, Command, Handle, Region};
use super::memory::Lease;
use super::mode::Mode;
use super::overruns::Verdict;
use super::{Buffer, Gpu, IN_BROWSER, Use, check_can_block, lock};
use crate::{Error, Result};
use std::ops::Range;
use std::sync::{Arc, Mutex};
use std::task::{Poll, Waker};

/// The most that one staging buffer holds, and about the most that one batch does.
const UPLOAD_BYTES: usize = 16 << 20;

/// Bytes on their way to the host.
pub(crate) struct Readback {
    region: Region,
    submission: Option<Handle>,
    mapping: Arc<Mutex<Mapping>>,
    /// The bytes are of use only if these are good.
    verdicts: Vec<Verdict>,
    /// It goes back to the pool only once it is unmapped.
    lease: Option<Lease>,
}

#[derive(Default)]
struct Mapping {
    succeeded: Option<bool>,
    wakers: Vec<Waker>,
}

fn finish(mapping: &Mutex<Mapping>, succeeded: bool) {
    let mut mapping = lock(mapping);
    mapping.succeeded.get_or_insert(succeeded);
    let wakers = std::mem::take(&mut mapping.wakers);
    drop(mapping);
    wakers.into_iter().for_each(Waker::wake);
}

impl Gpu {
    /// A buffer with a copy of `data`. The copy is queued as a launch is, so the buffer may come from the pool.
    pub fn upload(&self, data: &[u8]) -> Result<Buffer> {
        let buffer = self.zeroed(data.len() as u64)?;
        for (index, chunk) in data.chunks(UPLOAD_BYTES).enumerate() {
            let size = chunk.len().next_multiple_of(16) as u64;
            let staging = self.making_room(|| self.backend.staging(chunk, size))?;
            let queue = &mut *self.queue()?;
            if index > 0 {
                // Another thread may have submitted the chunk before, and failed.
                queue.acquire(&buffer, Use::Write)?;
            }
            let from = Region { buffer: staging, offset: 0, size };
            queue.push(Command::Copy { from, to: buffer.raw().clone(), offset: (index * UPLOAD_BYTES) as u64 });
            queue.produces(&buffer);
            queue.staged += size;
            if queue.is_due() || queue.staged >= UPLOAD_BYTES as u64 {
                self.submit(queue)?;
            }
        }
        Ok(buffer)
    }

    /// Submits what is queued, and then a copy of some bytes of `buffer` to the host.
    pub fn read(&self, buffer: &Buffer, range: Range<u64>) -> Result<Readback> {
        if matches!(self.mode(), Some(Mode::Record(_) | Mode::Prepare(_))) {
            return Err(Error::Unsupported("reading inside `record` or `prepare`, where launches do not run".into()));
        }
        if !self.backend.can_copy_from(buffer.raw()) {
            return Err(Error::Unsupported("reading a wrapped buffer that lacks the usage COPY_SRC".into()));
        }
        // Copies move whole words. An empty read moves one too, so that it reports what any read would.
        let range = if range.is_empty() { 0..0 } else { range };
        let start = range.start / 4 * 4;
        let size = (range.end - start).max(1).next_multiple_of(4);
        let lease = self.lease_readback(size)?;
        let staging = lease.raw().clone();
        let mut verdicts = Vec::new();
        let submission = {
            let queue = &mut *self.queue()?;
            // The application may have destroyed or mapped it, which should not fail other work.
            if buffer.is_shared() {
                self.submit(queue)?;
            }
            verdicts.extend(queue.acquire(buffer, Use::Read).inspect_err(|error| self.note_reported(error))?);
            self.ask_about_recorded(queue, &mut verdicts);
            queue.push(Command::Copy { from: buffer.region(start, size), to: staging.clone(), offset: 0 });
            self.submit_last(queue)?
        };
        let region = Region { buffer: staging, offset: range.start - start, size: range.end - range.start };
        Ok(Readback { verdicts, lease: Some(lease), ..self.map(region, submission)? })
    }

    /// Reads the `size` bytes that `submit` has written to a buffer of the pool's.
    pub(super) fn read_written(
        &self,
        size: u64,
        submit: impl FnOnce(&Region) -> Result<Handle>,
    ) -> Result<(Readback, Handle)> {
        let lease = self.lease_readback(size)?;
        let region = Region { buffer: lease.raw().clone(), offset: 0, size };
        let submission = submit(&region)?;
        Ok((Readback { lease: Some(lease), ..self.map(region, Some(submission.clone()))? }, submission))
    }

    /// It is kept from the pool until [`Readback::take`] has unmapped it.
    fn lease_readback(&self, size: u64) -> Result<Lease> {
        let (lease, _) = self.lease(size, BufferKind::Readback)?;
        lease.set_shared(true);
        Ok(lease)
    }

    pub(super) fn map(&self, region: Region, submission: Option<Handle>) -> Result<Readback> {
        let mapping = Arc::new(Mutex::default());
        let shared = Arc::clone(&mapping);
        self.backend.map(&region.buffer, Box::new(move |succeeded| finish(&shared, succeeded)))?;
        Ok(Readback { region, submission, mapping, verdicts: Vec::new(), lease: None })
    }

    /// Brings a buffer up to date, and gives it to the application for good.
    pub(super) fn share<'a>(&self, buffer: &'a Buffer) -> Result<&'a Handle> {
        let queue = &mut *self.queue()?;
        queue.acquire(buffer, Use::Read)?;
        if !buffer.is_shared() && buffer.surplus().size > 0 {
            queue.push(Command::Clear(buffer.surplus()));
        }
        self.submit(queue)?;
        buffer.mark_shared();
        Ok(buffer.raw())
    }
}

impl Readback {
    /// Blocks until the bytes are here.
    pub fn wait<R>(self, gpu: &Gpu, read: impl FnOnce(&[u8]) -> R) -> Result<R> {
        check_can_block("`to_vec` (use `to_vec_async`)")?;
        gpu.backend.wait(self.submission.as_ref())?;
        pollster::block_on(self.mapped(gpu, read))
    }

    pub async fn wait_async<R>(self, gpu: Arc<Gpu>, read: impl FnOnce(&[u8]) -> R) -> Result<R> {
        // Natively, wgpu makes progress only while some thread polls it.
        if !IN_BROWSER && lock(&self.mapping).succeeded.is_none() {
            let (waiter, submission, mapping) = (gpu.clone(), self.submission.clone(), self.mapping.clone());
            let wait = move || {
                if waiter.backend.wait(submission.as_ref()).is_err() {
                    finish(&mapping, false);
                }
            };
            if std::thread::Builder::new().name("tile read-back".to_owned()).spawn(wait).is_err() {
                return self.wait(&gpu, read);
            }
        }
        self.mapped(&gpu, read).await
    }

    async fn mapped<R>(self, gpu: &Gpu, read: impl FnOnce(&[u8]) -> R) -> Result<R> {
        std::future::poll_fn(|context| self.poll(context.waker())).await;
        gpu.faults.check_settled().await?;
        if lock(&self.mapping).succeeded == Some(true) {
            gpu.hear(&self.verdicts).await.inspect_err(|error| gpu.note_reported(error))?;
        }
        self.take(gpu, read)
    }

    /// Whether the mapping has succeeded or failed. If neither, `waker` is told when it has.
    pub(super) fn poll(&self, waker: &Waker) -> Poll<()> {
        let mut mapping = lock(&self.mapping);
        if mapping.succeeded.is_some() {
            return Poll::Ready(());
        } else if !mapping.wakers.iter().any(|other| other.will_wake(waker)) {
            mapping.wakers.push(waker.clone());
        }
        Poll::Pending
    }

    /// Once [`poll`](Self::poll) is ready.
    pub(super) fn take<R>(self, gpu: &Gpu, read: impl FnOnce(&[u8]) -> R) -> Result<R> {
        let lost = || Error::DeviceLost("a read-back could not be mapped".to_owned());
        if lock(&self.mapping).succeeded != Some(true) {
            return Err(lost());
        }
        let Region { buffer, offset, size } = &self.region;
        let (mut read, mut result) = (Some(read), None);
        gpu.backend.read_mapped(buffer, &mut |bytes| {
            result = read.take().map(|read| read(&bytes[*offset as usize..][..*size as usize]));
        })?;
        self.lease.iter().for_each(|lease| lease.set_shared(false));
        result.ok_or_else(lost)
    }
}
