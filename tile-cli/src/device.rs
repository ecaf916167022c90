//! The flags that choose a device.

use anyhow::{Result, ensure};
use tile_core::{Device, DeviceOptions};

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Kind {
    Auto,
    Gpu,
    Cpu,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Device")]
pub struct DeviceArgs {
    /// `gpu` is any wgpu adapter, a software one included. `auto` falls back to the CPU
    #[arg(long, global = true, value_enum, default_value_t = Kind::Auto)]
    device: Kind,

    /// An index from `tile devices`, or part of a name. WGPU_ADAPTER_NAME, WGPU_BACKEND and
    /// WGPU_POWER_PREF are obeyed too
    #[arg(long, global = true, value_name = "INDEX|NAME")]
    adapter: Option<String>,

    /// Use only WebGPU's default limits, and no optional feature
    #[arg(long, global = true)]
    baseline: bool,

    /// Multiply `f16` in the adapter's matrix units, if it has any. wgpu calls them experimental
    #[arg(long, global = true, conflicts_with = "baseline")]
    matrix_units: bool,
}

impl DeviceArgs {
    pub fn open(&self) -> Result<Device> {
        let describes_adapter = self.adapter.is_some() || self.baseline || self.matrix_units;
        match self.device {
            Kind::Auto if !describes_adapter => Ok(Device::new()),
            Kind::Auto | Kind::Gpu => self.open_adapter(),
            Kind::Cpu => {
                ensure!(!describes_adapter, "--adapter, --baseline and --matrix-units do not apply to --device cpu");
                Ok(Device::cpu())
            }
        }
    }

    /// For what only an adapter has.
    pub fn open_gpu(&self, purpose: &str) -> Result<Device> {
        ensure!(self.device != Kind::Cpu, "{purpose} needs an adapter: the CPU device has no schedules");
        self.open_adapter()
    }

    fn open_adapter(&self) -> Result<Device> {
        let mut options = DeviceOptions::new().baseline(self.baseline).matrix_units(self.matrix_units);
        if let Some(adapter) = &self.adapter {
            options = options.adapter(adapter);
        }
        Ok(Device::open(&options)?)
    }
}
