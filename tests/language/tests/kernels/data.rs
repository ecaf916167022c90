//! Element types, shapes and indices.

mod entries;
mod integers;
mod pixels;

use std::fmt::Debug;
use tile_core::prelude::*;
use tile_core::{Error, Lowering, Result, Schedule, explain};
use tile_test_support::{devices, save_launches};

/// Runs `work` on each device, under the rule and under each lowering that fits.
#[track_caller]
fn everywhere<T: PartialEq + Debug>(expected: &[T], work: impl Fn(&Device) -> Result<Vec<T>>) {
    devices().iter().for_each(|device| on_device(device, expected, &work));
}

#[track_caller]
fn on_device<T: PartialEq + Debug>(device: &Device, expected: &[T], work: impl Fn(&Device) -> Result<Vec<T>>) {
    let (found, launches) = explain(|| work(device));
    save_launches(&launches);
    assert_eq!(found.unwrap(), expected, "on {device}");
    let Some(by_rule) = launches.last().map(|launch| launch.instance.schedule().lowering()) else { return };
    for &lowering in Lowering::ALL.iter().filter(|&&lowering| lowering != by_rule) {
        match Schedule::from(lowering).pin(|| work(device)) {
            Err(Error::Schedule { .. }) => {}
            found => assert_eq!(found.unwrap(), expected, "on {device} under {lowering:?}"),
        }
    }
}

/// Launches from and to a part of each row of a picture. What lies around the output must stay as it is.
#[track_caller]
fn in_every_placement<T: Storable, U: Storable + PartialEq>(
    element: impl Fn(usize) -> T,
    launch: impl Fn(&Device, View<T>, ViewMut<U>) -> Result<()>,
    plain: impl Fn(T) -> U,
) {
    // The last has enough outputs for the rule to move whole vectors, and rows that end inside one.
    for (rows, width, columns, step) in [(1, 7, 0..7, 1), (3, 9, 1..8, 1), (2, 11, 1..10, 2), (300, 1024, 16..1021, 1)]
    {
        let input = Vec::from_iter((0..rows * width).map(&element));
        let before = Vec::from_iter((0..rows * width).map(|index| plain(element(index + 1))));
        let is_inside = |column| columns.contains(&column) && (column - columns.start) % step == 0;
        let after = |index: usize| if is_inside(index % width) { plain(input[index]) } else { before[index] };
        for device in devices() {
            let x = Tensor::from_slice(device, [rows, width], &input).unwrap();
            let mut out = Tensor::from_slice(device, [rows, width], &before).unwrap();
            let to = out.as_view_mut().slice(1, columns.clone()).step(1, step);
            let (launched, launches) = explain(|| launch(device, x.slice(1, columns.clone()).step(1, step), to));
            launched.unwrap();
            save_launches(&launches);
            for (index, found) in out.to_vec().unwrap().into_iter().enumerate() {
                assert_eq!(found, after(index), "element {index} of {rows} by {width}, on {device}");
            }
        }
    }
}

/// Bits that differ all over from one index to the next.
fn noise(index: usize) -> u32 {
    (index as u32 + 1).wrapping_mul(0x9e37_79b9).rotate_left(13)
}

fn ramp(count: usize) -> Vec<f32> {
    (0..count).map(|index| index as f32).collect()
}

#[tile_kernel]
fn distances<M: Grid, N: Grid, K: Whole>(a: In<f32, (M, One, K)>, b: In<f32, (N, K)>, out: Out<f32, (M, N)>) {
    let (a, b) = (a.load(), b.load());
    out.store(((a - b) * (b - a)).sum::<K>());
}

#[tile_kernel]
fn table<B: Grid, M: Grid, N: Grid>(a: In<f32, (B, One, One)>, b: In<f32, (M, One)>, out: Out<f32, (B, M, N)>) {
    let column = out.coord::<N>().cast::<f32>();
    out.store(a.load() * 100.0 + b.load() * 10.0 + column);
}

#[test]
fn shapes_of_two_ranks_broadcast_as_in_numpy() {
    let (a, b) = (ramp(6), ramp(12));
    let distance = |pair: usize| -(0..3).map(|k| (a[pair / 4 * 3 + k] - b[pair % 4 * 3 + k]).powi(2)).sum::<f32>();
    everywhere(&Vec::from_iter((0..8).map(distance)), |device| {
        let (a, b) = (Tensor::from_slice(device, [2, 1, 3], &a)?, Tensor::from_slice(device, [4, 3], &b)?);
        let mut out = Tensor::zeros(device, [2, 4])?;
        distances::launch(device, &a, &b, &mut out)?;
        out.to_vec()
    });
    everywhere(&[0.0, 1.0, 10.0, 11.0, 100.0, 101.0, 110.0, 111.0], |device| {
        let (x, mut out) = (Tensor::from_slice(device, [2], &ramp(2))?, Tensor::zeros(device, [2, 2, 2])?);
        table::launch(device, x.view([2, 1, 1]), x.view([2, 1]), &mut out)?;
        out.to_vec()
    });
}
