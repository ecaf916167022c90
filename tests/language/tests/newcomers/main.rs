//! Forty small kernels, each with one feature of ordinary Rust, written as someone would who has not read the reference.

mod constants {
    mod box_blur;
    mod buoyancy;
    mod hann;
    mod horner;
    mod luma;
    mod newton;
}

mod data {
    mod channel;
    mod depth;
    mod dequantize;
    mod pixels;
    mod tone_curve;
}

mod functions {
    mod centre;
    mod lerp;
    mod noise;
    mod norm3;
    mod srgb;
    mod swish;
}

mod habits {
    mod bands;
    mod local_items;
    mod paths;
    mod threshold;
}

mod loops {
    mod collatz;
    mod cooling;
    mod dilate;
    mod halving;
    mod octaves;
}

mod methods {
    mod gradient;
    mod hamming;
    mod lennard_jones;
    mod mish;
    mod orbit;
    mod quantize;
    mod unpack;
}

mod values {
    mod activation;
    mod bias;
    mod energy;
    mod palette;
    mod real;
    mod spring;
    mod survival;
}

use std::fmt::Debug;
use tile_core::Result;
use tile_core::prelude::*;
use tile_test_support::{devices, save_launches};

/// 33 values from `first` to `last`.
fn ramp(first: f32, last: f32) -> Vec<f32> {
    (0..=32).map(|step| first + (last - first) * step as f32 / 32.0).collect()
}

fn words() -> Vec<u32> {
    (0..33_u32).map(|step| step.wrapping_mul(0x9e37_79b9)).chain([u32::MAX]).collect()
}

/// Launches on each device. Integers must be exact, and floats within 1e-4, of their size if that is over 1.
#[track_caller]
fn whole<T: Storable, U: Element + Debug>(
    input: &[T],
    launch: impl Fn(&Device, &Tensor<T>, &mut Tensor<U>) -> Result<()>,
    expected: &[U],
) {
    let tolerance = if U::DTYPE == tile_core::DType::F32 { 1e-4 } else { 0.0 };
    for device in devices() {
        let x = Tensor::from_slice(device, [input.len()], input).unwrap();
        let mut out = Tensor::zeros(device, [expected.len()]).unwrap();
        let (launched, launches) = tile_core::explain(|| launch(device, &x, &mut out));
        launched.unwrap();
        save_launches(&launches);
        for (index, (found, expected)) in out.to_vec().unwrap().into_iter().zip(expected).enumerate() {
            let (error, size) = ((found.to_f64() - expected.to_f64()).abs(), expected.to_f64().abs().max(1.0));
            assert!(error <= tolerance * size, "element {index} is {found:?}, not {expected:?}, on {device}");
        }
    }
}

#[track_caller]
fn by_lane<T: Element, U: Element + Debug>(
    input: &[T],
    launch: impl Fn(&Device, &Tensor<T>, &mut Tensor<U>) -> Result<()>,
    plain: impl Fn(T) -> U,
) {
    whole(input, launch, &Vec::from_iter(input.iter().copied().map(plain)));
}
