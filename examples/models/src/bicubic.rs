//! Bicubic scaling that gives Pillow's bytes. A model's published outputs depend on them: a filter that differs only in
//! its rounding moves ResNet's logits by 0.1.

use std::ops::Range;
use tile_core::Result;
use tile_core::prelude::*;

/// Scales each line of a picture, and writes it as a column, so that two launches scale both sides. The weights have
/// 22 bits after the point.
#[tile_kernel]
fn scale_lines<Line: Grid, Place: Grid, Channel: Grid, Near: Whole>(
    picture: In<u8, Rank<3>>,
    firsts: In<i32, (Place, One)>,
    weights: In<i32, (Place, Near)>,
    out: Out<u8, (Place, Line, Channel)>,
) {
    let sources = (firsts.load() + weights.coord::<Near>()).to::<(Line, Channel, Place, Near)>();
    let pixels = picture.gather([sources.coord::<Line>(), sources, sources.coord::<Channel>()], 0);
    let total = (pixels.cast::<i32>() * weights.load()).sum::<Near>();
    out.store(((total + (1 << 21)) >> 22).clamp(0, 255).cast::<u8>());
}

/// The `kept` rows and columns of a `[height, width, channels]` picture, once it is scaled to `size`.
pub fn scale_and_crop(picture: &Tensor<u8>, size: [usize; 2], kept: [Range<usize>; 2]) -> Result<Tensor<u8>> {
    let [rows, columns] = kept;
    scale_across(&scale_across(picture, size[1], columns)?, size[0], rows)
}

fn scale_across(picture: &Tensor<u8>, length: usize, kept: Range<usize>) -> Result<Tensor<u8>> {
    let (device, shape, places) = (picture.device(), picture.shape(), kept.len());
    let step = shape[1] as f64 / length as f64;
    // The filter widens to cover what a smaller picture leaves out.
    let stretch = step.max(1.0);
    let near = 2 * (2.0 * stretch).ceil() as usize + 1;
    let (mut firsts, mut weights) = (Vec::new(), Vec::new());
    for centre in kept.map(|place| (place as f64 + 0.5) * step) {
        let [first, end] = [-2.0, 2.0].map(|reach| ((centre + reach * stretch + 0.5) as usize).min(shape[1]));
        let shares = Vec::from_iter((first..end).map(|at| catmull_rom((at as f64 - centre + 0.5) * stretch.recip())));
        let total: f64 = shares.iter().sum();
        firsts.push(first as i32);
        weights.extend(shares.iter().map(|share| (share / total * f64::from(1 << 22)).round() as i32));
        weights.resize(firsts.len() * near, 0);
    }
    let firsts = Tensor::from_vec(device, [places, 1], firsts)?;
    let weights = Tensor::from_vec(device, [places, near], weights)?;
    let mut scaled = Tensor::zeros(device, [places, shape[0], shape[2]])?;
    scale_lines::launch(device, picture, &firsts, &weights, &mut scaled)?;
    Ok(scaled)
}

fn catmull_rom(offset: f64) -> f64 {
    match offset.abs() {
        x @ ..1.0 => (1.5 * x - 2.5) * x * x + 1.0,
        x @ ..2.0 => (((x - 5.0) * x + 8.0) * x - 4.0) * -0.5,
        _ => 0.0,
    }
}
