//! Stream compaction: a scan numbers the elements that are kept, and a scatter moves each to its number.

use tile_core::Result;
use tile_core::prelude::*;

/// `kept` starts as zeros.
#[tile_kernel]
pub fn keep_above<N: Whole, Room: Whole>(
    x: In<f32, (N,)>,
    threshold: f32,
    kept: Scatter<f32, (Room,)>,
    count: Out<i32, (One,)>,
) {
    let x = x.load();
    let is_kept = x.gt(threshold);
    let places = is_kept.cast::<i32>().scan_exclusive::<N>(0, |a, b| a + b);
    kept.add([is_kept.select(places, -1)], x);
    count.store(is_kept.cast::<i32>().sum::<N>());
}

pub fn run(device: &Device) -> Result<()> {
    let (length, threshold, mut random) = (100_003, 0.75, fastrand::Rng::with_seed(1));
    let values: Vec<f32> = (0..length).map(|_| random.f32()).collect();
    let x = Tensor::from_slice(device, [length], &values)?;
    let (mut kept, mut count) = (Tensor::zeros(device, [length])?, Tensor::zeros(device, [1])?);

    keep_above::launch(device, &x, threshold, &mut kept, &mut count)?;

    let count = count.to_vec()?[0] as usize;
    let expected: Vec<_> = values.into_iter().filter(|&value| value > threshold).collect();
    assert_eq!(kept.slice(0, ..count).to_vec()?, expected);
    println!("kept {count} of {length} on {device}");
    Ok(())
}

pub fn main() -> Result<()> {
    run(&Device::new())
}
