//! A convolution's gradients: a transposed convolution for its input, and for its weights a convolution of the input by
//! the gradient.

use super::{of_result, wanted};
use crate::product::conv::{SPATIAL, by_groups, convolve};
use crate::product::views::padded;
use crate::{Conv, sum_into};
use tile_core::prelude::*;
use tile_core::{Kernel, Result, Shape, View, ViewMut};

pub(super) fn kernels() -> Vec<&'static Kernel> {
    vec![conv_backward::kernel()]
}

/// `N` is batch and group, and `C` and `O` are the channels of one group.
#[tile_kernel(T = [f32, f16, bf16])]
fn conv_backward<T: Float, N: Grid, C: Grid, O: Whole, D: Grid, H: Grid, W: Grid>(
    grad: In<T, Rank<5>>,
    window: Window<(N, O, D, H, W)>,
    weight: In<T, (C, N, O, Tap, Tap, Tap)>,
    grad_x: Out<T, (N, C, D, H, W)>,
) {
    grad_x.store(grad.transposed_windows(window).border(Border::Constant(0.0)).dot::<O>(weight.taps()));
}

/// Of [`conv1d`](crate::conv1d), [`conv2d`](crate::conv2d) and [`conv3d`](crate::conv3d). With only `grad_x` it is PyTorch's
/// `conv_transpose` of `grad`, and `x` gives just the shape.
pub fn conv<'g, 'a, 'w, T: Float, const D: usize>(
    grad: impl Into<View<'g, T>>,
    x: impl Into<View<'a, T>>,
    weight: impl Into<View<'w, T>>,
    conv: Conv<D>,
    grad_x: Option<ViewMut<T>>,
    grad_weight: Option<ViewMut<T>>,
    grad_bias: Option<ViewMut<T>>,
) -> Result<()> {
    let (x, weight) = (x.into(), weight.into());
    let (input, filters) = (x.shape()?, weight.shape()?);
    let (geometry, shape) = conv.over(input, filters)?;
    let [pictures, taps, results] = conv.by_group(input, filters, shape);
    let grad = of_result("grad", grad, shape)?.reshape(&results);
    let (grad_x, grad_weight) = (wanted("x", grad_x, input)?, wanted("weight", grad_weight, filters)?);
    if let Some(grad_bias) = wanted("bias", grad_bias, Shape::new(&filters[..1])?)? {
        sum_into(grad.clone(), [0, 3, 4, 5], grad_bias.reshape(&results[1..3]))?;
    }
    if let Some(grad_x) = grad_x {
        let weight = weight.reshape(&taps).permute([0, 1, 3, 2, 4, 5, 6]);
        by_groups(grad.clone(), weight, grad_x.reshape(&pictures), |_, grad, weight, grad_x| {
            conv_backward::launch(grad.device(), grad, &geometry, weight, grad_x)
        })?;
    }
    let Some(grad_weight) = grad_weight else { return Ok(()) };
    // Taps and outputs change places, and so do the batch and the channels.
    let (x, geometry) = exchanged(x.reshape(&pictures), &conv, &taps[4..], &results[3..]);
    let grad = grad.reshape([&results[..2], &[1], &results[2..]].concat()).permute([1, 2, 3, 0, 4, 5, 6]);
    let grad_weight = grad_weight.reshape(&taps[1..]).permute([0, 2, 1, 3, 4, 5]);
    convolve(x.permute([1, 2, 0, 3, 4, 5]), &geometry, grad, None, grad_weight)
}

/// A window for each of `taps`, of the inputs that it meets at all the `outputs`, and as much of `x` as those reach.
fn exchanged<'a, T: Float, const D: usize>(
    mut x: View<'a, T>,
    conv: &Conv<D>,
    taps: &[usize],
    outputs: &[usize],
) -> (View<'a, T>, Geometry) {
    let ([stride, dilation], mut ends) =
        ([conv.stride, conv.dilation].map(|it| padded(&it, SPATIAL)), [[0; SPATIAL + 2]; 2]);
    let extents = x.shape().map_or(Vec::new(), |shape| shape[3..].to_vec());
    for (axis, &extent) in extents.iter().enumerate().skip(SPATIAL - D) {
        let reach = (taps[axis] - 1) * dilation[axis] + (outputs[axis] - 1) * stride[axis] + 1;
        let before = conv.padding[axis + D - SPATIAL].min(reach);
        let inside = extent.min(reach - before);
        (ends[0][2 + axis], ends[1][2 + axis]) = (before, reach - before - inside);
        x = x.slice(3 + axis, ..inside);
    }
    let [size, stride, dilation] = [outputs, &dilation, &stride].map(|it| padded(it, SPATIAL + 2));
    (x, Geometry::sliding(size).stride(stride).dilation(dilation).pad_ends(ends[0], ends[1]))
}
