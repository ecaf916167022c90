//! A step of k-means: each point goes to its nearest centre, and each centre to the mean of its points.

use tile_core::Result;
use tile_core::prelude::*;

/// `sums` and `counts` start as zeros.
#[tile_kernel]
pub fn assign_points<N: Grid, K: Whole, D: Whole>(
    points: In<f32, (N, D)>,
    centres: In<f32, (K, D)>,
    sums: Scatter<f32, (K, D)>,
    counts: Scatter<u32, (K,)>,
) {
    let offsets = points.load().to::<(N, One, D)>() - centres.load();
    let nearest = (offsets * offsets).sum::<D>().argmin::<K>().to::<(N, One)>();
    sums.add([nearest, points.coord::<D>()], points.load());
    counts.add([nearest], 1);
}

/// A centre with no points stays where it is.
#[tile_kernel]
pub fn move_centres<K: Grid, D: Grid>(sums: In<f32, (K, D)>, counts: In<u32, (K,)>, centres: InOut<f32, (K, D)>) {
    let counts = counts.load().cast::<f32>().to::<(K, One)>();
    centres.store(counts.gt(0.0).select(sums.load() / counts, centres.load()));
}

pub fn run(device: &Device) -> Result<()> {
    let (count, mut random) = (20_000, fastrand::Rng::with_seed(1));
    let guesses = [[0.0, 0.0], [10.0, 0.0], [0.0, 10.0], [50.0, 50.0]];
    let clusters: Vec<_> = (0..count).map(|_| random.usize(..3)).collect();
    let places: Vec<_> = clusters.iter().map(|&k| guesses[k].map(|at| at + 3.0 * random.f32() - 1.0)).collect();
    let points = Tensor::from_slice(device, [count, 2], places.as_flattened())?;
    let mut centres = Tensor::from_slice(device, [4, 2], guesses.as_flattened())?;
    let (mut sums, mut counts) = (Tensor::zeros(device, [4, 2])?, Tensor::zeros(device, [4])?);

    assign_points::launch(device, &points, &centres, &mut sums, &mut counts)?;
    move_centres::launch(device, &sums, &counts, &mut centres)?;

    let found = centres.to_vec()?;
    for (k, d) in (0..3).flat_map(|k| [(k, 0), (k, 1)]) {
        let own: Vec<_> = places.iter().zip(&clusters).filter(|it| *it.1 == k).map(|it| f64::from(it.0[d])).collect();
        assert!((f64::from(found[2 * k + d]) - own.iter().sum::<f64>() / own.len() as f64).abs() < 1e-4);
    }
    assert_eq!(found[6..], guesses[3]);
    println!("moved the centres to {found:.2?} on {device}");
    Ok(())
}

pub fn main() -> Result<()> {
    run(&Device::new())
}
