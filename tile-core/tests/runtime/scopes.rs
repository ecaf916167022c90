//! `prepare`, `time`, `pin` and `explain`: inside each other, and on a pool. `interop.rs` has `record`.

use crate::kernels::{add, advance, row_sums};
use rayon::{ThreadPool, ThreadPoolBuilder};
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::mpsc::channel;
use std::time::Duration;
use tile_core::{Device, Error, Lowering, Result, Schedule, Tensor, Tuner, explain};
use tile_test_support::gpus;

#[test]
fn a_tensor_from_prepare_has_its_value_or_is_refused() -> Result<()> {
    for device in gpus() {
        let mut made = None;
        device.prepare(|| {
            let (uploaded, filled) = (Tensor::from_slice(device, [1, 2], &[1, 2])?, Tensor::full(device, [1, 2], 3)?);
            let mut sum = Tensor::zeros(device, [1, 2])?;
            add::launch(device, &uploaded, &filled, &mut sum)?;
            made = Some((uploaded, Tensor::<i32>::zeros(device, [1, 2])?, filled, sum));
            Ok(())
        })?;
        let (uploaded, mut zeros, filled, mut sum) = made.unwrap();
        device.prepare(|| add::launch(device, &uploaded, &uploaded, &mut zeros))?;
        assert_eq!((uploaded.to_vec()?, zeros.to_vec()?), (vec![1, 2], vec![0, 0]));
        for used in [filled.to_vec().map(drop), sum.to_vec().map(drop), add::launch(device, &sum, &sum, &mut zeros)] {
            assert!(matches!(&used, Err(Error::Unsupported(why)) if why.contains("`prepare`")), "{used:?}");
        }
        add::launch(device, &uploaded, &uploaded, &mut sum)?;
        assert_eq!(sum.to_vec()?, [2, 4]);
    }
    Ok(())
}

#[test]
fn prepare_and_time_nest() -> Result<()> {
    for device in gpus() {
        let mut state = Tensor::<u32>::zeros(device, [1])?;
        let (mut step, mut inner) = (|step| advance::launch(device, step, &mut state), Duration::MAX);
        device.prepare(|| device.time(|| step(1)).map(|time| inner = time))?;
        assert_eq!((inner, device.time(|| device.prepare(|| step(2)))?), (Duration::ZERO, Duration::ZERO));
        let outer = device.time(|| device.time(|| step(3)).map(|time| inner = time))?;
        assert!(outer == inner && !inner.is_zero(), "{outer:?} around {inner:?}");
        assert_eq!(state.to_vec()?, [3]);
    }
    Ok(())
}

#[test]
fn pin_and_explain_nest() -> Result<()> {
    for device in gpus() {
        let (x, mut sums) = (Tensor::zeros(device, [2, 64])?, Tensor::zeros(device, [2])?);
        let mut sum = || row_sums::launch(device, &x, &mut sums).unwrap();
        let (inner, outer) = explain(|| {
            Schedule::from(Lowering::Direct).pin(|| {
                let ((), inner) = explain(|| Schedule::from(Lowering::Cooperative).pin(&mut sum));
                sum();
                inner
            })
        });
        let lowerings = inner.iter().chain(&outer).map(|launch| launch.instance.schedule().lowering());
        assert_eq!(Vec::from_iter(lowerings), [Lowering::Cooperative, Lowering::Cooperative, Lowering::Direct]);
    }
    Ok(())
}

fn pool(threads: usize) -> ThreadPool {
    ThreadPoolBuilder::new().num_threads(threads).build().unwrap()
}

/// Calls `wait` inside `prepare`, `explain` and a pin that the other job's launch does not fit, and then launches there.
fn in_scopes(device: &Device, wait: impl FnOnce()) {
    let (x, mut sums) = (Tensor::from_slice(device, [1, 2], &[1.0; 2]).unwrap(), Tensor::zeros(device, [1]).unwrap());
    let work = || {
        wait();
        row_sums::launch(device, &x, &mut sums)
    };
    let (prepared, launches) = explain(|| Schedule::from(Lowering::Cooperative).pin(|| device.prepare(work)));
    prepared.unwrap();
    assert_eq!(Vec::from_iter(launches.iter().map(|launch| launch.instance.kernel())), ["row_sums"]);
    assert_eq!(sums.to_vec().unwrap(), [0.0]);
}

fn other_job(device: &Device) -> Result<Vec<u32>> {
    let mut state = Tensor::zeros(device, [1])?;
    advance::launch(device, 7, &mut state)?;
    state.to_vec()
}

#[test]
fn a_job_that_arrives_while_the_closure_waits_is_outside_its_scopes() {
    for device in gpus() {
        // The pool has one thread, so the jobs can only run inside the wait.
        let (server, elsewhere) = (pool(1), pool(1));
        let serve = || (0..3).for_each(|_| assert_eq!(server.install(|| other_job(device)), Ok(vec![7])));
        server.install(|| in_scopes(device, || elsewhere.install(serve)));
    }
}

#[test]
fn an_older_job_of_the_same_thread_is_outside_its_scopes() {
    for device in gpus() {
        let (elsewhere, (tell, told)) = (pool(1), channel());
        pool(1).scope(|jobs| {
            (0..3).for_each(|_| jobs.spawn(|_| tell.send(other_job(device)).unwrap()));
            let wait = move || assert_eq!(Vec::from_iter(told.iter().take(3)), vec![Ok(vec![7]); 3]);
            in_scopes(device, || elsewhere.install(wait));
        });
    }
}

#[test]
fn a_job_that_is_stolen_during_a_join_is_outside_its_scopes() {
    for device in gpus() {
        let (server, is_taken) = (pool(2), AtomicBool::new(false));
        let first = || {
            while !is_taken.load(SeqCst) {
                std::thread::yield_now();
            }
        };
        // Blocks the second thread, so that only the one in the scopes can take the job.
        let second = || {
            is_taken.store(true, SeqCst);
            let found = std::thread::scope(|threads| threads.spawn(|| server.install(|| other_job(device))).join());
            assert_eq!(found.unwrap(), Ok(vec![7]));
        };
        server.install(|| in_scopes(device, || ((), ()) = rayon::join(first, second)));
    }
}

#[test]
fn jobs_are_outside_the_scopes_of_a_thread_that_tunes_or_runs_on_the_cpu() {
    if gpus().is_empty() {
        return;
    }
    let (device, folder, is_done) = (&Device::gpu().unwrap(), tempfile::tempdir().unwrap(), AtomicBool::new(false));
    device.set_tuner(Some(Tuner::new(folder.path().join("tuning")).budget(Duration::from_millis(300))));
    other_job(device).unwrap();
    let work = || {
        Tensor::full(&Device::cpu(), [1 << 18], 1_u8)?;
        row_sums::launch(device, &Tensor::zeros(device, [8, 300])?, &mut Tensor::zeros(device, [8])?)
    };
    pool(3).in_place_scope(|jobs| {
        jobs.spawn(|_| {
            let (prepared, launches) = explain(|| device.prepare(work));
            is_done.store(true, SeqCst);
            assert_eq!((prepared, launches.len()), (Ok(()), 1));
        });
        while !is_done.load(SeqCst) {
            jobs.spawn(|_| assert_eq!(other_job(device), Ok(vec![7])));
            std::thread::sleep(Duration::from_millis(5));
        }
    });
}
