//! A device that plans launches and runs none, for exports, and so that tests can see what an adapter would be given
//! without having it.

use super::backend::{Backend, BufferKind, Command, Handle, Region};
use super::{AdapterInfo, Capabilities, Gpu, MAX_BINDINGS, TextureSlot, lock};
use crate::{Error, Result};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use tile_backend::launch::Limits;

/// Under Vulkan, without its matrix units.
pub const H100: Limits = Limits {
    max_threads: 1024,
    workgroup_bytes: 48 << 10,
    max_groups: 65_535,
    storage_buffers: MAX_BINDINGS,
    binding_bytes: 2 << 30,
    buffer_bytes: 80 << 30,
    offset_alignment: 32,
    zeroed_words: super::ZEROED_WORDS,
    subgroup: 32,
    fragment: 0,
    joins_barriers: false,
    halves: true,
    float_atomics: true,
    exact_pack: true,
    may_use_fxc: false,
    simplifies: true,
};

/// What every WebGPU device has.
#[cfg(feature = "export")]
const WEBGPU: Limits = Limits {
    max_threads: 256,
    workgroup_bytes: 16 << 10,
    max_groups: 65_535,
    storage_buffers: 8,
    binding_bytes: 128 << 20,
    buffer_bytes: 256 << 20,
    offset_alignment: 256,
    // An export has no buffer that keeps its contents.
    zeroed_words: 0,
    subgroup: 0,
    fragment: 0,
    joins_barriers: false,
    halves: false,
    float_atomics: false,
    exact_pack: false,
    may_use_fxc: true,
    simplifies: true,
};

impl Gpu {
    /// Its buffers hold only what is uploaded, and cannot be read.
    pub fn dry(limits: Limits) -> Result<Self> {
        Self::dry_as("dry H100", "vulkan", limits)
    }

    /// No two of its tensors ever have the same buffer.
    #[cfg(feature = "export")]
    pub fn dry_webgpu() -> Result<Self> {
        let mut gpu = Self::dry_as("export", "webgpu", WEBGPU)?;
        gpu.pool = Arc::new(super::Pool::new(0));
        Ok(gpu)
    }

    fn dry_as(name: &str, backend: &'static str, limits: Limits) -> Result<Self> {
        let adapter = AdapterInfo { name: name.to_owned(), backend, kind: "discrete", driver: String::new() };
        let capabilities = Capabilities { limits, is_webgpu: backend == "webgpu", identity: adapter.to_string() };
        Self::new(Box::<Dry>::default(), Arc::default(), adapter, capabilities)
    }

    /// How many pipelines a dry device has built, and how many of them still exist.
    #[cfg(test)]
    pub fn dry_pipelines(&self) -> (usize, usize) {
        let Dry { built } = (&*self.backend as &dyn std::any::Any).downcast_ref().unwrap();
        (built.load(Relaxed), Arc::strong_count(built) - 1)
    }
}

#[derive(Default)]
struct Dry {
    /// Counts the pipelines, each of which has a clone.
    built: Arc<AtomicUsize>,
}

/// A buffer starts with these bytes, and goes on with zeros.
pub(super) type Uploaded = Mutex<Vec<u8>>;

pub(super) struct Source {
    pub wgsl: String,
    pub written: Vec<bool>,
    _built: Arc<AtomicUsize>,
}

fn nothing() -> Result<Handle> {
    Ok(Handle::new(()))
}

fn unreadable() -> Result<()> {
    Err(Error::Unsupported("reading, as it runs nothing".to_owned()))
}

impl Backend for Dry {
    fn buffer(&self, _: u64, _: BufferKind) -> Result<Handle> {
        Ok(Handle::new(Uploaded::default()))
    }

    fn staging(&self, data: &[u8], _: u64) -> Result<Handle> {
        Ok(Handle::new(Uploaded::new(data.to_vec())))
    }

    fn write(&self, _: &Handle, _: &[u8]) -> Result<()> {
        Ok(())
    }

    fn is_same_buffer(&self, _: &Handle, _: &Handle) -> bool {
        false
    }

    fn can_copy_from(&self, _: &Handle) -> bool {
        true
    }

    fn pipeline(&self, _: &str, wgsl: &str, written: &[bool], _: &[TextureSlot]) -> Result<Handle> {
        self.built.fetch_add(1, Relaxed);
        Ok(Handle::new(Source { wgsl: wgsl.to_owned(), written: written.to_vec(), _built: self.built.clone() }))
    }

    fn bind_group(&self, _: &Handle, _: &[Region]) -> Result<Handle> {
        nothing()
    }

    fn submit(&self, commands: &[Command], _: Option<&Region>) -> Result<Handle> {
        for command in commands {
            // The chunks of an upload come in order. No other copy is ever looked at.
            if let Command::Copy { from, to, .. } = command {
                lock(to.get::<Uploaded>()).extend_from_slice(&lock(from.buffer.get::<Uploaded>()));
            }
        }
        nothing()
    }

    fn tick(&self) -> Option<f64> {
        None
    }

    fn wait(&self, _: Option<&Handle>) -> Result<()> {
        Ok(())
    }

    fn check_alive(&self) -> Result<()> {
        Ok(())
    }

    fn map(&self, _: &Handle, _: Box<dyn FnOnce(bool) + Send>) -> Result<()> {
        unreadable()
    }

    fn read_mapped(&self, _: &Handle, _: &mut dyn FnMut(&[u8])) -> Result<()> {
        unreadable()
    }
}
