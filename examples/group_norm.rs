//! GroupNorm: two levels of reductions, each over two dimensions.

use tile_core::Result;
use tile_core::prelude::*;

#[tile_kernel(T = [f32, f16])]
pub fn group_norm<T: Float, N: Grid, Group: Grid, Channel: Whole, Pixel: Whole>(
    x: In<T, (N, Group, Channel, Pixel)>,
    weight: In<T, (One, Group, Channel, One)>,
    bias: In<T, (One, Group, Channel, One)>,
    eps: f32,
    out: Out<T, (N, Group, Channel, Pixel)>,
) {
    let x = x.load();
    let count = (len::<Channel>() * len::<Pixel>()) as f32;
    // The mean of a constant group is its value: a rounding error there would be scaled up.
    let bits = x.to_bits();
    let (low, high) = (bits.min::<Pixel>().min::<Channel>(), bits.max::<Pixel>().max::<Channel>());
    let centred = x - low.eq(high).select(low.map(f32::from_bits), x.sum::<Pixel>().sum::<Channel>() / count);
    let variance = (centred * centred).sum::<Pixel>().sum::<Channel>() / count;
    out.store(centred / (variance + eps).sqrt() * weight.load() + bias.load());
}

pub fn run(device: &Device) -> Result<()> {
    let [batch, channels, height, width] = [2, 12, 14, 14];
    let (groups, pixels, eps) = (4, height * width, 1e-5);
    let mut random = fastrand::Rng::with_seed(1);
    let mut noise = |len: usize| (0..len).map(|_| 1.0 + random.f32()).collect::<Vec<f32>>();
    let (mut values, weights, biases) = (noise(batch * channels * pixels), noise(channels), noise(channels));
    values[..channels / groups * pixels].fill(900.1);
    let x = Tensor::from_slice(device, [batch, channels, height, width], &values)?;
    let weight = Tensor::from_slice(device, [1, groups, channels / groups, 1], &weights)?;
    let bias = Tensor::from_slice(device, weight.shape(), &biases)?;
    let mut out = Tensor::zeros(device, x.shape())?;

    let grouped = [batch, groups, channels / groups, pixels];
    group_norm::launch(device, x.view(grouped), &weight, &bias, eps, out.view_mut(grouped))?;

    let (found, len) = (out.to_vec()?, channels / groups * pixels);
    for (start, group) in (0..).step_by(len).zip(values.chunks(len)) {
        let mean = (group.iter().map(|&x| f64::from(x)).sum::<f64>() / len as f64) as f32;
        let deviation = (group.iter().map(|x| (x - mean).powi(2)).sum::<f32>() / len as f32 + eps).sqrt();
        for i in start..start + len {
            let channel = i / pixels % channels;
            let expected = (values[i] - mean) / deviation * weights[channel] + biases[channel];
            assert!((found[i] - expected).abs() < 1e-4, "output {i} is {}, not {expected}", found[i]);
        }
    }
    println!("normalised {} in {groups} groups on {device}", x.shape());
    Ok(())
}

pub fn main() -> Result<()> {
    run(&Device::new())
}
