//! The devices that the workspace's tests run on, and the shaders that they ran.

mod shaders;

pub use shaders::{save_launches, save_shader};
use std::io::Write;
use std::sync::OnceLock;
use tile_core::{Device, DeviceOptions};

/// For tests of the macros through a re-export.
pub use tile_core as tile;

/// The CPU, the best adapter, and that adapter with WebGPU's default limits and no optional feature.
///
/// They are opened once for each process. Without an adapter there is only the CPU, and a notice says so. With
/// `TILE_MATRIX_UNITS` set, the CPU is followed by the best adapter with its matrix units, and by nothing else.
///
/// # Panics
///
/// If there is no adapter and the environment variable `CI` is set.
pub fn devices() -> &'static [Device] {
    static DEVICES: OnceLock<Vec<Device>> = OnceLock::new();
    DEVICES.get_or_init(|| match Device::gpu() {
        Ok(_) if std::env::var_os("TILE_MATRIX_UNITS").is_some() => {
            vec![Device::cpu(), Device::open(&DeviceOptions::new().matrix_units(true)).expect("it has just opened")]
        }
        Ok(gpu) => {
            let baseline = Device::open(&DeviceOptions::new().baseline(true));
            vec![Device::cpu(), gpu, baseline.expect("an adapter has WebGPU's default limits")]
        }
        Err(error) => {
            assert!(std::env::var_os("CI").is_none(), "CI must test on an adapter, but {error}");
            // Written directly, since the test harness hides what `eprintln!` prints.
            let _ = writeln!(std::io::stderr(), "note: these tests ran on the CPU only, as {error}");
            vec![Device::cpu()]
        }
    })
}

/// The [`devices`] that are adapters.
pub fn gpus() -> &'static [Device] {
    &devices()[1..]
}
