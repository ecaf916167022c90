//! `y = a * x + y`, in place.

use tile_core::Result;
use tile_core::prelude::*;

#[tile_kernel(T = [f32, f16, bf16])]
pub fn saxpy<T: Float, N: Grid>(a: f32, x: In<T, (N,)>, y: InOut<T, (N,)>) {
    y.store(a * x.load() + y.load());
}

pub fn run(device: &Device) -> Result<()> {
    const N: usize = 100_003;
    let ramp: Vec<f32> = (0..N).map(|i| i as f32).collect();
    let x = Tensor::from_slice(device, [N], &ramp)?;
    let mut y = Tensor::from_slice(device, [N], &vec![1.0; N])?;

    saxpy::launch(device, 2.0, &x, &mut y)?;

    let y = y.to_vec()?;
    assert!(y.iter().zip(&ramp).all(|(&y, &x)| y == 2.0 * x + 1.0));
    println!("y starts {:?} on {device}", &y[..4]);
    Ok(())
}

pub fn main() -> Result<()> {
    run(&Device::new())
}
