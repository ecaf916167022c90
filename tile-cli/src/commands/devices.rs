//! `tile devices`: where kernels can run.

use crate::output::{say, say_json};
use anyhow::Result;
use serde_json::{Value, json};
use tile_core::Device;

/// List the adapters that --adapter can name
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  tile devices
  WGPU_BACKEND=vulkan tile devices --json")]
pub struct Devices {
    /// Print JSON
    #[arg(long)]
    json: bool,
}

impl Devices {
    pub fn run(self) -> Result<()> {
        let adapters = Device::adapters();
        if self.json {
            let listed = adapters.iter().enumerate().map(|(index, adapter)| {
                let (name, backend, kind, driver) =
                    (adapter.name(), adapter.backend(), adapter.kind(), adapter.driver());
                json!({ "index": index, "name": name, "backend": backend, "kind": kind, "driver": driver })
            });
            return Ok(say_json(&json!({ "adapters": listed.collect::<Value>() }))?);
        }
        for (index, adapter) in adapters.iter().enumerate() {
            say!("{index:<4}{adapter} {}", adapter.driver())?;
        }
        Ok(say!("cpu kernel bodies as Rust, on {} threads", rayon::current_num_threads())?)
    }
}
