//! The CPU path on large pools and means, against the speed of a copy, and on products:
//! `cargo bench -p tile-benches --bench cpu`.

use tile_core::prelude::*;
use tile_core::{Layout, Result};
use tile_kernels::{AvgPool, MaxPool, avg_pool2d, max_pool2d, mean, softmax};

#[tile_kernel]
fn product<M: Grid, N: Grid, K: Whole>(a: In<f32, (M, K)>, b: In<f32, (K, N)>, out: Out<f32, (M, N)>) {
    out.store(a.load().dot::<K>(b.load()));
}

fn filled(shape: &[usize]) -> Result<Tensor<f32>> {
    let values = (0..shape.iter().product()).map(|index: usize| (index * 7919 % 1000) as f32 / 1000.0);
    Tensor::from_vec(&Device::cpu(), shape, values.collect())
}

fn median_seconds(work: impl Fn() -> Result<()>) -> Result<f64> {
    let mut times = (0..9).map(|_| Device::cpu().time(&work)).collect::<Result<Vec<_>>>()?;
    times.sort();
    Ok(times[4].as_secs_f64())
}

fn report_product([m, k, n]: [usize; 3]) -> Result<()> {
    let (device, a, b) = (Device::cpu(), filled(&[m, k])?, filled(&[k, n])?);
    let seconds = median_seconds(|| product::launch(&device, &a, &b, &mut Tensor::zeros(&device, [m, n])?))?;
    let name = format!("product, f32 [{m}, {k}] × [{k}, {n}]");
    println!("{name:<64}{:>8.2}{:>8.1}", seconds * 1e3, (2 * m * k * n) as f64 / seconds / 1e9);
    Ok(())
}

fn report<T: Float>(
    name: &str,
    shape: &[usize],
    layout: Layout,
    limit: &tile_core::SpeedLimit,
    operator: impl Fn(&Tensor<T>) -> Result<Tensor<T>>,
) -> Result<()> {
    let x = filled(shape)?.cast::<T>()?.to_layout(layout)?;
    let bytes = (x.shape().elements() + operator(&x)?.shape().elements()) * size_of::<T>();
    let (seconds, least) = (median_seconds(|| operator(&x).map(drop))?, limit.time_for(bytes as u64).as_secs_f64());
    let name = format!("{name}, {} {shape:?}", T::DTYPE);
    println!("{name:<64}{:>8.2}{:>8.1}{:>9.1}", seconds * 1e3, bytes as f64 / seconds / 1e9, seconds / least);
    Ok(())
}

fn main() -> Result<()> {
    let limit = &Device::cpu().speed_limit()?;
    let (first, last, maps) = (Layout::ChannelsFirst, Layout::ChannelsLast, &[8, 64, 112, 112]);
    let (average, max) = (AvgPool::new([3, 3]).stride(2).padding(1), MaxPool::new([3, 3]).stride(2).padding(1));
    println!("{:<64}{:>8}{:>8}{:>9}", "median of 9, with a new output", "ms", "GB/s", "× limit");
    report::<f32>("avg_pool2d 3×3/2", maps, first, limit, |x| avg_pool2d(x, average))?;
    report::<f32>("avg_pool2d 3×3/2, channels last", maps, last, limit, |x| avg_pool2d(x, average))?;
    report::<f16>("avg_pool2d 3×3/2", maps, first, limit, |x| avg_pool2d(x, average))?;
    report::<f32>("avg_pool2d 7×7/1", maps, first, limit, |x| avg_pool2d(x, AvgPool::new([7, 7]).stride(1)))?;
    report::<f32>("max_pool2d 3×3/2", maps, first, limit, |x| max_pool2d(x, max))?;
    report::<f32>("mean over 0, 2, 3", maps, first, limit, |x| mean(x, [0, 2, 3]))?;
    report::<f32>("mean over 1", &[4096, 4096], first, limit, |x| mean(x, [1]))?;
    report::<f32>("mean over 0", &[4096, 4096], first, limit, |x| mean(x, [0]))?;
    report::<f32>("softmax", &[2048, 2048], first, limit, |x| softmax(x, -1))?;
    println!("\n{:<64}{:>8}{:>8}", "", "ms", "GFLOP/s");
    [[1024; 3], [4096, 384, 1536], [16, 65_536, 16]].into_iter().try_for_each(report_product)
}
