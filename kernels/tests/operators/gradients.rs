//! Each gradient against finite differences of its operator on the CPU, and an adapter's against the CPU's.

use crate::harness::seeded;
use std::sync::atomic::{AtomicUsize, Ordering};
use tile_core::{Device, Error, Layout, Result, Tensor, ViewMut, check_gradient};
use tile_kernels::*;
use tile_test_support::{devices, gpus};

type Floats = Tensor<f32>;

/// Values that lie further from each other and from 0 than a finite difference reaches.
fn spread(device: &Device, shape: &[usize], seed: usize) -> Floats {
    let count: usize = shape.iter().product();
    let mut values =
        Vec::from_iter((0..count).map(|index| (index as f32 - (count / 2) as f32 + 0.5) * 3.0 / count as f32));
    seeded("gradients", seed as u64).shuffle(&mut values);
    Tensor::from_vec(device, shape, values).unwrap()
}

#[track_caller]
fn check<const N: usize>(
    shapes: [&[usize]; N],
    forward: impl Fn([&Floats; N]) -> Result<Floats>,
    backward: impl Fn(&Floats, [&Floats; N], [Option<ViewMut<f32>>; N]) -> Result<()>,
) {
    let inputs = |device: &Device| std::array::from_fn::<_, N, _>(|index| spread(device, shapes[index], index));
    let given = inputs(&Device::cpu());
    let output = forward(given.each_ref()).unwrap().shape();
    for varied in (0..N).filter(|&varied| given[varied].shape().elements() > 0) {
        let worst = check_gradient(
            &given[varied],
            output,
            |x, y| {
                y.as_view_mut()
                    .copy_from(&forward(std::array::from_fn(|it| if it == varied { x } else { &given[it] }))?)
            },
            |grad, gradient| {
                let mut wanted = [const { None }; N];
                wanted[varied] = Some(gradient);
                backward(grad, given.each_ref(), wanted)
            },
        );
        assert!(worst.as_ref().is_ok_and(|worst| worst.error < 0.01), "input {varied} of {shapes:?}: {worst:?}");
    }

    let all = |device: &Device, layout| {
        let poisoned = |shape: &[usize]| {
            Tensor::from_slice_in(device, shape, layout, &vec![f32::NAN; shape.iter().product()]).unwrap()
        };
        let mut gradients = shapes.map(poisoned);
        let wanted = gradients.each_mut().map(|gradient| Some(gradient.as_view_mut()));
        backward(&spread(device, &output, N), inputs(device).each_ref(), wanted).unwrap();
        gradients.map(|gradient| gradient.to_vec().unwrap()).concat()
    };
    static TURN: AtomicUsize = AtomicUsize::new(0);
    let (cpu, turn) = (Device::cpu(), TURN.fetch_add(1, Ordering::Relaxed));
    let device = gpus().iter().cycle().nth(turn).unwrap_or(&cpu);
    for (found, expected) in all(device, Layout::ChannelsLast).into_iter().zip(all(&cpu, Layout::ChannelsFirst)) {
        assert!(
            (found - expected).abs() <= 1e-4 * expected.abs().max(1.0),
            "{shapes:?} on {device}: {found}, not {expected}"
        );
    }
}

/// [`check`] for an operator of one input.
#[track_caller]
fn check_one(
    shape: &[usize],
    forward: impl Fn(&Floats) -> Result<Floats>,
    backward: impl Fn(&Floats, &Floats, ViewMut<f32>) -> Result<()>,
) {
    check([shape], |[x]| forward(x), |grad, [x], [grad_x]| backward(grad, x, grad_x.unwrap()));
}

#[test]
fn of_pools() {
    let shape = &[2, 2, 7, 6];
    let overhanging = AvgPool::new([3, 3]).stride(2).padding(1).ceil_mode(true);
    for pool in [overhanging, overhanging.count_include_pad(false).stride(1), AvgPool::new([2, 3]).divisor_override(-3)]
    {
        check_one(shape, |x| avg_pool2d(x, pool), |grad, _, out| backward::avg_pool(grad, pool, out));
    }
    let pool = MaxPool::new([3, 2]).stride([2, 1]).padding(1).dilation([1, 2]);
    check_one(
        shape,
        |x| max_pool2d(x, pool),
        |grad, x, out| backward::max_pool(grad, &max_pool2d_with_indices(x, pool)?.1, pool, out),
    );
    let pool = MinPool::new([2, 2, 3]).stride(1);
    check_one(
        shape,
        |x| min_pool3d(x, pool),
        |grad, x, out| backward::min_pool(grad, &min_pool3d_with_indices(x, pool)?.1, pool, out),
    );
    let pool = AdaptivePool::new([3, 8]);
    check_one(shape, |x| adaptive_avg_pool2d(x, pool), |grad, _, out| backward::adaptive_avg_pool(grad, pool, out));
    check_one(
        shape,
        |x| adaptive_max_pool2d(x, pool),
        |grad, x, out| backward::adaptive_max_pool(grad, &adaptive_max_pool2d_with_indices(x, pool)?.1, pool, out),
    );
    check_one(shape, |x| global_avg_pool(x), |grad, _, out| backward::global_avg_pool(grad, out));
    check_one(shape, |x| global_max_pool(x), |grad, x, out| backward::global_max_pool(grad, x, out));
}

#[test]
fn of_onnx_operators() {
    let shape = &[1, 2, 6, 5];
    let pool = &onnx::AveragePool::new([2, 2]).dilations([2, 1]).strides([2, 2]).pads([4, 0, 1, 1]);
    check_one(shape, |x| onnx::average_pool(x, pool), |grad, _, out| backward::onnx::average_pool(grad, pool, out));
    let pool = &onnx::MaxPool::new([2, 3]).auto_pad(onnx::AutoPad::SameLower);
    check_one(shape, |x| onnx::max_pool(x, pool), |grad, x, out| backward::onnx::max_pool(grad, x, pool, out));
    for pool in &[1, 3].map(|p| onnx::LpPool::new([2, 3]).p(p)) {
        check_one(
            shape,
            |x| onnx::lp_pool(x, pool),
            |grad, x, out| backward::onnx::lp_pool(grad, x, &onnx::lp_pool(x, pool)?, pool, out),
        );
    }
    let reduce = &onnx::ReduceMean::new([1, -1]);
    check_one(shape, |x| onnx::reduce_mean(x, reduce), |grad, _, out| backward::onnx::reduce_mean(grad, reduce, out));
}

#[test]
fn of_reductions_scans_and_indexing() {
    let shape = &[3, 4, 5];
    check_one(shape, |x| mean(x, [0, 2]), |grad, _, out| backward::mean(grad, [0, 2], out));
    check_one(shape, |x| sum(x, Axes::all()), |grad, _, out| backward::sum(grad, Axes::all(), out));
    check_one(shape, |x| max(x, 1), |grad, x, out| backward::max(grad, x, 1, out));
    check_one(shape, |x| min(x, [0, 1]), |grad, x, out| backward::min(grad, x, [0, 1], out));
    check_one(shape, |x| cumsum(x, 1), |grad, _, out| backward::cumsum(grad, 1, out));
    check_one(shape, |x| cummax(x, -1), |grad, x, out| backward::cummax(grad, x, &cummax(x, -1)?, -1, out));
    let index = |x: &Floats| Tensor::from_slice(x.device(), [5], &[3, 0, 3, -1, 4]).unwrap();
    check_one(shape, |x| index_select(x, 1, &index(x)), |grad, x, out| backward::index_select(grad, 1, &index(x), out));
    check(
        [shape, &[3, 5, 5]],
        |[x, source]| index_add(x, 1, &index(x), source),
        |grad, _, [a, b]| backward::index_add(grad, 1, &index(grad), a, b),
    );
}

#[test]
fn of_rows() {
    let (shape, row) = (&[2, 3, 7][..], &[7][..]);
    check_one(shape, |x| softmax(x, 1), |grad, x, out| backward::softmax(grad, x, 1, out));
    check_one(&[3, 5], |x| transpose(x), |grad, _, out| backward::transpose(grad, out));
    check(
        [shape, row, row],
        |[x, w, bias]| layer_norm(x, w, bias, 0.1),
        |grad, [x, w, _], [a, b, c]| backward::layer_norm(grad, x, w, 0.1, a, b, c),
    );
    check([shape, row], |[x, w]| rms_norm(x, w, 0.1), |grad, [x, w], [a, b]| backward::rms_norm(grad, x, w, 0.1, a, b));
    check(
        [shape, row],
        |[x, bias]| bias_gelu(x, bias),
        |grad, [x, bias], [a, b]| backward::bias_gelu(grad, x, bias, a, b),
    );
}

#[test]
fn of_matrix_products() {
    let shapes: [[&[usize]; 2]; 4] =
        [[&[2, 1, 3, 4], &[3, 4, 5]], [&[4], &[2, 4, 3]], [&[2, 3, 4], &[4]], [&[0, 3], &[3, 2]]];
    for shapes in shapes {
        check(shapes, |[x, other]| matmul(x, other), |grad, [x, other], [a, b]| backward::matmul(grad, x, other, a, b));
    }
    for (x, activation) in [(&[2, 3, 4][..], Some(Activation::Gelu)), (&[4], Some(Activation::Relu)), (&[3, 4], None)] {
        check(
            [x, &[5, 4], &[5]],
            |[x, w, bias]| linear(x, w, Some(bias.into()), activation),
            |grad, [x, w, bias], [a, b, c]| backward::linear(grad, x, w, Some(bias.into()), activation, a, b, c),
        );
    }
}

#[test]
fn of_convolutions() {
    let conv = Conv::new().stride([2, 3]).padding([1, 2]).dilation([1, 2]).groups(2);
    check(
        [&[2, 4, 6, 5], &[6, 2, 3, 2], &[6]],
        |[x, w, bias]| conv2d(x, w, Some(bias.into()), conv),
        |grad, [x, w, _], [a, b, c]| backward::conv(grad, x, w, conv, a, b, c),
    );
    // No window reaches the input's end, or in the second the input at all.
    for conv in [Conv::new().stride(3), Conv::new().stride(20).padding(4)] {
        check(
            [&[3, 7], &[2, 3, 2]],
            |[x, w]| conv1d(x, w, None, conv),
            |grad, [x, w], [a, b]| backward::conv(grad, x, w, conv, a, b, None),
        );
    }
}

#[test]
fn of_attention() {
    let options = Attention::new().causal(true);
    let mask = |x: &Floats| Tensor::from_slice(x.device(), [3, 1], &[0.5, f32::NEG_INFINITY, 0.0]).unwrap();
    check(
        [&[2, 4, 3, 2], &[2, 5, 2], &[2, 5, 3]],
        |[query, key, value]| attention(query, key, value, Some(mask(key).as_view()), options),
        |grad, [query, key, value], [a, b, c]| {
            backward::attention(grad, query, key, value, Some(mask(key).as_view()), options, a, b, c)
        },
    );
}

#[test]
fn ties_and_extremes_have_pytorchs_gradients() -> Result<()> {
    for device in devices() {
        let row = |values: &[f32]| Tensor::from_slice(device, [1, values.len()], values).unwrap();
        let written = |write: &dyn Fn(ViewMut<f32>) -> Result<()>| {
            let mut gradient = row(&[f32::NAN; 4]);
            write(gradient.as_view_mut()).and_then(|()| gradient.to_vec())
        };
        let (x, grad) = (&row(&[1.0, 3.0, 3.0, 2.0]), &row(&[1.0, 2.0, 4.0, 8.0]));
        assert_eq!(
            written(&|out| backward::max(&row(&[6.0]), x, Axes::all().keepdims(true), out))?,
            [0.0, 3.0, 3.0, 0.0]
        );
        assert_eq!(written(&|out| backward::cummax(grad, x, &cummax(x, 1)?, 1, out))?, [1.0, 2.0, 12.0, 0.0]);
        let (_, indices) = max_pool1d_with_indices(x, 4)?;
        assert_eq!(
            written(&|out| backward::max_pool(&row(&[6.0]), &indices, MaxPool::new([4]), out))?,
            [0.0, 6.0, 0.0, 0.0]
        );
        let (far, zeros) = (&row(&[-1e30, -50.0, 50.0, 1e30]), &Tensor::zeros(device, [4])?);
        let slopes = written(&|out| backward::bias_gelu(grad, far, zeros, Some(out), None))?;
        assert!(
            slopes.iter().zip([0.0, 0.0, 4.0, 8.0]).all(|(found, expected)| (found - expected).abs() < 1e-6),
            "{slopes:?}"
        );
    }
    Ok(())
}

#[test]
fn an_overlapping_pool_gives_the_same_bits_on_every_run() -> Result<()> {
    for device in devices() {
        let (pool, shape) = (AvgPool::new([5, 5]).stride(2).padding(2), [2, 8, 32, 32]);
        let grad = spread(device, &pool.output_shape(shape)?, 0);
        let run = || {
            let mut grad_x = Tensor::zeros(device, shape)?;
            backward::avg_pool(&grad, pool, &mut grad_x).and_then(|()| grad_x.to_vec())
        };
        assert!([run()?, run()?, run()?].windows(2).all(|runs| runs[0] == runs[1]), "on {device}");
    }
    Ok(())
}

#[test]
fn a_wrong_shape_is_named_and_nothing_is_written() -> Result<()> {
    let cpu = Device::cpu();
    let (x, other, grad) = (spread(&cpu, &[2, 3], 0), spread(&cpu, &[3, 4], 1), spread(&cpu, &[2, 4], 2));
    let (mut grad_x, mut turned) = (Tensor::zeros(&cpu, [2, 3])?, Tensor::zeros(&cpu, [4, 3])?);
    let message = |result: Result<()>| result.map_err(|error| error.to_string()).unwrap_err();
    let refused = message(backward::matmul(&grad, &x, &other, Some(grad_x.as_view_mut()), Some(turned.as_view_mut())));
    assert_eq!(refused, "the shape of `grad_other` is [4, 3], but must be [3, 4], as `other` is");
    let refused = message(backward::avg_pool(&grad, AvgPool::new([2]), &mut grad_x));
    assert_eq!(refused, "the shape of `grad` is [2, 4], but must be [2, 1], the shape of the operator's result");
    assert_eq!(grad_x.to_vec()?, [0.0; 6]);

    let one = Tensor::<f32>::zeros(&cpu, [])?;
    let long = || one.broadcast([4, 1 << 15, 1]);
    let refused = backward::attention(long(), long(), long(), long(), None, Attention::new(), None, None, None);
    assert!(matches!(refused, Err(Error::Argument { .. })), "{refused:?}");
    Ok(())
}

mod of_functions {
    use super::*;
    use tile_core::prelude::*;

    #[tile_kernel(gradient)]
    fn chained<Row: Grid, Col: Whole>(x: In<f32, (Row, Col)>, out: Out<f32, (Row, Col)>) {
        let normal = functions::layer_norm(x.load(), 0.1);
        out.store(
            functions::gelu(normal) + functions::softmax(functions::gelu_tanh(functions::rms_norm(x.load(), 0.1))),
        );
    }

    #[test]
    fn are_derived_in_a_constant_row_too() -> Result<()> {
        let cpu = Device::cpu();
        let x = Tensor::from_slice(&cpu, [2, 3], &[-2.0, 0.3, 1.0, 0.7, 0.7, 0.7])?;
        let worst = check_gradient(
            &x,
            [2, 3],
            |x, y| chained::launch(&cpu, x, y),
            |grad, out| chained::backward(&cpu, &x, grad, Some(out)),
        )?;
        assert!(worst.error < 0.01, "{worst:?}");
        Ok(())
    }
}
