//! The limit on turns: an error where a loop passes it, and none where a loop would not have run.

use crate::check;
use tile_core::prelude::*;
use tile_core::{DeviceOptions, Error, Result, Schedule};
use tile_test_support::{devices, gpus};

const LIMIT: i32 = 16_384;

/// An overrun reaches whoever synchronises, so these are not the devices of other tests.
fn own_devices() -> Vec<Device> {
    let baseline = gpus().first().map(|_| Device::open(&DeviceOptions::new().baseline(true)).unwrap());
    std::iter::once(Device::cpu()).chain(baseline).collect()
}

#[track_caller]
fn assert_overran<T: std::fmt::Debug>(result: Result<T>, name: &str) {
    assert!(matches!(&result, Err(Error::TooManyTurns { kernel, .. }) if kernel == name), "{result:?}");
}

fn run(
    device: &Device,
    input: &[i32],
    launch: impl FnOnce(&Tensor<i32>, &mut Tensor<i32>) -> Result<()>,
) -> Result<Vec<i32>> {
    let (x, mut out) = (Tensor::from_slice(device, [input.len()], input)?, Tensor::zeros(device, [input.len()])?);
    launch(&x, &mut out).and_then(|()| out.to_vec())
}

#[tile_kernel]
fn count_down<N: Grid>(x: In<i32, (N,)>, out: Out<i32, (N,)>) {
    out.store(x.load().map(|mut n| {
        let mut turns = 0_i32;
        while n != 0 {
            (n, turns) = (n - 1, turns + 1);
        }
        turns
    }));
}

#[tile_kernel]
fn count_up<N: Grid>(x: In<i32, (N,)>, out: Out<i32, (N,)>) {
    out.store(x.load().map(|n| {
        let mut turns = 0_i32;
        for _ in 0..n {
            turns += 1;
        }
        turns
    }));
}

#[tile_fn]
fn counted(mut n: i32) -> i32 {
    let mut turns = 0_i32;
    loop {
        if n == 0 {
            break turns;
        }
        (n, turns) = (n - 1, turns + 1);
    }
}

#[tile_kernel]
fn count_in_function<N: Grid>(x: In<i32, (N,)>, out: Out<i32, (N,)>) {
    out.store(x.load().map(counted));
}

#[tile_kernel]
fn add_one<N: Grid>(x: In<i32, (N,)>, out: Out<i32, (N,)>) {
    out.store(x.load() + 1);
}

#[test]
fn the_limit_is_the_same_on_every_device() {
    type Launch = fn(&Device, &Tensor<i32>, &mut Tensor<i32>) -> Result<()>;
    let kernels: [(_, Launch); 3] = [
        ("count_down", |device, x, out| count_down::launch(device, x, out)),
        ("count_up", |device, x, out| count_up::launch(device, x, out)),
        ("count_in_function", |device, x, out| count_in_function::launch(device, x, out)),
    ];
    for device in &own_devices() {
        for (name, launch) in kernels {
            assert_overran(run(device, &[3, LIMIT + 1, 0], |x, out| launch(device, x, out)), name);
            assert_eq!(run(device, &[3, LIMIT, 0], |x, out| launch(device, x, out)), Ok(vec![3, LIMIT, 0]));
        }
        assert_overran(run(device, &[-1], |x, out| count_down::launch(device, x, out)), "count_down");
        assert_eq!(device.synchronize(), Ok(()));
    }
    assert_eq!(counted(2 * LIMIT), 2 * LIMIT, "plain Rust has no limit");
}

#[test]
fn the_error_stays_with_the_results_and_with_nothing_else() {
    for device in &own_devices()[1..] {
        let [good, bad] = [5, -1].map(|count| Tensor::from_slice(device, [1], &[count]).unwrap());
        let [mut failed, mut derived, mut before, mut after] = [(); 4].map(|()| Tensor::zeros(device, [1]).unwrap());
        count_down::launch(device, &good, &mut before).unwrap();
        count_down::launch(device, &bad, &mut failed).unwrap();
        add_one::launch(device, &failed, &mut derived).unwrap();
        // These take several batches.
        (0..600).for_each(|_| count_down::launch(device, &good, &mut after).unwrap());
        assert_eq!([before.to_vec(), after.to_vec()], [Ok(vec![5]), Ok(vec![5])]);
        assert_overran(device.synchronize(), "count_down");
        assert_eq!(device.synchronize(), Ok(()));
        for tensor in [&failed, &derived, &failed] {
            assert_overran(tensor.to_vec(), "count_down");
        }
        assert_overran(add_one::launch(device, &failed, &mut after), "count_down");
        add_one::launch(device, &good, &mut failed).unwrap();
        assert_eq!(failed.to_vec(), Ok(vec![6]));
    }
}

#[tile_kernel]
fn step<N: Grid>(x: In<i32, (N,)>, steps: i32, enabled: bool, out: Out<i32, (N,)>) {
    let mut y = x.load();
    if enabled {
        for _ in 0..steps {
            y += 1;
        }
    }
    out.store(y);
}

#[tile_kernel]
fn settle<N: Whole>(x: In<i32, (N,)>, mut steps: i32, out: Out<i32, (N,)>) {
    let mut y = x.load();
    while steps != 0 {
        y += y.min::<N>();
        steps -= 2;
    }
    out.store(y);
}

#[test]
fn a_count_that_the_launch_knows_is_refused_by_it() {
    for device in devices() {
        let (x, mut out) = (Tensor::from_slice(device, [1], &[1]).unwrap(), Tensor::zeros(device, [1]).unwrap());
        assert_overran(step::launch(device, &x, LIMIT + 1, true, &mut out), "step");
        assert_overran(settle::launch(device, &x, 3, &mut out), "settle");
    }
    check(&[1], |device, x, out| step::launch(device, x, LIMIT, true, out), &[LIMIT + 1]);
    check(&[1], |device, x, out| step::launch(device, x, i32::MAX, false, out), &[1]);
    check(&[1], |device, x, out| settle::launch(device, x, 4, out), &[4]);
}

/// None of these loops ends for the values that do not reach it.
#[tile_kernel]
fn guarded<N: Grid>(x: In<i32, (N,)>, out: Out<i32, (N,)>) {
    out.store(x.load().map(|n| {
        let mut total = if n >= 0 { counted(n) } else { counted(-n) };
        for i in 0..20 {
            if i > n {
                break;
            }
            total += counted(n - i);
        }
        for _ in 0..n {
            total += counted(n - 1);
        }
        if n < 2 {
            return total;
        }
        total + counted(n - 2)
    }));
}

#[test]
fn a_loop_that_control_does_not_reach_takes_no_turns() {
    check(&[-4, 0, 1, 3], |device, x, out| guarded::launch(device, x, out), &[4, 0, 2, 16]);
}

/// Its loops end for no zero, which is what lies outside a tensor, and for no part of a sum.
#[tile_kernel]
fn row_totals<Row: Grid, Col: Whole>(x: In<i32, (Row, Col)>, out: Out<i32, (Row,)>) {
    let (x, least) = (x.load().map(|n| counted(n - 1)), len::<Col>());
    let common = (x + 1).reduce::<Col>(0, |mut a, mut b| {
        while b != 0 {
            (a, b) = (b, a % b);
        }
        a
    });
    out.store(x.sum::<Col>().map(|total| counted(total - least)) + common);
}

#[tile_kernel]
fn neighbours<N: Grid>(x: In<i32, (N,)>, out: Out<i32, (N,)>) {
    out.store(x.around([2]).map(|n| counted(n - 1)).sum());
}

#[test]
fn nor_does_one_outside_the_tensor() {
    let input = vec![3; 5 * 37];
    for schedule in ["direct", "cooperative", "split"] {
        let schedule: Schedule = schedule.parse().unwrap();
        let launch = |device: &Device, x: &Tensor<i32>, out: &mut Tensor<i32>| {
            schedule.pin(|| row_totals::launch(device, x.view([5, 37]), out))
        };
        check(&input, launch, &[40; 5]);
        let launch = |device: &Device, x: &Tensor<i32>, out: &mut Tensor<i32>| {
            schedule.pin(|| neighbours::launch(device, x, out))
        };
        check(&[1, 2, 3, 4, 5], launch, &[3, 6, 10, 10, 9]);
    }
}

#[tile_kernel]
fn squares<N: Grid>(x: In<i32, (N,)>, out: Out<i32, (N,)>) {
    out.store(x.load().map(|n| {
        let mut total = 0_i32;
        for i in 0..n {
            for j in 0..n {
                total = total * 3 + (i ^ j);
            }
        }
        total
    }));
}

#[test]
fn a_driver_that_cuts_loops_short_is_found_out() {
    let plain = |n| (0..n * n).fold(0_i32, |total, at| total.wrapping_mul(3).wrapping_add((at / n) ^ (at % n)));
    for device in &own_devices() {
        assert_eq!(run(device, &[200], |x, out| squares::launch(device, x, out)), Ok(vec![plain(200)]));
        match run(device, &[300], |x, out| squares::launch(device, x, out)) {
            Err(error) if device.to_string().contains("llvmpipe") => assert_overran::<()>(Err(error), "squares"),
            result => assert_eq!(result, Ok(vec![plain(300)])),
        }
    }
}

#[tile_kernel]
fn many_short_loops<N: Grid>(x: In<i32, (N,)>, out: Out<i32, (N,)>) {
    out.store(x.load().map(|n| {
        let mut total = 0_i32;
        for i in 0..4000_i32 {
            total += counted(n + i % 2);
        }
        total
    }));
}

#[test]
fn many_short_loops_are_not_refused_by_a_guess_at_their_turns() {
    check(&[0, 2], |device, x, out| many_short_loops::launch(device, x, out), &[2000, 10_000]);
}
