//! Folds inside folds, which need no memory for their results.

use std::ops::Range;
use tile_core::prelude::*;
use tile_core::{Error, View, explain};
use tile_test_support::{devices, gpus};

fn numbers(count: usize, seed: u64) -> Vec<f32> {
    let mut rng = fastrand::Rng::with_seed(seed);
    (0..count).map(|_| f32::from(rng.i8(..)) / 16.0).collect()
}

/// The picture is a view that repeats for each filter.
#[tile_kernel]
fn convolve<Filter: Grid, Channel: Whole, Row: Grid, Col: Grid>(
    picture: In<f32, Rank<4>>,
    window: Window<(Filter, Channel, Row, Col)>,
    weights: In<f32, (Filter, Channel, Tap, Tap)>,
    out: Out<f32, (Filter, Row, Col)>,
) {
    out.store((picture.windows(window) * weights.taps()).sum().sum::<Channel>());
}

#[test]
fn a_convolution_sums_over_taps_and_channels() {
    let [filters, channels, rows, columns] = [6, 8, 9, 11];
    let (picture, weights) = (numbers(channels * rows * columns, 2), numbers(filters * channels * 9, 3));
    // Every product and sum is exact.
    let output = |index: usize| {
        let (filter, row, column) = (index / (rows * columns), index / columns % rows, index % columns);
        let product = |tap: usize| {
            let row = (row + tap / 3 % 3).checked_sub(1).filter(|&row| row < rows)?;
            let column = (column + tap % 3).checked_sub(1).filter(|&column| column < columns)?;
            Some(picture[(tap / 9 * rows + row) * columns + column] * weights[filter * channels * 9 + tap])
        };
        (0..channels * 9).filter_map(product).sum::<f32>()
    };
    let expected = Vec::from_iter((0..filters * rows * columns).map(output));
    for device in devices() {
        let picture = Tensor::from_slice(device, [1, channels, rows, columns], &picture).unwrap();
        let weights = Tensor::from_slice(device, [filters, channels, 3, 3], &weights).unwrap();
        let mut out = Tensor::zeros(device, [filters, rows, columns]).unwrap();
        let repeated = picture.as_view().broadcast([filters, channels, rows, columns]);
        let window = Geometry::sliding([1, 1, 3, 3]).pad([0, 0, 1, 1]);
        let (launched, explanations) = explain(|| convolve::launch(device, repeated, window, &weights, &mut out));
        launched.unwrap();
        assert!(explanations.iter().all(|explanation| explanation.temporaries.is_empty()));
        assert_eq!(out.to_vec().unwrap(), expected, "on {device}");
    }
}

#[tile_kernel(T = [f32, f16])]
fn nearest<T: Num, N: Grid, K: Whole, D: Whole>(points: In<T, (N, D)>, rows: In<T, (K, D)>, out: Out<i32, (N,)>) {
    let offsets = points.load().cast::<f32>().to::<(N, One, D)>() - rows.load().cast::<f32>();
    out.store((offsets * offsets).sum::<D>().argmin::<K>());
}

#[tile_kernel]
fn nearest_bytes<N: Grid, K: Whole, D: Whole>(points: In<u8, (N, D)>, rows: In<u8, (K, D)>, out: Out<i32, (N,)>) {
    let offsets = points.load().cast::<i32>().to::<(N, One, D)>() - rows.load().cast::<i32>();
    out.store((offsets * offsets).sum::<D>().argmin::<K>());
}

type Search<T> = fn(&Device, View<T>, View<T>, &mut Tensor<i32>) -> tile_core::Result<()>;

/// The points are the `columns` of rows of `width`, and a shader must load `bytes` of them at once.
#[track_caller]
fn check_nearest<T: Element>(search: Search<T>, width: usize, columns: Range<usize>, bytes: usize) {
    let (points, rows, length, mut rng) = (410, 403, columns.len(), fastrand::Rng::with_seed(6));
    let [xs, ys] = [points * width, rows * length].map(|count| Vec::from_iter((0..count).map(|_| rng.i32(0..50))));
    let offset = |n: usize, k: usize, d: usize| xs[n * width + columns.start + d] - ys[k * length + d];
    let distance = |n, k| (0..length).map(|d| offset(n, k, d).pow(2)).sum::<i32>();
    let expected = Vec::from_iter((0..points).map(|n| (0..rows).min_by_key(|&k| distance(n, k)).unwrap() as i32));
    let vector = match bytes {
        16 => "array<vec4<u32>>",
        8 => "array<vec2<u32>>",
        _ => ", 1>>",
    };
    for device in gpus() {
        let [x, y] = [(&xs, [points, width]), (&ys, [rows, length])].map(|(values, shape)| {
            Tensor::from_vec(device, shape, values.iter().map(|&it| T::from_f64(it.into())).collect()).unwrap()
        });
        let mut out = Tensor::zeros(device, [points]).unwrap();
        let (launched, explanations) = explain(|| search(device, x.slice(1, columns.clone()), y.as_view(), &mut out));
        launched.unwrap();
        assert_eq!(out.to_vec().unwrap(), expected, "on {device}");
        let binding = explanations[0].modules[0].lines().find(|line| line.contains("points_buffer:")).unwrap();
        assert!(explanations[0].temporaries.is_empty() && binding.contains(vector), "{binding} on {device}");
    }
}

#[test]
fn an_inner_fold_loads_vectors_where_its_rows_start_on_them() {
    let floats: Search<f32> = |device, x, y, out| nearest::launch(device, x, y, out);
    check_nearest(floats, 16, 4..16, 16);
    check_nearest(floats, 16, 2..14, 8);
    check_nearest(floats, 16, 0..3, 4);
    check_nearest(floats, 17, 0..16, 4);
    check_nearest(floats, 132, 0..132, 16);
    let halves: Search<f16> = |device, x, y, out| nearest::launch(device, x, y, out);
    check_nearest(halves, 48, 8..48, 16);
    check_nearest(halves, 7, 0..7, 4);
    let bytes: Search<u8> = |device, x, y, out| nearest_bytes::launch(device, x, y, out);
    check_nearest(bytes, 32, 0..32, 16);
    check_nearest(bytes, 6, 0..6, 4);
}

/// What a loop with reductions carries stays in memory, and here that is a value for each pair.
#[tile_kernel]
fn pair_up<A: Whole, B: Whole>(a: In<f32, (A,)>, b: In<f32, (B,)>, out: Out<f32, (A,)>) {
    let mut pairs = a.load().to::<(A, B)>() * b.load();
    for _ in 0..40 {
        pairs /= pairs.sum::<A>();
    }
    out.store(pairs.max::<B>());
}

const LINE_OF_LOOP: u32 = line!() - 6;

#[test]
fn a_temporary_is_shown_with_its_bytes_and_its_line() {
    for device in gpus() {
        let launch = |count: usize| {
            let (x, mut out) = (Tensor::zeros(device, [count]).unwrap(), Tensor::zeros(device, [count]).unwrap());
            pair_up::launch(device, &x, &x, &mut out)
        };
        let (launched, explanations) = explain(|| launch(32));
        launched.unwrap();
        let largest = explanations[0].temporaries.iter().max_by_key(|temporary| temporary.bytes).unwrap();
        assert_eq!((largest.bytes, largest.line, largest.source), (4096, LINE_OF_LOOP as usize, "for _ in 0..40 {"));

        let error = launch(40_000).unwrap_err();
        assert!(matches!(error, Error::TooLarge { size: 6_400_000_000, .. }), "{error:?}");
        let message = error.to_string();
        let pieces = ["bytes", &format!("line {LINE_OF_LOOP}"), "for _ in 0..40"];
        assert!(pieces.iter().all(|piece| message.contains(piece)), "{message}");
    }
}

#[tile_kernel]
fn pair_up_briefly<A: Whole, B: Whole>(a: In<f32, (A,)>, b: In<f32, (B,)>, out: Out<f32, (A,)>) {
    let mut pairs = a.load().to::<(A, B)>() * b.load();
    for _ in 0..9 {
        pairs /= pairs.sum::<A>();
    }
    out.store(pairs.max::<B>());
}

#[test]
fn a_loop_of_few_turns_keeps_its_pairs_out_of_memory() {
    crate::check(
        &[1.0f32, 3.0],
        |device, x, out| pair_up_briefly::launch(device, x, x.slice(0, 0..1), out),
        &[0.25f32, 0.75],
    );
    for device in gpus() {
        let (x, mut out) = (Tensor::zeros(device, [40_000]).unwrap(), Tensor::zeros(device, [40_000]).unwrap());
        device.prepare(|| pair_up_briefly::launch(device, &x, &x, &mut out)).unwrap();
    }
}

/// Five window sums meet in `slope`, which two reductions then take apart again.
#[tile_kernel]
fn slopes<H: Whole, W: Whole>(x: In<i32, (H, W)>, y: In<i32, (H, W)>, total: Out<i32, ()>, squares: Out<i32, (H,)>) {
    let (xs, ys) = (x.around([1, 1]), y.around([1, 1]));
    let covariance = (xs * ys).sum() * xs.count() - xs.sum() * ys.sum();
    let slope = covariance - (xs * xs).sum() + x.load();
    total.store(slope.sum::<W>().sum::<H>());
    squares.store((slope * slope).sum::<W>());
}

/// The sum is needed by itself too, so it is handed on beside what the other three make.
#[tile_kernel]
fn spreads<H: Whole, W: Whole>(x: In<i32, (H, W)>, y: In<i32, (H, W)>, rows: Out<i32, (H,)>, columns: Out<i32, (W,)>) {
    let (xs, ys) = (x.around([1, 1]), y.around([1, 1]));
    rows.store(((xs.max() - ys.min()) * xs.count() + xs.sum()).sum::<W>());
    columns.store(xs.sum().max::<H>());
}

#[test]
fn results_that_meet_are_handed_on_as_one() {
    const SIDE: usize = 12;
    let [xs, ys] = [4, 5].map(|seed| Vec::from_iter(numbers(SIDE * SIDE, seed).into_iter().map(|it| it as i32)));
    let around = |index: usize| index.saturating_sub(1)..(index + 2).min(SIDE);
    let taps = |y: usize, x: usize| around(y).flat_map(move |y| around(x).map(move |x| y * SIDE + x));
    let sum = |y, x, of: &dyn Fn(usize) -> i32| taps(y, x).map(of).sum::<i32>();
    let slope = |y, x| {
        let covariance =
            sum(y, x, &|i| xs[i] * ys[i]) * sum(y, x, &|_| 1) - sum(y, x, &|i| xs[i]) * sum(y, x, &|i| ys[i]);
        covariance - sum(y, x, &|i| xs[i] * xs[i]) + xs[y * SIDE + x]
    };
    let spread = |y, x| {
        let (most, least) = (taps(y, x).map(|i| xs[i]).max().unwrap(), taps(y, x).map(|i| ys[i]).min().unwrap());
        (most - least) * sum(y, x, &|_| 1) + sum(y, x, &|i| xs[i])
    };
    let by_rows =
        |of: &dyn Fn(usize, usize) -> i32| Vec::from_iter((0..SIDE).map(|y| (0..SIDE).map(|x| of(y, x)).sum::<i32>()));
    let by_columns = Vec::from_iter((0..SIDE).map(|x| (0..SIDE).map(|y| sum(y, x, &|i| xs[i])).max().unwrap()));

    for device in devices() {
        let [x, y] = [&xs, &ys].map(|values| Tensor::from_slice(device, [SIDE, SIDE], values).unwrap());
        let mut total = Tensor::zeros(device, [0; 0]).unwrap();
        let [mut squares, mut rows, mut columns] = [(); 3].map(|()| Tensor::zeros(device, [SIDE]).unwrap());
        let (launched, explanations) = explain(|| {
            slopes::launch(device, &x, &y, &mut total, &mut squares)?;
            spreads::launch(device, &x, &y, &mut rows, &mut columns)
        });
        launched.unwrap();
        assert_eq!(total.to_vec().unwrap(), [by_rows(&slope).into_iter().sum::<i32>()], "on {device}");
        assert_eq!(squares.to_vec().unwrap(), by_rows(&|y, x| slope(y, x).pow(2)), "on {device}");
        assert_eq!((rows.to_vec().unwrap(), columns.to_vec().unwrap()), (by_rows(&spread), by_columns.clone()));
        for (explanation, words) in explanations.iter().zip([1, 2]) {
            let bytes = Vec::from_iter(explanation.temporaries.iter().map(|temporary| temporary.bytes as usize));
            assert_eq!((bytes, explanation.passes.len()), (vec![4 * words * SIDE * SIDE], 3), "on {device}");
        }
    }
}
