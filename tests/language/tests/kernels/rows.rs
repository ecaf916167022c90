//! Rows that start inside a word, and rows too long to keep in registers.

use tile_core::prelude::*;
use tile_core::{Schedule, explain};
use tile_test_support::{devices, gpus, save_launches};

#[tile_kernel(T = [u8, f16])]
fn above_least<T: Element, Row: Grid, Col: Whole>(x: InOut<T, (Row, Col)>, bias: In<f32, (Col,)>) {
    let row = x.load().cast::<f32>();
    x.store((row - row.min::<Col>() + bias.load()).cast::<T::Value>());
}

#[tile_kernel(T = [u8, f16])]
fn widest<T: Element, Row: Grid, Col: Grid>(x: In<T, (Row, Col)>, out: Out<T, (Row, Col)>) {
    out.store(x.around([0, 2]).max());
}

#[tile_kernel]
fn mixed<Row: Grid, Col: Grid, K: Whole>(x: In<f32, (Row, K)>, mix: In<f32, (K, Col)>, out: Out<u8, (Row, Col)>) {
    out.store(x.load().dot::<K>(mix.load()).cast::<u8>());
}

const GUARD: f64 = 250.0;

/// Rows of `width` that lie inside longer ones, of which nothing else may change.
fn check_rows<T: Element + PartialEq>(
    width: usize,
    schedule: &str,
    launch: impl Fn(&Device, View<T>, ViewMut<T>) -> tile_core::Result<()>,
    expected: impl Fn(&[f64], usize) -> f64,
) {
    let (shape, own) = ([7, width + 2], 1..=width);
    let value = |at: usize| if own.contains(&(at % shape[1])) { (at * 37 % 101 + 3) as f64 } else { GUARD };
    let values = Vec::from_iter((0..shape[0] * shape[1]).map(value));
    let result =
        |row: &[f64]| [vec![GUARD], (0..width).map(|at| expected(&row[own.clone()], at)).collect(), vec![GUARD]];
    let results = Vec::from_iter(values.chunks(shape[1]).flat_map(result).flatten().map(T::from_f64));
    for gpu in gpus() {
        let tensor = || Tensor::from_vec(gpu, shape, values.iter().copied().map(T::from_f64).collect()).unwrap();
        let (x, mut out) = (tensor(), tensor());
        let peeled = || launch(gpu, x.slice(1, own.clone()), out.as_view_mut().slice(1, own.clone()));
        let (launched, launches) = explain(|| schedule.parse::<Schedule>().unwrap().pin(peeled));
        launched.unwrap();
        save_launches(&launches);
        assert!(launches[0].modules.iter().any(|text| text.contains("atomicStore")), "{schedule} peels nothing");
        assert!(out.to_vec().unwrap() == results, "rows of {width} on {gpu} under {schedule}");
    }
}

#[test]
fn a_fold_stores_whole_words_of_rows_that_start_anywhere() {
    let expected = |row: &[f64], at: usize| row[at] - row.iter().copied().fold(GUARD, f64::min) + at as f64;
    let forms = [(9, "direct:threads=64,chunk=4"), (67, "cooperative:threads=64,chunk=4,lanes=8")];
    for (width, schedule) in forms.into_iter().chain([(131, "split:threads=64,chunk=4,lanes=4,parts=3")]) {
        let bias = |device: &Device| Tensor::from_vec(device, [width], (0..width).map(|at| at as f32).collect());
        check_rows::<u8>(width, schedule, |device, _, x| above_least::launch(device, x, &bias(device)?), expected);
        check_rows::<f16>(width, schedule, |device, _, x| above_least::launch(device, x, &bias(device)?), expected);
    }
}

#[test]
fn windows_store_whole_words_of_rows_that_start_anywhere() {
    let expected =
        |row: &[f64], at: usize| row.iter().take(at + 3).skip(at.saturating_sub(2)).copied().fold(0.0, f64::max);
    for (width, schedule) in [(13, "direct:threads=64,run=4,chunk=5"), (39, "direct:threads=64,run=8,block=4")] {
        check_rows::<u8>(width, schedule, |device, x, out| widest::launch(device, x, out), expected);
        check_rows::<f16>(width, schedule, |device, x, out| widest::launch(device, x, out), expected);
    }
}

#[test]
fn the_first_word_of_a_row_gets_inputs_that_all_its_outputs_share() {
    let columns = |device: &Device| Tensor::from_vec(device, [2, 13], (0..26).map(|at| (at % 13) as f32).collect());
    let launch = |device: &Device, _: View<u8>, out: ViewMut<u8>| {
        mixed::launch(device, &Tensor::from_vec(device, [7, 2], vec![1.0; 14])?, &columns(device)?, out)
    };
    check_rows(13, "direct:threads=64,run=4", launch, |_, at| 2.0 * at as f64);
}

#[tile_kernel(T = [u8, f16])]
fn summarise<T: Element, A: Whole, Row: Grid, Col: Whole>(
    x: In<T, (A, Row, Col)>,
    other: In<T, (A, Row, Col)>,
    out: Out<[f32; 2], (Row,)>,
) {
    let (x, other) = (x.load().cast::<f32>(), other.load().cast::<f32>());
    let total = (x * (other + x.coord::<Col>().cast::<f32>())).sum::<Col>().sum::<A>();
    out.store(total.zip(x.max::<Col>().max::<A>()).map(|(total, largest)| [total, largest]));
}

fn check_peeled_loads<T: Element>([planes, width]: [usize; 2], other_start: usize, schedule: &str) {
    let shape = [planes, 5, width + 4];
    let value = |at: usize| if (1..=width).contains(&(at % shape[2])) { (at * 37 % 11) as f64 } else { GUARD };
    let summary = |row: usize| {
        let places = (0..planes * width).map(|at| ((at / width * 5 + row) * shape[2] + at % width, at % width));
        let term = |(at, column): (usize, usize)| value(at + 1) * (value(at + other_start) + column as f64);
        [places.clone().map(term).sum(), places.map(|(at, _)| value(at + 1)).fold(0.0, f64::max)].map(|it| it as f32)
    };
    for gpu in gpus() {
        let values = (0..shape.iter().product()).map(|at| T::from_f64(value(at)));
        let (x, mut out) = (Tensor::from_vec(gpu, shape, values.collect()).unwrap(), Tensor::zeros(gpu, [5]).unwrap());
        let launch =
            || summarise::launch(gpu, x.slice(2, 1..=width), x.slice(2, other_start..other_start + width), &mut out);
        let (launched, launches) = explain(|| schedule.parse::<Schedule>().unwrap().pin(launch));
        launched.unwrap();
        save_launches(&launches);
        assert!(
            launches[0].modules.iter().any(|text| text.contains("x_buffer: array<vec")),
            "{schedule} peels nothing"
        );
        assert_eq!(out.to_vec().unwrap(), Vec::from_iter((0..5).map(summary)), "on {gpu} under {schedule}");
    }
}

#[test]
fn a_fold_loads_whole_vectors_of_rows_that_start_anywhere() {
    let schedules = [
        "split:threads=64,chunk=8",
        "cooperative:threads=64,chunk=8,lanes=4",
        "cooperative:threads=64,chunk=48,lanes=2",
        "split:threads=64,chunk=8,lanes=2,parts=3",
    ];
    for schedule in schedules {
        check_peeled_loads::<u8>([3, 35], 1, schedule);
        check_peeled_loads::<f16>([1, 67], 1, schedule);
        check_peeled_loads::<f16>([4, 37], 2, schedule);
    }
}

#[tile_kernel]
fn bands<Row: Grid, Col: Grid>(x: In<u8, Rank<2>>, window: Window<(Row, Col)>, out: Out<u32, (Row, Col)>) {
    let inside = x.windows(window).border(Border::Constant(0));
    out.store(inside.zip(x.windows(window).border(Border::Clamp)).map(|(a, b)| a + 100 * b).sum());
}

#[test]
fn a_border_moves_taps_to_rows_that_start_elsewhere_in_a_vector() {
    let (rows, width) = (4, 35);
    let value = |at: usize| (at * 37 % 11) as u32;
    let total = |row: usize| (row * width..(row + 1) * width).map(value).sum::<u32>();
    let tap = |padded: usize| (100 + u32::from((1..=rows).contains(&padded))) * total(padded.clamp(1, rows) - 1);
    let expected = Vec::from_iter((0..rows).map(|row| (row..row + 3).map(tap).sum::<u32>()));
    for gpu in gpus() {
        let x = Tensor::from_vec(gpu, [rows, width], (0..rows * width).map(|at| value(at) as u8).collect()).unwrap();
        let (window, mut out) = (Geometry::sliding([3, width]).pad([1, 0]), Tensor::zeros(gpu, [rows, 1]).unwrap());
        let schedule: Schedule = "cooperative:threads=64,chunk=8,lanes=4".parse().unwrap();
        schedule.pin(|| bands::launch(gpu, &x, window, &mut out)).unwrap();
        assert_eq!(out.to_vec().unwrap(), expected, "on {gpu}");
    }
}

#[tile_kernel]
fn statistics<Row: Grid, Col: Whole>(x: In<f32, (Row, Col)>, out: Out<[f32; 3], (Row,)>) {
    let x = x.load();
    let weights = (x - x.max::<Col>()).exp();
    let mean = (weights / weights.sum::<Col>() * x.coord::<Col>().cast::<f32>()).sum::<Col>();
    out.store(x.max::<Col>().zip(weights.sum::<Col>()).zip(mean).map(|((top, total), mean)| [top, total, mean]));
}

#[test]
fn a_long_softmax_is_summed_while_its_maximum_is_found() {
    const LENGTH: usize = 70_001;
    let rows: [fn(usize) -> f32; 8] = [
        |at| (at * 7919 % 1000) as f32 / 100.0,
        |at| at as f32 / 1000.0,
        |at| -(at as f32),
        |at| if at < LENGTH - 3 { f32::NEG_INFINITY } else { -1e30 },
        |at| if at % 2 == 0 { f32::NEG_INFINITY } else { f32::MIN },
        |_| f32::NEG_INFINITY,
        |at| if at == 777 { f32::INFINITY } else { 0.0 },
        |at| if at == 777 { f32::NAN } else { 0.0 },
    ];
    let values = Vec::from_iter(rows.iter().flat_map(|row| (0..LENGTH).map(row)));
    let plain = |row: &[f32]| {
        let top =
            row.iter().fold(f64::NEG_INFINITY, |top, &x| if x.is_nan() || f64::from(x) > top { x.into() } else { top });
        let weights = || row.iter().map(|&x| (f64::from(x) - top).exp());
        let total: f64 = weights().sum();
        [top, total, weights().zip(0..).map(|(weight, at)| weight / total * f64::from(at)).sum()]
    };
    for device in devices() {
        let x = Tensor::from_slice(device, [rows.len(), LENGTH], &values).unwrap();
        let mut out = Tensor::zeros(device, [rows.len()]).unwrap();
        let split = "split:threads=64,lanes=64,parts=5".parse::<Schedule>().unwrap();
        let (launched, launches) = explain(|| split.pin(|| statistics::launch(device, &x, &mut out)));
        launched.unwrap();
        save_launches(&launches);
        // One dispatch for each of three levels would make four.
        assert!(!device.is_gpu() || launches[0].dispatches == 1, "{} dispatches", launches[0].dispatches);
        let expected = values.chunks(LENGTH).flat_map(plain);
        for (at, (found, expected)) in
            out.to_vec().unwrap().into_iter().flatten().map(f64::from).zip(expected).enumerate()
        {
            let agrees = found == expected || (found - expected).abs() <= 1e-5 * expected.abs();
            assert!(agrees || (found.is_nan() && expected.is_nan()), "on {device}, {at} is {found} and not {expected}");
        }
    }
}

#[tile_kernel]
fn log_sum_exp<Row: Grid, Col: Whole>(x: In<f32, (Row, Col)>, out: Out<f32, (Row,)>) {
    let (x, top) = (x.load(), x.load().max::<Col>());
    let shift = top.is_finite().select(top, 0.0);
    out.store((x - shift).exp().sum::<Col>().ln() + shift);
}

#[test]
fn infinite_scores_keep_their_weight_under_a_finite_shift() {
    const LENGTH: usize = 70_001;
    let rows: [fn(usize) -> f32; 2] = [|at| if at % 999 == 5 { f32::INFINITY } else { 0.0 }, |_| f32::NEG_INFINITY];
    let values = Vec::from_iter(rows.iter().flat_map(|row| (0..LENGTH).map(row)));
    for device in devices() {
        let x = Tensor::from_slice(device, [2, LENGTH], &values).unwrap();
        let mut out = Tensor::zeros(device, [2]).unwrap();
        log_sum_exp::launch(device, &x, &mut out).unwrap();
        assert_eq!(out.to_vec().unwrap(), [f32::INFINITY, f32::NEG_INFINITY], "on {device}");
    }
}

#[test]
fn a_kept_row_masks_its_ends_at_every_count_of_steps() {
    for gpu in gpus() {
        for width in [8, 9, 15, 16, 17, 31, 33, 47, 64, 73, 97] {
            let value = |row: usize, column: usize| f16::from_f32(((row * 5 + column * 3) % 17 + row) as f32);
            let rows = 5;
            let values = Vec::from_iter((0..rows * width).map(|at| value(at / width, at % width)));
            let mut x = Tensor::from_slice(gpu, [rows, width], &values).unwrap();
            let bias = Tensor::from_vec(gpu, [width], (0..width).map(|column| column as f32).collect()).unwrap();
            let schedule: Schedule = "cooperative:threads=64,chunk=2,lanes=4".parse().unwrap();
            schedule.pin(|| above_least::launch(gpu, &mut x, &bias)).unwrap();
            let expected = values.chunks(width).flat_map(|row| {
                let least = row.iter().map(|it| it.to_f32()).fold(f32::MAX, f32::min);
                row.iter().zip(0u8..).map(move |(it, column)| f16::from_f32(it.to_f32() - least + f32::from(column)))
            });
            assert_eq!(x.to_vec().unwrap(), Vec::from_iter(expected), "{width} wide on {gpu}");
        }
    }
}
