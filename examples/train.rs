//! Trains a small convolutional network to tell four kinds of line apart. Its own kernels have derived gradients, and the
//! layers have those of `tile_kernels::backward`.

use tile_core::Result;
use tile_core::prelude::*;
use tile_kernels::{AvgPool, Conv, MaxPool, avg_pool2d, backward, conv2d, linear, max_pool2d_with_indices};

const PICTURES: usize = 32;
const SIDE: usize = 12;
const STEPS: usize = 70;
const RATE: f32 = 0.125;
/// The loss at every tenth step in PyTorch, from the same pictures and weights: `python benches/train_torch.py`.
const PYTORCH: [f32; STEPS / 10] = [1.41328, 1.29100, 1.15415, 0.90001, 0.70276, 0.45273, 0.24335];

#[tile_kernel(gradient)]
pub fn relu<N: Grid>(x: In<f32, (N,)>, out: Out<f32, (N,)>) {
    out.store(x.load().maximum(0.0));
}

#[tile_kernel(gradient)]
pub fn cross_entropy<Row: Whole, Class: Whole>(
    logits: In<f32, (Row, Class)>,
    labels: In<i32, (Row, One)>,
    loss: Out<f32, (One,)>,
) {
    let shifted = logits.load() - logits.load().max::<Class>().stop_gradient();
    let of_label = shifted.coord::<Class>().eq(labels.load()).select(shifted, 0.0).sum::<Class>();
    loss.store((shifted.exp().sum::<Class>().ln() - of_label).sum::<Row>() / len::<Row>() as f32);
}

#[tile_kernel]
pub fn descend<N: Grid>(gradient: In<f32, (N,)>, weights: InOut<f32, (N,)>) {
    weights.store(weights.load() - RATE * gradient.load());
}

fn flat(tensor: &Tensor<f32>) -> View<'_, f32> {
    tensor.view([tensor.shape().elements()])
}

fn flat_mut(tensor: &mut Tensor<f32>) -> ViewMut<'_, f32> {
    tensor.view_mut([tensor.shape().elements()])
}

/// A tensor of the shape of `x`, as `write` leaves it.
fn like(x: &Tensor<f32>, write: impl FnOnce(&mut Tensor<f32>) -> Result<()>) -> Result<Tensor<f32>> {
    let mut made = Tensor::zeros(x.device(), x.shape())?;
    write(&mut made).map(|()| made)
}

/// Writes the loss, and gives the gradients of the weights.
fn gradients(
    pictures: &Tensor<f32>,
    labels: &Tensor<i32>,
    weights: &[Tensor<f32>; 6],
    loss: ViewMut<f32>,
) -> Result<Vec<Tensor<f32>>> {
    let (device, [w1, b1, w2, b2, w3, b3]) = (pictures.device(), weights);
    let (same, largest, mean) =
        (Conv::new().padding(1), MaxPool::new([3, 3]).stride(2).padding(1), AvgPool::new([2, 2]));
    let rectified = |x: &Tensor<f32>| like(x, |y| relu::launch(device, flat(x), flat_mut(y)));

    let first = conv2d(pictures, w1, Some(b1.as_view()), same)?;
    let (pooled, indices) = max_pool2d_with_indices(&rectified(&first)?, largest)?;
    let second = conv2d(&pooled, w2, Some(b2.as_view()), same)?;
    let features = avg_pool2d(&rectified(&second)?, mean)?;
    let rows = [PICTURES, w3.shape()[1]];
    let logits = linear(features.view(rows), w3, Some(b3.as_view()), None)?;
    cross_entropy::launch(device, &logits, labels, loss)?;

    let mut found = weights.iter().map(|it| Tensor::zeros(device, it.shape())).collect::<Result<Vec<_>>>()?;
    let [d_w1, d_b1, d_w2, d_b2, d_w3, d_b3] = &mut found[..] else { unreachable!("there is one for each") };
    let [d_w1, d_b1, d_w2, d_b2, d_w3, d_b3] = [d_w1, d_b1, d_w2, d_b2, d_w3, d_b3].map(|it| Some(it.as_view_mut()));
    let before_relu =
        |x: &Tensor<f32>, grad| like(x, |d| relu::backward(device, flat(x), flat(&grad), Some(flat_mut(d))));

    let one = Tensor::full(device, [1], 1.0)?;
    let grad = like(&logits, |d| cross_entropy::backward(device, &logits, labels, &one, Some(d.into())))?;
    let grad = like(&features, |d| {
        backward::linear(&grad, features.view(rows), w3, None, None, Some(d.view_mut(rows)), d_w3, d_b3)
    })?;
    let grad = before_relu(&second, like(&second, |d| backward::avg_pool(&grad, mean, d))?)?;
    let grad = like(&pooled, |d| backward::conv(&grad, &pooled, w2, same, Some(d.into()), d_w2, d_b2))?;
    let grad = before_relu(&first, like(&first, |d| backward::max_pool(&grad, &indices, largest, d))?)?;
    backward::conv(&grad, pictures, w1, same, None, d_w1, d_b1)?;
    Ok(found)
}

pub fn run(device: &Device) -> Result<()> {
    let mut state = 1_u32;
    // From -1 to 1, by a rule that is as short in Python.
    let mut noise = || {
        state = state.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
        (state >> 8) as f32 / (1 << 23) as f32 - 1.0
    };
    let pixel = |index: usize| {
        let (picture, row, column) = (index / SIDE / SIDE, index / SIDE % SIDE, index % SIDE);
        let across = [row, column, row + column, row + SIDE - column][picture % 4];
        f32::from(across % SIDE == picture / 4 + 2) + 0.3 * noise()
    };
    let pictures =
        Tensor::from_vec(device, [PICTURES, 1, SIDE, SIDE], (0..PICTURES * SIDE * SIDE).map(pixel).collect())?;
    let labels = Tensor::from_vec(device, [PICTURES, 1], (0..PICTURES as i32).map(|picture| picture % 4).collect())?;
    let mut random = |shape: &[usize], scale: f32| {
        Tensor::from_vec(device, shape, (0..shape.iter().product()).map(|_| scale * noise()).collect())
    };
    let mut weights = [
        random(&[6, 1, 3, 3], 0.5)?,
        random(&[6], 0.1)?,
        random(&[8, 6, 3, 3], 0.25)?,
        random(&[8], 0.1)?,
        random(&[4, 8 * 3 * 3], 0.2)?,
        random(&[4], 0.1)?,
    ];

    let mut losses = Tensor::zeros(device, [STEPS])?;
    for step in 0..STEPS {
        let gradients = gradients(&pictures, &labels, &weights, losses.as_view_mut().slice(0, step..=step))?;
        for (weights, gradient) in weights.iter_mut().zip(&gradients) {
            descend::launch(device, flat(gradient), flat_mut(weights))?;
        }
    }

    for ((step, loss), expected) in losses.to_vec()?.into_iter().enumerate().step_by(10).zip(PYTORCH) {
        println!("step {step:2}: loss {loss:.5}, and {expected:.5} in PyTorch");
        assert!((loss - expected).abs() < 0.01 * expected);
    }
    println!("trained on {device}");
    Ok(())
}

pub fn main() -> Result<()> {
    run(&Device::new())
}
