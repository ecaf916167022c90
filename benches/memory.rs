//! Shows that memory stays flat over a long run: `cargo bench -p tile-benches --bench memory`.
//!
//! It prints the process's resident memory, which on a software adapter includes the device's.

use tile_core::{Device, Result, Tensor};
use tile_kernels::{AvgPool, avg_pool1d, mean};

fn report(device: &Device, name: &str, steps: usize, mut step: impl FnMut(usize) -> Result<()>) -> Result<()> {
    print!("{name}, MiB after each tenth:");
    for tenth in 0..10 {
        (tenth * steps / 10..(tenth + 1) * steps / 10).try_for_each(&mut step)?;
        device.synchronize()?;
        let resident = memory_stats::memory_stats().expect("the system reports memory use").physical_mem;
        print!(" {:.1}", resident as f64 / f64::from(1 << 20));
    }
    println!();
    Ok(())
}

fn main() -> Result<()> {
    let device = &Device::gpu()?;
    let pool = AvgPool::new([3]).stride(1).padding(1);
    let mut x = Tensor::full(device, [1, 64], 1.0_f32)?;
    report(device, "1,000,000 launches", 1_000_000, |_| avg_pool1d(&x, pool).map(|next| x = next))?;

    report(device, "50,000 shapes", 50_000, |step| {
        // Each shape comes once, in an order that mixes small and large.
        let shape = step * 7919 % 50_000;
        let (rows, length) = (1 + shape % 10, 1 + shape / 10);
        let x = Tensor::from_vec(device, [rows, length], vec![1.0_f32; rows * length])?;
        mean(&avg_pool1d(&x, pool)?, [1]).map(drop)
    })?;
    println!("on {device}");
    Ok(())
}
