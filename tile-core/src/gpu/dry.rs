//! A device that plans launches and runs none, so that tests can see what an adapter would be given without having it.

use super::backend::{Backend, BufferKind, Command, Handle, Region};
use super::{AdapterInfo, Capabilities, Gpu, MAX_BINDINGS};
use crate::{Error, Result};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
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
    subgroup: 32,
    fragment: 0,
    joins_barriers: false,
    halves: true,
    exact_pack: true,
    clamps_loads: false,
    simplifies: true,
};

impl Gpu {
    /// Its buffers take no memory, and cannot be read.
    pub fn dry(limits: Limits) -> Result<Self> {
        let adapter =
            AdapterInfo { name: "dry H100".to_owned(), backend: "vulkan", kind: "discrete", driver: String::new() };
        let capabilities = Capabilities { limits, is_webgpu: false, identity: adapter.to_string() };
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

fn nothing() -> Result<Handle> {
    Ok(Handle::new(()))
}

fn unreadable() -> Result<()> {
    Err(Error::Unsupported("reading, as it runs nothing".to_owned()))
}

impl Backend for Dry {
    fn buffer(&self, _: u64, _: BufferKind) -> Result<Handle> {
        nothing()
    }

    fn staging(&self, _: &[u8], _: u64) -> Result<Handle> {
        nothing()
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

    fn pipeline(&self, _: &str, _: &str, _: &[bool]) -> Result<Handle> {
        self.built.fetch_add(1, Relaxed);
        Ok(Handle::new(self.built.clone()))
    }

    fn bind_group(&self, _: &Handle, _: &[Region]) -> Result<Handle> {
        nothing()
    }

    fn submit(&self, _: &[Command], _: Option<&Region>) -> Result<Handle> {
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
