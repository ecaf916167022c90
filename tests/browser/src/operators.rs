//! Runs each lowering and each float type on WebGPU. The cases are few, as a software adapter builds pipelines slowly.

use crate::ensure;
use tile_core::Layout::{ChannelsFirst, ChannelsLast};
use tile_core::Lowering::{Cooperative, Direct, Scan, Scatter, Split, Staged};
use tile_core::{Device, DeviceOptions, Float, Layout, Lowering, Result, Schedule, Tensor, bf16, f16};
use tile_kernels::*;
use wasm_bindgen::prelude::*;

struct Comparison<T> {
    on_cpu: Tensor<T>,
    on_gpu: Tensor<T>,
    /// Relative.
    tolerance: f32,
}

impl<T: Float> Comparison<T> {
    fn new(gpu: &Device, shape: [usize; 4], layout: Layout, epsilon: f32) -> Result<Self> {
        let values = (0..shape.iter().product()).map(|index: usize| (index * 7919 % 251) as f32 / 64.0);
        let on_cpu = Tensor::from_vec(&Device::cpu(), shape, values.collect())?.cast::<T>()?.to_layout(layout)?;
        Ok(Self { on_gpu: on_cpu.to_device(gpu)?, on_cpu, tolerance: epsilon + 1e-5 })
    }

    async fn check(
        &self,
        name: &str,
        lowering: Lowering,
        operator: fn(&Tensor<T>) -> Result<Tensor<T>>,
    ) -> Result<(), JsError> {
        let widened =
            |values: Vec<T>| Tensor::from_vec(&Device::cpu(), [values.len()], values)?.cast::<f32>()?.to_vec();
        let expected = widened(operator(&self.on_cpu)?.to_vec()?)?;
        let result = widened(Schedule::from(lowering).pin(|| operator(&self.on_gpu))?.to_vec_async().await?)?;
        let is_close = |(got, wanted): (&f32, &f32)| (got - wanted).abs() <= self.tolerance * wanted.abs();
        let agrees = result.len() == expected.len() && result.iter().zip(&expected).all(is_close);
        ensure(agrees, &format!("{name} on {} differs from the CPU when {lowering}", T::DTYPE))
    }
}

#[wasm_bindgen]
pub async fn run_operators() -> Result<(), JsError> {
    let gpu = &Device::open_async(&DeviceOptions::new()).await?;

    let singles = Comparison::<f32>::new(gpu, [2, 3, 20, 32], ChannelsFirst, f32::EPSILON)?;
    singles.check("avg_pool2d", Staged, |x| avg_pool2d(x, AvgPool::new([5, 5]).stride(1).padding(2))).await?;
    singles.check("mean", Split, |x| mean(x, [0, 2, 3])).await?;
    singles.check("softmax", Cooperative, |x| softmax(x, -1)).await?;
    singles.check("cumsum", Scan, |x| cumsum(x, -1)).await?;
    singles.check("index_add", Scatter, |x| index_add(x, 0, &Tensor::full(x.device(), [2], 1)?, x)).await?;

    let odd_halves = Comparison::<f16>::new(gpu, [1, 3, 17, 23], ChannelsFirst, f16::EPSILON.into())?;
    odd_halves.check("max_pool2d", Direct, |x| max_pool2d(x, MaxPool::new([3, 3]).stride(2).padding(1))).await?;
    odd_halves.check("mean", Cooperative, |x| mean(x, [3])).await?;

    let brains = Comparison::<bf16>::new(gpu, [2, 8, 9, 10], ChannelsLast, bf16::EPSILON.into())?;
    brains.check("adaptive_avg_pool2d", Direct, |x| adaptive_avg_pool2d(x, AdaptivePool::new([3, 4]))).await?;
    brains.check("max_pool2d_with_indices", Direct, |x| Ok(max_pool2d_with_indices(x, 2)?.0)).await
}
