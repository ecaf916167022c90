//! Colour grading of pictures with 8 and 16 bits a channel, with a struct of settings.

use tile_core::Result;
use tile_core::prelude::*;

#[derive(Clone, Copy, TileValue)]
pub enum Curve {
    Straight,
    /// Deepens shadows and highlights.
    Contrast,
}

#[derive(Clone, Copy, TileValue)]
pub struct Settings {
    /// Each row mixes one channel from red, green and blue.
    pub mix: [[f32; 3]; 3],
    pub saturation: f32,
    pub curve: Curve,
}

const LUMA: [f32; 3] = [0.2126, 0.7152, 0.0722];

#[tile_fn]
fn dot(a: [f32; 3], b: [f32; 3]) -> f32 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

/// Channels go from 0 to `white`. The result is half a step up, so that `as` rounds it.
#[tile_fn]
fn graded(colour: [f32; 3], white: f32, settings: Settings) -> [f32; 3] {
    let mixed = settings.mix.map(|row| dot(row, colour) * (1.0 / white));
    let grey = dot(LUMA, mixed);
    mixed.map(|channel| {
        let level = (grey + (channel - grey) * settings.saturation).clamp(0.0, 1.0);
        let level = match settings.curve {
            Curve::Straight => level,
            Curve::Contrast => level * level * (3.0 - 2.0 * level),
        };
        level * white + 0.5
    })
}

#[tile_kernel]
pub fn grade8<N: Grid>(picture: In<[u8; 4], (N,)>, settings: Settings, out: Out<[u8; 4], (N,)>) {
    out.store(picture.load().map(|[r, g, b, alpha]| {
        let [r, g, b] = graded([r, g, b].map(f32::from), 255.0, settings);
        [r as u8, g as u8, b as u8, alpha]
    }));
}

#[tile_kernel]
pub fn grade16<N: Grid>(picture: In<[u16; 4], (N,)>, settings: Settings, out: Out<[u16; 4], (N,)>) {
    out.store(picture.load().map(|[r, g, b, alpha]| {
        let [r, g, b] = graded([r, g, b].map(f32::from), 65_535.0, settings);
        [r as u16, g as u16, b as u16, alpha]
    }));
}

pub const WARM: Settings =
    Settings { mix: [[1.1, 0.05, 0.0], [0.0, 1.0, 0.0], [0.0, 0.05, 0.85]], saturation: 1.25, curve: Curve::Contrast };

const PIXELS: usize = 1001;

pub fn run(device: &Device) -> Result<()> {
    let mut random = fastrand::Rng::with_seed(1);
    let deep = Vec::from_iter((0..PIXELS).map(|_| [(); 4].map(|()| random.u16(..))));
    let shallow = Vec::from_iter(deep.iter().map(|pixel| pixel.map(|channel| (channel >> 8) as u8)));
    let (mut out8, mut out16) = (Tensor::zeros(device, [PIXELS])?, Tensor::zeros(device, [PIXELS])?);

    for settings in [Settings { curve: Curve::Straight, ..WARM }, WARM] {
        grade8::launch(device, &Tensor::from_slice(device, [PIXELS], &shallow)?, settings, &mut out8)?;
        grade16::launch(device, &Tensor::from_slice(device, [PIXELS], &deep)?, settings, &mut out16)?;

        check(&shallow, &out8.to_vec()?, 255.0, settings);
        check(&deep, &out16.to_vec()?, 65_535.0, settings);
    }
    println!("{:?} became {:?} on {device}", shallow[0], out8.to_vec()?[0]);
    Ok(())
}

/// Compares with the same steps in `f64`.
fn check<T: Copy + Into<f64>>(before: &[[T; 4]], after: &[[T; 4]], white: f64, settings: Settings) {
    for (before, after) in before.iter().zip(after) {
        let [before, after] = [before, after].map(|pixel| pixel.map(Into::into));
        let weighted = |weights: [f32; 3], of: &[f64]| (0..3).map(|at| f64::from(weights[at]) * of[at]).sum::<f64>();
        let mixed = settings.mix.map(|row| weighted(row, &before) / white);
        let grey = weighted(LUMA, &mixed);
        for (channel, found) in mixed.into_iter().zip(after) {
            let level = (grey + (channel - grey) * f64::from(settings.saturation)).clamp(0.0, 1.0);
            let level = if let Curve::Contrast = settings.curve { level * level * (3.0 - 2.0 * level) } else { level };
            assert!((found - level * white).abs() <= 0.5 + 1e-6 * white, "{before:?} became {after:?}");
        }
        assert_eq!(before[3], after[3], "alpha is kept");
    }
}

pub fn main() -> Result<()> {
    run(&Device::new())
}
