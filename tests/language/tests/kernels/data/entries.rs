//! `tile.at::<D>(index)`.

use super::{everywhere, ramp};
use tile_core::prelude::*;
use tile_core::{Error, explain};
use tile_test_support::{devices, gpus};

#[tile_kernel]
fn scaled<N: Grid, C: Whole>(x: In<f32, (N, C)>, gains: In<f32, (C,)>, index: i32, out: Out<f32, (N,)>) {
    out.store((x.load() * gains.load() + x.coord::<C>().cast::<f32>() + 0.5).at::<C>(index));
}

#[tile_kernel]
fn of_sums<N: Whole, C: Whole>(x: In<f32, (N, C)>, index: i32, out: Out<f32, ()>) {
    out.store((x.load().sum::<N>() + 0.5).at::<C>(index));
}

#[test]
fn an_entry_out_of_range_is_zero() {
    for (channels, index) in [(3, 0), (3, 2), (3, 3), (3, -1), (3, i32::MIN), (0, 0)] {
        let entry = usize::try_from(index).ok().filter(|&entry| entry < channels);
        let lane = |row: usize| entry.map_or(0.0, |c| ((row * channels + c) * c + c) as f32 + 0.5);
        everywhere(&[0, 1, 2, 3].map(lane), |device| {
            let x = Tensor::from_slice(device, [4, channels], &ramp(4 * channels))?;
            let mut out = Tensor::from_slice(device, [4], &[9.0; 4])?;
            scaled::launch(device, &x, &Tensor::from_slice(device, [channels], &ramp(channels))?, index, &mut out)?;
            out.to_vec()
        });
        everywhere(&[entry.map_or(0.0, |c| (6 * channels + 4 * c) as f32 + 0.5)], |device| {
            let mut out = Tensor::from_slice(device, [], &[9.0])?;
            of_sums::launch(device, &Tensor::from_slice(device, [4, channels], &ramp(4 * channels))?, index, &mut out)?;
            out.to_vec()
        });
    }
}

#[test]
fn an_entry_of_element_wise_work_reduces_nothing() {
    for device in gpus() {
        let (x, gains) = (Tensor::zeros(device, [4, 999]).unwrap(), Tensor::zeros(device, [999]).unwrap());
        let mut out = Tensor::zeros(device, [4]).unwrap();
        let (launched, launches) = explain(|| scaled::launch(device, &x, &gains, 1, &mut out));
        launched.unwrap();
        assert!(launches[0].reason.starts_with("4 outputs of 1 taps"), "{}", launches[0].reason);
    }
}

#[tile_kernel]
fn relative<N: Grid, C: Whole>(x: InOut<f32, (N, C)>) {
    let tile = x.load();
    x.store(tile - tile.at::<C>(len::<C>() - 1));
}

#[tile_kernel]
fn horner<N: Grid, C: Whole>(x: In<f32, (N, C)>, out: Out<f32, (N, One)>) {
    let (x, mut total) = (x.load(), out.full(0.0));
    for index in 0..12 {
        total = total * 2.0 + x.at::<C>(index);
    }
    out.store(total);
}

#[test]
fn an_entry_is_taken_in_place_and_in_a_loop() {
    everywhere(&Vec::from_iter((0..600).map(|index| (index % 300 - 299) as f32)), |device| {
        let mut x = Tensor::from_slice(device, [2, 300], &ramp(600))?;
        relative::launch(device, &mut x)?;
        x.to_vec()
    });
    let plain = |row: &[f32]| row.iter().fold(0.0, |total, term| total * 2.0 + term) * 4.0;
    everywhere(&Vec::from_iter(ramp(30).chunks(10).map(plain)), |device| {
        let mut out = Tensor::zeros(device, [3, 1])?;
        horner::launch(device, &Tensor::from_slice(device, [3, 10], &ramp(30))?, &mut out)?;
        out.to_vec()
    });
}

#[tile_kernel]
fn stirred<N: Grid, C: Whole>(x: In<i32, (N, C)>, out: Out<i32, (N, C)>) {
    let mut tile = out.full(1);
    for turn in 0..12 {
        tile = tile.at::<C>(turn % 3) * 2 - tile + x.load();
    }
    out.store(tile);
}

#[test]
fn an_entry_is_taken_of_what_a_loop_carries() {
    let x = [3, -1, 4, 1, -5, 9];
    let stir =
        |row: &[i32]| (0..12).fold([1; 3], |tile, turn| std::array::from_fn(|c| tile[turn % 3] * 2 - tile[c] + row[c]));
    everywhere(&Vec::from_iter(x.chunks(3).flat_map(stir)), |device| {
        let mut out = Tensor::zeros(device, [2, 3])?;
        stirred::launch(device, &Tensor::from_slice(device, [2, 3], &x)?, &mut out)?;
        out.to_vec()
    });
}

#[test]
fn an_input_that_is_indexed_cannot_be_grouped() {
    for device in devices() {
        let (x, gains) = (Tensor::zeros(device, [2, 3, 2]).unwrap(), Tensor::zeros(device, [3]).unwrap());
        let mut out = Tensor::zeros(device, [4]).unwrap();
        let launched = scaled::launch(device, x.as_view().group(&[&[0, 2], &[1]]), &gains, 1, &mut out);
        assert!(matches!(launched, Err(Error::Argument { .. })), "{launched:?}");
    }
}
