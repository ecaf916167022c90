//! Threads that make several runs: along an axis with no window, or as a patch under windows that overlap.

use tile_core::prelude::*;
use tile_core::{Schedule, explain};
use tile_test_support::{gpus, save_launches};

#[tile_kernel(T = [f32, f16])]
fn pool<T: Float, N: Grid, H: Grid, W: Grid, C: Grid>(
    x: In<T, Rank<4>>,
    window: Window<(N, H, W, C)>,
    out: Out<T, (N, H, W, C)>,
) {
    out.store(x.windows(window).sum() + x.windows(window).max());
}

#[tile_kernel(T = [f32, f16])]
fn filter<T: Float, N: Grid, H: Grid, W: Grid, C: Grid>(
    x: In<T, Rank<4>>,
    window: Window<(N, H, W, C)>,
    weights: In<f32, (One, Tap, Tap, One)>,
    out: Out<T, (N, H, W, C)>,
) {
    out.store((x.windows(window) * weights.taps()).sum());
}

#[tile_kernel(T = [f32, f16])]
fn total<T: Float, Keep: Grid, Reduce: Whole>(x: In<T, (Keep, Reduce)>, out: Out<T, (Keep,)>) {
    out.store(x.load().sum::<Reduce>());
}

#[tile_kernel(T = [f32, f16])]
fn least<T: Float, Keep: Grid, Reduce: Whole>(x: In<T, (Keep, Reduce)>, out: Out<T, (Keep,)>) {
    out.store(x.load().min::<Reduce>());
}

#[tile_kernel(T = [f32, f16])]
fn add_to<T: Float, Row: Grid, Col: Grid>(x: In<T, (Row, Col)>, total: InOut<T, (Row, Col)>) {
    total.store(total.load() + x.load());
}

/// Small whole numbers, whose sums are exact in either type.
fn digit(at: usize) -> f64 {
    (at * at % 97 % 7) as f64
}

fn digits<T: Float, const N: usize>(device: &Device, shape: [usize; N]) -> Tensor<T> {
    Tensor::from_vec(device, shape, (0..shape.iter().product()).map(|at| T::from_f64(digit(at))).collect()).unwrap()
}

fn pinned(schedule: &str, launch: impl FnOnce() -> tile_core::Result<()>) {
    let (launched, launches) = explain(|| schedule.parse::<Schedule>().unwrap().pin(launch));
    launched.unwrap();
    save_launches(&launches);
}

fn values<T: Float>(tensor: &Tensor<T>) -> Vec<f64> {
    tensor.to_vec().unwrap().into_iter().map(|value| value.to_f64()).collect()
}

fn check_windows<T: Float>(shape: [usize; 4], [height, width]: [usize; 2], stride: usize, schedule: &str) {
    let window = Geometry::sliding([1, height, width, 1]).stride([1, stride, stride, 1]);
    let window = window.pad([0, height / 2, width / 2, 0]);
    let [_, rows, columns, channels] = shape;
    let outputs = [shape[0], rows.div_ceil(stride), columns.div_ceil(stride), channels];
    // The number and the value of each tap that is in the input.
    let taps = |at: usize| {
        let (pixel, channel) = (at / channels, at % channels);
        let (batch, row, column) =
            (pixel / outputs[2] / outputs[1], pixel / outputs[2] % outputs[1], pixel % outputs[2]);
        (0..height * width).filter_map(move |tap| {
            let row = (row * stride + tap / width).checked_sub(height / 2).filter(|&row| row < rows)?;
            let column = (column * stride + tap % width).checked_sub(width / 2).filter(|&column| column < columns)?;
            Some((tap, digit(((batch * rows + row) * columns + column) * channels + channel)))
        })
    };
    let each = |value: &dyn Fn(usize) -> f64| Vec::from_iter((0..outputs.iter().product()).map(value));
    let pooled = each(&|at| taps(at).map(|it| it.1).sum::<f64>() + taps(at).map(|it| it.1).fold(0.0, f64::max));
    let filtered = each(&|at| taps(at).map(|(tap, value)| digit(tap) * value).sum());
    for gpu in gpus() {
        let (x, mut out) = (digits::<T, 4>(gpu, shape), Tensor::<T>::zeros(gpu, outputs).unwrap());
        pinned(schedule, || pool::launch(gpu, &x, &window, &mut out));
        assert!(values(&out) == pooled, "the pool of {shape:?} on {gpu} under {schedule}");
        pinned(schedule, || filter::launch(gpu, &x, &window, &digits(gpu, [1, height, width, 1]), &mut out));
        assert!(values(&out) == filtered, "the filter of {shape:?} on {gpu} under {schedule}");
    }
}

#[test]
fn a_patch_may_overhang_both_sides_of_the_grid() {
    check_windows::<f32>([2, 7, 9, 4], [3, 3], 1, "direct:threads=64,run=4,rows=3,width=2");
    check_windows::<f16>([1, 9, 13, 3], [3, 5], 2, "direct:threads=64,rows=2,width=3");
    check_windows::<f16>([3, 5, 6, 6], [5, 3], 1, "direct:threads=64,run=2,rows=2,width=4");
}

#[test]
fn a_patch_takes_two_axes_of_a_volume_and_steps_along_the_third() {
    for (sizes, stride) in [([3, 3, 3, 1], 1), ([3, 3, 5, 1], 1), ([5, 3, 3, 1], 2)] {
        let window = Geometry::sliding(sizes).stride([stride, stride, stride, 1]).pad(sizes.map(|size| size / 2));
        let ([depth, height, width], channels) = ([7, 6, 9_usize].map(|side| side.div_ceil(stride)), 6);
        let pooled = |device| {
            let mut out = Tensor::<f16>::zeros(device, [depth, height, width, channels]).unwrap();
            pool::launch(device, &digits(device, [7, 6, 9, channels]), &window, &mut out).map(|()| values(&out))
        };
        let cpu = Device::cpu();
        let expected = pooled(&cpu).unwrap();
        for gpu in gpus() {
            pinned("direct:threads=64,run=2,rows=3,width=2", || pooled(gpu).map(|found| assert!(found == expected)));
        }
    }
}

#[test]
fn runs_need_not_divide_their_axis() {
    check_windows::<f32>([7, 1, 11, 1], [1, 3], 1, "direct:threads=64,chunk=3,depth=3");
    check_windows::<f16>([13, 1, 37, 1], [1, 5], 1, "direct:threads=64,run=2,chunk=5,depth=4");
    check_windows::<f16>([5, 4, 6, 3], [3, 3], 2, "direct:threads=64,depth=2");
}

/// A run past the end makes the first again, which must not add twice.
#[test]
fn each_run_updates_its_elements_once() {
    fn check<T: Float>([rows, columns]: [usize; 2], schedule: &str) {
        let sum = |at: usize| digit(at) + digit(at % columns * rows + at / columns);
        for gpu in gpus() {
            let (x, mut total) = (digits::<T, 2>(gpu, [columns, rows]), digits::<T, 2>(gpu, [rows, columns]));
            pinned(schedule, || add_to::launch(gpu, x.permute([1, 0]), &mut total));
            assert!(values(&total) == Vec::from_iter((0..rows * columns).map(sum)), "on {gpu} under {schedule}");
        }
    }
    for schedule in ["direct:threads=64,run=2,depth=4", "direct:threads=64,run=2,block=8,depth=2"] {
        for shape in [[5, 9], [37, 21], [19, 70]] {
            check::<f32>(shape, schedule);
            check::<f16>(shape, schedule);
        }
    }
}

/// Runs and steps load what lies beyond a row, and dead steps load the buffer's first elements.
#[test]
fn a_fold_takes_nothing_from_around_its_view() {
    fn check<T: Float>(order: [usize; 2], schedule: &str) {
        let (rows, columns, pitch) = (13, 21, 25);
        let is_inside = |at: usize| (1..=rows).contains(&(at / pitch)) && (1..=columns).contains(&(at % pitch));
        let value = |at| T::from_f64(if is_inside(at) { 1.0 + digit(at) } else { f64::NAN });
        let folded = |device| {
            let all = Tensor::from_vec(device, [rows + 2, pitch], (0..(rows + 2) * pitch).map(value).collect())?;
            let x = all.slice(0, 1..=rows).slice(1, 1..=columns).permute(order);
            let [mut sums, mut minima] = [0, 1].map(|_| Tensor::zeros(device, [[rows, columns][order[0]]]).unwrap());
            total::launch(device, &x, &mut sums)?;
            least::launch(device, x, &mut minima).map(|()| [values::<T>(&sums), values(&minima)])
        };
        let cpu = Device::cpu();
        let expected = folded(&cpu).unwrap();
        for gpu in gpus() {
            pinned(schedule, || folded(gpu).map(|found| assert_eq!(found, expected, "on {gpu} under {schedule}")));
        }
    }
    for (order, sizes) in [([0, 1], "chunk=4"), ([1, 0], "run=4")] {
        for schedule in [format!("direct:threads=64,{sizes}"), format!("cooperative:threads=64,{sizes},lanes=4")] {
            check::<f32>(order, &schedule);
            check::<f16>(order, &schedule);
        }
    }
}
