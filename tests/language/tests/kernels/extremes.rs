//! Maxima and minima, which take an input twice in place of a mask, and are stored with no rounding.

use tile_core::prelude::*;
use tile_core::{Schedule, explain};
use tile_test_support::{devices, gpus, save_launches};

#[tile_kernel]
fn lowest<H: Grid, W: Grid>(x: In<bf16, Rank<2>>, window: Window<(H, W)>, out: Out<bf16, (H, W)>) {
    out.store(x.windows(window).min());
}

#[test]
fn a_window_takes_no_input_that_it_does_not_hold() {
    let (height, width) = (6, 8);
    let value = |row: usize, column: usize| (row * 29 + column * 13) as f32 % 23.0;
    let values = Vec::from_iter((0..height * width).map(|at| bf16::from_f32(value(at / width, at % width))));
    // With a dilation, or with a window that is all padding, the input at the edge is not the window's.
    for (size, dilation, pad) in [(3, 1, 1), (3, 1, 2), (2, 1, 2), (2, 2, 1), (3, 3, 2)] {
        let window = Geometry::sliding([size, 1]).dilation([dilation, 1]).pad([pad, 0]);
        let rows = height + 2 * pad - (size - 1) * dilation;
        let expected = (0..rows * width).map(|at| {
            let taps = (0..size).filter_map(|tap| (at / width + tap * dilation).checked_sub(pad));
            let held = taps.filter(|&row| row < height).map(|row| value(row, at % width));
            bf16::from_f32(held.fold(f32::INFINITY, f32::min))
        });
        let expected = Vec::from_iter(expected);
        for gpu in gpus() {
            let x = Tensor::from_slice(gpu, [height, width], &values).unwrap();
            let mut out = Tensor::zeros(gpu, [rows, width]).unwrap();
            let schedule: Schedule = "direct:threads=64,run=4".parse().unwrap();
            let (launched, launches) = explain(|| schedule.pin(|| lowest::launch(gpu, &x, &window, &mut out)));
            launched.unwrap();
            save_launches(&launches);
            assert_eq!(out.to_vec().unwrap(), expected, "{window:?} on {gpu}");
        }
    }
}

#[tile_kernel]
fn floored<N: Grid>(
    x: In<bf16, (N,)>,
    finer: In<f16, (N,)>,
    by_zero: Out<bf16, (N,)>,
    by_constant: Out<bf16, (N,)>,
    by_finer: Out<bf16, (N,)>,
) {
    by_zero.store(x.load().maximum(0.0));
    by_constant.store(x.load().maximum(1.007));
    by_finer.store(x.load().maximum(finer.load()));
}

#[test]
fn a_choice_is_rounded_if_one_side_is_finer_than_its_output() {
    let (values, floor) = ([-2.0, 3.5, f32::INFINITY, f32::NAN], 1.007);
    let shown = |values: &[bf16]| format!("{values:?}");
    for device in devices() {
        let x = Tensor::from_slice(device, [4], &values.map(bf16::from_f32)).unwrap();
        let finer = Tensor::full(device, [4], f16::from_f32(floor)).unwrap();
        let [mut a, mut b, mut c] = [(); 3].map(|()| Tensor::zeros(device, [4]).unwrap());
        floored::launch(device, &x, &finer, &mut a, &mut b, &mut c).unwrap();
        for (out, least) in [(a, 0.0), (b, floor), (c, floor)] {
            let expected = values.map(|value| bf16::from_f32(if value < least { least } else { value }));
            assert_eq!(shown(&out.to_vec().unwrap()), shown(&expected), "on {device}");
        }
    }
}
