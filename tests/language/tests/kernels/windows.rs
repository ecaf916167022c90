//! Windowed and many-pass kernels that the library does not have.

use crate::check;
use tile_core::prelude::*;
use tile_test_language::local_range;

const SHAPE: [usize; 2] = [13, 22];

fn picture() -> Vec<f32> {
    let mut rng = fastrand::Rng::with_seed(1);
    (0..SHAPE[0] * SHAPE[1]).map(|_| f32::from(rng.i8(-50..50))).collect()
}

fn pixel(picture: &[f32], row: i32, column: i32) -> Option<f32> {
    let inside = (0..SHAPE[0] as i32).contains(&row) && (0..SHAPE[1] as i32).contains(&column);
    inside.then(|| picture[row as usize * SHAPE[1] + column as usize])
}

fn grid(rows: i32, columns: i32) -> impl Iterator<Item = (i32, i32)> {
    (0..rows).flat_map(move |row| (0..columns).map(move |column| (row, column)))
}

#[test]
fn a_strided_window_of_another_crate() {
    let mut picture = picture();
    picture[30] = f32::NAN;
    let range = |(row, column)| {
        let taps = || grid(3, 4).filter_map(|(i, j)| pixel(&picture, 2 * row + i - 1, 3 * column + j - 2));
        f16::from_f32((taps().fold(f32::NAN, f32::max) - taps().fold(f32::NAN, f32::min)) * 0.5)
    };
    let window = Geometry::sliding([3, 4]).stride([2, 3]).pad([1, 2]);
    check(
        &Vec::from_iter(picture.iter().copied().map(f16::from_f32)),
        |device, x, out| {
            local_range::launch(device, x.view(SHAPE), &window, Nan::Ignore, Some(0.5), false, out.view_mut([7, 8]))
        },
        &Vec::from_iter(grid(7, 8).map(range)),
    );
}

/// How many taps of a 7 × 7 diamond are below the centre.
#[tile_kernel]
fn rank_filter<Row: Grid, Col: Grid>(x: In<f32, (Row, Col)>, out: Out<i32, (Row, Col)>) {
    let (near, mut below) = (x.around([3, 3]).border(Border::Constant(f32::INFINITY)), out.full(0));
    for i in -3..=3_i32 {
        for j in i.abs() - 3..=3 - i.abs() {
            below += near.at([i, j]).lt(x.load()).cast::<i32>();
        }
    }
    out.store(below);
}

#[test]
fn many_single_taps() {
    let picture = picture();
    let rank = |(row, column)| {
        let diamond = grid(7, 7).filter(|(i, j)| (i - 3).abs() + (j - 3).abs() <= 3);
        let taps = diamond.filter_map(|(i, j)| pixel(&picture, row + i - 3, column + j - 3));
        taps.filter(|&tap| Some(tap) < pixel(&picture, row, column)).count() as i32
    };
    let expected = Vec::from_iter(grid(13, 22).map(rank));
    check(&picture, |device, x, out| rank_filter::launch(device, x.view(SHAPE), out.view_mut(SHAPE)), &expected);
}

#[tile_kernel]
fn peak<N: Grid>(x: In<f32, Rank<1>>, window: Window<(N,)>, out: Out<i32, (N,)>) {
    out.store(x.windows(window).border(Border::Reflect).argmax(Nan::Propagate).1);
}

#[test]
fn a_border_has_the_positions_that_it_reads() {
    let window = Geometry::sliding([2]).pad([2]);
    check(&[1.0f32, 5.0, 5.0], |device, x, out| peak::launch(device, x, &window, out), &[1, 1, 1, 1, 1, 1]);
    check(&[7.0f32, 5.0, 6.0], |device, x, out| peak::launch(device, x, &window, out), &[2, 0, 0, 2, 2, 0]);
    check::<f32, _>(&[], |device, x, out| peak::launch(device, x, &window, out), &[-1; 3]);
}

#[tile_kernel]
fn peak_among_nans<N: Grid>(x: In<f32, (N,)>, nan: Nan, out: Out<i32, (N,)>) {
    out.store(x.around([1]).border(Border::Constant(f32::NAN)).argmax(nan).1);
}

#[test]
fn a_nan_of_the_input_comes_before_one_of_the_border() {
    let (ignoring, propagating) = (Nan::Ignore, Nan::Propagate);
    check(&[f32::NAN; 3], |device, x, out| peak_among_nans::launch(device, x, ignoring, out), &[1, 2, 2]);
    check(&[f32::NAN, 1.0, 2.0], |device, x, out| peak_among_nans::launch(device, x, propagating, out), &[0, 0, -1]);
}

#[tile_kernel]
fn total<N: Grid>(x: In<f32, Rank<1>>, window: Window<(N,)>, out: Out<f32, (N,)>) {
    out.store(x.windows(window).sum() + 1.0);
}

#[test]
fn a_window_that_ends_before_the_input_starts() {
    for size in [7, 100] {
        let window = Geometry::sliding([size]).stride([size]).pad_ends([size + 1], [0]);
        check(&[1.0f32, 2.0, 3.0], |device, x, out| total::launch(device, x, &window, out), &[1.0]);
    }
}

/// Only the window has `Col`, so no tensor says how long it is.
#[tile_kernel]
fn best_run<Row: Grid, Col: Whole>(x: In<f32, Rank<2>>, window: Window<(Row, Col)>, out: Out<i32, (Row,)>) {
    out.store(x.windows(window).sum().argmax::<Col>() + 100 * len::<Col>());
}

#[test]
fn a_reduction_over_windows() {
    let picture = picture();
    let best = |row: &[f32]| (0..18).min_by_key(|&first| -row[first..first + 5].iter().sum::<f32>() as i32).unwrap();
    let expected = Vec::from_iter(picture.chunks(22).map(|row| best(row) as i32 + 1800));
    check(
        &picture,
        |device, x, out| best_run::launch(device, x.view(SHAPE), Geometry::sliding([1, 5]), out),
        &expected,
    );
}

/// Each step needs the whole of the one before, along the other dimension.
#[tile_kernel]
fn balance<Row: Whole, Col: Whole>(x: In<f32, (Row, Col)>, out: Out<f32, (Row, Col)>) {
    let mut x = x.load();
    for _ in 0..5 {
        x -= x.max::<Row>();
        x -= x.min::<Col>();
    }
    out.store(x);
}

#[test]
fn more_passes_than_a_device_has_bindings() {
    let mut expected = picture();
    for _ in 0..5 {
        for column in 0..22 {
            let most = expected[column..].iter().step_by(22).copied().fold(f32::MIN, f32::max);
            expected[column..].iter_mut().step_by(22).for_each(|x| *x -= most);
        }
        for row in expected.chunks_mut(22) {
            let least = row.iter().copied().fold(f32::MAX, f32::min);
            row.iter_mut().for_each(|x| *x -= least);
        }
    }
    check(&picture(), |device, x, out| balance::launch(device, x.view(SHAPE), out.view_mut(SHAPE)), &expected);
}

/// The values do not depend on the input, so nothing of it is loaded.
#[tile_kernel]
fn heaviest_tap<N: Grid>(x: In<f32, (N,)>, weights: In<f32, (Tap,)>, out: Out<f32, (N,)>) {
    let taps = x.around([1]).border(Border::Reflect).zip(weights.taps()).map(|(_, weight)| weight);
    out.store(taps.argmax(Nan::Ignore).1.cast::<f32>());
}

#[test]
fn a_border_moves_the_positions_of_an_input_that_is_not_loaded() {
    check(
        &[0.0, 1.0, 2.0, 3.0],
        |device, x, out| heaviest_tap::launch(device, x, x.slice(0, 1..4), out),
        &[1.0, 2.0, 3.0, 2.0],
    );
}
