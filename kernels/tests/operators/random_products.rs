//! Products, convolution and attention, over random shapes, types and views.

use crate::harness::{Input, Trial, random_tests};
use crate::reference::{Answer, Data, Expected, flatten, indices, noise};
use tile_core::Lowering::{Contraction, Cooperative, Direct, Streaming};
use tile_core::{DType, Device, Float, View, bf16, f16};
use tile_kernels::*;

random_tests! {
    matmuls<f32, f16, bf16>: 6, [Direct, Cooperative, Contraction];
    linears<f32, f16, bf16>: 6, [Direct, Cooperative, Contraction];
    convolutions<f32, f16, bf16>: 6, [Direct, Contraction];
    attentions<f32, f16, bf16>: 6, [Direct, Streaming];
}

/// The element that `index` names once `data` is broadcast.
fn at(data: &Data, index: &[&[usize]]) -> f64 {
    let index = index.concat();
    let own = index[index.len() - data.shape.len()..].iter().zip(&data.shape);
    data.values[own.fold(0, |flat, (index, extent)| flat * extent + index % extent)]
}

fn expect(shape: Vec<usize>, answer: impl Fn(&[usize]) -> Answer) -> Expected {
    Expected { answers: indices(&shape).iter().map(|index| answer(index)).collect(), shape }
}

fn finite<T: Float>(trial: &mut Trial, shape: &[usize]) -> Input<T> {
    trial.input_of(shape, |rng| rng.f64() * 3.0 - 1.5)
}

fn with_optional<T: Float, R>(input: &Option<Input<T>>, device: &Device, work: impl FnOnce(Option<View<T>>) -> R) -> R {
    match input {
        Some(input) => input.with_view(device, |view| work(Some(view))),
        None => work(None),
    }
}

/// Up to `most` batch axes.
fn batch(trial: &mut Trial, most: usize) -> Vec<usize> {
    let mut batch: Vec<_> = (0..trial.rng.usize(..=most)).map(|_| trial.rng.usize(1..4)).collect();
    trial.maybe_empty(&mut batch);
    batch
}

/// Three extents, of which each may be past the side of a block.
fn sides(trial: &mut Trial, batch: &[usize]) -> [usize; 3] {
    let mut sides = trial.shape(3, 40_000 / batch.iter().product::<usize>().max(1));
    trial.maybe_empty(&mut sides);
    [sides[0], sides[1], sides[2]]
}

/// A shape that broadcasts to `full`.
fn narrowed(trial: &mut Trial, full: &[usize]) -> Vec<usize> {
    let dropped = if trial.rng.u8(..3) == 0 { trial.rng.usize(..=full.len()) } else { 0 };
    full[dropped..].iter().map(|&extent| if trial.rng.u8(..4) == 0 { 1 } else { extent }).collect()
}

/// What two `narrowed` forms of one shape broadcast to.
fn joined(first: &[usize], second: &[usize]) -> Vec<usize> {
    let extent =
        |back| [first, second].iter().filter_map(|shape| shape.iter().nth_back(back)).copied().find(|&it| it != 1);
    (0..first.len().max(second.len())).rev().map(|back| extent(back).unwrap_or(1)).collect()
}

fn matmuls<T: Float>(trial: &mut Trial) {
    let full = batch(trial, 3);
    let [rows, depth, columns] = sides(trial, &full);
    let [has_rows, has_columns] = [(); 2].map(|()| trial.rng.u8(..6) > 0);
    let [left, right] =
        [has_rows, has_columns].map(|is_matrix| if is_matrix { narrowed(trial, &full) } else { vec![] });
    let (rows, columns) = (&[rows][..usize::from(has_rows)], &[columns][..usize::from(has_columns)]);
    let x = trial.input::<T>(&[&left[..], rows, &[depth]].concat());
    let other = trial.input::<T>(&[&right[..], &[depth], columns].concat());
    let batch = joined(&left, &right);
    let expected = expect([&batch[..], rows, columns].concat(), |index| {
        let (entry, matrix) = index.split_at(batch.len());
        let (row, column) = matrix.split_at(rows.len());
        let term = |step| at(&x.data, &[entry, row, &[step]]) * at(&other.data, &[entry, &[step], column]);
        Answer::quotient(&Vec::from_iter((0..depth).map(term)), 1.0)
    });
    assert_eq!(*matmul_shape(&x.data.shape, &other.data.shape).unwrap(), *expected.shape);
    trial.verify(&other.data.shape, &x, &expected, |x, out| {
        other.with_view(x.device(), |other| matmul_into(x, other, out.values))
    });
}

fn linears<T: Float>(trial: &mut Trial) {
    let mut leading = batch(trial, 2);
    let [rows, depth, columns] = sides(trial, &leading);
    leading.extend((trial.rng.u8(..6) > 0).then_some(rows));
    let x = trial.input::<T>(&[&leading[..], &[depth]].concat());
    let weight = finite::<T>(trial, &[columns, depth]);
    let bias = trial.rng.bool().then(|| finite::<T>(trial, &[columns]));
    let activation = [None, Some(Activation::Relu), Some(Activation::Gelu)][trial.rng.usize(..3)];
    let expected = expect([&leading[..], &[columns]].concat(), |index| {
        let (row, column) = index.split_at(leading.len());
        let terms = (0..depth).map(|step| at(&x.data, &[row, &[step]]) * at(&weight.data, &[column, &[step]]));
        let terms: Vec<_> = terms.chain(bias.iter().map(|bias| at(&bias.data, &[column]))).collect();
        let Answer { value, slack, .. } = Answer::quotient(&terms, 1.0);
        match activation {
            Some(Activation::Relu) if value < 0.0 => Answer::within(0.0, if value.is_finite() { slack } else { 0.0 }),
            Some(Activation::Gelu) => Answer::within(value * (1.0 + libm::erf(value / 2f64.sqrt())) / 2.0, slack),
            _ => Answer::within(value, slack),
        }
    });
    trial.verify((&weight.data.shape, bias.is_some(), activation), &x, &expected, |x, out| {
        let device = x.device();
        weight.with_view(device, |weight| {
            with_optional(&bias, device, |bias| linear_into(x, weight, bias, activation, out.values))
        })
    });
}

fn convolutions<T: Float>(trial: &mut Trial) {
    let (batch, count) = (batch(trial, 1), trial.rng.usize(1..=3));
    let groups = [1, 1, 2, 3][trial.rng.usize(..4)];
    let mut channels = trial.shape(2, 300 / (groups * count));
    trial.maybe_empty(&mut channels);
    let (inputs, outputs) = (channels[0], channels[1]);
    let spatial = trial.shape(count, 60);
    let mut sizes = |range: std::ops::Range<usize>| Vec::from_iter((0..count).map(|_| trial.rng.usize(range.clone())));
    let (kernel, stride, dilation, padding) = (sizes(1..6 - count), sizes(1..4), sizes(1..3), sizes(0..3));
    let x = trial.input::<T>(&[&batch[..], &[groups * inputs], &spatial].concat());
    let weight = finite::<T>(trial, &[&[groups * outputs, inputs], &kernel[..]].concat());
    let bias = trial.rng.bool().then(|| finite::<T>(trial, &[groups * outputs]));
    let options = (&weight.data.shape, bias.is_some(), &stride, &padding, &dilation, groups);

    macro_rules! with_conv {
        ($x:ident, [$($D:literal $operator:ident),+] $(, $out:expr)?) => {
            with_conv!(@each $x, ($($out)?), $($D $operator),+)
        };
        (@each $x:ident, $out:tt, $($D:literal $operator:ident),+) => {{
            let device = $x.device();
            weight.with_view(device, |weight| with_optional(&bias, device, |bias| match count {
                $($D => {
                    let sizes = |sizes: &[usize]| <[usize; $D]>::try_from(sizes).unwrap();
                    let conv = Conv::new().stride(sizes(&stride)).padding(sizes(&padding)).dilation(sizes(&dilation));
                    with_conv!(@call $operator($x, weight, bias, conv.groups(groups)) $out)
                })+
                _ => unreachable!(),
            }))
        }};
        (@call $operator:ident($($argument:expr),+) ($($out:expr)?)) => { $operator($($argument),+ $(, $out)?) };
    }

    let windows = |axis: usize| {
        let room = (spatial[axis] + 2 * padding[axis]).checked_sub((kernel[axis] - 1) * dilation[axis] + 1);
        room.map(|room| room / stride[axis] + 1)
    };
    let Some(windows) = (0..count).map(windows).collect::<Option<Vec<_>>>() else {
        return trial.verify_refusal(options, &x, |x| with_conv!(x, [1 conv1d, 2 conv2d, 3 conv3d]));
    };
    let taps = indices(&kernel);
    let expected = expect([&batch[..], &[groups * outputs], &windows].concat(), |index| {
        let (entry, output, window) = (&index[..batch.len()], index[batch.len()], &index[batch.len() + 1..]);
        let mut terms = Vec::from_iter(bias.iter().map(|bias| bias.data.values[output]));
        for (number, tap) in taps.iter().enumerate() {
            let position =
                |axis: usize| (window[axis] * stride[axis] + tap[axis] * dilation[axis]).wrapping_sub(padding[axis]);
            let position: Vec<_> = (0..count).map(position).collect();
            if position.iter().zip(&spatial).all(|(position, extent)| position < extent) {
                terms.extend((0..inputs).map(|input| {
                    let pixel = [entry, &[output / outputs * inputs + input], &position].concat();
                    let weight = weight.data.values[(output * inputs + input) * taps.len() + number];
                    x.data.values[flatten(pixel.iter().zip(&x.data.shape))] * weight
                }));
            }
        }
        Answer::quotient(&terms, 1.0)
    });
    trial.verify(
        options,
        &x,
        &expected,
        |x, out| with_conv!(x, [1 conv1d_into, 2 conv2d_into, 3 conv3d_into], out.values),
    );
}

fn attentions<T: Float>(trial: &mut Trial) {
    let full = batch(trial, 1);
    let (key_heads, each) = (trial.rng.usize(1..3), trial.rng.usize(1..4));
    let (heads, [left, right]) = (key_heads * each, [(); 2].map(|()| narrowed(trial, &full)));
    let batch = joined(&left, &right);
    let [queries, keys, depth] = sides(trial, &[&batch[..], &[heads]].concat());
    let width = if trial.rng.bool() { depth.min(40) } else { trial.rng.usize(1..20) };
    let query = finite::<T>(trial, &[&left[..], &[heads, queries, depth]].concat());
    let [key, value] = [depth, width].map(|last| finite::<T>(trial, &[&right[..], &[key_heads, keys, last]].concat()));
    let mask = trial.rng.bool().then(|| {
        let (shape, hidden) = (narrowed(trial, &[&batch[..], &[heads, queries, keys]].concat()), trial.rng.f64());
        trial.input_of::<T>(&shape, |rng| if rng.f64() < hidden { f64::NEG_INFINITY } else { rng.f64() * 8.0 - 4.0 })
    });
    let (causal, scale) = (trial.rng.bool(), trial.rng.bool().then(|| trial.rng.f32() * 2.0 - 0.5));
    let factor = scale.map_or(1.0 / (depth.max(1) as f64).sqrt(), f64::from);
    // A weight may be rounded to the element type, which takes the least of them to 0.
    let (rounding, least) = match T::DTYPE {
        DType::F16 => (2f64.powi(-11), 2f64.powi(-24)),
        DType::BF16 => (2f64.powi(-8), 0.0),
        _ => (0.0, 0.0),
    };
    let row = |index: Vec<usize>| {
        let (entry, head, row) = (&index[..batch.len()], index[batch.len()], index[batch.len() + 1]);
        let score = |seen: usize| {
            let term = |step| {
                at(&query.data, &[&index, &[step]]) * at(&key.data, &[entry, &[head / each, seen, step]]) * factor
            };
            let added = mask.iter().map(|mask| at(&mask.data, &[&index, &[seen]]));
            (seen, Answer::quotient(&Vec::from_iter((0..depth).map(term).chain(added)), 1.0))
        };
        let seen = (0..keys).filter(|&seen| !causal || seen <= row).map(score);
        let scores: Vec<_> = seen.filter(|(_, score)| score.value.is_finite()).collect();
        let top = scores.iter().map(|(_, score)| score.value).fold(f64::MIN, f64::max);
        let total: f64 = scores.iter().map(|(_, score)| (score.value - top).exp()).sum();
        // An error in a score is a relative one in its weight, and in their sum.
        let error = 2.0 * scores.iter().map(|(_, score)| score.slack).fold(0.0, f64::max) + noise(keys) + rounding;
        let answer = |column| {
            let term = |&(seen, score): &(usize, Answer)| {
                (score.value - top).exp() / total * at(&value.data, &[entry, &[head / each, seen, column]])
            };
            let slack = error * scores.iter().map(term).map(f64::abs).sum::<f64>() + least * scores.len() as f64;
            Answer::within(scores.iter().map(term).sum(), slack)
        };
        Vec::from_iter((0..width).map(answer))
    };
    let rows = [&batch[..], &[heads, queries]].concat();
    let expected =
        Expected { answers: indices(&rows).into_iter().flat_map(row).collect(), shape: [rows, vec![width]].concat() };
    let options = Attention::new().causal(causal).scale(scale);
    let shapes = (&value.data.shape, mask.as_ref().map(|mask| &mask.data.shape));
    trial.verify((options, shapes), &query, &expected, |query, out| {
        let device = query.device();
        key.with_view(device, |key| {
            value.with_view(device, |value| {
                with_optional(&mask, device, |mask| attention_into(query, key, value, mask, options, out.values))
            })
        })
    });
}
