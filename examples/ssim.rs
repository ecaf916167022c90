//! The structural similarity of pairs of images: weighted windows under a mean.

use tile_core::Result;
use tile_core::prelude::*;

/// Pixels range from 0 to 1.
#[tile_kernel]
pub fn ssim<N: Grid, H: Whole, W: Whole>(
    a: In<f32, Rank<3>>,
    b: In<f32, Rank<3>>,
    window: Window<(N, H, W)>,
    weights: In<f32, (One, Tap, Tap)>,
    out: Out<f32, (N,)>,
) {
    const C1: f32 = 0.01 * 0.01;
    const C2: f32 = 0.03 * 0.03;
    let (a, b, weights) = (a.windows(window), b.windows(window), weights.taps());
    let (mean_a, mean_b) = ((a * weights).sum(), (b * weights).sum());
    let (product, squares) = (mean_a * mean_b, mean_a * mean_a + mean_b * mean_b);
    let covariance = (a * b * weights).sum() - product;
    let variances = (a * a * weights).sum() + (b * b * weights).sum() - squares;
    let similarity = (2.0 * product + C1) * (2.0 * covariance + C2) / ((squares + C1) * (variances + C2));
    out.store(similarity.sum::<W>().sum::<H>() / (len::<H>() * len::<W>()) as f32);
}

const SIDE: usize = 40;
const TAPS: usize = 11;

pub fn run(device: &Device) -> Result<()> {
    let from_centre = |tap: usize| (tap as f32 - (TAPS / 2) as f32).powi(2);
    let bell = (0..TAPS * TAPS).map(|tap| (-(from_centre(tap / TAPS) + from_centre(tap % TAPS)) / 4.5).exp());
    let total: f32 = bell.clone().sum();
    let gaussian: Vec<f32> = bell.map(|weight| weight / total).collect();
    let waves = (0..SIDE * SIDE).map(|i| 0.5 + 0.25 * ((i / SIDE + 2 * (i % SIDE)) as f32 / 5.0).sin());
    let clean: Vec<f32> = waves.collect();
    let (mut random, noises) = (fastrand::Rng::with_seed(1), [0.0, 0.1, 0.5]);
    let noisy = noises.map(|noise| clean.iter().map(|x| x + noise * (random.f32() - 0.5)).collect::<Vec<f32>>());
    let a = Tensor::from_slice(device, [SIDE, SIDE], &clean)?;
    let b = Tensor::from_slice(device, [noises.len(), SIDE, SIDE], &noisy.concat())?;
    let weights = Tensor::from_slice(device, [1, TAPS, TAPS], &gaussian)?;
    let mut out = Tensor::zeros(device, [noises.len()])?;

    let window = Geometry::sliding([1, TAPS, TAPS]);
    ssim::launch(device, a.as_view().broadcast(b.shape()), &b, window, &weights, &mut out)?;

    for ((found, noisy), noise) in out.to_vec()?.into_iter().zip(&noisy).zip(noises) {
        let expected = plain_ssim(&clean, noisy, &gaussian);
        assert!((found - expected).abs() < 1e-3, "{found} is not {expected}");
        println!("with noise of {noise} the similarity is {found:.3} on {device}");
    }
    Ok(())
}

fn plain_ssim(a: &[f32], b: &[f32], weights: &[f32]) -> f32 {
    let outputs = SIDE - TAPS + 1;
    let similarity = |output: usize| {
        let pixel = |tap: usize| (output / outputs + tap / TAPS) * SIDE + output % outputs + tap % TAPS;
        let mean = |of: &dyn Fn(usize) -> f32| (0..TAPS * TAPS).map(|tap| weights[tap] * of(pixel(tap))).sum::<f32>();
        let (mean_a, mean_b) = (mean(&|i| a[i]), mean(&|i| b[i]));
        let covariance = mean(&|i| (a[i] - mean_a) * (b[i] - mean_b));
        let variances = mean(&|i| (a[i] - mean_a).powi(2) + (b[i] - mean_b).powi(2));
        let luminance = (2.0 * mean_a * mean_b + 1e-4) / (mean_a * mean_a + mean_b * mean_b + 1e-4);
        luminance * (2.0 * covariance + 9e-4) / (variances + 9e-4)
    };
    (0..outputs * outputs).map(similarity).sum::<f32>() / (outputs * outputs) as f32
}

pub fn main() -> Result<()> {
    run(&Device::new())
}
