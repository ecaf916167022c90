//! Scans, with the work around them, under schedules that between them take every path of the lowering.

use crate::contraction::explained;
use tile_core::prelude::*;
use tile_core::{Result, Schedule};
use tile_test_support::{devices, gpus};

/// A thread alone; lanes in one stage; lanes in several, with steps that are striped along a row; and parts.
const SCHEDULES: [&str; 4] = [
    "scan:threads=8,depth=2",
    "scan:threads=8,lanes=2",
    "scan:threads=64,lanes=32,depth=4",
    "scan:threads=16,lanes=8,parts=11,depth=2",
];

fn words(count: usize) -> Vec<u32> {
    let mut random = fastrand::Rng::with_seed(count as u64);
    (0..count).map(|_| random.u32(..)).collect()
}

/// Launches on rows of words, as they lie and transposed, and compares each row of the output with `expected` of it.
#[track_caller]
fn check(
    [rows, columns]: [usize; 2],
    launch: impl Fn(&Device, View<u32>, ViewMut<u32>) -> Result<()>,
    expected: impl Fn(&[u32]) -> Vec<u32>,
) {
    let input = words(rows * columns);
    let expected = Vec::from_iter(input.chunks(columns).flat_map(expected));
    let pinned = SCHEDULES.iter().map(|text| Some(text.parse::<Schedule>().unwrap()));
    let by_rule = devices().iter().map(|device| (device, None));
    for (device, schedule) in by_rule.chain(gpus().iter().cycle().zip(pinned)) {
        let x = Tensor::from_slice(device, [rows, columns], &input).unwrap();
        let transposed = x.permute([1, 0]).to_layout(Default::default()).unwrap();
        for x in [x.as_view(), transposed.permute([1, 0])] {
            let mut out = Tensor::zeros(device, [rows, expected.len() / rows]).unwrap();
            let run = || launch(device, x, out.as_view_mut());
            match schedule {
                Some(schedule) => schedule.pin(run).unwrap(),
                None => run().unwrap(),
            }
            assert!(out.to_vec().unwrap() == expected, "on {device} under {schedule:?}");
        }
    }
}

/// Of two maps `x ↦ a * x + b`, one after the other.
#[tile_fn]
fn compose(first: (u32, u32), second: (u32, u32)) -> (u32, u32) {
    (first.0 * second.0, first.1 * second.0 + second.1)
}

/// What [`compose`] leaves after each word, or before it.
fn hashes<'a>(row: impl Iterator<Item = &'a u32>, is_exclusive: bool) -> Vec<u32> {
    let step = |hash: &mut u32, &word: &u32| {
        let before = std::mem::replace(hash, hash.wrapping_mul(word | 1).wrapping_add(word));
        Some(if is_exclusive { before } else { *hash })
    };
    row.scan(0, step).collect()
}

#[tile_kernel]
fn every_order<Row: Grid, Col: Whole>(x: In<u32, (Row, Col)>, out: Out<u32, (Row, Col)>) {
    let maps = x.load().map(|word| (word | 1, word));
    let forward =
        maps.scan::<Col>((1, 0), compose).unzip().1 + 3 * maps.scan_exclusive::<Col>((1, 0), compose).unzip().1;
    let (with, without) =
        (maps.scan_reverse::<Col>((1, 0), compose), maps.scan_reverse_exclusive::<Col>((1, 0), compose));
    out.store(forward + 5 * with.unzip().1 + 7 * without.unzip().1);
}

#[test]
fn a_combiner_need_not_commute() {
    let expected = |row: &[u32]| {
        let forward = [false, true].map(|is_exclusive| hashes(row.iter(), is_exclusive));
        let backward = [false, true].map(|is_exclusive| hashes(row.iter().rev(), is_exclusive));
        let terms = |at: usize| {
            [forward[0][at], forward[1][at], backward[0][row.len() - 1 - at], backward[1][row.len() - 1 - at]]
        };
        let weigh = |sum: u32, (term, weight): (u32, u32)| sum.wrapping_add(term.wrapping_mul(weight));
        (0..row.len()).map(|at| terms(at).into_iter().zip([1, 3, 5, 7]).fold(0, weigh)).collect()
    };
    check([3, 1001], |device, x, out| every_order::launch(device, x, out), expected);
}

#[tile_kernel]
fn highest_sum<Row: Grid, Col: Whole>(x: In<u32, (Row, Col)>, out: Out<u32, (Row, One)>) {
    out.store(((x.load() >> 3).cumsum::<Col>() ^ 77).max::<Col>());
}

fn running_sums(row: impl Iterator<Item = u32>) -> Vec<u32> {
    row.scan(0_u32, |sum, word| {
        *sum = sum.wrapping_add(word);
        Some(*sum)
    })
    .collect()
}

#[test]
fn work_around_a_scan_and_a_fold_of_it_are_one_pass() -> Result<()> {
    let expected =
        |row: &[u32]| Vec::from_iter(running_sums(row.iter().map(|word| word >> 3)).iter().map(|sum| sum ^ 77).max());
    check([8, 700], |device, x, out| highest_sum::launch(device, x, out), expected);
    for device in gpus() {
        let (x, mut out) = (Tensor::zeros(device, [8, 700])?, Tensor::zeros(device, [8, 1])?);
        let ran = explained("scan", || highest_sum::launch(device, &x, &mut out));
        assert_eq!((ran.dispatches, ran.temporaries.len()), (1, 0));
    }
    Ok(())
}

#[tile_kernel]
fn twice_less_top<Row: Grid, Col: Whole>(x: In<u32, (Row, Col)>, out: Out<u32, (Row, Col)>) {
    let twice = x.load().cumsum::<Col>().cumsum::<Col>();
    out.store(twice - twice.max::<Col>());
}

#[test]
fn a_scan_may_take_a_scan_and_meet_its_own_fold() {
    let expected = |row: &[u32]| {
        let twice = running_sums(running_sums(row.iter().copied()).into_iter());
        twice.iter().map(|sum| sum.wrapping_sub(*twice.iter().max().unwrap())).collect()
    };
    check([2, 400], |device, x, out| twice_less_top::launch(device, x, out), expected);
}

#[tile_kernel]
fn hash_in_place<N: Whole>(x: InOut<u32, (N,)>) {
    x.store(x.load().map(|word| (word | 1, word)).scan::<N>((1, 0), compose).unzip().1);
}

#[test]
fn a_grouped_axis_is_scanned_in_its_own_order_and_not_that_of_memory() -> Result<()> {
    for device in devices() {
        let mut x = Tensor::from_slice(device, [5, 6, 44], &words(1320))?;
        let before = x.permute([2, 0, 1]).to_vec()?;
        hash_in_place::launch(device, x.as_view_mut().group(&[&[2, 0, 1]]))?;
        assert!(x.permute([2, 0, 1]).to_vec()? == hashes(before.iter(), false), "on {device}");
    }
    Ok(())
}

#[tile_kernel]
fn running<N: Whole>(x: In<f32, (N,)>, sums: Out<f32, (N,)>, lows: Out<f32, (N,)>) {
    sums.store(x.load().cumsum::<N>());
    lows.store(x.load().cummin::<N>());
}

#[test]
fn a_nan_or_an_infinity_reaches_only_what_follows_it() -> Result<()> {
    let mut values = vec![1.0; 5000];
    (values[3000], values[4000]) = (f32::NEG_INFINITY, f32::NAN);
    for device in devices() {
        let x = Tensor::from_slice(device, [5000], &values)?;
        let (mut sums, mut lows) = (Tensor::zeros(device, [5000])?, Tensor::zeros(device, [5000])?);
        running::launch(device, &x, &mut sums, &mut lows)?;
        for (at, (sum, low)) in sums.to_vec()?.into_iter().zip(lows.to_vec()?).enumerate() {
            let is_right = match at {
                ..3000 => (sum, low) == (at as f32 + 1.0, 1.0),
                3000..4000 => (sum, low) == (f32::NEG_INFINITY, f32::NEG_INFINITY),
                _ => sum.is_nan() && low.is_nan(),
            };
            assert!(is_right, "at {at} they are {sum} and {low} on {device}");
        }
    }
    Ok(())
}

#[test]
fn a_long_sum_stays_accurate_and_has_the_same_bits_on_every_run() -> Result<()> {
    const LENGTH: usize = 3_000_001;
    for device in devices() {
        let x = Tensor::full(device, [LENGTH], 0.1_f32)?;
        let run = || {
            let (mut sums, mut lows) = (Tensor::zeros(device, [LENGTH])?, Tensor::zeros(device, [LENGTH])?);
            running::launch(device, &x, &mut sums, &mut lows).and_then(|()| sums.to_vec())
        };
        let sums = run()?;
        assert!(sums == run()?);
        let error = |(at, &sum): (usize, &f32)| (f64::from(sum) / (f64::from(0.1_f32) * (at + 1) as f64) - 1.0).abs();
        assert!(sums.iter().enumerate().map(error).all(|error| error < 1e-5), "on {device}");
    }
    Ok(())
}

/// Each loop leaves a scalar in a buffer of its own.
#[tile_kernel]
fn after_many_loops<N: Whole>(x: In<i32, (N,)>, out: Out<i32, (N,)>) {
    let x = x.load();
    let (mut a, mut b, mut c) = (splat(0), splat(1), splat(2));
    let (mut d, mut e, mut f) = (splat(3), splat(4), splat(5));
    for _ in 0..40 {
        a = (x + a).max::<N>().to::<()>();
    }
    for _ in 0..41 {
        b = (x + b).max::<N>().to::<()>();
    }
    for _ in 0..42 {
        c = (x + c).max::<N>().to::<()>();
    }
    for _ in 0..43 {
        d = (x + d).max::<N>().to::<()>();
    }
    for _ in 0..44 {
        e = (x + e).max::<N>().to::<()>();
    }
    for _ in 0..45 {
        f = (x + f).max::<N>().to::<()>();
    }
    out.store(x.cumsum::<N>() + (((((a * 10 + b) * 10 + c) * 10 + d) * 10 + e) * 10 + f));
}

#[test]
fn scalars_that_loops_carried_leave_a_scan_its_buffer() {
    let total = (0..6).fold(0, |total, nth| total * 10 + nth + 2 * (40 + nth));
    let expected = [1, 3, 2].map(|sum| sum + total);
    crate::check(&[1, 2, -1], |device, x, out| after_many_loops::launch(device, x, out), &expected);
}
