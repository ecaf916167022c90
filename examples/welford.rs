//! The mean and the variance of each row in one pass, by a reduction of tuples.

use tile_core::Result;
use tile_core::prelude::*;

/// Each lane is a count, a mean, and the sum of squared distances from that mean.
#[tile_kernel(T = [f32, f16, bf16])]
pub fn welford<T: Float, Row: Grid, Col: Whole>(
    x: In<T, (Row, Col)>,
    mean: Out<f32, (Row,)>,
    variance: Out<f32, (Row,)>,
) {
    let singles = x.load().map(|value| (1.0, value, 0.0));
    let merged =
        singles.reduce::<Col>((0.0, 0.0, 0.0), |(count_a, mean_a, squares_a), (count_b, mean_b, squares_b)| {
            let count = count_a + count_b;
            let (gap, share) = (mean_b - mean_a, count_b / count.max(1.0));
            (count, mean_a + gap * share, squares_a + squares_b + gap * gap * count_a * share)
        });
    let (count, centre, squares) = merged.unzip();
    mean.store(centre);
    variance.store(squares / count);
}

pub fn run(device: &Device) -> Result<()> {
    // This far from zero, the mean of squares less the square of the mean has no correct digit.
    let (rows, columns) = (5, 30_011);
    let mut random = fastrand::Rng::with_seed(1);
    let values: Vec<f32> = (0..rows * columns).map(|_| 1000.0 + random.f32()).collect();
    let x = Tensor::from_slice(device, [rows, columns], &values)?;
    let (mut mean, mut variance) = (Tensor::zeros(device, [rows])?, Tensor::zeros(device, [rows])?);

    welford::launch(device, &x, &mut mean, &mut variance)?;

    let (mean, variance) = (mean.to_vec()?, variance.to_vec()?);
    for (index, row) in values.chunks(columns).enumerate() {
        let centre = row.iter().map(|&x| f64::from(x)).sum::<f64>() / columns as f64;
        let spread = row.iter().map(|&x| (f64::from(x) - centre).powi(2)).sum::<f64>() / columns as f64;
        assert!((f64::from(mean[index]) / centre - 1.0).abs() < 1e-6, "{} is not {centre}", mean[index]);
        assert!((f64::from(variance[index]) / spread - 1.0).abs() < 1e-3, "{} is not {spread}", variance[index]);
    }
    println!("the variances are {variance:?} on {device}");
    Ok(())
}

pub fn main() -> Result<()> {
    run(&Device::new())
}
