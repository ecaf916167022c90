//! Pools whose threads run on from one pixel's channels to the next, against the CPU.

use crate::harness::{pinned, seeded};
use tile_core::prelude::*;
use tile_core::{Error, Layout, Result, Schedule, explain};
use tile_kernels::onnx::{self, AveragePool};
use tile_kernels::*;
use tile_test_support::{gpus, save_launches};

/// Negative whole numbers, so that a zero from the padding would win a maximum.
fn picture(device: &Device, shape: &[usize]) -> Tensor<f16> {
    let mut rng = seeded("few channels", 0);
    let values = Vec::from_iter((0..shape.iter().product()).map(|_: usize| f16::from_f64(rng.i8(-99..0).into())));
    Tensor::from_slice_in(device, shape, Layout::ChannelsLast, &values).unwrap()
}

fn direct(sizes: &str, channels: usize) -> Option<Schedule> {
    Some(format!("direct:threads=64,{sizes},channels={channels}").parse().unwrap())
}

fn check(shape: &[usize], schedule: Option<Schedule>, operator: impl Fn(&Tensor<f16>) -> Result<Tensor<f16>>) {
    let expected = operator(&picture(&Device::cpu(), shape)).unwrap().to_vec().unwrap();
    for gpu in gpus() {
        let x = picture(gpu, shape);
        let (found, launches) = explain(|| pinned(schedule, || operator(&x)));
        let (found, instance) = (found.unwrap().to_vec().unwrap(), launches[0].instance.to_string());
        assert!(instance.ends_with(&format!("channels={}", shape[1])), "{instance}");
        for (index, (found, expected)) in found.iter().zip(&expected).enumerate() {
            let is_right = found == expected || found.to_bits().abs_diff(expected.to_bits()) == 1;
            assert!(is_right, "{shape:?} on {gpu} as {instance}: {found} at {index}, not {expected}");
        }
        save_launches(&launches);
    }
}

#[test]
fn each_channel_keeps_its_own_taps_and_its_own_count() {
    for (shape, sizes) in [([2, 3, 7, 16], "run=8,chunk=3,rows=2"), ([1, 5, 6, 9], "run=2"), ([3, 2, 5, 7], "depth=2")]
    {
        let schedule = direct(sizes, shape[1]);
        check(&shape, schedule, |x| max_pool2d(x, MaxPool::new([3, 3]).stride([2, 1]).padding(1)));
        for counts_padding in [false, true] {
            let pool = AveragePool::new([2, 3]).pads([1, 4, 0, 1]).count_include_pad(counts_padding);
            check(&shape, schedule, |x| onnx::average_pool(x, &pool));
        }
    }
    let pool = MaxPool::new([3; 3]).stride(1).padding(1);
    check(&[1, 3, 5, 6, 8], direct("run=4,chunk=3,rows=2,width=4", 3), |x| max_pool3d(x, pool));
}

#[test]
fn the_rule_joins_the_channels_of_a_large_picture_and_other_schedules_still_fit() {
    let (shape, pool) = ([1, 3, 720, 1280], MaxPool::new([3, 3]).stride(1).padding(1));
    check(&shape, None, |x| max_pool2d(x, pool));
    for gpu in gpus() {
        let x = picture(gpu, &shape);
        for schedule in ["staged", "direct:threads=128,rows=4,width=2"] {
            pinned(schedule.parse().ok(), || max_pool2d(&x, pool)).unwrap();
        }
    }
}

#[test]
fn channels_are_not_joined_under_a_stride_or_with_indices() {
    let pool = MaxPool::new([3, 3]).stride(1);
    for gpu in gpus() {
        let x = picture(gpu, &[1, 3, 8, 8]);
        let refused = [
            pinned(direct("run=2", 3), || max_pool2d(&x, pool.stride(2)).map(drop)),
            pinned(direct("run=2", 3), || max_pool2d_with_indices(&x, pool).map(drop)),
            pinned(direct("run=2", 2), || max_pool2d(&x, pool).map(drop)),
        ];
        assert!(refused.iter().all(|result| matches!(result, Err(Error::Schedule { .. }))), "{refused:?}");
    }
}
