//! Compares a gradient with finite differences.

use crate::{Error, Result, Tensor, ViewMut};

/// Each costs two launches.
const MOST_ELEMENTS: usize = 256;
/// As a share of an element, or of 1 for a smaller one. A smaller step would be lost in the rounding of the outputs.
const STEP: f32 = 1.0 / 512.0;

/// The element at which [`check_gradient`] found the gradient furthest from the finite differences.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct GradientCheck {
    /// Its row-major index.
    pub index: usize,
    /// What `backward` gave.
    pub gradient: f32,
    /// The slopes just below the element and just above it. They differ at a corner, where anything between them is right.
    pub slopes: [f32; 2],
    /// How far `gradient` is outside the slopes, as a share of the steepest slope or gradient that was checked. It is
    /// infinite if any of the three is not finite.
    pub error: f32,
}

/// Compares the gradient of one input with finite differences, at up to 256 of its elements.
///
/// `forward` computes an output of shape `output` from a tensor like `x`. `backward` is given a gradient for that output, and
/// writes the gradient at `x`. An [`error`](GradientCheck::error) below 0.01 is that of a right gradient of a function
/// that is smooth over steps of 0.002.
///
/// ```
/// use tile_core::prelude::*;
///
/// #[tile_kernel(gradient)]
/// fn swish<N: Grid>(x: In<f32, (N,)>, out: Out<f32, (N,)>) {
///     out.store(x.load().map(|x| x / (1.0 + (-x).exp())));
/// }
///
/// let device = Device::new();
/// let x = Tensor::from_slice(&device, [4], &[-2.0, -0.5, 0.0, 1.5])?;
/// let worst = tile_core::check_gradient(
///     &x,
///     [4],
///     |x, y| swish::launch(&device, x, y),
///     |dy, dx| swish::backward(&device, &x, dy, Some(dx)),
/// )?;
/// assert!(worst.error < 0.01, "{worst:?}");
/// # Ok::<(), tile_core::Error>(())
/// ```
///
/// # Errors
///
/// If `x` is empty, or a closure or the device fails.
pub fn check_gradient(
    x: &Tensor<f32>,
    output: impl AsRef<[usize]>,
    mut forward: impl FnMut(&Tensor<f32>, &mut Tensor<f32>) -> Result<()>,
    backward: impl FnOnce(&Tensor<f32>, ViewMut<f32>) -> Result<()>,
) -> Result<GradientCheck> {
    let (device, mut values) = (x.device(), x.to_vec()?);
    let mut outputs = |values: &[f32]| {
        let mut y = Tensor::zeros(device, &output)?;
        forward(&Tensor::from_slice_in(device, x.shape(), x.layout(), values)?, &mut y)?;
        y.to_vec()
    };
    let middle = outputs(&values)?;
    let weights = Vec::from_iter((0..middle.len()).map(|index| 2.0 * spread(index) as f32 - 1.0));
    let mut gradient = Tensor::zeros_in(device, x.shape(), x.layout())?;
    backward(&Tensor::from_slice(device, &output, &weights)?, gradient.as_view_mut())?;
    let gradient = gradient.to_vec()?;

    let (count, mut checks) = (values.len().min(MOST_ELEMENTS), Vec::new());
    for sample in 0..count {
        let [first, end] = [sample, sample + 1].map(|part| (part as u64 * values.len() as u64 / count as u64) as usize);
        let index = first + (spread(sample) * (end - first) as f64) as usize;
        let value = values[index];
        let mut slope = |sign: f32| {
            values[index] = value + sign * STEP * value.abs().max(1.0);
            let (step, moved) = (f64::from(values[index] - value), outputs(&values)?);
            // An output that stays infinite has no part in this.
            let changed = moved.iter().zip(&middle).zip(&weights).filter(|((a, b), _)| a.to_bits() != b.to_bits());
            Ok((changed.map(|((a, b), &weight)| f64::from(a - b) * f64::from(weight)).sum::<f64>() / step) as f32)
        };
        let slopes: [Result<f32>; 2] = [slope(-1.0), slope(1.0)];
        values[index] = value;
        let [below, above] = slopes;
        checks.push(GradientCheck { index, gradient: gradient[index], slopes: [below?, above?], error: 0.0 });
    }

    let numbers = |check: &GradientCheck| [check.gradient, check.slopes[0], check.slopes[1]];
    let sizes = checks.iter().flat_map(numbers).map(f32::abs).filter(|size| size.is_finite());
    let steepest = sizes.fold(f32::MIN_POSITIVE, f32::max);
    let judged = checks.iter().map(|check| {
        let [gradient, below, above] = numbers(check);
        let outside = (below.min(above) - gradient).max(gradient - below.max(above)).max(0.0);
        let is_finite = numbers(check).iter().all(|number| number.is_finite());
        GradientCheck { error: if is_finite { outside / steepest } else { f32::INFINITY }, ..*check }
    });
    let worst = judged.max_by(|a, b| a.error.total_cmp(&b.error));
    worst.ok_or_else(|| Error::argument("the shape of `x`", x.shape(), "one with an element to check"))
}

/// In `0.0..1.0`, with no pattern that a stride or a sum could line up with.
fn spread(index: usize) -> f64 {
    f64::from(tile_abi::fingerprint(&format!("{index} {index}")) as u32 >> 8) / f64::from(1 << 24)
}
