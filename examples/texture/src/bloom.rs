//! Bloom and tone mapping. Nothing here knows whether a picture is a texture, a buffer or the CPU's memory.

use tile_core::Result;
use tile_core::prelude::*;

pub type Picture = Tensor<[f32; 4]>;

/// Light below this does not glow.
const THRESHOLD: f32 = 1.0;
/// How much of the sum of all levels is added to the frame.
const GLOW: f32 = 0.15;

#[tile_fn]
fn plus(a: [f32; 4], b: [f32; 4], weight: f32) -> [f32; 4] {
    [a[0] + b[0] * weight, a[1] + b[1] * weight, a[2] + b[2] * weight, a[3] + b[3] * weight]
}

/// The mean of the light above `threshold`, in windows of 16 pixels.
#[tile_kernel]
fn shrink<H: Grid, W: Grid>(
    x: In<[f32; 4], Rank<2>>,
    window: Window<(H, W)>,
    threshold: f32,
    out: Out<[f32; 4], (H, W)>,
) {
    let bright = x.windows(window).border(Border::Clamp).map(|pixel| pixel.map(|it| (it - threshold).max(0.0)));
    out.store(bright.reduce([0.0; 4], |a, b| plus(a, b, 1.0)).map(|sum| sum.map(|it| it / 16.0)));
}

/// Adds a picture of half the size, by bilinear interpolation. With an `exposure`, the sum is then mapped to 0..1.
#[tile_kernel]
fn blend<H: Grid, W: Grid>(
    fine: In<[f32; 4], (H, W)>,
    coarse: In<[f32; 4], Rank<2>>,
    weight: f32,
    exposure: Option<f32>,
    out: Out<[f32; 4], (H, W)>,
) {
    let (bottom, right) = (len::<H>() / 2 - 1, len::<W>() / 2 - 1);
    out.store(fine.load().zip(out.coord::<H>().zip(out.coord::<W>())).map(|(pixel, (y, x))| {
        let mut sum = pixel;
        for (row, down) in [(y / 2, 0.75), (y / 2 + y % 2 * 2 - 1, 0.25)] {
            for (column, across) in [(x / 2, 0.75), (x / 2 + x % 2 * 2 - 1, 0.25)] {
                let near = coarse.gather([row.clamp(0, bottom), column.clamp(0, right)], [0.0; 4]);
                sum = plus(sum, near, weight * down * across);
            }
        }
        match exposure {
            Some(exposure) => {
                let [r, g, b, _] = sum.map(|light| 1.0 - (-exposure * light).exp());
                [r, g, b, 1.0]
            }
            None => sum,
        }
    }));
}

/// Each level is half the size of the one before, and the first is half that of the frame.
pub struct Bloom {
    pub down: Vec<Picture>,
    /// One fewer.
    pub up: Vec<Picture>,
}

impl Bloom {
    pub fn apply(&mut self, frame: &Picture, exposure: f32, screen: &mut Picture) -> Result<()> {
        let (device, window) = (frame.device(), Geometry::sliding([4, 4]).stride([2, 2]).pad([1, 1]));
        let (mut last, mut threshold) = (frame, THRESHOLD);
        for level in &mut self.down {
            shrink::launch(device, last, &window, threshold, &mut *level)?;
            (last, threshold) = (level, 0.0);
        }
        let mut coarse = &self.down[self.up.len()];
        for (fine, sum) in self.down.iter().zip(&mut self.up).rev() {
            blend::launch(device, fine, coarse, 1.0, None, &mut *sum)?;
            coarse = sum;
        }
        blend::launch(device, frame, coarse, GLOW, Some(exposure), screen)
    }
}
