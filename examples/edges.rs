//! Blurs an RGBA8 picture and finds its edges, writing `blurred.png` and `edges.png`.
//!
//! `cargo run --example edges [PICTURE.png]`

use image::{GrayImage, Rgba, RgbaImage};
use std::path::Path;
use tile_core::prelude::*;

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

#[tile_kernel]
pub fn blur<H: Grid, W: Grid, C: Grid>(
    picture: In<u8, (H, W, C)>,
    weights: In<f32, (Tap, Tap, One)>,
    out: Out<u8, (H, W, C)>,
) {
    let taps = picture.around([2, 2, 0]).border(Border::Clamp).cast::<f32>();
    out.store(((taps * weights.taps()).sum() + 0.5).cast::<u8>());
}

#[tile_kernel]
pub fn brightness<H: Grid, W: Grid, C: Whole>(picture: In<u8, (H, W, C)>, shares: In<u32, (C,)>, out: Out<u8, (H, W)>) {
    out.store((picture.load() * shares.load()).sum::<C>() / 256);
}

#[tile_kernel]
pub fn sobel<H: Grid, W: Grid>(grey: In<u8, (H, W)>, out: Out<u8, (H, W)>) {
    let taps = grey.around([1, 1]).border(Border::Clamp).cast::<f32>();
    let falling = taps.at([1, 1]) - taps.at([-1, -1]);
    let rising = taps.at([-1, 1]) - taps.at([1, -1]);
    let dx = falling + rising + 2.0 * (taps.at([0, 1]) - taps.at([0, -1]));
    let dy = falling - rising + 2.0 * (taps.at([1, 0]) - taps.at([-1, 0]));
    out.store(((dx * dx + dy * dy).sqrt() + 0.5).cast::<u8>());
}

/// What each channel adds to brightness, in 256ths.
const SHARES: [u32; 4] = [77, 150, 29, 0];
const GAUSSIAN: [f32; 5] = [0.0625, 0.25, 0.375, 0.25, 0.0625];

pub fn run(device: &Device, picture: &RgbaImage, folder: &Path) -> Result<()> {
    let (width, height) = picture.dimensions();
    let shape = [height as usize, width as usize, 4];
    let gaussian: Vec<f32> = GAUSSIAN.iter().flat_map(|row| GAUSSIAN.map(|column| row * column)).collect();
    let weights = Tensor::from_slice(device, [5, 5, 1], &gaussian)?;
    let input = Tensor::from_slice(device, shape, picture.as_raw())?;
    let shares = Tensor::from_slice(device, [4], &SHARES)?;
    let mut blurred = Tensor::zeros(device, shape)?;
    let (mut grey, mut edges) = (Tensor::zeros(device, &shape[..2])?, Tensor::zeros(device, &shape[..2])?);

    blur::launch(device, &input, &weights, &mut blurred)?;
    brightness::launch(device, &blurred, &shares, &mut grey)?;
    sobel::launch(device, &grey, &mut edges)?;

    let blurred = RgbaImage::from_raw(width, height, blurred.to_vec()?).ok_or("too few pixels")?;
    let edges = GrayImage::from_raw(width, height, edges.to_vec()?).ok_or("too few pixels")?;
    let grey = |pixel: Rgba<u8>| ((0..4).map(|c| u32::from(pixel[c]) * SHARES[c]).sum::<u32>() / 256) as f32;
    for (x, y, pixel) in blurred.enumerate_pixels() {
        let smooth = [0, 1, 2, 3].map(|c| convolve(picture, [x, y], &gaussian, |pixel| pixel[c].into()));
        assert_eq!(pixel.0, smooth.map(|channel| channel.round() as u8));
        let dx = convolve(&blurred, [x, y], &[-1.0, 0.0, 1.0, -2.0, 0.0, 2.0, -1.0, 0.0, 1.0], grey);
        let dy = convolve(&blurred, [x, y], &[-1.0, -2.0, -1.0, 0.0, 0.0, 0.0, 1.0, 2.0, 1.0], grey);
        assert_eq!(edges[(x, y)].0, [dx.hypot(dy).round() as u8]);
    }
    blurred.save(folder.join("blurred.png"))?;
    edges.save(folder.join("edges.png"))?;
    println!("wrote blurred.png and edges.png, {width} by {height}, on {device}");
    Ok(())
}

/// One pixel of what the kernels compute, as a plain loop.
fn convolve(picture: &RgbaImage, [x, y]: [u32; 2], weights: &[f32], value: impl Fn(Rgba<u8>) -> f32) -> f32 {
    let size = weights.len().isqrt() as u32;
    let clamped = |centre: u32, tap: u32, extent: u32| (centre + tap).saturating_sub(size / 2).min(extent - 1);
    let pixel = |tap| picture[(clamped(x, tap % size, picture.width()), clamped(y, tap / size, picture.height()))];
    (0..).zip(weights).map(|(tap, weight)| weight * value(pixel(tap))).sum()
}

/// Three overlapping discs, one in each colour.
pub fn discs() -> RgbaImage {
    RgbaImage::from_fn(161, 121, |x, y| {
        let disc = |cx: f32, cy: f32| if (x as f32 - cx).hypot(y as f32 - cy) < 36.0 { 255 } else { 24 };
        Rgba([disc(80.0, 44.0), disc(60.0, 76.0), disc(100.0, 76.0), 255])
    })
}

pub fn main() -> Result<()> {
    let picture = match std::env::args_os().nth(1) {
        Some(path) => image::open(path)?.into_rgba8(),
        None => discs(),
    };
    run(&Device::new(), &picture, Path::new("."))
}
