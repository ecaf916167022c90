//! Tiles that are computed down their columns and stored along their rows.

use tile_core::prelude::*;
use tile_core::{Error, Schedule, explain};
use tile_test_support::{gpus, save_launches};

#[tile_kernel(T = [f32, f16, bf16, u8, i16])]
fn shade<T: Element, B: Grid, Row: Grid, Col: Grid>(
    x: In<T, (B, Row, Col)>,
    bias: In<f32, (Row, One)>,
    shaded: Out<T, (B, Col, Row)>,
    places: Out<i32, (B, Col, Row)>,
) {
    shaded.store((x.load().cast::<f32>() + bias.load()).cast::<T>());
    places.store(x.coord::<Row>() * 1000 + x.coord::<Col>());
}

#[tile_kernel]
fn turn<Row: Grid, Col: Grid>(x: In<[u8; 4], (Row, Col)>, out: Out<[u8; 4], (Col, Row)>) {
    out.store(x.load());
}

#[tile_kernel]
fn add_turned<Row: Grid, Col: Grid>(x: In<f32, (Row, Col)>, out: InOut<f32, (Col, Row)>) {
    out.store(out.load() + x.load().to::<(Col, Row)>());
}

fn schedule(run: usize) -> Schedule {
    format!("direct:threads=32,run={run},width={},height=16", 8 * run).parse().unwrap()
}

/// The output has a column on each side, which must stay as it is.
fn check_shade<T: Element>(gpu: &Device, [rows, columns]: [usize; 2], run: usize) {
    let value = |[b, row, column]: [usize; 3]| ((b * 31 + row * 7 + column) % 101) as f64;
    let points = |[down, across]: [usize; 2]| {
        (0..2 * down * across).map(move |at| [at / across / down, at / across % down, at % across])
    };
    let x = Vec::from_iter(points([rows, columns]).map(value).map(T::from_f64));
    let x = Tensor::from_vec(gpu, [2, rows, columns], x).unwrap();
    let bias = Tensor::from_vec(gpu, [rows, 1], (0..rows).map(|row| row as f32).collect()).unwrap();
    let mut shaded = Tensor::full(gpu, [2, columns, rows + 2], T::from_f64(255.0)).unwrap();
    let mut places = Tensor::zeros(gpu, [2, columns, rows]).unwrap();
    let launch = || shade::launch(gpu, &x, &bias, shaded.as_view_mut().slice(2, 1..=rows), &mut places);
    let (result, launches) = explain(|| schedule(run).pin(launch));
    result.unwrap();
    save_launches(&launches);

    let expected =
        points([columns, rows + 2]).map(|[b, column, row]| match row.checked_sub(1).filter(|&row| row < rows) {
            Some(row) => value([b, row, column]) + row as f64,
            None => 255.0,
        });
    let label = format!("{} {rows} × {columns} on {gpu}", T::DTYPE);
    assert!(shaded.to_vec().unwrap().into_iter().map(T::to_f64).eq(expected), "{label}");
    let expected = points([columns, rows]).map(|[_, column, row]| (row * 1000 + column) as i32);
    assert!(places.to_vec().unwrap().into_iter().eq(expected), "{label}");
}

#[test]
fn each_output_gets_its_own_value_at_any_size() {
    for (gpu, sides) in gpus().iter().flat_map(|gpu| [[67, 35], [30, 16]].map(|sides| (gpu, sides))) {
        check_shade::<f32>(gpu, sides, 1);
        check_shade::<f16>(gpu, sides, 2);
        check_shade::<bf16>(gpu, sides, 4);
        check_shade::<i16>(gpu, sides, 2);
        check_shade::<u8>(gpu, sides, 4);
    }
}

#[test]
fn pixels_cross_whole() {
    let pixel = |row: usize, column: usize| [row as u8, column as u8, 255, (row + column) as u8];
    for gpu in gpus() {
        let x = Tensor::from_vec(gpu, [19, 21], (0..19 * 21).map(|at| pixel(at / 21, at % 21)).collect()).unwrap();
        let mut out = Tensor::zeros(gpu, [21, 19]).unwrap();
        schedule(1).pin(|| turn::launch(gpu, &x, &mut out)).unwrap();
        assert_eq!(out.to_vec().unwrap(), Vec::from_iter((0..19 * 21).map(|at| pixel(at % 19, at / 19))), "on {gpu}");
    }
}

#[test]
fn what_is_updated_in_place_stays_with_one_thread() {
    for gpu in gpus() {
        let (x, mut out) = (Tensor::zeros(gpu, [19, 21]).unwrap(), Tensor::zeros(gpu, [21, 19]).unwrap());
        let result = schedule(1).pin(|| add_turned::launch(gpu, &x, &mut out));
        assert!(matches!(result, Err(Error::Schedule { .. })), "{result:?} on {gpu}");
    }
}
