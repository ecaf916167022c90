//! Describing and choosing adapters.

use crate::{Error, Result};
use std::fmt;

/// An adapter that [`Device::open`](crate::Device::open) can take.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct AdapterInfo {
    pub(super) name: String,
    pub(super) backend: &'static str,
    pub(super) kind: &'static str,
    pub(super) driver: String,
}

impl AdapterInfo {
    /// The name that the driver gives it.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The graphics API, as `WGPU_BACKEND` spells it: `vulkan`, `metal`, `dx12`, `gl` or `webgpu`.
    pub fn backend(&self) -> &str {
        self.backend
    }

    /// `discrete`, `integrated`, `virtual`, `software` or `other`.
    pub fn kind(&self) -> &str {
        self.kind
    }

    /// The driver's name and version, where the API tells them.
    pub fn driver(&self) -> &str {
        &self.driver
    }

    pub(super) fn is_discrete(&self) -> bool {
        self.kind == "discrete"
    }
}

impl fmt::Display for AdapterInfo {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("{} ({}, {})", self.name, self.backend, self.kind))
    }
}

/// Which adapter [`Device::open`](crate::Device::open) takes, and what it asks of it.
///
/// What is not set here is read from wgpu's environment variables: `WGPU_ADAPTER_NAME`, `WGPU_BACKEND` and
/// `WGPU_POWER_PREF`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[must_use]
pub struct DeviceOptions {
    adapter: Option<String>,
    pub(super) baseline: bool,
    pub(super) matrix_units: bool,
}

impl DeviceOptions {
    /// The best adapter, with its full limits and the optional features that make kernels faster.
    pub fn new() -> Self {
        Self::default()
    }

    /// Takes the adapter at this index of [`Device::adapters`](crate::Device::adapters), or else the first whose name
    /// contains this text, in any case.
    pub fn adapter(mut self, name_or_index: impl fmt::Display) -> Self {
        self.adapter = Some(name_or_index.to_string());
        self
    }

    /// Asks for only WebGPU's default limits and no optional feature, to test what the least capable users get.
    pub fn baseline(mut self, baseline: bool) -> Self {
        self.baseline = baseline;
        self
    }

    /// Lets products, convolutions and attention on `f16` use the adapter's matrix units, such as tensor cores, if it has
    /// any. [`baseline`](Self::baseline) overrules this.
    ///
    /// They are off by default since wgpu calls them experimental: a fault in it or in the driver may crash the process.
    pub fn matrix_units(mut self, matrix_units: bool) -> Self {
        self.matrix_units = matrix_units;
        self
    }

    pub(super) fn wanted_adapter(&self) -> Option<String> {
        self.adapter.clone().or_else(|| std::env::var("WGPU_ADAPTER_NAME").ok().filter(|name| !name.is_empty()))
    }
}

pub(super) fn find(wanted: &str, adapters: &[AdapterInfo]) -> Result<usize> {
    // A small number is an index even if it is out of range: "1" is in too many names.
    let found = match wanted.parse::<usize>() {
        Ok(index) if index < 100 => (index < adapters.len()).then_some(index),
        _ => adapters.iter().position(|adapter| adapter.name.to_lowercase().contains(&wanted.to_lowercase())),
    };
    found.ok_or_else(|| {
        let list: Vec<_> = adapters.iter().enumerate().map(|(index, adapter)| format!("{index}: {adapter}")).collect();
        let list = if list.is_empty() { "none".to_owned() } else { list.join("; ") };
        Error::NoAdapter(format!("none matches `{wanted}` (found {list})"))
    })
}
