//! Weights that bring dimensions, and `dot` on windows, against plain loops.

use crate::products::{check_near, integers};
use tile_core::prelude::*;
use tile_core::{Lowering, Schedule};
use tile_test_support::{devices, gpus};

/// A convolution of pictures, whose square window has one stride, dilation and padding for both sides.
#[derive(Clone, Copy)]
struct Layer {
    /// The batch, channels, rows and columns.
    input: [usize; 4],
    groups: usize,
    /// Of each group.
    outputs: usize,
    size: usize,
    stride: usize,
    dilation: usize,
    pad: usize,
}

const SAME: Layer = Layer { input: [2, 5, 9, 11], groups: 1, outputs: 7, size: 3, stride: 1, dilation: 1, pad: 1 };

impl Layer {
    fn weights(self) -> [usize; 4] {
        [self.groups * self.outputs, self.input[1] / self.groups, self.size, self.size]
    }

    fn output(self) -> [usize; 4] {
        let side = |extent| (extent + 2 * self.pad - (self.size - 1) * self.dilation - 1) / self.stride + 1;
        [self.input[0], self.groups * self.outputs, side(self.input[2]), side(self.input[3])]
    }

    fn data(self) -> [Vec<f32>; 2] {
        [integers(self.input.iter().product(), 1), integers(self.weights().iter().product(), 2)]
    }

    /// It has size 1 along the first `plain` axes.
    fn geometry(self, plain: usize) -> Geometry {
        let axes = |first, last| [vec![first; plain], vec![last; 2]].concat();
        let sliding = Geometry::sliding(axes(1, self.size)).stride(axes(1, self.stride));
        sliding.dilation(axes(1, self.dilation)).pad(axes(0, self.pad))
    }

    /// Taps in the padding are skipped.
    fn expected(self, x: &[f32], w: &[f32]) -> Vec<f32> {
        let ([_, all, rows, columns], [_, channels, ..], [batch, outputs, height, width]) =
            (self.input, self.weights(), self.output());
        let sum = |index: usize| {
            let (n, o) = (index / width / height / outputs, index / width / height % outputs);
            let place = |output, tap, extent| {
                usize::checked_sub(output * self.stride + tap * self.dilation, self.pad).filter(|&at| at < extent)
            };
            let term = |tap: usize| {
                let channel = o / self.outputs * channels + tap / self.size / self.size;
                let row = place(index / width % height, tap / self.size % self.size, rows)?;
                let column = place(index % width, tap % self.size, columns)?;
                Some(
                    x[((n * all + channel) * rows + row) * columns + column] * w[o * channels * self.size.pow(2) + tap],
                )
            };
            (0..channels * self.size.pow(2)).filter_map(term).sum()
        };
        (0..batch * outputs * height * width).map(sum).collect()
    }
}

#[tile_kernel]
fn conv<N: Grid, O: Grid, C: Whole, H: Grid, W: Grid>(
    x: In<f32, Rank<4>>,
    window: Window<(N, C, H, W)>,
    weights: In<f32, (O, One, C, Tap, Tap)>,
    out: Out<f32, (N, O, H, W)>,
) {
    let sums: Tile<f32, (O, N, H, W)> = x.windows(window).dot::<C>(weights.taps());
    out.store(sums);
}

#[track_caller]
fn check_conv(layer: Layer, [x, w]: [Vec<f32>; 2]) {
    let [outputs, channels, size, _] = layer.weights();
    check_near(
        [&x, &w],
        |device, [x, w], out| {
            let w = w.view([outputs, 1, channels, size, size]);
            conv::launch(device, x.view(layer.input), layer.geometry(2), w, out.view_mut(layer.output()))
        },
        &layer.expected(&x, &w),
        0.0,
    );
}

#[test]
fn a_convolution_with_channels() {
    let strided = Layer { input: [1, 3, 25, 23], outputs: 17, stride: 2, dilation: 2, pad: 6, ..SAME };
    let one_output = Layer { input: [3, 4, 3, 3], pad: 0, ..SAME };
    for layer in [SAME, strided, one_output, Layer { size: 1, pad: 0, ..SAME }, Layer { outputs: 1, ..SAME }] {
        check_conv(layer, layer.data());
    }
}

#[test]
fn a_skipped_tap_does_not_meet_an_infinite_weight() {
    let [mut x, mut w] = SAME.data().map(|lanes| vec![1.0; lanes.len()]);
    (x[40], w[0]) = (f32::NAN, f32::INFINITY);
    assert!(SAME.expected(&x, &w)[0].is_finite());
    check_conv(SAME, [x, w]);
}

#[tile_kernel]
fn clamped<O: Grid, C: Whole, W: Grid>(
    x: In<f32, Rank<2>>,
    window: Window<(C, W)>,
    weights: In<f32, (O, C, Tap)>,
    out: Out<f32, (O, W)>,
) {
    out.store(x.windows(window).border(Border::Clamp).dot::<C>(weights.taps()));
}

#[test]
fn a_border_around_an_empty_view_brings_in_zeros() {
    let (ones, window) = ([1.0; 60], Geometry::sliding([1, 3]).pad([0, 4]));
    for device in gpus() {
        let [x, weights] = [[5, 12], [4, 15]].map(|shape| Tensor::from_slice(device, shape, &ones).unwrap());
        let mut out = Tensor::from_slice(device, [4, 6], &ones[..24]).unwrap();
        let launch = || clamped::launch(device, x.slice(1, 3..3), &window, weights.view([4, 5, 3]), &mut out);
        Schedule::from(Lowering::Contraction).pin(launch).unwrap();
        assert_eq!(out.to_vec().unwrap(), [0.0; 24], "on {device}");
    }
}

#[tile_kernel]
fn grouped<N: Grid, O: Grid, C: Whole, D: Grid, H: Grid, W: Grid>(
    x: In<f32, Rank<5>>,
    window: Window<(N, C, D, H, W)>,
    weights: In<f32, (O, N, C, Tap, Tap, Tap)>,
    out: Out<f32, (N, O, D, H, W)>,
) {
    out.store(x.windows(window).border(Border::Constant(0.0)).dot::<C>(weights.taps()));
}

#[test]
fn a_batch_and_its_groups_are_one_dimension() {
    let layer = Layer { input: [2, 12, 9, 11], groups: 3, ..SAME };
    let ([x, w], [.., height, width]) = (layer.data(), layer.output());
    check_near(
        [&x, &w],
        |device, [x, w], out| {
            let w = w.view([1, 3, 7, 4, 1, 3, 3]).broadcast([2, 3, 7, 4, 1, 3, 3]).permute([2, 0, 1, 3, 4, 5, 6]);
            let out = out.view_mut([6, 7, 1, height, width]);
            grouped::launch(
                device,
                x.view([6, 4, 1, 9, 11]),
                layer.geometry(3),
                w.group(&[&[0], &[1, 2], &[3], &[4], &[5], &[6]]),
                out,
            )
        },
        &layer.expected(&x, &w),
        0.0,
    );
}

/// The windows have `O` from the first weights on, whatever is done to them.
#[tile_kernel]
fn filter_bank<O: Grid, N: Grid>(
    x: In<f32, (N,)>,
    bank: In<f32, (O, Tap)>,
    shared: In<f32, (Tap,)>,
    out: Out<f32, (O, N)>,
) {
    let near = x.around([1]);
    let filtered: Windows<f32, (O, N)> = near + near.zip::<f32>(bank.taps()).map(|(x, w)| x * w) * shared.taps();
    out.store(filtered.max() + 100.0 * filtered.at([0, -1]) + near.count().cast::<f32>());
}

#[test]
fn windows_keep_a_dimension_that_weights_bring() {
    let (x, bank, shared) = (integers(10, 1), integers(4 * 3, 2), integers(3, 3));
    let output = |index: usize| {
        let tap = |tap: usize| {
            Some(x.get((index % 10 + tap).checked_sub(1)?)? * (1.0 + bank[index / 10 * 3 + tap] * shared[tap]))
        };
        let taps = || (0..3).filter_map(tap);
        taps().fold(f32::MIN, f32::max) + 100.0 * tap(0).unwrap_or(0.0) + taps().count() as f32
    };
    check_near(
        [&x, &bank, &shared],
        |device, [x, bank, shared], out| {
            filter_bank::launch(device, x, bank.view([4, 3]), shared, out.view_mut([4, 10]))
        },
        &Vec::from_iter((0..40).map(output)),
        0.0,
    );
}

#[test]
fn weights_that_do_not_fit_the_window_are_refused() {
    for device in devices() {
        let (x, w) = (Tensor::zeros(device, SAME.input).unwrap(), Tensor::zeros(device, [7, 1, 5, 3, 2]).unwrap());
        let mut out = Tensor::zeros(device, SAME.output()).unwrap();
        let error = conv::launch(device, &x, SAME.geometry(2), &w, &mut out).unwrap_err().to_string();
        assert!(error.contains("`weights`") && error.contains("3 along axis 4"), "{error}");

        let (layer, w) = (Layer { size: 4, ..SAME }, Tensor::zeros(device, [7, 5, 2, 4, 2]).unwrap());
        let (w, mut out) =
            (w.as_view().group(&[&[0], &[], &[1], &[3], &[2, 4]]), Tensor::zeros(device, layer.output()).unwrap());
        let error = conv::launch(device, &x, layer.geometry(2), w, &mut out).unwrap_err().to_string();
        assert!(error.contains("grouped axis of `weights`"), "{error}");
    }
}
