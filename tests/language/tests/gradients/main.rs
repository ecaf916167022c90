//! `#[tile_kernel(gradient)]`.

#[path = "../../differentiable/mod.rs"]
mod differentiable;
mod generated;
#[path = "../../generator/mod.rs"]
mod generator;
mod launches;
mod rules;

use tile_core::prelude::*;

/// Numbers in `-1.0..1.0` that differ with the `seed`.
fn varied(count: usize, seed: u64) -> Vec<f32> {
    let mut rng = fastrand::Rng::with_seed(seed);
    (0..count).map(|_| 2.0 * rng.f32() - 1.0).collect()
}

fn random(device: &Device, shape: &[usize], seed: u64) -> Tensor<f32> {
    Tensor::from_slice(device, shape, &varied(shape.iter().product(), seed)).unwrap()
}

fn vector<T: Element>(device: &Device, elements: &[T]) -> Tensor<T> {
    Tensor::from_slice(device, [elements.len()], elements).unwrap()
}

/// What `backward` writes over a tensor of NaN.
fn written(
    device: &Device,
    shape: &[usize],
    backward: impl FnOnce(Option<ViewMut<f32>>) -> tile_core::Result<()>,
) -> Vec<f32> {
    let mut gradient = Tensor::from_slice(device, shape, &vec![f32::NAN; shape.iter().product()]).unwrap();
    let (outcome, launches) = tile_core::explain(|| backward(Some(gradient.as_view_mut())));
    tile_test_support::save_launches(&launches);
    outcome.unwrap();
    gradient.to_vec().unwrap()
}

#[track_caller]
fn assert_close(found: &[f32], expected: &[f32], tolerance: f32) {
    let is_close = found.iter().zip(expected).all(|(a, b)| (a - b).abs() <= tolerance * b.abs().max(1.0));
    assert!(found.len() == expected.len() && is_close, "{found:?} is not {expected:?}");
}
