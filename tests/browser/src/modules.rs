//! Collects the WGSL of the library's kernels and the examples'.

use crate::ensure;
use std::collections::BTreeMap;
use tile_core::{Device, DeviceOptions, Float, Layout, Lowering, Result, Schedule, Tensor, bf16, explain, f16};
use tile_kernels::*;
use wasm_bindgen::prelude::*;

#[wasm_bindgen(getter_with_clone)]
pub struct Module {
    pub kernel: String,
    pub wgsl: String,
}

/// The name of the kernel of each distinct text.
type Modules = BTreeMap<String, String>;

/// Adds what `work` would run, under each lowering that fits. Work that reads a result stops there.
fn add_scheduled<R>(modules: &mut Modules, gpu: &Device, work: impl Fn() -> Result<R>) {
    for &lowering in Lowering::ALL.iter() {
        let (_, launches) = explain(|| Schedule::from(lowering).pin(|| gpu.prepare(&work)));
        for launch in launches {
            modules.extend(launch.modules.iter().map(|wgsl| (wgsl.clone(), launch.instance.kernel().to_owned())));
        }
    }
}

fn add_library<T: Float>(modules: &mut Modules, gpu: &Device, shape: [usize; 4], layout: Layout) -> Result<()> {
    let (x, row) = (&Tensor::<T>::zeros_in(gpu, shape, layout)?, &Tensor::zeros(gpu, [shape[3]])?);
    let mut add = |work: &dyn Fn() -> Result<Tensor<T>>| add_scheduled(modules, gpu, work);
    add(&|| avg_pool2d(x, AvgPool::new([5, 5]).stride(1).padding(2).count_include_pad(false)));
    add(&|| adaptive_avg_pool2d(x, AdaptivePool::new([3, 4])));
    add(&|| max_pool2d(x, MaxPool::new([3, 3]).stride(2).padding(1)));
    add(&|| min_pool2d(x, MinPool::new([3, 3]).stride(1).nan(Nan::Ignore)));
    add(&|| Ok(max_pool2d_with_indices(x, 3)?.0));
    add(&|| Ok(min_pool2d_with_indices(x, 3)?.0));
    let by_columns = || onnx::MaxPool::new([3, 3]).storage_order(onnx::StorageOrder::ColumnMajor);
    add(&|| Ok(onnx::max_pool_with_indices(x, by_columns())?.0));
    (1..=3).for_each(|p| add(&|| onnx::lp_pool(x, onnx::LpPool::new([3, 3]).p(p))));
    add(&|| mean(x, [0, 2, 3]));
    add(&|| sum(x, [1]));
    add(&|| max(x, [3]));
    add(&|| min(x, [2, 3]));
    add(&|| softmax(x, -1));
    add(&|| layer_norm(x, row, row, 1e-5));
    add(&|| rms_norm(x, row, 1e-5));
    add(&|| bias_gelu(x, row));
    add(&|| transpose(x.slice(0, ..1).slice(1, ..1).reshape([shape[2], shape[3]])));
    add_scheduled(modules, gpu, || argmax(x, [3]));
    add_scheduled(modules, gpu, || argmin(x, [1]));
    add_scheduled(modules, gpu, || mean(&Tensor::<i32>::zeros(gpu, shape)?, [2, 3]));
    add_scheduled(modules, gpu, || x.cast::<u8>());
    Ok(())
}

fn add_examples(modules: &mut Modules, gpu: &Device) {
    use tile_examples::*;
    let examples: [fn(&Device) -> Result<()>; _] = [
        depthwise::run,
        embedding::run,
        fused::run,
        group_norm::run,
        life::run,
        resize::run,
        saxpy::run,
        ssim::run,
        welford::run,
    ];
    examples.into_iter().for_each(|run| add_scheduled(modules, gpu, || run(gpu)));
    add_scheduled(modules, gpu, || Ok(edges::run(gpu, &edges::discs(), ".".as_ref())));
}

/// Each kernel in every choice of types under the plainest schedule, and under each lowering in some.
#[wasm_bindgen]
pub async fn modules() -> Result<Vec<Module>, JsError> {
    let gpu = &Device::open_async(&DeviceOptions::new()).await?;
    let mut modules = Modules::new();
    add_library::<f32>(&mut modules, gpu, [8, 16, 64, 64], Layout::ChannelsFirst)?;
    add_library::<f16>(&mut modules, gpu, [1, 3, 17, 23], Layout::ChannelsFirst)?;
    add_library::<bf16>(&mut modules, gpu, [8, 32, 30, 30], Layout::ChannelsLast)?;
    add_examples(&mut modules, gpu);
    for kernel in [tile_core::__private::kernels(), tile_kernels::kernels(), tile_examples::kernels()].concat() {
        let name = kernel.name();
        ensure(modules.values().any(|launched| launched == name), &format!("nothing here launches `{name}`"))?;
        modules.extend(kernel.wgsl().into_iter().map(|wgsl| (wgsl, name.to_owned())));
    }
    Ok(modules.into_iter().map(|(wgsl, kernel)| Module { kernel, wgsl }).collect())
}
