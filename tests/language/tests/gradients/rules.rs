//! What finite differences cannot judge: corners, stopped gradients and an author's own derivatives.

use crate::{assert_close, random, vector, written};
use tile_core::check_gradient;
use tile_core::prelude::*;
use tile_test_support::devices;

#[tile_kernel(gradient)]
fn corners<N: Whole>(x: In<f32, (N,)>, window: Window<(N,)>, kind: i32, out: Out<f32, (N,)>) {
    let own = x.load();
    out.store(match kind {
        0 => own.max::<N>().to::<(N,)>(),
        1 => x.windows(window).max(),
        2 => x.windows(window).border(Border::Clamp).max(),
        3 => own.cummax::<N>(),
        4 => own.maximum(0.0) + own.abs(),
        _ => own.map(|x| if x > 0.0 { x.ln() } else { 0.0 }),
    });
}

#[test]
fn a_corner_has_the_documented_slope() {
    let expected = [
        [0.0, 7.5, 7.5, 0.0],
        [0.0, 7.0, 8.0, 0.0],
        [0.0, 7.0, 8.0, 0.0],
        [1.0, 2.0, 12.0, 0.0],
        [0.0, 4.0, 8.0, -8.0],
        [0.0, 1.0, 2.0, 0.0],
    ];
    for device in devices() {
        let (x, dy) = (vector(device, &[0.0, 2.0, 2.0, -1.0]), vector(device, &[1.0, 2.0, 4.0, 8.0]));
        let window = Geometry::sliding([3]).pad([1]);
        for (kind, expected) in (0..).zip(expected) {
            assert_close(
                &written(device, &[4], |dx| corners::backward(device, &x, &window, kind, &dy, dx)),
                &expected,
                1e-6,
            );
        }
    }
}

const LEVELS: f32 = 4.0;
const SLOPE: f32 = 0.5;

#[tile_fn(backward = straight_through)]
fn quantized(x: f32) -> f32 {
    (x * LEVELS).round() / LEVELS
}

#[tile_fn]
fn straight_through(_x: f32, _result: f32, gradient: f32) -> f32 {
    gradient * SLOPE
}

#[tile_fn]
fn twice_quantized(x: f32) -> f32 {
    quantized(2.0 * x)
}

#[tile_kernel(gradient)]
fn stopped<N: Grid>(x: In<f32, (N,)>, unused: In<f32, (N,)>, out: Out<f32, (N,)>) {
    let own = x.load();
    let near = x.around([1]).map(twice_quantized).sum();
    out.store(own * own.stop_gradient() + own.map(|x| x.stop_gradient()) + near + unused.load().floor());
}

#[test]
fn an_author_stops_a_gradient_or_gives_one() {
    for device in devices() {
        let (x, dy) = (vector(device, &[1.0, 2.0, 3.0]), vector(device, &[1.0, 10.0, 100.0]));
        assert_eq!(written(device, &[3], |dx| stopped::backward(device, &x, &x, &dy, dx, None)), [12.0, 131.0, 410.0]);
        assert_eq!(written(device, &[3], |other| stopped::backward(device, &x, &x, &dy, None, other)), [0.0; 3]);
    }
}

#[tile_fn(backward = softmax_backward)]
fn softmax<D: Whole>(x: Tile<f32, (D,)>, scales: Tile<f32, (D,)>) -> Tile<f32, (D,)> {
    let e = (x * scales).exp().stop_gradient();
    e / e.sum::<D>()
}

#[tile_fn]
fn softmax_backward<D: Whole>(
    x: Tile<f32, (D,)>,
    scales: Tile<f32, (D,)>,
    y: Tile<f32, (D,)>,
    gradient: Tile<f32, (D,)>,
) -> (Tile<f32, (D,)>, Tile<f32, (D,)>) {
    let inner = y * (gradient - (gradient * y).sum::<D>());
    (inner * scales, inner * x)
}

#[tile_kernel(gradient)]
fn scaled_softmax<Row: Grid, Col: Whole>(x: In<f32, (Row, Col)>, scales: In<f32, (Col,)>, out: Out<f32, (Row, Col)>) {
    out.store(softmax(x.load(), scales.load()));
}

#[test]
fn a_function_on_tiles_has_its_own_gradient_summed_over_its_batch() {
    for device in devices() {
        let (x, scales) = (random(device, &[3, 4], 1), random(device, &[4], 2));
        let checks = [
            check_gradient(
                &x,
                [3, 4],
                |x, y| scaled_softmax::launch(device, x, &scales, y),
                |dy, dx| scaled_softmax::backward(device, &x, &scales, dy, Some(dx), None),
            ),
            check_gradient(
                &scales,
                [3, 4],
                |scales, y| scaled_softmax::launch(device, &x, scales, y),
                |dy, ds| scaled_softmax::backward(device, &x, &scales, dy, None, Some(ds)),
            ),
        ];
        assert!(checks.iter().all(|check| check.as_ref().unwrap().error < 1e-3), "{checks:?}");
    }
}

#[test]
fn the_checker_finds_a_wrong_gradient() {
    let device = &Device::cpu();
    let (x, dx) = (vector(device, &[1.0, 2.0, 3.0]), |dy: &Tensor<f32>, _: ViewMut<f32>| dy.to_vec().map(drop));
    let forward = |x: &Tensor<f32>, y: &mut Tensor<f32>| corners::launch(device, x, Geometry::sliding([1]), 5, y);
    let missing = check_gradient(&x, [3], forward, dx).unwrap();
    assert!(missing.gradient == 0.0 && missing.error > 0.9, "{missing:?}");
    let unfinished = check_gradient(&x, [3], forward, |_, mut dx| dx.fill(f32::NAN)).unwrap();
    assert_eq!(unfinished.error, f32::INFINITY);

    let at_corner = vector(device, &[0.0, 1.0]);
    let (kind, window) = (4, Geometry::sliding([1]));
    let forward = |x: &Tensor<f32>, y: &mut Tensor<f32>| corners::launch(device, x, &window, kind, y);
    let check = check_gradient(&at_corner, [2], forward, |dy, dx| {
        corners::backward(device, &at_corner, &window, kind, dy, Some(dx))
    });
    assert!(check.unwrap().error < 1e-3);
    let error = check_gradient(&vector(device, &[]), [0], forward, dx).unwrap_err();
    assert_eq!(error.to_string(), "the shape of `x` is [0], but must be one with an element to check");
}

/// What the random programs lack: a border that a flag chooses, a cast of taps, and positions and integers in a gradient.
#[tile_kernel(gradient)]
fn assorted<N: Whole>(x: In<f32, (N,)>, weights: In<f32, (Tap,)>, pads: bool, out: Out<f32, (N,)>) {
    let taps = if pads { x.around([1]).border(Border::Constant(2.0)) } else { x.around([1]) };
    let (_, position) = x.around([1]).border(Border::Wrap).argmax(Nan::Propagate);
    let rounded = x.around([1]).map(|x| (8.0 * x).round()).cast::<f16>() * weights.taps();
    let bits = position.map(|it| (it as u32 * 7).count_ones() as i64 * 3 - 2).cast::<f32>()
        + x.load().argmin::<N>().cast::<f32>();
    out.store((taps * weights.taps()).map(|it| it.sin()).sum() * bits + rounded.sum());
}

#[test]
fn a_gradient_can_need_any_value_of_its_kernel() {
    for (device, pads) in devices().iter().zip([true, false, true]) {
        let (x, weights) = (vector(device, &[0.5, -0.25, 1.0, 0.125, -1.0]), random(device, &[3], 3));
        let checks = [
            check_gradient(
                &x,
                [5],
                |x, y| assorted::launch(device, x, &weights, pads, y),
                |dy, dx| assorted::backward(device, &x, &weights, pads, dy, Some(dx), None),
            ),
            check_gradient(
                &weights,
                [5],
                |weights, y| assorted::launch(device, &x, weights, pads, y),
                |dy, dw| assorted::backward(device, &x, &weights, pads, dy, None, Some(dw)),
            ),
        ];
        assert!(checks.iter().all(|check| check.as_ref().unwrap().error < 1e-3), "{checks:?}");
    }
}

#[tile_kernel(gradient)]
fn gentle_square<N: Grid>(x: In<f32, (N,)>, out: Out<f32, (N,)>) {
    out.store(tile_test_language::gently(x.load() * x.load()));
}

#[test]
fn a_function_keeps_its_backward_in_another_crate() {
    for device in devices() {
        let (x, dy) = (vector(device, &[3.0, 1.0]), vector(device, &[1.0, 2.0]));
        assert_eq!(written(device, &[2], |dx| gentle_square::backward(device, &x, &dy, dx)), [3.0, 2.0]);
        assert_eq!(written(device, &[2], |dx| tile_test_language::dilate::backward(device, &x, &dy, dx)), [1.5, 0.0]);
    }
}

#[tile_kernel(gradient)]
fn guarded_roots<M: Grid, N: Grid>(x: In<f32, (M, One)>, y: In<f32, (N,)>, out: Out<f32, (M, N)>) {
    out.store(x.load().zip(y.load()).map(|(x, y)| if x > 0.0 { x.sqrt() * y } else { 0.0 }));
}

#[test]
fn a_branch_that_is_not_taken_gives_no_nan_to_either_factor() {
    for device in devices() {
        let (x, y) = (vector(device, &[4.0, -1.0]), vector(device, &[1.0, 3.0]));
        let (x, dy) = (x.view([2, 1]), Tensor::full(device, [2, 2], 1.0).unwrap());
        assert_close(
            &written(device, &[2, 1], |dx| guarded_roots::backward(device, &x, &y, &dy, dx, None)),
            &[1.0, 0.0],
            1e-6,
        );
        assert_close(
            &written(device, &[2], |other| guarded_roots::backward(device, &x, &y, &dy, None, other)),
            &[2.0, 2.0],
            1e-6,
        );
    }
}
