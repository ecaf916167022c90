//! The linear recurrence `h[t] = decay[t] * h[t - 1] + x[t]`, as in a state-space model, with all steps in parallel.

use tile_core::Result;
use tile_core::prelude::*;

/// A step is the map `h ↦ a * h + b`. One after another is such a map too, which is all that a scan needs.
#[tile_kernel(T = [f32, bf16])]
pub fn recur<T: Float, Time: Whole, Feature: Grid>(
    decay: In<T, (Time, Feature)>,
    x: In<T, (Time, Feature)>,
    h: Out<T, (Time, Feature)>,
) {
    let steps = decay.load().zip(x.load());
    let (_, states) = steps.scan::<Time>((1.0, 0.0), |(a, b), (c, d)| (a * c, b * c + d)).unzip();
    h.store(states);
}

pub fn run(device: &Device) -> Result<()> {
    let ([steps, features], mut random) = ([3000, 24], fastrand::Rng::with_seed(1));
    let decays: Vec<f32> = (0..steps * features).map(|_| 0.9 + 0.1 * random.f32()).collect();
    let inputs: Vec<f32> = (0..steps * features).map(|_| random.f32() - 0.5).collect();
    let (decay, x) = (
        Tensor::from_slice(device, [steps, features], &decays)?,
        Tensor::from_slice(device, [steps, features], &inputs)?,
    );
    let mut h = Tensor::zeros(device, [steps, features])?;

    recur::launch(device, &decay, &x, &mut h)?;

    let mut states = vec![0.0; features];
    for (index, found) in h.to_vec()?.into_iter().enumerate() {
        let state = &mut states[index % features];
        *state = decays[index] * *state + inputs[index];
        assert!((found - *state).abs() < 1e-5);
    }
    println!("ran {steps} steps on {device}");
    Ok(())
}

pub fn main() -> Result<()> {
    run(&Device::new())
}
