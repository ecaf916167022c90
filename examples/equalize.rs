//! Histogram equalisation of a grey picture: count its levels, make a curve of their running sum, and apply it.

use tile_core::Result;
use tile_core::prelude::*;

#[tile_kernel]
pub fn histogram<H: Grid, W: Grid, Level: Whole>(picture: In<u8, (H, W)>, counts: Scatter<u32, (Level,)>) {
    counts.add([picture.load()], 1);
}

/// Each level becomes the share of the pixels that are no brighter.
#[tile_kernel]
pub fn level_curve<Level: Whole>(counts: In<u32, (Level,)>, curve: Out<u8, (Level,)>) {
    let counts = counts.load().cast::<i64>();
    curve.store((counts.cumsum::<Level>() * 255 / counts.sum::<Level>()).cast::<u8>());
}

#[tile_kernel]
pub fn apply_curve<H: Grid, W: Grid>(picture: In<u8, (H, W)>, curve: In<u8, Rank<1>>, out: Out<u8, (H, W)>) {
    out.store(curve.gather([picture.load()]));
}

pub fn run(device: &Device) -> Result<()> {
    let (shape, mut random) = ([240, 321], fastrand::Rng::with_seed(1));
    let pixels: Vec<u8> = (0..shape[0] * shape[1]).map(|_| random.u8(90..120) + random.u8(..30)).collect();
    let picture = Tensor::from_slice(device, shape, &pixels)?;
    let (mut counts, mut curve) = (Tensor::zeros(device, [256])?, Tensor::zeros(device, [256])?);
    let mut out = Tensor::zeros(device, shape)?;

    histogram::launch(device, &picture, &mut counts)?;
    level_curve::launch(device, &counts, &mut curve)?;
    apply_curve::launch(device, &picture, &curve, &mut out)?;

    let share = |level| pixels.iter().filter(|&&pixel| pixel <= level).count() * 255 / pixels.len();
    let shares: Vec<_> = (0..=255).map(share).collect();
    assert!(out.to_vec()?.into_iter().zip(&pixels).all(|(new, &old)| usize::from(new) == shares[usize::from(old)]));
    println!("spread levels 90 to 148 over 0 to 255 on {device}");
    Ok(())
}

pub fn main() -> Result<()> {
    run(&Device::new())
}
