//! Buffers, the pool that they return to, and the bind groups that refer to them.
//!
//! All work runs in the order in which it was queued, so a buffer can be reused as soon as it is dropped.

use super::backend::{BufferKind, Handle, Region};
use super::mode::Preparation;
use super::overruns::Verdict;
use super::{Dispatch, Gpu, IN_BROWSER, Texels, Use, lock};
use crate::{Error, Result};
use foldhash::HashMap;
use std::collections::VecDeque;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

const MAX_IDLE_BUFFERS: usize = 256;
const MAX_BIND_GROUPS: usize = 4096;

/// The device memory of one tensor, which may be a texture, or scratch memory.
pub(crate) struct Buffer {
    pub(super) lease: Arc<Lease>,
    /// Apart from the lease, so that a queued launch can report a failure without keeping the memory from the pool.
    pub(super) contents: Arc<Mutex<Contents>>,
    pub(super) made_in: Option<Preparation>,
    size: u64,
    bytes: u64,
    texels: Option<Texels>,
}

/// What a buffer will hold once the queue has run. It changes only under the queue's lock.
pub(super) enum Contents {
    Valid,
    /// It must read as zeros, but still holds an earlier tensor.
    Uncleared,
    /// It is valid unless a loop that it depends on turns out not to have ended.
    Awaiting(Verdict),
    /// The work that should have written it did not run, or did not end.
    Failed(Error),
}

/// The use of an allocation, which goes back to the pool when this is dropped.
pub(super) struct Lease {
    allocation: Allocation,
    pool: Arc<Pool>,
    /// The application has the wgpu buffer too, or it may be mapped, so it cannot serve another tensor.
    shared: AtomicBool,
}

#[derive(Clone)]
struct Allocation {
    raw: Handle,
    id: u64,
    capacity: u64,
    kind: BufferKind,
}

impl Allocation {
    fn new(raw: Handle, capacity: u64, kind: BufferKind) -> Self {
        static NEXT_ID: AtomicU64 = AtomicU64::new(0);
        Self { raw, id: NEXT_ID.fetch_add(1, Relaxed), capacity, kind }
    }
}

impl Lease {
    pub fn raw(&self) -> &Handle {
        &self.allocation.raw
    }

    /// Says whether the allocation must stay out of the pool.
    pub fn set_shared(&self, is_shared: bool) {
        self.shared.store(is_shared, Relaxed);
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        if *self.shared.get_mut() {
            self.pool.forget(&self.allocation);
        } else {
            self.pool.put(self.allocation.clone());
        }
    }
}

impl Buffer {
    /// The bytes that can be bound: the tensor's, padded to a multiple of 16 and never 0, unless it is wrapped.
    pub fn size(&self) -> u64 {
        self.size
    }

    /// The bytes that are not padding. A wrapped buffer has no padding: all of it may hold the application's data.
    pub fn bytes(&self) -> u64 {
        self.bytes
    }

    pub fn texels(&self) -> Option<Texels> {
        self.texels
    }

    /// Tells its allocation from every other.
    pub fn id(&self) -> u64 {
        self.lease.allocation.id
    }

    pub(super) fn raw(&self) -> &Handle {
        self.lease.raw()
    }

    pub(super) fn is_shared(&self) -> bool {
        self.lease.shared.load(Relaxed)
    }

    pub(super) fn region(&self, offset: u64, size: u64) -> Region {
        Region { buffer: self.raw().clone(), offset, size }
    }

    /// What lies past the tensor's last word, which may be left from an earlier tensor.
    pub(super) fn surplus(&self) -> Region {
        let end = self.bytes.next_multiple_of(4);
        self.region(end, self.lease.allocation.capacity - end)
    }

    pub(super) fn mark_shared(&self) {
        self.lease.set_shared(true);
    }
}

/// Idle buffers and cached bind groups, both bounded. No wgpu call that runs callbacks is made under these locks.
pub(super) struct Pool {
    max_idle_bytes: u64,
    idle: Mutex<Idle>,
    bind_groups: Mutex<BindGroups>,
}

#[derive(Default)]
struct Idle {
    /// The oldest first.
    allocations: VecDeque<Allocation>,
    bytes: u64,
}

#[derive(Default)]
struct BindGroups {
    /// A key is the uniforms' allocation, the layout and the uniforms' size, then each binding's allocation, offset and size.
    groups: HashMap<Box<[[u64; 3]]>, Handle>,
    /// Kept so that a look-up allocates nothing.
    key: Vec<[u64; 3]>,
}

impl Pool {
    pub fn new(max_idle_bytes: u64) -> Self {
        Self { max_idle_bytes, idle: Mutex::default(), bind_groups: Mutex::default() }
    }

    /// The newest fit, so that a loop gets the same buffers, and so the same bind groups, each time round.
    fn take(&self, capacity: u64, kind: BufferKind) -> Option<Allocation> {
        let mut idle = lock(&self.idle);
        let index = idle.allocations.iter().rposition(|it| (it.capacity, it.kind) == (capacity, kind))?;
        idle.bytes -= capacity;
        idle.allocations.remove(index)
    }

    fn put(&self, allocation: Allocation) {
        if allocation.capacity > self.max_idle_bytes {
            return self.forget(&allocation);
        }
        let mut idle = lock(&self.idle);
        idle.bytes += allocation.capacity;
        idle.allocations.push_back(allocation);
        self.shrink(&mut idle, self.max_idle_bytes);
    }

    fn shrink(&self, idle: &mut Idle, max_bytes: u64) {
        while (idle.bytes > max_bytes || idle.allocations.len() > MAX_IDLE_BUFFERS)
            && let Some(oldest) = idle.allocations.pop_front()
        {
            idle.bytes -= oldest.capacity;
            self.forget(&oldest);
        }
    }

    /// Drops the bind groups that would keep an allocation alive.
    fn forget(&self, allocation: &Allocation) {
        lock(&self.bind_groups).groups.retain(|key, _| key.iter().all(|&[id, ..]| id != allocation.id));
    }

    /// The idle bytes, idle buffers and bind groups.
    #[cfg(test)]
    pub fn held(&self) -> (u64, usize, usize) {
        let idle = lock(&self.idle);
        (idle.bytes, idle.allocations.len(), lock(&self.bind_groups).groups.len())
    }
}

impl Gpu {
    /// A buffer that reads as zeros.
    pub fn zeroed(&self, bytes: u64) -> Result<Buffer> {
        self.buffer(bytes, Contents::Uncleared)
    }

    /// A buffer with undefined contents.
    pub fn scratch(&self, bytes: u64) -> Result<Buffer> {
        self.buffer(bytes, Contents::Valid)
    }

    /// The one that holds zeros between dispatches. It does so whatever becomes of a launch, so each has its own `contents`.
    pub fn zeros(&self) -> Result<Buffer> {
        let size = 4 * self.capabilities.limits.zeroed_words as u64;
        let zeros = match self.zeros.get() {
            Some(made) => made,
            None => {
                let new = self.making_room(|| self.backend.buffer(size, BufferKind::Storage))?;
                self.zeros.get_or_init(|| self.wrap(new, size))
            }
        };
        Ok(Buffer { lease: zeros.lease.clone(), contents: Arc::new(Mutex::new(Contents::Valid)), ..*zeros })
    }

    /// A buffer of the application's, with `size` a multiple of 4.
    pub(super) fn wrap(&self, raw: Handle, size: u64) -> Buffer {
        let lease = Lease {
            allocation: Allocation::new(raw, size, BufferKind::Storage),
            pool: self.pool.clone(),
            shared: true.into(),
        };
        let contents = Arc::new(Mutex::new(Contents::Valid));
        Buffer { lease: Arc::new(lease), contents, made_in: None, size, bytes: size, texels: None }
    }

    /// It has a [`size`](Buffer::size) of 0. So it is never cut into pieces, and no move has more than one pixel.
    pub(super) fn wrap_texture(&self, raw: Handle, bytes: u64, texels: Texels) -> Buffer {
        Buffer { bytes, texels: Some(texels), ..self.wrap(raw, 0) }
    }

    fn buffer(&self, bytes: u64, if_reused: Contents) -> Result<Buffer> {
        let limit = self.capabilities.limits.buffer_bytes / 16 * 16;
        self.faults.check()?;
        Error::check_limit("the size of a buffer in bytes", bytes.into(), limit)?;
        let size = bytes.max(1).next_multiple_of(16);
        let (lease, is_reused) = self.lease(size, BufferKind::Storage)?;
        let contents = Arc::new(Mutex::new(if is_reused { if_reused } else { Contents::Valid }));
        Ok(Buffer { lease: Arc::new(lease), contents, made_in: self.preparation(), size, bytes, texels: None })
    }

    /// Also says whether the allocation has been used before.
    pub(super) fn lease(&self, size: u64, kind: BufferKind) -> Result<(Lease, bool)> {
        // Eight classes to each doubling waste at most an eighth.
        let class = size.next_multiple_of(((1 << size.ilog2()) / 8).max(256));
        let capacity = class.min(self.capabilities.limits.buffer_bytes / 16 * 16).max(size);
        let (allocation, is_reused) = match self.pool.take(capacity, kind) {
            Some(allocation) => (allocation, true),
            None => (Allocation::new(self.making_room(|| self.backend.buffer(capacity, kind))?, capacity, kind), false),
        };
        Ok((Lease { allocation, pool: self.pool.clone(), shared: false.into() }, is_reused))
    }

    /// Tries an allocation again after freeing what is idle or only held by queued work.
    pub(super) fn making_room(&self, allocate: impl Fn() -> Result<Handle>) -> Result<Handle> {
        match allocate() {
            Err(Error::OutOfMemory) if !IN_BROWSER => {
                log::debug!("out of memory: emptying the pool");
                self.pool.shrink(&mut lock(&self.pool.idle), 0);
                // A submission holds the queue, and what it has in hand cannot be freed.
                if !self.is_submitting() {
                    self.drain()?;
                }
                allocate()
            }
            result => result,
        }
    }

    /// wgpu tracks whole buffers, so it refuses one that is bound for writing and again, even in disjoint parts.
    pub fn check_aliasing(&self, buffers: &[(&Buffer, Use)]) -> Result<()> {
        for (index, &(a, a_use)) in buffers.iter().enumerate() {
            for &(b, _) in buffers[..index].iter().filter(|&&(_, b_use)| (a_use, b_use) != (Use::Read, Use::Read)) {
                let both_shared = a.is_shared() && b.is_shared();
                if Arc::ptr_eq(&a.lease, &b.lease) || (both_shared && self.backend.is_same_buffer(a.raw(), b.raw())) {
                    let allowed = "used by no other argument of the launch";
                    let kind = if a.texels.is_some() { "an output's texture" } else { "an output's wgpu buffer" };
                    return Err(Error::argument(kind, format_args!("bound twice"), allowed));
                }
            }
        }
        Ok(())
    }

    /// What a dispatch binds after its uniforms.
    pub(super) fn regions(&self, dispatch: &Dispatch, buffers: &[(&Buffer, Use)]) -> Result<Vec<Region>> {
        let own = dispatch.slices.iter().map(|slice| Ok(buffers[slice.buffer].0.region(slice.offset, slice.size)));
        own.chain(dispatch.overrun_word.map(|_| self.overrun_words())).collect()
    }

    /// The bind group of a dispatch whose uniforms are in the device's own buffer.
    pub(super) fn bind_group(&self, dispatch: &Dispatch, buffers: &[(&Buffer, Use)]) -> Result<Handle> {
        self.cached_bind_group(dispatch, None, bound_parts(dispatch, buffers), || self.regions(dispatch, buffers))
    }

    /// `parts` are the [`bound_parts`] of `regions`.
    pub(super) fn cached_bind_group(
        &self,
        dispatch: &Dispatch,
        uniforms: Option<&Lease>,
        parts: impl Iterator<Item = [u64; 3]>,
        regions: impl FnOnce() -> Result<Vec<Region>>,
    ) -> Result<Handle> {
        let BindGroups { groups, key } = &mut *lock(&self.pool.bind_groups);
        let (buffer, id) = uniforms.map_or((&self.uniforms, u64::MAX), |lease| (lease.raw(), lease.allocation.id));
        let size = dispatch.uniform_bytes() as u64;
        key.clear();
        key.push([id, dispatch.pipeline.layout, size]);
        key.extend(parts);
        if let Some(group) = groups.get(key.as_slice()) {
            return Ok(group.clone());
        }
        let regions: Vec<_> =
            [Region { buffer: buffer.clone(), offset: 0, size }].into_iter().chain(regions()?).collect();
        let group = self.backend.bind_group(&dispatch.pipeline.raw, &regions)?;
        if groups.len() >= MAX_BIND_GROUPS {
            groups.clear();
        }
        groups.insert(key.as_slice().into(), group.clone());
        Ok(group)
    }
}

/// The allocation, the offset and the size of each of a dispatch's slices.
pub(super) fn bound_parts(dispatch: &Dispatch, buffers: &[(&Buffer, Use)]) -> impl Iterator<Item = [u64; 3]> {
    dispatch.slices.iter().map(|slice| [buffers[slice.buffer].0.id(), slice.offset, slice.size])
}
