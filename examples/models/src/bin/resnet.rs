//! The class of a picture with timm/resnet18.a1_in1k, a ResNet-18 that was trained on ImageNet (Apache-2.0).
//!
//! `cargo run --release -p tile-example-models --bin resnet -- FOLDER PICTURE [COUNT]`
//!
//! The folder has the model's `model.safetensors`, and may have a `labels.txt` with a line for each class. The five
//! likeliest classes, or `COUNT` of them, each get a line with their number, logit and probability.

use anyhow::{Context, Result, bail, ensure};
use std::io::Write;
use std::path::Path;
use tile_core::prelude::*;
use tile_example_models::{Weights, scale_and_crop};
use tile_kernels::{Conv, MaxPool, conv2d, global_avg_pool, linear, max_pool2d, softmax};

/// The model sees a square of this side, out of the middle of a picture that is scaled to have `SHORTER_SIDE`.
const SIDE: usize = 224;
const SHORTER_SIDE: usize = 235;
/// Of ImageNet's red, green and blue.
const MEANS: [f32; 3] = [0.485, 0.456, 0.406];
const DEVIATIONS: [f32; 3] = [0.229, 0.224, 0.225];

/// Adds the batch norm of `x` to `total`.
#[tile_kernel]
fn add_normalised<N: Grid, C: Grid, H: Grid, W: Grid>(
    x: In<f32, (N, C, H, W)>,
    mean: In<f32, (C,)>,
    variance: In<f32, (C,)>,
    weight: In<f32, (C,)>,
    bias: In<f32, (C,)>,
    relu: bool,
    total: InOut<f32, (N, C, H, W)>,
) {
    let gain = weight.load() / (variance.load() + 1e-5).sqrt();
    let offset = bias.load() - mean.load() * gain;
    let y = total.load() + x.load() * gain.to::<(One, C, One, One)>() + offset.to::<(One, C, One, One)>();
    total.store(if relu { y.maximum(0.0) } else { y });
}

/// The logits of `[N, 3, H, W]`.
fn classify(weights: &Weights, picture: &Tensor<f32>) -> Result<Tensor<f32>> {
    // A convolution and a batch norm, which is added to a shortcut if there is one.
    let layer = |x: &Tensor<f32>, [conv, norm]: [String; 2], stride: usize, shortcut: Option<_>, relu| -> Result<_> {
        let filters = weights.get(&conv, "weight")?;
        let padding = filters.shape().last().map_or(0, |size| size / 2);
        let y = conv2d(x, filters, None, Conv::new().stride(stride).padding(padding))?;
        let mut total = shortcut.map_or_else(|| Tensor::zeros(y.device(), y.shape()), Ok)?;
        let [mean, variance, weight, bias] =
            ["running_mean", "running_var", "weight", "bias"].map(|it| weights.get(&norm, it));
        add_normalised::launch(y.device(), &y, mean?, variance?, weight?, bias?, relu, &mut total)?;
        Ok(total)
    };

    let x = layer(picture, ["conv1", "bn1"].map(String::from), 2, None, true)?;
    let mut x = max_pool2d(&x, MaxPool::new([3, 3]).stride(2).padding(1))?;
    for stage in 1..=4 {
        for block in 0..2 {
            let names = |parts: [&str; 2]| parts.map(|part| format!("layer{stage}.{block}.{part}"));
            let stride = if stage > 1 && block == 0 { 2 } else { 1 };
            let inner = layer(&x, names(["conv1", "bn1"]), stride, None, true)?;
            if stride > 1 {
                x = layer(&x, names(["downsample.0", "downsample.1"]), stride, None, false)?;
            }
            x = layer(&inner, names(["conv2", "bn2"]), 1, Some(x), true)?;
        }
    }
    let features = global_avg_pool(&x)?;
    let (weight, bias) = (weights.get("fc", "weight")?, weights.get("fc", "bias")?);
    Ok(linear(features.view(&x.shape()[..2]), weight, Some(bias.as_view()), None)?)
}

fn read_picture(device: &Device, path: &Path) -> Result<Tensor<f32>> {
    let picture = image::open(path).with_context(|| format!("cannot read {}", path.display()))?.into_rgb8();
    let sides = [picture.height(), picture.width()].map(|side| side as usize);
    let (shorter, longer) = (sides[0].min(sides[1]), sides[0].max(sides[1]));
    ensure!(longer / 64 < shorter, "{} is too narrow to crop", path.display());
    // Both round as torchvision's `Resize` and `CenterCrop` do.
    let scaled = sides.map(|side| side * SHORTER_SIDE / shorter);
    let kept = scaled.map(|side| ((side - SIDE) as f32 / 2.0).round_ties_even() as usize).map(|at| at..at + SIDE);
    let pixels = Tensor::from_vec(device, [sides[0], sides[1], 3], picture.into_raw())?;
    let square = scale_and_crop(&pixels, scaled, kept)?.to_vec()?;
    let channel =
        |c: usize| square.chunks(3).map(move |pixel| (f32::from(pixel[c]) / 255.0 - MEANS[c]) / DEVIATIONS[c]);
    Ok(Tensor::from_vec(device, [1, 3, SIDE, SIDE], (0..3).flat_map(channel).collect())?)
}

fn main() -> Result<()> {
    let arguments: Vec<_> = std::env::args_os().skip(1).collect();
    let (folder, picture, count) = match &arguments[..] {
        [folder, picture] => (folder, picture, 5),
        [folder, picture, count] => {
            (folder, picture, count.to_string_lossy().parse().context("COUNT must be a number")?)
        }
        _ => bail!("give the folder of resnet18.a1_in1k, and a PNG or JPEG picture"),
    };
    let (device, folder) = (Device::new(), Path::new(folder));
    let logits = classify(&Weights::read(&device, folder)?, &read_picture(&device, picture.as_ref())?)?;
    let (probabilities, logits) = (softmax(&logits, -1)?.to_vec()?, logits.to_vec()?);

    let labels = std::fs::read_to_string(folder.join("labels.txt")).unwrap_or_default();
    let mut classes: Vec<_> = (0..logits.len()).collect();
    classes.sort_by(|&first, &second| logits[second].total_cmp(&logits[first]));
    for class in classes.into_iter().take(count) {
        let (logit, probability, label) =
            (logits[class], probabilities[class], labels.lines().nth(class).unwrap_or(""));
        writeln!(std::io::stdout(), "{class:3} {logit:10.6} {probability:8.6} {label}")?;
    }
    eprintln!("ran on {device}");
    Ok(())
}
