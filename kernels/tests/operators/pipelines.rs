//! What the operators cost on an adapter, and that they repeat themselves there.

use crate::harness::seeded;
use std::collections::HashSet;
use tile_core::{Device, Layout, Result, Tensor, explain};
use tile_kernels::{AvgPool, MaxPool, avg_pool1d, avg_pool2d, max_pool2d, mean};
use tile_test_support::{devices, gpus};

#[test]
fn two_chained_pools_are_two_dispatches_and_no_copy() -> Result<()> {
    let values: Vec<_> = (0..2 * 8 * 16 * 16).map(|index| (index % 23) as f32).collect();
    let chain = |device: &Device, layout| {
        let x = Tensor::from_slice_in(device, [2, 8, 16, 16], layout, &values)?;
        max_pool2d(&avg_pool2d(&x, 2)?, MaxPool::new([3, 3]).stride(2).padding(1))
    };
    let expected = chain(&Device::cpu(), Layout::ChannelsFirst)?.to_vec()?;
    for device in devices() {
        for layout in [Layout::ChannelsFirst, Layout::ChannelsLast] {
            let (y, launches) = explain(|| chain(device, layout));
            let y = y?;
            assert_eq!((y.layout(), y.to_vec()?), (layout, expected.clone()));
            if device.is_gpu() {
                let launches: Vec<_> =
                    launches.iter().map(|launch| (launch.instance.kernel(), launch.dispatches)).collect();
                assert_eq!(launches, [("avg_pool", 1), ("max_pool", 1)]);
            }
        }
    }
    Ok(())
}

/// Runs `operator` on ones of shape `[2, 16, length]`, of which it must give ones.
fn assert_few_pipelines(operator: impl Fn(&Tensor<f32>) -> Result<Tensor<f32>>) -> Result<()> {
    let (cpu, ones) = (Device::cpu(), vec![1.0; 32 * 4096]);
    let device = gpus().first().unwrap_or(&cpu);
    let mut texts = HashSet::new();
    for length in (8..).step_by(3).take(1000) {
        let x = Tensor::from_slice(device, [2, 16, length], &ones[..32 * length])?;
        let (y, launches) = explain(|| operator(&x));
        assert!(y?.to_vec()?.iter().all(|value| (value - 1.0).abs() < 1e-6), "at length {length}");
        texts.extend(launches.into_iter().flat_map(|launch| launch.modules));
        assert!(texts.len() <= 30, "length {length} needs a 31st pipeline");
    }
    Ok(())
}

#[test]
fn a_thousand_lengths_of_mean_build_at_most_30_pipelines() -> Result<()> {
    assert_few_pipelines(|x| mean(x, -1))
}

#[test]
fn a_thousand_lengths_of_avg_pool1d_build_at_most_30_pipelines() -> Result<()> {
    assert_few_pipelines(|x| avg_pool1d(x, AvgPool::new([5]).stride(2).padding(2).count_include_pad(false)))
}

#[test]
fn a_long_mean_gives_the_same_bits_on_every_run() -> Result<()> {
    let mut rng = seeded("bits", 0);
    let values: Vec<_> = (0..1 << 21).map(|_| rng.f32() * 2e4 - 1e4).collect();
    for device in devices() {
        let x = Tensor::from_slice(device, [values.len()], &values)?;
        let runs = (0..5).map(|_| Ok(mean(&x, 0)?.to_vec()?[0].to_bits())).collect::<Result<HashSet<_>>>()?;
        assert_eq!(runs.len(), 1, "on {device}");
    }
    Ok(())
}
