//! One device, used from several threads.

use crate::kernels::{add, advance, row_sums};
use std::sync::Mutex;
use tile_core::{Device, Error, Lowering, Schedule, Tensor, View, ViewMut};
use tile_test_support::{devices, gpus};

#[test]
fn devices_and_tensors_can_be_shared() {
    fn shared<T: Send + Sync>() {}
    shared::<(Device, Tensor<f32>, View<f32>, ViewMut<f32>, Error)>();
}

#[test]
fn launches_from_several_threads_are_ordered_by_their_data() {
    for device in devices() {
        // Each step depends on the one before, and no two steps commute.
        let shared = Mutex::new((Tensor::<u32>::zeros(device, [9]).unwrap(), 0_u32));
        std::thread::scope(|scope| {
            for thread in 0..4 {
                let shared = &shared;
                scope.spawn(move || {
                    for round in 0..200 {
                        let (state, expected) = &mut *shared.lock().unwrap();
                        advance::launch(device, thread * 1000 + round, state).unwrap();
                        *expected = expected.wrapping_mul(31).wrapping_add(thread * 1000 + round);
                    }
                });
            }
        });
        let (state, expected) = shared.into_inner().unwrap();
        assert_eq!(state.to_vec().unwrap(), [expected; 9]);
    }
}

#[test]
fn threads_that_share_the_pool_see_only_their_own_tensors() {
    for device in devices() {
        std::thread::scope(|scope| {
            for thread in 1..=4 {
                scope.spawn(move || {
                    let step = Tensor::from_slice(device, [2, 8], &[thread; 16]).unwrap();
                    let mut total = Tensor::zeros(device, [2, 8]).unwrap();
                    for round in 1..=150 {
                        let mut next = Tensor::zeros(device, [2, 8]).unwrap();
                        add::launch(device, &total, &step, &mut next).unwrap();
                        total = next;
                        if round % 10 == thread {
                            assert_eq!(total.to_vec().unwrap(), [thread * round; 16]);
                            assert_eq!(Tensor::<i32>::zeros(device, [16]).unwrap().to_vec().unwrap(), [0; 16]);
                        }
                    }
                });
            }
        });
    }
}

#[test]
fn the_same_input_gives_the_same_bits() {
    let values: Vec<_> = (0..3 * 40_001).map(|index| (index as f32).sin() * 1e3).collect();
    for device in devices() {
        let x = Tensor::from_slice(device, [3, 40_001], &values).unwrap();
        let bits = || {
            let mut out = Tensor::zeros(device, [3]).unwrap();
            row_sums::launch(device, &x, &mut out).unwrap();
            out.to_vec().unwrap().into_iter().map(f32::to_bits).collect::<Vec<_>>()
        };
        assert!((0..5).all(|_| bits() == bits()));
        if device.is_gpu() {
            assert!((0..5).all(|_| Schedule::from(Lowering::Split).pin(|| bits() == bits())));
        }
    }
}

#[test]
fn preparing_runs_nothing_and_holds_up_no_other_thread() {
    for device in gpus() {
        let (mut here, mut there) = (Tensor::zeros(device, [4]).unwrap(), Tensor::zeros(device, [4]).unwrap());
        let prepared = device.prepare(|| {
            advance::launch(device, 1, &mut here)?;
            assert!(matches!(here.to_vec(), Err(Error::Unsupported(_))));
            std::thread::scope(|scope| scope.spawn(|| advance::launch(device, 2, &mut there)).join().unwrap())
        });
        prepared.unwrap();
        assert_eq!((here.to_vec().unwrap(), there.to_vec().unwrap()), (vec![0; 4], vec![2; 4]));
    }
}

#[test]
fn timed_launches_run_and_take_time() {
    for device in devices() {
        let mut state = Tensor::<u32>::zeros(device, [1000]).unwrap();
        let time = device.time(|| (1..=2).try_for_each(|step| advance::launch(device, step, &mut state))).unwrap();
        assert!(!time.is_zero());
        assert_eq!(state.to_vec().unwrap(), [33; 1000]);
        assert_eq!(device.time(|| Err(Error::OutOfMemory)), Err(Error::OutOfMemory));
    }
}
