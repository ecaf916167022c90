//! Mistakes that implementations of these operators are known to make, with answers worked out
//! from the definitions.

use crate::harness::agrees;
use crate::reference::{Answer, noise};
use tile_core::{Element, Result, Schedule, Tensor, bf16, explain, f16};
use tile_kernels::onnx::{self, AutoPad, AveragePool, LpPool, ReduceMean, StorageOrder};
use tile_kernels::*;
use tile_test_support::devices;

const NAN: f64 = f64::NAN;
const INF: f64 = f64::INFINITY;

fn on_each_device<T: Element>(shape: &[usize], values: &[f64], check: impl Fn(&Tensor<T>)) {
    let elements: Vec<_> =
        values.iter().cycle().take(shape.iter().product()).map(|&value| T::from_f64(value)).collect();
    for device in devices() {
        check(&Tensor::from_slice(device, shape, &elements).unwrap());
    }
}

#[track_caller]
fn assert_close<T: Element>(result: Result<Tensor<T>>, expected: &[f64]) {
    assert_within(&result.unwrap(), expected, noise(1));
}

#[track_caller]
fn assert_exact<T: Element>(result: Result<Tensor<T>>, expected: &[f64]) {
    assert_within(&result.unwrap(), expected, 0.0);
}

#[track_caller]
fn assert_located<T: Element>(result: Result<(Tensor<T>, Tensor<i32>)>, values: &[f64], indices: &[i32]) {
    let result = result.unwrap();
    assert_within(&result.0, values, 0.0);
    assert_eq!(result.1.to_vec().unwrap(), indices, "on {}", result.1.device());
}

#[track_caller]
fn assert_within<T: Element>(result: &Tensor<T>, expected: &[f64], relative: f64) {
    let found = result.to_vec().unwrap();
    let answer = |value: f64| Answer { slack: relative * value.abs(), ..Answer::exact(value) };
    let is_right = found.len() == expected.len() && found.iter().zip(expected).all(|(&a, &b)| agrees(a, answer(b)));
    assert!(is_right, "on {:?}: {found:?}, not {expected:?}", result.device());
}

#[test]
fn the_overhang_of_ceil_mode_is_not_counted_as_padding() {
    on_each_device::<f32>(&[1, 1, 4], &[3.0, 6.0, 9.0, 12.0], |x| {
        let pool = AvgPool::new([3]).stride(2).padding(1).ceil_mode(true);
        assert_close(avg_pool1d(x, pool), &[3.0, 9.0, 6.0]);
        assert_close(avg_pool1d(x, pool.count_include_pad(false)), &[4.5, 9.0, 12.0]);
        assert_close(avg_pool1d(x, pool.divisor_override(-3)), &[-3.0, -9.0, -4.0]);
    });
}

#[test]
fn ceil_mode_drops_a_window_that_starts_past_the_input() {
    on_each_device::<f32>(&[1, 1, 5], &[1.0, 2.0, 3.0, 4.0, 5.0], |x| {
        assert_exact(max_pool1d(x, MaxPool::new([2]).padding(1).ceil_mode(true)), &[1.0, 3.0, 5.0]);
    });
    assert_eq!(AvgPool::new([1]).stride(4).ceil_mode(true).output_shape([1, 1, 8]).unwrap(), [1, 1, 2]);
}

#[test]
fn each_end_has_its_own_padding() {
    on_each_device::<f32>(&[1, 1, 3], &[6.0, 12.0, 18.0], |x| {
        let pool = AveragePool::new([3]).count_include_pad(true);
        assert_close(onnx::average_pool(x, pool.clone().pads([0, 2])), &[12.0, 10.0, 6.0]);
        assert_close(onnx::average_pool(x, pool.pads([2, 0])), &[2.0, 6.0, 12.0]);
    });
}

#[test]
fn dilated_taps_keep_their_places_in_the_padding() {
    on_each_device::<f32>(&[1, 1, 6], &[9.0, 1.0, 2.0, 8.0, 3.0, 4.0], |x| {
        let pool = onnx::MaxPool::new([2]).dilations([3]).pads([2, 0]);
        assert_located(onnx::max_pool_with_indices(x, pool), &[1.0, 2.0, 9.0, 3.0, 4.0], &[1, 2, 0, 4, 5]);
    });
}

#[test]
fn same_padding_is_never_negative_and_allows_for_dilation() {
    on_each_device::<f32>(&[1, 1, 8], &[1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0, 8.0], |x| {
        assert_exact(onnx::max_pool(x, onnx::MaxPool::new([1]).strides([4]).auto_pad(AutoPad::SameLower)), &[1.0, 5.0]);
        let dilated = onnx::MaxPool::new([2]).strides([3]).dilations([4]);
        assert_exact(onnx::max_pool(x, dilated.clone().auto_pad(AutoPad::SameUpper)), &[4.0, 7.0, 6.0]);
        assert_exact(onnx::max_pool(x, dilated.auto_pad(AutoPad::SameLower)), &[3.0, 6.0, 5.0]);
    });
}

#[test]
fn valid_padding_rounds_up_in_ceil_mode() {
    on_each_device::<f32>(&[1, 1, 5], &[2.0, 4.0, 6.0, 8.0, 11.0], |x| {
        let pool = AveragePool::new([2]).strides([2]).auto_pad(AutoPad::Valid).ceil_mode(true).count_include_pad(true);
        assert_close(onnx::average_pool(x, pool), &[3.0, 7.0, 11.0]);
    });
}

#[test]
fn a_window_may_be_larger_than_the_input() {
    on_each_device::<f32>(&[1, 1, 1, 2], &[10.0, 20.0], |x| {
        assert_close(avg_pool2d(x, AvgPool::new([3, 5]).stride(1).padding([1, 2])), &[2.0, 2.0]);
    });
}

#[test]
fn a_window_wholly_in_the_padding_has_a_defined_value() {
    on_each_device::<f32>(&[1, 1, 1], &[-5.0], |x| {
        assert_close(onnx::average_pool(x, AveragePool::new([2]).pads([2, 0])), &[0.0, -5.0]);
        assert_close(onnx::lp_pool(x, LpPool::new([2]).pads([2, 0]).p(3)), &[0.0, 5.0]);
        assert_located(onnx::max_pool_with_indices(x, onnx::MaxPool::new([2]).pads([2, 0])), &[-INF, -5.0], &[-1, 0]);
    });
}

#[test]
fn an_extreme_does_not_start_from_a_finite_value() {
    on_each_device::<f32>(&[1, 1, 4], &[-INF, -INF, INF, INF], |x| {
        assert_located(max_pool1d_with_indices(x, 2), &[-INF, INF], &[0, 2]);
        assert_located(min_pool1d_with_indices(x, 2), &[-INF, INF], &[0, 2]);
        assert_exact(max(x.view([2, 2]), 1), &[-INF, INF]);
    });
}

#[test]
fn nan_wins_wherever_it_is_unless_it_is_ignored() {
    let values = [NAN, 7.0, 1.0, 1.0, NAN, 7.0, 7.0, 1.0, NAN, NAN, NAN, NAN, 2.0, 5.0, 5.0];
    on_each_device::<f16>(&[1, 1, 15], &values, |x| {
        assert_located(max_pool1d_with_indices(x, 3), &[NAN, NAN, NAN, NAN, 5.0], &[0, 4, 8, 11, 13]);
        assert_exact(max_pool1d(x, MaxPool::new([3]).nan(Nan::Ignore)), &[7.0, 7.0, 7.0, NAN, 5.0]);
        assert_exact(min(x.view([5, 3]), 1), &[NAN, NAN, NAN, NAN, 2.0]);
        assert_exact(argmax(x.view([5, 3]), 1), &[0.0, 1.0, 2.0, 0.0, 1.0]);
    });
}

#[test]
fn nan_and_infinity_spoil_only_the_windows_that_hold_them() {
    on_each_device::<f32>(&[1, 1, 9], &[2.0, INF, 2.0, 4.0, 6.0, NAN, 6.0, 8.0, 2.0], |x| {
        assert_close(avg_pool1d(x, AvgPool::new([2]).stride(1)), &[INF, INF, 3.0, 5.0, NAN, NAN, 7.0, 5.0]);
    });
}

#[test]
fn pytorch_counts_indices_in_a_plane_and_onnx_in_the_tensor() {
    let values = [0.0, 0.0, 5.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 6.0, 0.0, 0.0];
    on_each_device::<f32>(&[1, 2, 2, 3], &values, |x| {
        assert_located(max_pool2d_with_indices(x, [2, 3]), &[5.0, 6.0], &[2, 3]);
        let pool = onnx::MaxPool::new([2, 3]);
        assert_located(onnx::max_pool_with_indices(x, &pool), &[5.0, 6.0], &[2, 9]);
        let column_major = pool.storage_order(StorageOrder::ColumnMajor);
        assert_located(onnx::max_pool_with_indices(x, column_major), &[5.0, 6.0], &[4, 7]);
    });
}

#[test]
fn adaptive_windows_overlap_where_sizes_do_not_divide() {
    on_each_device::<f32>(&[1, 1, 5], &[2.0, 4.0, 9.0, 2.0, 6.0], |x| {
        assert_close(adaptive_avg_pool1d(x, 3), &[3.0, 5.0, 4.0]);
        assert_close(adaptive_avg_pool1d(x, 7), &[2.0, 3.0, 6.5, 9.0, 5.5, 4.0, 6.0]);
    });
}

#[test]
fn adaptive_positions_may_exceed_32_bits_before_dividing() {
    let (extent, outputs) = (100_003_usize, 70_001);
    let ramp: Vec<_> = (0..extent).map(|index| index as f64).collect();
    let last: Vec<_> = (1..=outputs).map(|output| ((output * extent).div_ceil(outputs) - 1) as f64).collect();
    on_each_device::<f32>(&[1, extent], &ramp, |x| assert_exact(adaptive_max_pool1d(x, outputs), &last));
}

#[test]
fn rows_of_odd_length_keep_their_last_element() {
    on_each_device::<f16>(&[1, 3, 5], &[0.0, 0.0, 0.0, 0.0, 15.0], |x| {
        assert_close(mean(x, -1), &[3.0; 3]);
        assert_close(avg_pool1d(x, AvgPool::new([3]).stride(1)), &[0.0, 0.0, 5.0].repeat(3));
    });
}

/// NVIDIA's driver 580 gave the eighth element of each row a wrong weight, where the shader chose a half of each word.
#[test]
fn a_half_is_shifted_out_of_its_word() {
    let weights = Vec::from_iter((0..25).map(|at| 1.0 + f64::from(at) / 32.0));
    on_each_device::<f16>(&[25], &weights, |weight| {
        let x = Tensor::from_vec(weight.device(), [180, 24], vec![f16::from_f64(2.0); 180 * 24]).unwrap();
        let plain: Schedule = "direct:threads=256".parse().unwrap();
        for first in [0, 1] {
            let (normed, launches) = explain(|| plain.pin(|| rms_norm(&x, weight.slice(0, first..first + 24), 0.0)));
            assert_close(normed, &weights[first..first + 24].repeat(180));
            assert!(launches.iter().all(|launch| !launch.wgsl.contains(".y")), "on {}", x.device());
        }
    });
}

#[test]
fn halves_are_summed_in_f32() {
    on_each_device::<f16>(&[5003], &[1.0], |x| assert_close(mean(x, 0), &[1.0]));
    on_each_device::<f16>(&[1, 1, 3], &[60_000.0], |x| assert_close(avg_pool1d(x, 3), &[60_000.0]));
    on_each_device::<bf16>(&[1024], &[1.0], |x| assert_exact(sum(x, 0), &[1024.0]));
}

#[test]
fn a_long_sum_does_not_stall() {
    for device in devices() {
        let one = Tensor::from_slice(device, [1], &[1.0_f32]).unwrap();
        assert_close(mean(one.as_view().broadcast([18_000_000]), 0), &[1.0]);
    }
}

#[test]
fn an_integer_mean_neither_overflows_nor_rounds_down() {
    let (top, bottom) = (f64::from(i32::MAX), f64::from(i32::MIN));
    let values = [top, top, top - 1.0, bottom, bottom, bottom, -4.0, -4.0, 0.0, top, bottom, 0.0];
    on_each_device::<i32>(&[4, 3], &values, |x| assert_exact(mean(x, 1), &[top - 1.0, bottom, -2.0, 0.0]));
    on_each_device::<u32>(&[900], &[4e9], |x| assert_exact(onnx::reduce_mean(x, ReduceMean::new([])), &[4e9]));
}

#[test]
fn the_mean_of_finite_values_is_finite_and_keeps_tiny_ones() {
    let (top, tiny) = (f64::from(f32::MAX), 2f64.powi(-120));
    let values = [top, top, top, -top, -top, 0.0, tiny, tiny, 4.0 * tiny, 1e30, -1e30, 9.0, top, INF, top];
    on_each_device::<f32>(&[5, 3], &values, |x| assert_close(mean(x, 1), &[top, -top / 1.5, 2.0 * tiny, 3.0, INF]));
    on_each_device::<bf16>(&[500], &[2f64.powi(127)], |x| assert_close(mean(x, 0), &[2f64.powi(127)]));
    let values = [65504.0, 65504.0, INF, 1.0, INF, -INF, NAN, 1.0];
    on_each_device::<f16>(&[4, 2], &values, |x| assert_exact(mean(x, 1), &[65504.0, INF, NAN, NAN]));
}

#[test]
fn a_high_norm_does_not_overflow() {
    on_each_device::<f32>(&[1, 1, 2], &[-4096.0, 1.0], |x| {
        assert_within(&onnx::lp_pool(x, LpPool::new([2]).p(40)).unwrap(), &[4096.0], 1e-5);
    });
}

#[test]
fn empty_axes_have_defined_results() {
    on_each_device::<f32>(&[2, 0], &[], |x| {
        assert_exact(mean(x, 1), &[NAN; 2]);
        assert_exact(sum(x, 1), &[0.0; 2]);
        assert_exact(max(x, 0), &[]);
        assert_exact(softmax(x, 1), &[]);
        assert_exact(avg_pool1d(x.view([0, 2, 4]), 2), &[]);
    });
}

#[test]
fn a_constant_row_normalises_to_its_bias() {
    for len in [1, 3, 768, 40_001] {
        let values = [900.1, 0.7, -27.3, 54_321.7, 1e30, 0.0];
        let rows = values.map(|value| vec![value; len]).concat();
        on_each_device::<f32>(&[values.len(), len], &rows, |x| {
            let [weight, bias] = [3.0, 0.25].map(|value| Tensor::full(x.device(), [len], value).unwrap());
            assert_exact(layer_norm(x, &weight, &bias, 1e-12), &vec![0.25; rows.len()]);
        });
    }
}

#[test]
fn a_row_that_is_masked_or_not_finite_is_nan_at_every_length() {
    for len in [1, 2, 3, 4, 5, 300] {
        let (rows, expected) = ([-INF, NAN, INF].map(|value| vec![value; len]).concat(), vec![NAN; 3 * len]);
        on_each_device::<f32>(&[3, len], &rows, |x| {
            let ones = Tensor::full(x.device(), [len], 1.0).unwrap();
            assert_exact(softmax(x, -1), &expected);
            assert_exact(layer_norm(x, &ones, &ones, 1e-5), &expected);
            assert_exact(rms_norm(x, &ones, 1e-5), &expected);
        });
    }
}

#[test]
fn a_large_offset_does_not_spoil_softmax_or_layer_norm() {
    on_each_device::<f32>(&[4], &[10_001.0, 9_999.0], |x| {
        let share = 0.5 / (1.0 + (-2f64).exp());
        assert_close(softmax(x, 0), &[share, 0.5 - share].repeat(2));
        let ones = Tensor::from_slice(x.device(), [4], &[1.0; 4]).unwrap();
        assert_close(layer_norm(x, &ones, &ones, 3.0), &[1.5, 0.5].repeat(2));
    });
}
