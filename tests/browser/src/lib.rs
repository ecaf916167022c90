//! The tests that `check.mjs` runs inside Chromium, where WGSL goes through Tint and not naga.

#![cfg(target_family = "wasm")]

use tile_core::wgpu31::{self, wgpu};
use tile_core::{Device, DeviceOptions, Error, Float, Layout, Lowering, Result, Tensor, bf16, explain, f16};
use tile_kernels::*;
use wasm_bindgen::prelude::*;

/// A whole WGSL module.
#[wasm_bindgen(getter_with_clone)]
pub struct Module {
    pub kernel: String,
    pub wgsl: String,
}

/// Every module of the library's kernels and the examples'.
#[wasm_bindgen]
pub fn modules() -> Vec<Module> {
    let kernels = [tile_core::__private::kernels(), tile_kernels::kernels()].concat();
    let modules_of = |kernel: &'static tile_core::Kernel| {
        kernel.wgsl().into_iter().map(|wgsl| Module { kernel: kernel.name().to_owned(), wgsl })
    };
    kernels.into_iter().flat_map(modules_of).collect()
}

type Operator<T> = fn(&Tensor<T>) -> Result<Tensor<T>>;

fn operators<T: Float>() -> [(&'static str, Operator<T>); 7] {
    [
        ("avg_pool2d", |x| avg_pool2d(x, AvgPool::new([5, 5]).stride(1).padding(2).count_include_pad(false))),
        ("max_pool2d", |x| max_pool2d(x, MaxPool::new([3, 3]).stride(2).padding(1))),
        ("max_pool2d_with_indices", |x| Ok(max_pool2d_with_indices(x, 2)?.0)),
        ("adaptive_avg_pool2d", |x| adaptive_avg_pool2d(x, AdaptivePool::new([3, 4]))),
        ("mean", |x| mean(x, [0, 2, 3])),
        ("softmax", |x| softmax(x, -1)),
        ("transpose", |x| transpose(x.as_view().slice(0, ..1).slice(1, ..1).reshape([x.shape()[2], x.shape()[3]]))),
    ]
}

/// Compares each operator with the CPU under each lowering that fits, and returns the instances that ran.
async fn compare<T: Float>(gpu: &Device, shape: [usize; 4], layout: Layout, ulp: f32) -> Result<Vec<String>, JsError> {
    let values = (0..shape.iter().product()).map(|index: usize| (index * 7919 % 251) as f32 / 64.0);
    let on_cpu = Tensor::from_vec(&Device::cpu(), shape, values.collect())?.cast::<T>()?.to_layout(layout)?;
    let x = on_cpu.to_device(gpu)?;
    let mut instances = Vec::new();
    for (name, operator) in operators::<T>() {
        let expected = operator(&on_cpu)?.cast::<f32>()?.to_vec()?;
        let mut schedules = explain(|| operator(&x)).1.pop().map_or(Vec::new(), |launch| launch.alternatives);
        schedules.sort_by_key(|schedule| Lowering::ALL.iter().position(|&lowering| lowering == schedule.lowering()));
        schedules.dedup_by_key(|schedule| schedule.lowering());
        ensure(!schedules.is_empty(), &format!("no schedule fits {name}"))?;
        for schedule in schedules {
            let instance = format!("{name}/{}/{schedule}", T::DTYPE);
            let result = schedule.pin(|| operator(&x))?.cast::<f32>()?.to_vec_async().await;
            let result = result.map_err(|error| JsError::new(&format!("{instance}: {error}")))?;
            let is_close = |(got, wanted): (&f32, &f32)| (got - wanted).abs() <= (ulp + 1e-5) * wanted.abs() + 1e-7;
            let agrees = result.len() == expected.len() && result.iter().zip(&expected).all(is_close);
            ensure(agrees, &format!("{instance} differs from the CPU"))?;
            instances.push(instance);
        }
    }
    Ok(instances)
}

/// Runs the library on WebGPU, and returns the instances that agreed with the CPU.
#[wasm_bindgen]
pub async fn run_operators() -> Result<Vec<String>, JsError> {
    let gpu = Device::open_async(&DeviceOptions::new()).await?;
    let singles = compare::<f32>(&gpu, [2, 3, 20, 32], Layout::ChannelsFirst, 0.0).await?;
    let halves = compare::<f16>(&gpu, [1, 3, 17, 23], Layout::ChannelsFirst, f16::EPSILON.into()).await?;
    let brains = compare::<bf16>(&gpu, [2, 8, 9, 10], Layout::ChannelsLast, bf16::EPSILON.into()).await?;
    Ok([singles, halves, brains].concat())
}

/// Checks that what a browser cannot do, or only logs, gives an error and not a hang or zeros.
#[wasm_bindgen]
pub async fn run_faults() -> Result<(), JsError> {
    ensure(!Device::new().is_gpu(), "`Device::new` cannot block, so it takes the CPU")?;
    let gpu = Device::open_async(&DeviceOptions::new()).await?;
    let x = Tensor::from_slice(&gpu, [2], &[1, 2])?;
    let blocking = [x.to_vec().map(drop), gpu.synchronize(), gpu.time(|| Ok(())).map(drop)];
    ensure(blocking.iter().all(|result| matches!(result, Err(Error::Unsupported(_)))), "blocking is refused")?;
    ensure(x.to_vec_async().await? == [1, 2], "the device is still usable")?;

    let (buffer, _) = wgpu31::buffer(&x)?;
    let copy = x.cast::<f32>()?;
    wgpu::Buffer::destroy(&buffer);
    ensure(matches!(copy.to_vec_async().await, Err(Error::Rejected(_))), "a refused launch fails the read")?;

    let gpu = Device::open_async(&DeviceOptions::new()).await?;
    let x = Tensor::from_slice(&gpu, [2], &[1, 2])?;
    wgpu31::handles(&gpu)?.0.destroy();
    ensure(matches!(x.to_vec_async().await, Err(Error::DeviceLost(_))), "a lost device fails the read")
}

fn ensure(holds: bool, claim: &str) -> Result<(), JsError> {
    if holds { Ok(()) } else { Err(JsError::new(claim)) }
}
