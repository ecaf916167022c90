//! Workgroups that share an output, and merge their parts in the same dispatch or in the next.

use rayon::prelude::*;
use tile_core::prelude::*;
use tile_core::{Result, Schedule, explain};
use tile_test_support::{gpus, save_launches};

#[tile_kernel]
fn add_columns<Row: Whole, Col: Grid>(x: In<i32, (Row, Col)>, sums: InOut<i32, (Col,)>, peaks: Out<i32, (Col,)>) {
    sums.store(sums.load() + x.load().sum::<Row>());
    peaks.store(x.load().max::<Row>());
}

#[tile_kernel]
fn margins<Row: Whole, Col: Whole>(x: In<i32, (Row, Col)>, by_row: Out<i32, (Row,)>, by_column: Out<i32, (Col,)>) {
    by_row.store(x.load().sum::<Col>());
    by_column.store(x.load().sum::<Row>());
}

#[tile_kernel]
fn total<N: Whole>(x: In<f32, (N,)>, out: Out<f32, (One,)>) {
    out.store(x.load().sum::<N>());
}

/// Negative, so that a cell which is taken for a part too early shows in a maximum.
fn element(at: usize) -> i32 {
    -1 - (at * at % 1009) as i32
}

fn table(device: &Device, shape: [usize; 2]) -> Result<Tensor<i32>> {
    Tensor::from_vec(device, shape, (0..shape[0] * shape[1]).map(element).collect())
}

fn column([rows, columns]: [usize; 2], index: usize) -> impl Iterator<Item = i32> {
    (0..rows).map(move |row| element(row * columns + index))
}

fn dispatches(schedule: &str, launch: impl FnOnce() -> Result<()>) -> Result<usize> {
    let schedule: Schedule = schedule.parse()?;
    let (launched, launches) = explain(|| schedule.pin(launch));
    save_launches(&launches);
    launched.map(|()| launches[0].dispatches)
}

/// Launches three times without waiting, and gives the dispatches of one launch.
fn check_columns(device: &Device, shape: [usize; 2], schedule: &str) -> Result<usize> {
    let (x, zeros) = (table(device, shape)?, || Tensor::zeros(device, [shape[1]]));
    let (mut sums, mut peaks, mut taken) = (zeros()?, zeros()?, 0);
    for _ in 0..3 {
        taken = dispatches(schedule, || add_columns::launch(device, &x, &mut sums, &mut peaks))?;
    }
    let columns = || (0..shape[1]).map(|index| column(shape, index));
    assert_eq!(sums.to_vec()?, Vec::from_iter(columns().map(|it| 3 * it.sum::<i32>())), "{schedule} on {device}");
    assert_eq!(peaks.to_vec()?, Vec::from_iter(columns().filter_map(Iterator::max)), "{schedule} on {device}");
    Ok(taken)
}

#[test]
fn few_parts_are_merged_by_the_last_to_arrive_and_many_by_another_dispatch() -> Result<()> {
    let cases = [
        ([5000, 1], "split:threads=64,chunk=4,lanes=64,parts=8", 1),
        ([999, 15], "split:threads=64,lanes=8,parts=32", 1),
        ([700, 37], "split:threads=64,run=4,lanes=4,parts=7", 1),
        ([300, 70], "split:threads=64,parts=5", 1),
        ([3, 9], "split:threads=128,lanes=16,parts=40", 1),
        ([999, 15], "split:threads=64,lanes=2,parts=128", 2),
        ([8, 40_000], "split:threads=64,parts=4", 2),
    ];
    for (device, (shape, schedule, expected)) in gpus().iter().flat_map(|device| cases.map(|case| (device, case))) {
        assert_eq!(check_columns(device, shape, schedule)?, expected, "{shape:?} under {schedule} on {device}");
    }
    Ok(())
}

#[test]
fn the_passes_of_a_launch_meet_in_the_same_memory() -> Result<()> {
    for device in gpus() {
        let (shape, x) = ([90, 70], table(device, [90, 70])?);
        let (mut by_row, mut by_column) = (Tensor::zeros(device, [90])?, Tensor::zeros(device, [70])?);
        let launch = || margins::launch(device, &x, &mut by_row, &mut by_column);
        assert_eq!(dispatches("split:threads=64,lanes=4,parts=4", launch)?, 2);
        let row_sums = (0..90).map(|row| (0..70).map(|index| element(row * 70 + index)).sum::<i32>());
        assert_eq!(by_row.to_vec()?, Vec::from_iter(row_sums));
        assert_eq!(by_column.to_vec()?, Vec::from_iter((0..70).map(|index| column(shape, index).sum::<i32>())));
    }
    Ok(())
}

#[test]
fn launches_from_many_threads_leave_that_memory_to_each_other() -> Result<()> {
    let check =
        |device, turn: usize| check_columns(device, [200 + turn, 3 + turn], "split:threads=64,lanes=8,parts=16");
    gpus().iter().try_for_each(|device| (0..16).into_par_iter().try_for_each(|turn| check(device, turn).map(drop)))
}

#[test]
fn a_sum_of_floats_has_the_same_bits_whichever_part_comes_last() -> Result<()> {
    for device in gpus() {
        let values = Vec::from_iter((0..100_000).map(|at| (element(at) as f32 + 500.3).powi(3)));
        let (x, mut out) = (Tensor::from_slice(device, [values.len()], &values)?, Tensor::zeros(device, [100])?);
        for turn in 0..100 {
            let launch = || total::launch(device, &x, out.as_view_mut().slice(0, turn..turn + 1));
            assert_eq!(dispatches("split:threads=64,lanes=64,parts=200", launch)?, 1);
        }
        let (sums, size) = (out.to_vec()?, values.iter().map(|it| f64::from(it.abs())).sum::<f64>());
        assert!((f64::from(sums[0]) - values.iter().copied().map(f64::from).sum::<f64>()).abs() < 1e-6 * size);
        assert!(sums.iter().all(|sum| sum.to_bits() == sums[0].to_bits()), "{sums:?} on {device}");
    }
    Ok(())
}
