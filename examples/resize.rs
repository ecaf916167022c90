//! Bilinear resizing, with pixel centres aligned as PyTorch's `align_corners=False` has them.

use tile_core::Result;
use tile_core::prelude::*;

/// `height` and `width` are those of `image`.
#[tile_kernel(T = [f32, f16])]
pub fn resize<T: Float, H: Grid, W: Grid>(image: In<T, Rank<2>>, height: i32, width: i32, out: Out<T, (H, W)>) {
    let (scale_y, scale_x) = (height as f32 / len::<H>() as f32, width as f32 / len::<W>() as f32);
    let y = ((out.coord::<H>().cast::<f32>() + 0.5) * scale_y - 0.5).maximum(0.0);
    let x = ((out.coord::<W>().cast::<f32>() + 0.5) * scale_x - 0.5).maximum(0.0);
    let (top, left) = (y.cast::<i32>(), x.cast::<i32>());
    let (bottom, right) = ((top + 1).minimum(height - 1), (left + 1).minimum(width - 1));
    let (down, across) = (y - y.floor(), x - x.floor());
    let upper = image.gather([top, left], 0.0) * (1.0 - across) + image.gather([top, right], 0.0) * across;
    let lower = image.gather([bottom, left], 0.0) * (1.0 - across) + image.gather([bottom, right], 0.0) * across;
    out.store(upper * (1.0 - down) + lower * down);
}

pub fn run(device: &Device) -> Result<()> {
    // Interpolation reproduces a bilinear surface, so the surface itself is the reference.
    let surface = |y: f32, x: f32| 3.0 * y - 2.0 * x + 0.25 * x * y;
    let (height, width) = (24, 37);
    let pixels: Vec<f32> = (0..height * width).map(|i| surface((i / width) as f32, (i % width) as f32)).collect();
    let image = Tensor::from_slice(device, [height, width], &pixels)?;

    for [new_height, new_width] in [[61, 100], [9, 14]] {
        let mut resized = Tensor::zeros(device, [new_height, new_width])?;
        resize::launch(device, &image, height as i32, width as i32, &mut resized)?;

        let source = |i: usize, old: usize, new: usize| {
            ((i as f32 + 0.5) * old as f32 / new as f32 - 0.5).clamp(0.0, old as f32 - 1.0)
        };
        for (i, found) in resized.to_vec()?.into_iter().enumerate() {
            let expected = surface(source(i / new_width, height, new_height), source(i % new_width, width, new_width));
            assert!((found - expected).abs() < 1e-3, "pixel {i} is {found}, not {expected}");
        }
        println!("resized {} to {} on {device}", image.shape(), resized.shape());
    }
    Ok(())
}

pub fn main() -> Result<()> {
    run(&Device::new())
}
