//! Kernels as a user would write them, through the real macro, on every device.

#![forbid(unsafe_code)]

mod aliases;
mod arithmetic;
mod conditions;
mod constants;
mod contraction;
mod convolutions;
mod crossed;
mod data;
mod extremes;
mod functions;
mod helpers;
mod loops;
mod many_calls;
mod matrix_units;
mod methods;
mod names;
mod nested_folds;
mod parts;
mod products;
mod rows;
mod runs;
mod rust;
mod scans;
mod scatter;
mod stencils;
mod streaming;
mod transposed;
mod values;
mod windows;

use tile_core::prelude::*;
use tile_test_support::devices;

/// Launches on each device with `input` and a zeroed output, which must become `expected`.
#[track_caller]
fn check<T: tile_core::Storable, U: Element + PartialEq>(
    input: &[T],
    launch: impl Fn(&Device, &Tensor<T>, &mut Tensor<U>) -> tile_core::Result<()>,
    expected: &[U],
) {
    for device in devices() {
        let x = Tensor::from_slice(device, [input.len()], input).unwrap();
        let mut out = Tensor::zeros(device, [expected.len()]).unwrap();
        launch(device, &x, &mut out).unwrap();
        assert_eq!(out.to_vec().unwrap(), expected, "on {device}");
    }
}
