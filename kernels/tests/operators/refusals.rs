//! A bad argument gives an error that names it, its value and what is allowed.

use std::fmt::Debug;
use tile_core::{Device, Element, Result, Tensor};
use tile_kernels::onnx::{self, AutoPad, AveragePool, LpPool};
use tile_kernels::*;

fn zeros<T: Element>(shape: &[usize]) -> Tensor<T> {
    Tensor::zeros(&Device::cpu(), shape).unwrap()
}

#[track_caller]
fn refused(result: Result<impl Debug>, message: &str) {
    assert_eq!(result.unwrap_err().to_string(), message);
}

#[test]
fn pools() {
    let (x, pool) = (&zeros::<f32>(&[2, 3, 5, 5]), AvgPool::new([3, 3]));
    refused(avg_pool2d(x, [2, 0]), "kernel is [2, 0], but must be from 1 to 2147483647 on every axis");
    refused(avg_pool2d(x, pool.stride(0)), "stride is [0, 0], but must be from 1 to 2147483647 on every axis");
    refused(avg_pool2d(x, pool.padding([2, 1])), "padding is [2, 1], but must be at most half the kernel, [1, 1]");
    refused(avg_pool2d(x, pool.divisor_override(0)), "divisor_override is 0, but must be other than 0");
    refused(
        avg_pool2d(x, AvgPool::new([8, 2]).padding(1)),
        "kernel is [8, 2], but must be within the padded input, [7, 7]",
    );
    refused(
        max_pool2d(x, MaxPool::new([2, 2]).dilation([1, 0])),
        "dilation is [1, 0], but must be from 1 to 2147483647 on every axis",
    );
    refused(
        max_pool2d(x, MaxPool::new([2, 2]).dilation(5)),
        "kernel is [2, 2], but must be within the padded input, [5, 5], when spread by dilation [5, 5]",
    );
    refused(
        adaptive_avg_pool1d(x, 2),
        "the shape of `x` is [2, 3, 5, 5], but must be [N, C, spatial…] or [C, spatial…] with 1 spatial axis",
    );
    refused(
        avg_pool1d(&zeros::<f32>(&[1, 2, 0]), 1),
        "the shape of `x` is [1, 2, 0], but must be at least 1 on every spatial axis",
    );
}

#[test]
fn onnx_pools() {
    let (x, pool) = (&zeros::<f32>(&[2, 3, 5, 5]), || AveragePool::new([3, 3]));
    refused(onnx::average_pool(x, AveragePool::new([])), "kernel_shape is [], but must be of 1 to 4 entries");
    refused(onnx::average_pool(x, pool().strides([1])), "strides is [1], but must be of length 2, as kernel_shape is");
    refused(
        onnx::average_pool(x, pool().pads([1, 2])),
        "pads is [1, 2], but must be of length 4: each axis's beginning, then each axis's end",
    );
    refused(
        onnx::average_pool(x, pool().pads([1, 0, 0, 0]).auto_pad(AutoPad::Valid)),
        "pads is [1, 0, 0, 0], but must be left out when auto_pad is set",
    );
    refused(onnx::lp_pool(x, LpPool::new([2, 2]).p(0)), "p is 0, but must be at least 1");
    refused("SAME".parse::<AutoPad>(), "auto_pad is \"SAME\", but must be NOTSET, SAME_UPPER, SAME_LOWER or VALID");
}

#[test]
fn reductions() {
    let (x, empty) = (&zeros::<f32>(&[4, 5, 6]), &zeros::<i32>(&[2, 0]));
    refused(mean(x, 3), "axis is 3, but must be from -3 to 2 for a tensor of shape [4, 5, 6]");
    refused(sum(x, [0, -4]), "axes is [0, -4], but must be from -3 to 2 for a tensor of shape [4, 5, 6]");
    refused(mean(x, [1, -2]), "axes is [1, -2], but must be a list without repeats; it has axis 1 twice");
    let nothing =
        |of| format!("the shape of `x` is [2, 0], but must be at least 1 along axis 1, as there is no {of} of nothing");
    refused(mean(empty, 1), &nothing("integer mean"));
    refused(min(empty, 1), &nothing("min"));
    refused(argmax(empty, -1), &nothing("argmax"));
}

#[test]
fn rows() {
    let (x, weight) = (&zeros::<f32>(&[2, 3, 4]), &zeros::<f32>(&[4]));
    refused(transpose(x), "the shape of `x` is [2, 3, 4], but must be of rank 2");
    refused(rms_norm(x, weight, -1.0), "eps is -1.0, but must be finite and at least 0");
    refused(
        layer_norm(x, weight, &zeros::<f32>(&[3]), 0.0),
        "the shape of `bias` is [3], but must be [4], as the last axis of `x` is",
    );
}

#[test]
fn outputs() {
    let x = &zeros::<f32>(&[1, 2, 4, 4]);
    refused(
        avg_pool2d_into(x, 2, &mut zeros::<f32>(&[2, 2, 2])),
        "the shape of `out` is [2, 2, 2], but must be [1, 2, 2, 2], the shape of the result",
    );
    refused(
        max_pool2d_with_indices_into(x, 4, &mut zeros::<f32>(&[1, 2, 1, 1]), &mut zeros::<i32>(&[2])),
        "the shape of `indices` is [2], but must be [1, 2, 1, 1], the shape of the result",
    );
}

#[test]
fn products() {
    let of = zeros::<f32>;
    let (x, weight) = (&of(&[5, 2, 3]), &of(&[4, 3]));
    refused(matmul(x, weight), "the shape of `other` is [4, 3], but must be […, 3, N] or [3], as `x` is [5, 2, 3]");
    refused(matmul(x, &of(&[])), "the shape of `other` is [], but must be […, 3, N] or [3], as `x` is [5, 2, 3]");
    refused(matmul(&of(&[]), x), "the shape of `x` is [], but must be of rank 1 or more");
    refused(
        matmul(x, &of(&[2, 3, 1])),
        "the shape of `other` is [2, 3, 1], but must be one whose batch axes broadcast with [5], as `x` is [5, 2, 3]",
    );
    refused(
        linear(x, &of(&[3, 4]), None, None),
        "the shape of `weight` is [3, 4], but must be [N, 3], as `x` is [5, 2, 3]",
    );
    refused(
        linear(x, weight, Some(of(&[3]).as_view()), None),
        "the shape of `bias` is [3], but must be [4], as `weight` is [4, 3]",
    );
    refused(
        linear_into(x, weight, None, None, &mut of(&[10, 4])),
        "the shape of `out` is [10, 4], but must be [5, 2, 4], the shape of the result",
    );
}

#[test]
fn convolutions() {
    let of = zeros::<f32>;
    let conv = |weight: &[usize], options| conv2d(&of(&[1, 4, 5, 5]), &of(weight), None, options);
    let plain = Conv::new();
    refused(
        conv(&[6, 3, 3, 3], plain),
        "the shape of `weight` is [6, 3, 3, 3], but must be [O, 4, H, W] with at least one tap, as `x` is [1, 4, 5, 5]",
    );
    refused(
        conv(&[6, 4, 3, 3], plain.dilation([1, 3])),
        "the shape of `weight` is [6, 4, 3, 3], but must be one whose kernel fits the input with padding [0, 0] and \
         dilation [1, 3], as `x` is [1, 4, 5, 5]",
    );
    refused(
        conv(&[5, 2, 3, 3], plain.groups(2)),
        "the shape of `weight` is [5, 2, 3, 3], but must be a multiple of groups, 2, along axis 0",
    );
    refused(
        conv(&[6, 1, 3, 3], plain.groups(3)),
        "groups is 3, but must be a divisor of the 4 channels, as `x` is [1, 4, 5, 5]",
    );
    refused(conv(&[6, 4, 3, 3], plain.stride(0)), "stride is [0, 0], but must be from 1 to 2147483647 on every axis");
}

#[test]
fn attentions() {
    let of = zeros::<f32>;
    let (query, key) = (&of(&[2, 4, 3, 8]), &of(&[2, 2, 5, 8]));
    let with_key = |shape: &[usize], allowed: &str| {
        let message = format!("the shape of `key` is {shape:?}, but must be {allowed}, as `query` is [2, 4, 3, 8]");
        refused(attention(query, &of(shape), &of(shape), None, Attention::new()), &message);
    };
    with_key(&[2, 2, 5, 7], "8 along its last axis");
    with_key(&[2, 3, 5, 8], "one whose heads divide 4");
    with_key(&[3, 2, 5, 8], "one whose batch axes broadcast with [2]");
    refused(
        attention(query, key, &of(&[2, 2, 4, 8]), None, Attention::new()),
        "the shape of `value` is [2, 2, 4, 8], but must be that of `key`, [2, 2, 5, 8], but for the last axis",
    );
    refused(
        attention(query, key, key, Some(of(&[2, 3, 5]).as_view()), Attention::new()),
        "the shape of `mask` is [2, 3, 5], but must be one that broadcasts to the scores, [2, 4, 3, 5]",
    );
    refused(attention(query, key, key, None, Attention::new().scale(f32::NAN)), "scale is NaN, but must be finite");
    refused(
        attention(&of(&[8]), key, key, None, Attention::new()),
        "the shape of `query` is [8], but must be […, heads, length, D], of rank 2 to 7",
    );
}
