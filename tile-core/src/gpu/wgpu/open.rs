//! Finding adapters, opening one, and reading what a device can do.

use super::driver::Driver;
use super::wgpu::{self, Features};
use crate::gpu::faults::Faults;
use crate::gpu::{Capabilities, Gpu, MAX_BINDINGS, ZEROED_WORDS, adapter, one_at_a_time};
use crate::{AdapterInfo, DeviceOptions, Error, Result};
use std::sync::Arc;
use tile_backend::launch::Limits;

const NVIDIA: u32 = 0x10de;
const MATRIX_UNITS: Features = Features::EXPERIMENTAL_COOPERATIVE_MATRIX
    .union(Features::SHADER_F16)
    .union(Features::SUBGROUP)
    .union(Features::SUBGROUP_BARRIER);

fn instance() -> Option<wgpu::Instance> {
    let mut descriptor = wgpu::InstanceDescriptor::new_without_display_handle();
    // Driver validation and debug information are slow, so they are left to `WGPU_VALIDATION` and `WGPU_DEBUG`.
    descriptor.flags = wgpu::InstanceFlags::empty();
    // wgpu panics where it has no back end at all.
    (!wgpu::Instance::enabled_backend_features().is_empty()).then(|| wgpu::Instance::new(descriptor.with_env()))
}

pub(crate) async fn adapters() -> Vec<AdapterInfo> {
    let Some(instance) = instance() else { return Vec::new() };
    instance.enumerate_adapters(wgpu::Backends::all()).await.iter().map(|found| describe(&found.get_info())).collect()
}

pub(crate) async fn open(options: &DeviceOptions) -> Result<Gpu> {
    #[cfg(target_family = "wasm")]
    if !wgpu::util::is_browser_webgpu_supported().await {
        return Err(Error::NoAdapter("this browser has no WebGPU".to_owned()));
    }
    let instance = instance().ok_or_else(|| Error::NoAdapter("wgpu has no back end for this system".to_owned()))?;
    let adapter = choose(&instance, options).await?;
    let mut descriptor = wgpu::DeviceDescriptor { label: Some("tile"), ..Default::default() };
    if !options.baseline {
        let useful = Features::SUBGROUP
            | Features::SHADER_I16
            | Features::SHADER_FLOAT32_ATOMIC
            | Features::TIMESTAMP_QUERY
            | Features::BGRA8UNORM_STORAGE;
        descriptor.required_features = adapter.features() & useful;
        descriptor.required_limits = adapter.limits();
        if options.matrix_units && fragment(&adapter) > 0 {
            descriptor.required_features |= MATRIX_UNITS;
            // SAFETY: the caller has accepted wgpu's warning. Our matrices stay inside workgroup memory, so they do not
            // need the robust access that wgpu lacks for them.
            descriptor.experimental_features = unsafe { wgpu::ExperimentalFeatures::enabled() };
        }
    }
    let (device, queue) = (adapter.request_device(&descriptor).await)
        .map_err(|error| Error::NoAdapter(format!("{}: {error}", adapter.get_info().name)))?;

    let faults = Arc::new(Faults::default());
    let told = faults.clone();
    device.set_device_lost_callback(move |reason, message| {
        told.end(Error::DeviceLost(if message.is_empty() { format!("{reason:?}").to_lowercase() } else { message }));
    });
    adopt(Driver { device, queue, faults }, Some(adapter))
}

/// The side of the largest square matrices of halves that an adapter multiplies into floats, or 0. naga's MSL cannot load
/// them from an array of vectors.
fn fragment(adapter: &wgpu::Adapter) -> usize {
    use wgpu::CooperativeScalarType::{F16, F32};
    let is_usable = |it: &wgpu::CooperativeMatrixProperties| {
        (it.ab_type, it.cr_type, it.saturating_accumulation) == (F16, F32, false)
            && [[8; 3], [16; 3]].contains(&[it.m_size, it.n_size, it.k_size])
    };
    let info = adapter.get_info();
    // lavapipe crashes on matrices if its subgroups have been set to another size than theirs.
    let crashes = info.device_type == wgpu::DeviceType::Cpu && info.subgroup_max_size != 8;
    let has_units = adapter.features().contains(MATRIX_UNITS) && info.backend == wgpu::Backend::Vulkan && !crashes;
    let sides = adapter.cooperative_matrix_properties().into_iter().filter(is_usable).map(|it| it.m_size as usize);
    sides.max().filter(|_| has_units).unwrap_or(0)
}

/// A device does not tell its adapter, so this looks for one that has the same description.
fn adapter_of(device: &wgpu::Device) -> Option<wgpu::Adapter> {
    let info = device.adapter_info();
    let found = one_at_a_time(async { Some(instance()?.enumerate_adapters(info.backend.into()).await) })??;
    found.into_iter().find(|adapter| adapter.get_info() == info)
}

async fn choose(instance: &wgpu::Instance, options: &DeviceOptions) -> Result<wgpu::Adapter> {
    if let Some(wanted) = options.wanted_adapter() {
        let mut adapters = instance.enumerate_adapters(wgpu::Backends::all()).await;
        let described: Vec<_> = adapters.iter().map(|found| describe(&found.get_info())).collect();
        return Ok(adapters.swap_remove(adapter::find(&wanted, &described)?));
    }
    let power_preference = wgpu::PowerPreference::from_env().unwrap_or(wgpu::PowerPreference::HighPerformance);
    let best = instance.request_adapter(&wgpu::RequestAdapterOptions { power_preference, ..Default::default() });
    best.await.map_err(|error| {
        log::debug!("{error}");
        Error::NoAdapter("wgpu found no driver with an adapter".to_owned())
    })
}

pub(super) fn adopt(driver: Driver, adapter: Option<wgpu::Adapter>) -> Result<Gpu> {
    let (info, faults) = (driver.device.adapter_info(), driver.faults.clone());
    let mut capabilities = capabilities(&info, &driver.device.limits(), driver.device.features());
    if driver.device.features().contains(MATRIX_UNITS) {
        capabilities.limits.fragment = adapter.or_else(|| adapter_of(&driver.device)).as_ref().map_or(0, fragment);
    }
    if capabilities.limits.max_threads == 0 || capabilities.limits.storage_buffers == 0 {
        return Err(Error::Unsupported("compute shaders".to_owned()));
    }
    Gpu::new(Box::new(driver), faults, describe(&info), capabilities)
}

fn capabilities(info: &wgpu::AdapterInfo, limits: &wgpu::Limits, features: Features) -> Capabilities {
    let adapter = describe(info);
    // The uniforms are one of these buffers. The limit is wgpu's own, and is 0 where only WebGPU's apply.
    let beside_uniforms = limits.max_buffers_and_acceleration_structures_per_shader_stage.checked_sub(1);
    let storage_buffers = limits.max_storage_buffers_per_shader_stage.min(beside_uniforms.unwrap_or(u32::MAX));
    let has_subgroups = features.contains(Features::SUBGROUP)
        && info.subgroup_min_size == info.subgroup_max_size
        && info.subgroup_min_size >= 8;
    let limits = Limits {
        max_threads: limits.max_compute_invocations_per_workgroup.min(limits.max_compute_workgroup_size_x) as usize,
        workgroup_bytes: limits.max_compute_workgroup_storage_size as usize,
        max_groups: limits.max_compute_workgroups_per_dimension as usize,
        storage_buffers: (storage_buffers as usize).min(MAX_BINDINGS),
        binding_bytes: limits.max_storage_buffer_binding_size,
        buffer_bytes: limits.max_buffer_size,
        offset_alignment: limits.min_storage_buffer_offset_alignment.into(),
        zeroed_words: (limits.max_storage_buffer_binding_size.min(limits.max_buffer_size) / 16 * 4)
            .min(ZEROED_WORDS as u64) as usize,
        subgroup: if has_subgroups { info.subgroup_min_size as usize } else { 0 },
        fragment: 0,
        joins_barriers: info.device_type == wgpu::DeviceType::Cpu,
        halves: features.contains(Features::SHADER_I16),
        float_atomics: features.contains(Features::SHADER_FLOAT32_ATOMIC),
        // Under DirectX 12 another compiler comes first, and FXC folds an overflow to 65504.
        exact_pack: info.vendor == NVIDIA && info.backend == wgpu::Backend::Vulkan,
        // A browser may be on DirectX 12 too.
        may_use_fxc: matches!(info.backend, wgpu::Backend::Dx12 | wgpu::Backend::BrowserWebGpu),
        simplifies: std::env::var_os("TILE_SIMPLIFY").is_none_or(|value| value != "0"),
    };
    let (is_webgpu, identity) =
        (info.backend == wgpu::Backend::BrowserWebGpu, format!("{adapter}, {}", adapter.driver));
    Capabilities { limits, is_webgpu, identity }
}

fn describe(info: &wgpu::AdapterInfo) -> AdapterInfo {
    AdapterInfo {
        // Browsers may withhold the name.
        name: if info.name.is_empty() { "WebGPU".to_owned() } else { info.name.clone() },
        backend: info.backend.to_str(),
        kind: match info.device_type {
            wgpu::DeviceType::DiscreteGpu => "discrete",
            wgpu::DeviceType::IntegratedGpu => "integrated",
            wgpu::DeviceType::VirtualGpu => "virtual",
            wgpu::DeviceType::Cpu => "software",
            wgpu::DeviceType::Other => "other",
        },
        driver: format!("{} {}", info.driver, info.driver_info).trim().to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use super::wgpu::{AdapterInfo, Backend, DeviceType, Features, Limits};
    use super::{NVIDIA, capabilities};

    #[test]
    fn packing_is_trusted_only_on_nvidia_under_vulkan() {
        for (vendor, backend) in [NVIDIA, 0x1002].into_iter().flat_map(|vendor| Backend::ALL.map(|it| (vendor, it))) {
            let info = AdapterInfo { vendor, ..AdapterInfo::new(DeviceType::DiscreteGpu, backend) };
            let is_trusted = capabilities(&info, &Limits::default(), Features::empty()).limits.exact_pack;
            assert_eq!(is_trusted, (vendor, backend) == (NVIDIA, Backend::Vulkan), "{vendor:x} under {backend}");
        }
    }

    #[test]
    fn fxc_is_expected_wherever_hlsl_may_be_compiled() {
        for (backend, expected) in [(Backend::Dx12, true), (Backend::BrowserWebGpu, true), (Backend::Vulkan, false)] {
            let info = AdapterInfo::new(DeviceType::DiscreteGpu, backend);
            assert_eq!(capabilities(&info, &Limits::default(), Features::empty()).limits.may_use_fxc, expected);
        }
    }

    #[test]
    fn the_uniforms_count_among_the_buffers() {
        let info = AdapterInfo::new(DeviceType::IntegratedGpu, Backend::Metal);
        for (all, storage) in [(29, 28), (30, 29), (100, 29), (0, 29)] {
            let limits = Limits {
                max_storage_buffers_per_shader_stage: 29,
                max_buffers_and_acceleration_structures_per_shader_stage: all,
                ..Limits::default()
            };
            assert_eq!(capabilities(&info, &limits, Features::empty()).limits.storage_buffers, storage);
        }
    }
}
