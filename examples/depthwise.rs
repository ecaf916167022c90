//! Depthwise convolution: a window whose weights differ by channel.

use tile_core::Result;
use tile_core::prelude::*;

#[tile_kernel(T = [f32, f16])]
pub fn depthwise<T: Float, N: Grid, H: Grid, W: Grid, C: Grid>(
    x: In<T, Rank<4>>,
    window: Window<(N, H, W, C)>,
    weights: In<T, (One, Tap, Tap, C)>,
    bias: In<T, (C,)>,
    out: Out<T, (N, H, W, C)>,
) {
    out.store((x.windows(window) * weights.taps()).sum() + bias.load());
}

pub fn run(device: &Device) -> Result<()> {
    let [batch, height, width, channels] = [2, 15, 18, 12];
    let mut random = fastrand::Rng::with_seed(1);
    let mut noise = |len: usize| (0..len).map(|_| random.f32() - 0.5).collect::<Vec<f32>>();
    let (x, weights, bias) = (noise(batch * height * width * channels), noise(9 * channels), noise(channels));
    let input = Tensor::from_slice(device, [batch, height, width, channels], &x)?;
    let filters = Tensor::from_slice(device, [1, 3, 3, channels], &weights)?;
    let offsets = Tensor::from_slice(device, [channels], &bias)?;
    let window = Geometry::sliding([1, 3, 3, 1]).stride([1, 2, 2, 1]).pad([0, 1, 1, 0]);
    let mut out = Tensor::zeros(device, window.output_shape(input.shape())?)?;

    depthwise::launch(device, &input, &window, &filters, &offsets, &mut out)?;

    let (rows, columns) = (out.shape()[1], out.shape()[2]);
    for (i, found) in out.to_vec()?.into_iter().enumerate() {
        let (pixel, channel) = (i / channels, i % channels);
        let (image, row, column) = (pixel / columns / rows, pixel / columns % rows, pixel % columns);
        let term = |tap: usize| {
            let row = (2 * row + tap / 3).checked_sub(1).filter(|&row| row < height)?;
            let column = (2 * column + tap % 3).checked_sub(1).filter(|&column| column < width)?;
            Some(x[((image * height + row) * width + column) * channels + channel] * weights[tap * channels + channel])
        };
        let expected = (0..9).filter_map(term).sum::<f32>() + bias[channel];
        assert!((found - expected).abs() < 1e-5, "output {i} is {found}, not {expected}");
    }
    println!("convolved {} to {} on {device}", input.shape(), out.shape());
    Ok(())
}

pub fn main() -> Result<()> {
    run(&Device::new())
}
