//! One output of a product, as plain loops in f64.

use crate::tensor::Part;
use std::f64::consts::FRAC_1_SQRT_2;
use tile_core::Shape;
use tile_kernels::Activation;

/// An input that is a part of `period`, repeated without end.
pub struct Values {
    period: Vec<f64>,
    offset: usize,
    shape: Shape,
    strides: Vec<usize>,
}

impl Values {
    pub fn new(period: Vec<f64>, Part { offset, shape, order, .. }: Part) -> Self {
        let (mut strides, mut stride) = (vec![0; shape.len()], 1);
        for axis in order.axes(shape.len()).into_iter().rev() {
            strides[axis] = if shape[axis] == 1 { 0 } else { stride };
            stride *= shape[axis];
        }
        Self { period, offset, shape, strides }
    }

    /// The extent of an axis, counted from 1 at the end. Past the first it is 1.
    fn extent(&self, from_end: usize) -> usize {
        self.shape.iter().nth_back(from_end - 1).copied().unwrap_or(1)
    }

    /// The elements along an axis, counted as for `extent`, from the one at `index`. They are broadcast without end.
    fn line(&self, index: &[usize], from_end: usize) -> impl Iterator<Item = f64> + use<'_> {
        let start = index.iter().rev().zip(self.strides.iter().rev()).map(|(index, stride)| index * stride);
        let start = self.offset + start.sum::<usize>();
        let stride = self.strides.iter().nth_back(from_end - 1).copied().unwrap_or(0);
        (0..).map(move |step| self.period[(start + step * stride) % self.period.len()])
    }

    fn at(&self, index: &[usize]) -> f64 {
        self.line(index, 1).next().unwrap_or_default()
    }
}

fn dot(length: usize, left: impl Iterator<Item = f64>, right: impl Iterator<Item = f64>) -> f64 {
    left.zip(right).take(length).map(|(left, right)| left * right).sum()
}

fn index_of(mut position: usize, shape: &[usize]) -> Vec<usize> {
    let mut index = shape.to_vec();
    for entry in index.iter_mut().rev() {
        (*entry, position) = (position % *entry, position / *entry);
    }
    index
}

type Output = dyn Fn(&[Values], Vec<usize>) -> f64 + Send + Sync;

pub struct Definition {
    /// The products that one output takes.
    pub terms: usize,
    output: Box<Output>,
}

impl Definition {
    fn new(terms: usize, output: impl Fn(&[Values], Vec<usize>) -> f64 + Send + Sync + 'static) -> Self {
        Self { terms, output: Box::new(output) }
    }

    /// The element at a row-major position of a result of this shape.
    pub fn output(&self, inputs: &[Values], shape: &[usize], position: usize) -> f64 {
        (self.output)(inputs, index_of(position, shape))
    }

    pub fn matmul(depth: usize) -> Self {
        Self::new(depth, move |inputs, mut batch| {
            let (x, other) = (&inputs[0], &inputs[1]);
            let [column, row] = [other, x].map(|side| batch.pop_if(|_| side.shape.len() > 1).unwrap_or(0));
            let down = other.shape.len().min(2);
            dot(
                depth,
                x.line(&[&batch[..], &[row, 0]].concat(), 1),
                other.line(&[&batch[..], &[0, column]].concat(), down),
            )
        })
    }

    pub fn linear(depth: usize, activation: Option<Activation>) -> Self {
        Self::new(depth, move |inputs, mut index| {
            let column = std::mem::take(index.last_mut().expect("a linear layer's result has an axis"));
            let product = dot(depth, inputs[0].line(&index, 1), inputs[1].line(&[column, 0], 1));
            let y = product + inputs.get(2).map_or(0.0, |bias| bias.at(&[column]));
            match activation {
                Some(Activation::Relu) => y.max(0.0),
                Some(Activation::Gelu) => y * libm::erfc(-y * FRAC_1_SQRT_2) / 2.0,
                _ => y,
            }
        })
    }

    /// `axes` has the stride, padding and dilation of each spatial axis.
    pub fn conv(weight: Shape, groups: usize, axes: Vec<[usize; 3]>) -> Self {
        Self::new(weight[1..].iter().product(), move |inputs, index| {
            let (x, kernel, count) = (&inputs[0], &weight[2..], axes.len());
            let (batch, rest) = index.split_at(index.len() - count - 1);
            let first_channel = rest[0] / (weight[0] / groups) * weight[1];
            let term = |tap: Vec<usize>| {
                let inside = |axis: usize| {
                    let [stride, padding, dilation] = axes[axis];
                    let position = (rest[1 + axis] * stride + tap[axis] * dilation).checked_sub(padding);
                    position.filter(|&position| position < x.extent(count - axis))
                };
                let pixel = [batch, &[first_channel], &(0..count).map(inside).collect::<Option<Vec<_>>>()?].concat();
                let filter = [&[rest[0], 0], &tap[..]].concat();
                Some(dot(weight[1], x.line(&pixel, count + 1), inputs[1].line(&filter, count + 1)))
            };
            let terms = (0..kernel.iter().product()).filter_map(|tap| term(index_of(tap, kernel)));
            terms.sum::<f64>() + inputs.get(2).map_or(0.0, |bias| bias.at(&rest[..1]))
        })
    }

    pub fn attention(keys: usize, depth: usize, causal: bool, scale: f64) -> Self {
        Self::new(keys * (depth + 1), move |inputs, index| {
            let (query, key, value) = (&inputs[0], &inputs[1], &inputs[2]);
            let (batch, [row, column]) = index.split_last_chunk().expect("attention's result has two axes or more");
            let mut key_batch = batch.to_vec();
            if let Some(head) = key_batch.last_mut() {
                *head /= query.extent(3) / key.extent(3);
            }
            let own = [batch, &[*row, 0]].concat();
            let score = |seen: usize| {
                let product = dot(depth, query.line(&own, 1), key.line(&[&key_batch[..], &[seen, 0]].concat(), 1));
                product * scale + inputs.get(3).map_or(0.0, |mask| mask.at(&[batch, &[*row, seen]].concat()))
            };
            let scores: Vec<_> = (0..if causal { keys.min(row + 1) } else { keys }).map(score).collect();
            let top = scores.iter().copied().fold(f64::MIN, f64::max);
            let weights = scores.iter().map(|score| (score - top).exp());
            let values = value.line(&[&key_batch[..], &[0, *column]].concat(), 2);
            dot(scores.len(), weights.clone(), values) / weights.sum::<f64>().max(1.0)
        })
    }
}
