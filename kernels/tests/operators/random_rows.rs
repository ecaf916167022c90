//! Reductions and the operators along rows, over random shapes, types and views.

use crate::harness::{Input, Trial, is_integer, random_tests};
use crate::reference::{self, Answer, Expected, first_extreme, noise};
use tile_core::Lowering::{Cooperative, Direct, Split};
use tile_core::{DType, Element, Float, Num, bf16, f16};
use tile_kernels::onnx::{self, ReduceMean};
use tile_kernels::*;

random_tests! {
    means<f32, f16, bf16, i32, u32>: 15, [Direct, Cooperative, Split];
    onnx_means<f32, i32, f16>: 3, [Direct];
    sums<f32, f16, bf16, i32, u32>: 5, [Direct, Cooperative];
    extremes<f32, f16, bf16, i32, u32>: 10, [Direct, Cooperative, Split];
    positions<f32, f16, bf16, i32, u32>: 10, [Direct, Cooperative, Split];
    softmaxes<f32, f16, bf16>: 9, [Direct, Cooperative, Split];
    layer_norms<f32, f16, bf16>: 6, [Direct, Cooperative];
    rms_norms<f32, f16, bf16>: 6, [Direct, Cooperative];
    gelus<f32, f16, bf16>: 6, [Direct];
    transposes<f32, f16, bf16, i32, u32, u8>: 6, [Direct];
}

const MOST_ELEMENTS: usize = 12_000;

fn input<T: Element>(trial: &mut Trial, rank: usize) -> Input<T> {
    let mut shape = trial.shape(rank, MOST_ELEMENTS);
    trial.maybe_empty(&mut shape);
    trial.input(&shape)
}

/// An input, and axes of it in any order, some of them counted from the end.
struct Setup<T> {
    x: Input<T>,
    axes: Vec<usize>,
    listed: Vec<isize>,
    keepdims: bool,
}

impl<T: Num> Setup<T> {
    fn new(trial: &mut Trial) -> Self {
        let rank = [0, 1, 2, 2, 2, 3, 3, 3, 4, 4, 5, 6, 8][trial.rng.usize(..13)];
        let (x, rng) = (input(trial, rank), &mut trial.rng);
        let mut axes: Vec<_> = (0..rank).filter(|_| rng.bool()).collect();
        rng.shuffle(&mut axes);
        let listed = axes.iter().map(|&axis| axis as isize - if rng.bool() { rank as isize } else { 0 }).collect();
        Self { x, axes: if axes.is_empty() { (0..rank).collect() } else { axes }, listed, keepdims: rng.bool() }
    }

    fn options(&self) -> Axes {
        Axes::new(&self.listed).keepdims(self.keepdims)
    }

    fn expect(&self, answer: impl Fn(&[f64]) -> Answer) -> Expected {
        let expected = reference::reduce(&self.x.data, &self.axes, self.keepdims, answer);
        assert_eq!(*self.options().output_shape(&self.x.data.shape).unwrap(), *expected.shape);
        expected
    }

    /// Whether some output has no value to take.
    fn is_of_nothing(&self) -> bool {
        self.x.data.values.is_empty() && !self.expect(|_| Answer::exact(0.0)).answers.is_empty()
    }
}

fn integer_sum(values: &[f64]) -> i64 {
    values.iter().map(|&value| value as i64).sum()
}

fn mean_of<T: Num>(values: &[f64]) -> Answer {
    match is_integer::<T>() {
        true => Answer::exact((integer_sum(values) / values.len() as i64) as f64),
        false => Answer::quotient(values, values.len() as f64),
    }
}

fn means<T: Num>(trial: &mut Trial) {
    let setup = Setup::<T>::new(trial);
    let axes = setup.options();
    if is_integer::<T>() && setup.is_of_nothing() {
        return trial.verify_refusal(&axes, &setup.x, |x| mean(x, &axes));
    }
    trial.verify(&axes, &setup.x, &setup.expect(mean_of::<T>), |x, out| mean_into(x, &axes, out.values));
}

fn onnx_means<T: Num>(trial: &mut Trial) {
    let (setup, is_noop) = (Setup::<T>::new(trial), trial.rng.bool());
    let reduce = ReduceMean::new(&setup.listed).keepdims(setup.keepdims).noop_with_empty_axes(is_noop);
    let expected = match is_noop && setup.listed.is_empty() {
        true => reference::reduce(&setup.x.data, &[], true, mean_of::<T>),
        false if is_integer::<T>() && setup.is_of_nothing() => {
            return trial.verify_refusal(&reduce, &setup.x, |x| onnx::reduce_mean(x, &reduce));
        }
        false => setup.expect(mean_of::<T>),
    };
    trial.verify(&reduce, &setup.x, &expected, |x, out| onnx::reduce_mean_into(x, &reduce, out.values));
}

fn sums<T: Num>(trial: &mut Trial) {
    let setup = Setup::<T>::new(trial);
    let expected = setup.expect(|values| match T::DTYPE {
        DType::I32 => Answer::exact((integer_sum(values) as i32).into()),
        DType::U32 => Answer::exact((integer_sum(values) as u32).into()),
        _ => Answer::quotient(values, 1.0),
    });
    trial.verify(setup.options(), &setup.x, &expected, |x, out| sum_into(x, setup.options(), out.values));
}

fn winner(values: &[f64], is_max: bool) -> usize {
    let first_nan = values.iter().position(|value| value.is_nan());
    first_nan.or(first_extreme(values, if is_max { 1.0 } else { -1.0 })).unwrap()
}

fn extremes<T: Num>(trial: &mut Trial) {
    let (setup, is_max) = (Setup::<T>::new(trial), trial.rng.bool());
    let axes = &setup.options();
    if setup.is_of_nothing() {
        return trial.verify_refusal(axes, &setup.x, |x| if is_max { max(x, axes) } else { min(x, axes) });
    }
    let expected = setup.expect(|values| Answer::exact(values[winner(values, is_max)]));
    trial.verify((is_max, axes), &setup.x, &expected, |x, out| match is_max {
        true => max_into(x, axes, out.values),
        false => min_into(x, axes, out.values),
    });
}

fn positions<T: Num>(trial: &mut Trial) {
    let (setup, is_max) = (Setup::<T>::new(trial), trial.rng.bool());
    let axes = &setup.options();
    if setup.is_of_nothing() {
        return trial.verify_refusal(axes, &setup.x, |x| if is_max { argmax(x, axes) } else { argmin(x, axes) });
    }
    let expected = setup.expect(|values| Answer::exact(winner(values, is_max) as f64));
    trial.verify((is_max, axes), &setup.x, &expected, |x, out| match is_max {
        true => argmax_into(x, axes, out.values),
        false => argmin_into(x, axes, out.values),
    });
}

fn softmaxes<T: Float>(trial: &mut Trial) {
    let rank = trial.rng.usize(1..=3);
    let (x, axis) = (input::<T>(trial, rank), trial.rng.usize(..2 * rank).min(rank - 1));
    let expected = reference::rows(&x.data, axis, |row| {
        let top = row[winner(row, true)];
        let total: f64 = row.iter().map(|value| (value - top).exp()).sum();
        // The error of `exp` grows with its argument.
        let error = |value: f64| noise(row.len()) + 2f64.powi(-21) * (top - value).min(100.0);
        let answer = |&value: &f64| ((value - top).exp() / total, error(value));
        row.iter().map(answer).map(|(share, error)| Answer::within(share, share * error)).collect()
    });
    trial.verify(axis, &x, &expected, |x, out| softmax_into(x, axis as isize, out.values));
}

/// An input, and a weight and a bias for its last axis.
fn with_vectors<T: Float>(trial: &mut Trial) -> (Input<T>, [Input<T>; 2], f32) {
    let rank = trial.rng.usize(1..=3);
    let x = input::<T>(trial, rank);
    let vectors = [(); 2].map(|()| trial.input_of(&x.data.shape[rank - 1..], |rng| rng.f64() * 3.0 - 1.0));
    (x, vectors, if trial.rng.bool() { 1e-5 } else { 0.5 })
}

fn average(values: impl ExactSizeIterator<Item = f64>) -> f64 {
    let count = values.len() as f64;
    values.sum::<f64>() / count
}

fn layer_norms<T: Float>(trial: &mut Trial) {
    let (x, [weight, bias], eps) = with_vectors::<T>(trial);
    let expected = reference::rows(&x.data, x.data.shape.len() - 1, |row| {
        let (mean, magnitude) = (average(row.iter().copied()), average(row.iter().map(|value| value.abs())));
        let deviation = (average(row.iter().map(|value| (value - mean).powi(2))) + f64::from(eps)).sqrt();
        let answer = |(value, (weight, bias)): (&f64, (&f64, &f64))| {
            let scale = (value.abs() + magnitude) / deviation * weight.abs() + bias.abs();
            Answer::within((value - mean) / deviation * weight + bias, noise(row.len()) * scale)
        };
        row.iter().zip(weight.data.values.iter().zip(&bias.data.values)).map(answer).collect()
    });
    trial.verify(eps, &x, &expected, |x, out| {
        let device = x.device();
        weight.with_view(device, |weight| {
            bias.with_view(device, |bias| layer_norm_into(x, weight, bias, eps, out.values))
        })
    });
}

fn rms_norms<T: Float>(trial: &mut Trial) {
    let (x, [weight, _], eps) = with_vectors::<T>(trial);
    let expected = reference::rows(&x.data, x.data.shape.len() - 1, |row| {
        let root = (average(row.iter().map(|value| value * value)) + f64::from(eps)).sqrt();
        let normed = row.iter().zip(&weight.data.values).map(|(value, weight)| value / root * weight);
        normed.map(|value| Answer::within(value, noise(row.len()) * value.abs())).collect()
    });
    trial.verify(eps, &x, &expected, |x, out| {
        weight.with_view(x.device(), |weight| rms_norm_into(x, weight, eps, out.values))
    });
}

fn gelus<T: Float>(trial: &mut Trial) {
    let (x, [bias, _], _) = with_vectors::<T>(trial);
    let gelu = |x: f64| 0.5 * x * (1.0 + ((2.0 / std::f64::consts::PI).sqrt() * (x + 0.044_715 * x.powi(3))).tanh());
    let expected = reference::rows(&x.data, x.data.shape.len() - 1, |row| {
        let biased = row.iter().zip(&bias.data.values).map(|(value, bias)| value + bias);
        biased.map(|value| Answer::within(gelu(value), noise(1) * value.abs())).collect()
    });
    trial.verify((), &x, &expected, |x, out| bias.with_view(x.device(), |bias| bias_gelu_into(x, bias, out.values)));
}

fn transposes<T: Element>(trial: &mut Trial) {
    let x = input::<T>(trial, 2);
    let (rows, columns) = (x.data.shape[0], x.data.shape[1]);
    let answers = (0..rows * columns).map(|index| Answer::exact(x.data.values[index % rows * columns + index / rows]));
    let expected = Expected { shape: vec![columns, rows], answers: answers.collect() };
    assert_eq!(transpose_shape([rows, columns]).unwrap(), [columns, rows]);
    trial.verify((), &x, &expected, |x, out| transpose_into(x, out.values));
}
