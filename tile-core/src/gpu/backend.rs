//! What the runtime needs from one version of wgpu.

use super::mode::Stopwatch;
use super::{Pipeline, TextureSlot};
use crate::Result;
use std::any::Any;
use std::sync::Arc;

/// A wgpu object of the version of the backend that made it.
#[derive(Clone)]
pub(super) struct Handle(Arc<dyn Any + Send + Sync>);

impl Handle {
    pub fn new(object: impl Any + Send + Sync) -> Self {
        Self(Arc::new(object))
    }

    pub fn get<T: Any>(&self) -> &T {
        self.try_get().expect("a handle goes back only to the backend that made it")
    }

    pub fn try_get<T: Any>(&self) -> Option<&T> {
        self.0.downcast_ref()
    }
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum BufferKind {
    Storage,
    Uniforms,
    Readback,
}

/// Some bytes of a buffer, or all of a texture.
#[derive(Clone)]
pub(super) struct Region {
    pub buffer: Handle,
    pub offset: u64,
    pub size: u64,
}

pub(super) enum Command {
    Clear(Region),
    Copy { from: Region, to: Handle, offset: u64 },
    Pass { steps: Vec<Step>, stopwatch: Option<Arc<Stopwatch>> },
}

/// A dispatch that is ready to encode.
pub(super) struct Step {
    pub pipeline: Arc<Pipeline>,
    pub bind_group: Handle,
    pub uniform_offset: u32,
    pub groups: [u32; 3],
}

/// No method panics on a fault of the device: each runs inside error scopes.
pub(super) trait Backend: Any + Send + Sync {
    /// A buffer of zeros.
    fn buffer(&self, size: u64, kind: BufferKind) -> Result<Handle>;

    /// A buffer to copy from, which holds `data` and then zeros up to `size`.
    fn staging(&self, data: &[u8], size: u64) -> Result<Handle>;

    /// Writes the start of a buffer ahead of the next submission. For small data only: running out of memory here
    /// loses the device.
    fn write(&self, buffer: &Handle, data: &[u8]) -> Result<()>;

    fn is_same_buffer(&self, a: &Handle, b: &Handle) -> bool;

    fn can_copy_from(&self, buffer: &Handle) -> bool;

    fn pipeline(&self, label: &str, wgsl: &str, written: &[bool], textures: &[TextureSlot]) -> Result<Handle>;

    /// `regions` has one entry for each binding, the uniforms first.
    fn bind_group(&self, pipeline: &Handle, regions: &[Region]) -> Result<Handle>;

    /// Returns the submission. `timestamps` receives two `u64` ticks for each pass that has a stopwatch.
    fn submit(&self, commands: &[Command], timestamps: Option<&Region>) -> Result<Handle>;

    /// The nanoseconds in a tick, if the device has timestamps.
    fn tick(&self) -> Option<f64>;

    /// Blocks until a submission has run, or all of them, and runs the callbacks that are due.
    fn wait(&self, submission: Option<&Handle>) -> Result<()>;

    /// Finds out if the device is lost, which only its owner is told.
    fn check_alive(&self) -> Result<()>;

    /// Maps a read-back buffer once the work on it is done, and tells `done` whether that worked.
    fn map(&self, buffer: &Handle, done: Box<dyn FnOnce(bool) + Send>) -> Result<()>;

    /// Unmaps the buffer afterwards.
    fn read_mapped(&self, buffer: &Handle, read: &mut dyn FnMut(&[u8])) -> Result<()>;
}
