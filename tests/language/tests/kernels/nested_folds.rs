//! Folds inside folds, which need no memory for their results.

use tile_core::prelude::*;
use tile_core::{Error, explain};
use tile_test_support::{devices, gpus};

fn numbers(count: usize, seed: u64) -> Vec<f32> {
    let mut rng = fastrand::Rng::with_seed(seed);
    (0..count).map(|_| f32::from(rng.i8(..)) / 16.0).collect()
}

#[tile_kernel]
fn gravity<Body: Grid, Other: Whole, Axis: Whole>(
    bodies: In<f32, (Body, Axis)>,
    others: In<f32, (Other, Axis)>,
    out: Out<f32, (Body, Axis)>,
) {
    let towards = others.load() - bodies.load().to::<(Body, Other, Axis)>();
    let softened = (towards * towards).sum::<Axis>() + 0.01;
    out.store((towards / (softened * softened.sqrt())).sum::<Other>());
}

#[test]
fn gravity_agrees_with_plain_loops() {
    let places = numbers(300 * 3, 1);
    let pull = |index: usize, other: &[f32]| {
        let towards = [0, 1, 2].map(|axis| f64::from(other[axis] - places[index / 3 * 3 + axis]));
        towards[index % 3] / (towards.iter().map(|it| it * it).sum::<f64>() + 0.01).powf(1.5)
    };
    for device in devices() {
        let bodies = Tensor::from_slice(device, [300, 3], &places).unwrap();
        let mut out = Tensor::zeros(device, [300, 3]).unwrap();
        let (launched, explanations) = explain(|| gravity::launch(device, &bodies, &bodies, &mut out));
        launched.unwrap();
        assert!(explanations.iter().all(|explanation| explanation.temporaries.is_empty()));
        for (index, found) in out.to_vec().unwrap().into_iter().enumerate() {
            let pulls = || places.chunks(3).map(|other| pull(index, other));
            let (expected, size) = (pulls().sum::<f64>(), pulls().map(f64::abs).sum::<f64>());
            assert!((f64::from(found) - expected).abs() <= size * 1e-5, "{found} is not {expected} on {device}");
        }
    }
}

#[test]
fn gravity_of_65_536_bodies_has_no_temporary() {
    for device in gpus() {
        let (bodies, mut out) =
            (Tensor::zeros(device, [65_536, 3]).unwrap(), Tensor::zeros(device, [65_536, 3]).unwrap());
        let (planned, explanations) =
            explain(|| device.prepare(|| gravity::launch(device, &bodies, &bodies, &mut out)));
        planned.unwrap();
        assert_eq!(Vec::from_iter(explanations.iter().map(|explanation| explanation.temporaries.len())), [0]);
    }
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
