use crate::gpu::{Gpu, one_at_a_time, versions};
use crate::launch::Launcher;
use crate::{AdapterInfo, DeviceOptions, Error, Result, SpeedLimit, Tuner, scope};
use std::fmt;
use std::sync::Arc;
use std::time::{Duration, Instant};

/// Where tensors live and kernels run: a wgpu adapter, or the CPU. Clones share the device.
///
/// Launches on an adapter are queued, and run in order. Reading a tensor waits for them.
///
/// ```
/// let device = tile_core::Device::new();
/// println!("running on {device}");
/// ```
#[derive(Clone)]
pub struct Device(Option<Arc<Opened>>);

struct Opened {
    gpu: Arc<Gpu>,
    launcher: Launcher,
}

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
        Self::open(&DeviceOptions::new())
    }

    /// Runs kernel bodies as Rust, on all cores.
    pub fn cpu() -> Self {
        Self(None)
    }

    /// Opens an adapter. That can take half a second, so open one and clone it.
    pub fn open(options: &DeviceOptions) -> Result<Self> {
        let opened = one_at_a_time(Self::open_async(options));
        opened.unwrap_or_else(|| Err(Error::NoAdapter("a browser needs `Device::open_async`".to_owned())))
    }

    /// [`open`](Self::open) for a browser, which cannot block.
    pub async fn open_async(options: &DeviceOptions) -> Result<Self> {
        versions::open(options).await.map(Self::on)
    }

    /// The adapters of this machine, in the order that [`DeviceOptions::adapter`] counts them. A browser lists none.
    pub fn adapters() -> Vec<AdapterInfo> {
        one_at_a_time(versions::adapters()).unwrap_or_default()
    }

    /// Whether this is a wgpu adapter.
    pub fn is_gpu(&self) -> bool {
        self.0.is_some()
    }

    /// The adapter, unless this is the CPU.
    pub fn adapter(&self) -> Option<&AdapterInfo> {
        self.as_gpu().map(|gpu| gpu.adapter())
    }

    /// Submits the launches that are queued, without waiting for them.
    pub fn flush(&self) -> Result<()> {
        self.as_gpu().map_or(Ok(()), |gpu| gpu.flush())
    }

    /// Waits for every launch so far.
    pub fn synchronize(&self) -> Result<()> {
        self.as_gpu().map_or(Ok(()), |gpu| gpu.synchronize())
    }

    /// Builds the pipelines of the launches in `work` without running them, so that no later launch of the same
    /// kernels on such shapes waits for one. No tensor changes, and none can be read inside `work`. The CPU has nothing
    /// to build, and does not call `work`.
    ///
    /// A tensor that is made inside `work` and is the output of a launch there has no value. Using it gives
    /// [`Error::Unsupported`], until a launch overwrites all of it.
    pub fn prepare<R>(&self, work: impl FnOnce() -> Result<R>) -> Result<()> {
        self.as_gpu().map_or(Ok(()), |gpu| gpu.prepare(work).map(drop))
    }

    /// Runs `work`, waits for the launches that it makes on this thread, and returns the time that the device spent on
    /// them.
    ///
    /// The time comes from timestamp queries, and leaves out uploads and the building of pipelines. An adapter without
    /// them is timed from submission to completion, and the CPU from the start of `work` to its end.
    ///
    /// Inside [`prepare`](Self::prepare) nothing runs, so the time is zero. Recorded launches cannot be timed.
    pub fn time(&self, work: impl FnOnce() -> Result<()>) -> Result<Duration> {
        if let Some(gpu) = self.as_gpu() {
            return gpu.time(work);
        }
        if cfg!(target_family = "wasm") {
            return Err(Error::Unsupported("timing in a browser".to_owned()));
        }
        let start = Instant::now();
        work().map(|()| start.elapsed())
    }

    /// Keeps the device busy until its clocks are up, for a second at most. Call it before [`time`](Self::time): a GPU
    /// that has had little to do can run at a third of its speed.
    pub fn warm_up(&self) -> Result<()> {
        self.as_gpu().map_or(Ok(()), |gpu| scope::outside(|| gpu.warm_up()))
    }

    /// Measures the cost of a dispatch and the bandwidth of memory, on 512 MiB of it.
    pub fn speed_limit(&self) -> Result<SpeedLimit> {
        scope::outside(|| self.as_gpu().map_or_else(SpeedLimit::of_cpu, |gpu| gpu.speed_limit()))
    }

    /// Has a tuner pick the schedules of later launches, or with `None` the rule again. The CPU has
    /// no schedules to pick, and a browser, which cannot wait for a timing, keeps the rule.
    pub fn set_tuner(&self, tuner: Option<Tuner>) {
        if let Some(launcher) = self.launcher().filter(|_| cfg!(not(target_family = "wasm"))) {
            launcher.set_tuner(tuner);
        }
    }

    pub(crate) fn on(gpu: Gpu) -> Self {
        Self::with_launcher(gpu, Launcher::default())
    }

    pub(crate) fn with_launcher(gpu: Gpu, launcher: Launcher) -> Self {
        Self(Some(Arc::new(Opened { gpu: Arc::new(gpu), launcher })))
    }

    pub(crate) fn as_gpu(&self) -> Option<&Arc<Gpu>> {
        self.0.as_ref().map(|opened| &opened.gpu)
    }

    pub(crate) fn launcher(&self) -> Option<&Launcher> {
        self.0.as_ref().map(|opened| &opened.launcher)
    }
}

/// A device that plans launches as an H100 would, and runs none.
pub fn dry_h100() -> Result<Device> {
    Gpu::dry(crate::gpu::H100).map(Device::on)
}

/// The same, with its matrix units.
pub fn dry_h100_with_matrix_units() -> Result<Device> {
    Gpu::dry(tile_backend::launch::Limits { fragment: 16, ..crate::gpu::H100 }).map(Device::on)
}

impl Default for Device {
    fn default() -> Self {
        Self::new()
    }
}

impl PartialEq for Device {
    fn eq(&self, other: &Self) -> bool {
        self.0.as_ref().map(Arc::as_ptr) == other.0.as_ref().map(Arc::as_ptr)
    }
}

impl Eq for Device {}

impl fmt::Display for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.adapter().map_or("CPU", AdapterInfo::name))
    }
}

impl fmt::Debug for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.as_gpu() {
            Some(gpu) if gpu.capabilities().limits.subgroup == 0 => write!(f, "Device({self}, no subgroups)"),
            _ => write!(f, "Device({self})"),
        }
    }
}
