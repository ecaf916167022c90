//! Checks and times a mean, a pool and a scan over 3 GiB, which no binding holds: `cargo bench -p tile-benches --bench large`.

use tile_core::{Device, Result, Tensor, explain};
use tile_kernels::{AvgPool, avg_pool2d, cumsum, mean};

const SIDE: usize = 16_384;

/// Whole numbers that differ along every axis, so that sums are exact and a misplaced piece shows.
fn value(index: usize) -> f32 {
    (index % 251 + index / (SIDE * SIDE) * 7) as f32
}

fn check(
    name: &str,
    device: &Device,
    run: impl Fn() -> Result<Tensor<f32>>,
    want: impl Fn(usize) -> f64,
) -> Result<()> {
    let (found, launches) = explain(&run);
    let found = found?.to_vec()?;
    for (index, &found) in found.iter().enumerate() {
        let want = want(index);
        assert!((f64::from(found) - want).abs() <= 1e-6 * want.abs(), "{name}: element {index} is {found}, not {want}");
    }
    device.warm_up()?;
    let (time, dispatches) = (device.time(|| run().map(drop))?, launches.iter().map(|it| it.dispatches).sum::<usize>());
    println!("{name}: {} outputs are right; {dispatches} dispatches, {time:.2?}", found.len());
    Ok(())
}

fn main() -> Result<()> {
    let (device, plane) = (&Device::new(), SIDE * SIDE);
    let x = Tensor::from_vec(device, [1, 3, SIDE, SIDE], (0..3 * plane).map(value).collect())?;

    let sums = [0, 1, 2].map(|channel| (0..plane).map(|index| f64::from(value(channel * plane + index))).sum::<f64>());
    check("mean of each plane", device, || mean(&x, [2, 3]), |channel| sums[channel] / plane as f64)?;
    check("mean of all", device, || mean(&x, [0, 1, 2, 3]), |_| sums.iter().sum::<f64>() / (3 * plane) as f64)?;

    let pool = AvgPool::new([3, 3]).stride(2).padding(1);
    let window = |output: usize| {
        let (channel, row, column) = (output / (plane / 4), output % (plane / 4) / (SIDE / 2), output % (SIDE / 2));
        let taps = |centre: usize| centre.saturating_sub(1)..centre + 2;
        let indices = taps(2 * row).flat_map(|y| taps(2 * column).map(move |x| channel * plane + y * SIDE + x));
        indices.map(|index| f64::from(value(index))).sum::<f64>() / 9.0
    };
    check("avg_pool2d 3×3/2", device, || avg_pool2d(&x, pool), window)?;
    drop(x);

    // Each period sums to 0, so the sum of every stretch is exact.
    let wave = Tensor::from_vec(device, [3 * plane], (0..3 * plane).map(|at| (at % 251) as f32 - 125.0).collect())?;
    let sum = |at: usize| (at % 251 + 1) as f64 * ((at % 251) as f64 / 2.0 - 125.0);
    check("cumsum of 300 million", device, || cumsum(wave.slice(0, ..300_000_000), 0), sum)?;
    check("cumsum of all", device, || cumsum(&wave, 0), sum)?;
    println!("on {device}");
    Ok(())
}
