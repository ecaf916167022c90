//! Scales matrices until their rows and columns each sum to 1: a loop that holds reductions.

use tile_core::Result;
use tile_core::prelude::*;

#[tile_kernel]
pub fn sinkhorn<B: Grid, R: Whole, C: Whole>(x: In<f32, (B, R, C)>, out: Out<f32, (B, R, C)>) {
    let mut plan = x.load();
    for _ in 0..1000 {
        plan /= plan.sum::<C>();
        plan /= plan.sum::<R>();
    }
    out.store(plan);
}

pub fn run(device: &Device) -> Result<()> {
    // A triangular matrix tends to the identity as 1 / turns, so each turn shows.
    let entry = |index: usize| if index % 4 >= index / 4 % 4 { 1.0 + (index % 7) as f32 } else { 0.0 };
    let entries: Vec<f32> = (0..48).map(entry).collect();
    let x = Tensor::from_slice(device, [3, 4, 4], &entries)?;
    let mut out = Tensor::zeros(device, [3, 4, 4])?;

    sinkhorn::launch(device, &x, &mut out)?;

    let scaled = out.to_vec()?;
    for (&found, expected) in scaled.iter().zip(entries.chunks(16).flat_map(plain_sinkhorn)) {
        assert!((f64::from(found) - expected).abs() <= expected * 2e-4, "{found} is not {expected}");
    }
    println!("the first row is {:?} on {device}", &scaled[..4]);
    Ok(())
}

fn plain_sinkhorn(entries: &[f32]) -> Vec<f64> {
    let mut matrix: Vec<f64> = entries.iter().copied().map(f64::from).collect();
    for [line, step] in [[4, 1], [1, 4]].repeat(1000) {
        for first in (0..4).map(|index| index * line) {
            let sum: f64 = matrix[first..].iter().step_by(step).take(4).sum();
            matrix[first..].iter_mut().step_by(step).take(4).for_each(|entry| *entry /= sum);
        }
    }
    matrix
}

pub fn main() -> Result<()> {
    run(&Device::new())
}
