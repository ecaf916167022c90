use crate::Result;
use crate::gpu::Gpu;
use std::fmt;
use std::sync::Arc;

/// Where tensors live and kernels run: a wgpu adapter, or the CPU. Clones share the device.
#[derive(Clone)]
pub struct Device(Option<Arc<Gpu>>);

impl Device {
    /// The best adapter, or the CPU if there is none. `Display` says which it took.
    pub fn new() -> Self {
        Self::gpu().unwrap_or_else(|error| {
            log::info!("running on the CPU: {error}");
            Self::cpu()
        })
    }

    /// The best adapter, a software one included.
    pub fn gpu() -> Result<Self> {
        Ok(Self(Some(Arc::new(Gpu::open()?))))
    }

    /// Runs kernel bodies as Rust, on all cores.
    pub fn cpu() -> Self {
        Self(None)
    }

    /// Whether this is a wgpu adapter.
    pub fn is_gpu(&self) -> bool {
        self.0.is_some()
    }

    pub(crate) fn as_gpu(&self) -> Option<&Arc<Gpu>> {
        self.0.as_ref()
    }
}

impl Default for Device {
    fn default() -> Self {
        Self::new()
    }
}

impl PartialEq for Device {
    fn eq(&self, other: &Self) -> bool {
        self.as_gpu().map(Arc::as_ptr) == other.as_gpu().map(Arc::as_ptr)
    }
}

impl Eq for Device {}

impl fmt::Display for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_gpu().map_or("CPU", |gpu| gpu.name()))
    }
}

impl fmt::Debug for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Device({self})")
    }
}
