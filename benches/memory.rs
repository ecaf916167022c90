//! Shows that memory stays flat over a long run: `cargo bench --bench memory`.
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

    report(device, "10,000 shapes", 10_000, |step| {
        // Every length up to 10,000 once, in an order that mixes short and long.
        let length = 1 + step * 7919 % 10_000;
        let x = Tensor::from_vec(device, [2, length], vec![1.0_f32; 2 * length])?;
        mean(&avg_pool1d(&x, pool)?, [1]).map(drop)
    })?;
    println!("on {device}");
    Ok(())
}
