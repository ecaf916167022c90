//! The macros need neither the prelude nor a path where another crate is called `tile_core`.

#![cfg(test)]
#![forbid(unsafe_code)]

use tile_core::{Device, Grid, InOut, Tensor};

#[tile_core::tile_fn]
fn twice(x: f32) -> f32 {
    x * 2.0
}

#[tile_core::tile_kernel(gradient)]
fn scale<N: Grid>(x: InOut<f32, (N,)>) {
    x.store(x.load().map(twice));
}

#[test]
fn a_kernel_launches() {
    let device = Device::cpu();
    let mut x = Tensor::from_slice(&device, [2], &[1.0, 2.0]).unwrap();
    scale::launch(&device, &mut x).unwrap();
    assert_eq!(x.to_vec().unwrap(), [2.0, 4.0]);
}
