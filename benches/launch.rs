//! What a queued launch costs the host: `cargo bench -p tile-benches --bench launch`.
//!
//! "queued" is the whole cost on the launching thread, with wgpu's encoding and submission. "checked" stops where the
//! dispatch would be queued. The device is idle when each round starts, and a round is too short to wait for it.

use std::time::Instant;
use tile_core::Result;
use tile_core::prelude::*;
use tile_kernels::{AvgPool, avg_pool2d, avg_pool2d_into, mean_into};

/// One batch, since a software driver may hold a submission until the one before has run.
const LAUNCHES: usize = 256;
const ROUNDS: usize = 101;

#[tile_kernel]
fn saxpy<N: Grid>(a: f32, x: In<f32, (N,)>, y: InOut<f32, (N,)>) {
    y.store(a * x.load() + y.load());
}

/// The median over rounds of the microseconds for one launch.
fn median(device: &Device, mut round: impl FnMut() -> Result<()>) -> Result<f64> {
    let mut times = Vec::new();
    for _ in 0..ROUNDS {
        device.synchronize()?;
        let start = Instant::now();
        round()?;
        device.flush()?;
        times.push(start.elapsed());
    }
    times.sort();
    Ok(times[ROUNDS / 2].as_secs_f64() * 1e6 / LAUNCHES as f64)
}

fn report(device: &Device, name: &str, mut launch: impl FnMut(usize) -> Result<()>) -> Result<()> {
    let start = Instant::now();
    launch(0)?;
    device.synchronize()?;
    let first = start.elapsed().as_secs_f64() * 1e3;
    let mut round = || (0..LAUNCHES).try_for_each(&mut launch);
    let queued = median(device, &mut round)?;
    let checked = median(device, || device.prepare(&mut round))?;
    println!("{name:<32}{queued:>12.2}{checked:>12.2}{first:>16.1}");
    Ok(())
}

fn main() -> Result<()> {
    let device = &Device::gpu()?;
    println!("{:<32}{:>12}{:>12}{:>16}", "launch", "queued, µs", "checked, µs", "first call, ms");
    let (x, mut y) = (Tensor::zeros(device, [64])?, Tensor::zeros(device, [64])?);
    report(device, "saxpy", |index| saxpy::launch(device, index as f32, &x, &mut y))?;

    let x = Tensor::<f32>::zeros(device, [1, 2, 8, 8])?;
    let (mut pooled, mut means) = (Tensor::zeros(device, [1, 2, 4, 4])?, Tensor::zeros(device, [1, 2])?);
    let pool = AvgPool::new([3, 3]).stride(2).padding(1);
    report(device, "avg_pool2d_into", |_| avg_pool2d_into(&x, pool, &mut pooled))?;
    report(device, "avg_pool2d, with a new output", |_| avg_pool2d(&x, pool).map(drop))?;
    report(device, "mean_into", |_| mean_into(&x, [2, 3], &mut means))?;

    // Their longer text takes a driver longer to build.
    let (x, mut y) = (Tensor::<f32>::zeros(device, [1, 1, 64, 64])?, Tensor::zeros(device, [1, 1, 64, 64])?);
    for size in [7, 31] {
        let pool = AvgPool::new([size, size]).stride(1).padding(size / 2);
        report(device, &format!("avg_pool2d_into, {size}×{size} stride 1"), |_| avg_pool2d_into(&x, pool, &mut y))?;
    }
    println!("on {device}");
    Ok(())
}
