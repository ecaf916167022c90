//! The runtime under a launch: memory, the queue of dispatches, and every call to wgpu.
//!
//! Only the files in `wgpu/` name wgpu's types. They are compiled once for each version of wgpu, and the rest reaches
//! them through [`Backend`].

#![cfg_attr(not(any(feature = "wgpu-30", feature = "wgpu-31")), allow(dead_code))]

mod adapter;
mod backend;
mod capture;
mod clocks;
mod dry;
mod faults;
mod memory;
mod mode;
mod overruns;
mod probe;
mod queue;
#[cfg(test)]
mod tests;
mod texture;
mod transfer;
pub(crate) mod versions;

pub use adapter::{AdapterInfo, DeviceOptions};
pub(crate) use capture::Captured;
#[cfg(feature = "export")]
pub(crate) use capture::Remembered;
pub(crate) use dry::H100;
pub(crate) use memory::Buffer;
pub use probe::SpeedLimit;
pub(crate) use texture::{Texels, TextureSlot};
pub(crate) use transfer::Readback;

use crate::{Error, Result};
use backend::{Backend, BufferKind, Handle};
use faults::Faults;
use memory::Pool;
use overruns::Overruns;
use queue::Queue;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

/// A browser can neither block nor report an error at the call that caused it.
const IN_BROWSER: bool = cfg!(target_family = "wasm");

/// The most storage buffers in one dispatch, so that a layout's signature fits a word.
const MAX_BINDINGS: usize = 63;

/// The most words that a device keeps at zero, for workgroups to meet in.
const ZEROED_WORDS: usize = 1 << 18;

/// No API tells what a pipeline holds. These two bound what was measured on lavapipe: see `docs/limits.md`.
const PIPELINE_BYTES: usize = 1 << 20;
const BYTES_PER_CHARACTER: usize = 80;

/// What the planner may ask of a device.
#[derive(Clone, Debug)]
pub(crate) struct Capabilities {
    pub limits: tile_backend::launch::Limits,
    /// Whether it is a browser's, whose shader compiler is not naga.
    pub is_webgpu: bool,
    /// The adapter, back end and driver.
    pub identity: String,
}

pub(crate) struct Pipeline {
    raw: Handle,
    pub label: String,
    /// A leading 1, then a bit for each storage buffer that says if it is written. Equal layouts share bind groups.
    layout: u64,
    /// An estimate of the memory that wgpu and the driver hold for it.
    pub bytes: usize,
}

/// The part of a buffer that one binding sees, in bytes from the start of the wgpu buffer.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Slice {
    /// An index into the buffers of [`Gpu::run`].
    pub buffer: usize,
    pub offset: u64,
    pub size: u64,
}

#[derive(Clone)]
pub(crate) struct Dispatch {
    pub pipeline: Arc<Pipeline>,
    pub groups: [u32; 3],
    /// For bindings 1 and up.
    pub slices: Vec<Slice>,
    /// For binding 0. At most 4 KiB.
    pub uniforms: Vec<u32>,
    /// A word of `uniforms`, and the index of the launch's number that replaces it.
    pub numbers: Vec<(usize, usize)>,
    /// If it has checked loops, the word of `uniforms` that says where to report one. Its last binding is then the queue's.
    pub overrun_word: Option<usize>,
}

impl Dispatch {
    /// The memory that it takes, without its pipeline.
    pub fn bytes(&self) -> usize {
        fn held<T>(items: &Vec<T>) -> usize {
            items.capacity() * size_of::<T>()
        }
        size_of::<Self>() + held(&self.slices) + held(&self.uniforms) + held(&self.numbers)
    }
}

/// What a launch does to a buffer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Use {
    Read,
    Write,
    /// Every element is written and none is read first, so what it held does not matter.
    Overwrite,
}

/// An open wgpu device.
pub(crate) struct Gpu {
    backend: Box<dyn Backend>,
    faults: Arc<Faults>,
    adapter: AdapterInfo,
    capabilities: Capabilities,
    /// The uniforms of the batch that is being submitted, at dynamic offsets.
    uniforms: Handle,
    /// Locked before the pool, never after.
    queue: Mutex<Queue>,
    pool: Arc<Pool>,
    overruns: Overruns,
    /// Made for the first launch that needs it.
    zeros: OnceLock<Buffer>,
    gauge: Mutex<Option<clocks::Gauge>>,
}

impl Gpu {
    fn new(
        backend: Box<dyn Backend>,
        faults: Arc<Faults>,
        adapter: AdapterInfo,
        capabilities: Capabilities,
    ) -> Result<Self> {
        log::info!("running on {}", capabilities.identity);
        log::debug!("{capabilities:?}");
        let uniforms = backend.buffer(queue::UNIFORM_BYTES as u64, BufferKind::Uniforms)?;
        // Where device memory is the host's, less of it is held back.
        let pool = Arc::new(Pool::new(if adapter.is_discrete() { 1 << 30 } else { 256 << 20 }));
        Ok(Self {
            backend,
            faults,
            adapter,
            capabilities,
            uniforms,
            queue: Mutex::default(),
            pool,
            overruns: Overruns::default(),
            zeros: OnceLock::new(),
            gauge: Mutex::default(),
        })
    }

    pub fn adapter(&self) -> &AdapterInfo {
        &self.adapter
    }

    pub fn capabilities(&self) -> &Capabilities {
        &self.capabilities
    }

    /// Builds the entry point `main`. In group 0, binding 0 is the uniforms and the rest are storage buffers or `textures`.
    ///
    /// `wgsl` must have only counted loops, and must write workgroup memory before it reads it. The compiler's output
    /// and the probes do; no other text may come here.
    pub fn pipeline(
        &self,
        label: &str,
        wgsl: &str,
        written: &[bool],
        textures: &[TextureSlot],
    ) -> Result<Arc<Pipeline>> {
        let limit = self.capabilities.limits.storage_buffers as u64;
        Error::check_limit("the number of buffers in one dispatch", written.len() as u128, limit)?;
        let start = (!IN_BROWSER).then(std::time::Instant::now);
        let raw = self.backend.pipeline(label, wgsl, written, textures)?;
        match start {
            Some(start) => log::debug!("built {label} in {:.1?}", start.elapsed()),
            None => log::debug!("building {label}"),
        }
        let layout = written.iter().fold(1, |bits, &written| (bits << 1) | u64::from(written));
        Ok(Arc::new(Pipeline {
            raw,
            label: label.to_owned(),
            layout,
            bytes: PIPELINE_BYTES + BYTES_PER_CHARACTER * wgsl.len(),
        }))
    }
}

impl Drop for Gpu {
    /// Queued launches may write buffers that the application still holds.
    fn drop(&mut self) {
        if let Err(error) = self.flush() {
            log::warn!("launches were dropped with their device: {error}");
        }
    }
}

/// Each update under these locks leaves their data usable, so poison is ignored.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Blocks on `loading`, where that is possible. Some drivers crash when several threads load them at once.
pub(crate) fn one_at_a_time<R>(loading: impl Future<Output = R>) -> Option<R> {
    static LOADING: Mutex<()> = Mutex::new(());
    let _guard = lock(&LOADING);
    cfg!(not(target_family = "wasm")).then(|| pollster::block_on(loading))
}

fn check_can_block(what: &str) -> Result<()> {
    if IN_BROWSER { Err(Error::Unsupported(format!("{what}, as a browser cannot block"))) } else { Ok(()) }
}
