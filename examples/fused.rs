//! Max pooling, a scale and a shift for each channel, and an activation, in one pass over memory.

use tile_core::Result;
use tile_core::prelude::*;

#[tile_fn]
fn silu(x: f32) -> f32 {
    x / (1.0 + (-x).exp())
}

#[tile_kernel(T = [f32, f16])]
pub fn pool_scale_silu<T: Float, C: Grid, H: Grid, W: Grid>(
    x: In<T, Rank<3>>,
    window: Window<(C, H, W)>,
    scale: In<T, (C, One, One)>,
    shift: f32,
    out: Out<T, (C, H, W)>,
) {
    out.store((x.windows(window).max() * scale.load() + shift).map(silu));
}

pub fn run(device: &Device) -> Result<()> {
    let (channels, side) = (6, 28);
    let mut random = fastrand::Rng::with_seed(1);
    let values: Vec<f32> = (0..channels * side * side).map(|_| 4.0 * random.f32() - 3.0).collect();
    let scales: Vec<f32> = (0..channels).map(|channel| channel as f32 - 2.5).collect();
    let x = Tensor::from_slice(device, [channels, side, side], &values)?;
    let scale = Tensor::from_slice(device, [channels, 1, 1], &scales)?;
    let window = Geometry::sliding([1, 2, 2]).stride([1, 2, 2]);
    let mut out = Tensor::zeros(device, window.output_shape(x.shape())?)?;

    let (launched, explanations) =
        tile_core::explain(|| pool_scale_silu::launch(device, &x, &window, &scale, 0.25, &mut out));
    launched?;

    for (i, found) in out.to_vec()?.into_iter().enumerate() {
        let corner = 2 * (i / (side / 2) * side + i % (side / 2));
        let max = [0, 1, side, side + 1].iter().map(|tap| values[corner + tap]).fold(f32::MIN, f32::max);
        let expected = silu(max * scales[corner / (side * side)] + 0.25);
        assert!((found - expected).abs() < 1e-5, "output {i} is {found}, not {expected}");
    }
    println!("pooled {} to {} on {device}", x.shape(), out.shape());
    if device.is_gpu() {
        assert_eq!(explanations[0].dispatches, 1);
        println!("in one dispatch of {}", explanations[0].instance);
    }
    Ok(())
}

pub fn main() -> Result<()> {
    run(&Device::new())
}
