//! The tuner and its file. The CPU has nothing to tune, and must leave the file alone.

use crate::kernels::{advance, row_sums};
use std::fs;
use std::path::Path;
use std::sync::{Mutex, OnceLock, PoisonError};
use std::time::Duration;
use tile_core::{Device, Result, Tensor, Tuner, explain};

const SHORT: Duration = Duration::from_millis(1);

/// A tuner is a setting of its device, so these tests take turns on one of their own.
fn with_tuner<R>(path: &Path, budget: Duration, work: impl FnOnce(&Device) -> Result<R>) -> R {
    static DEVICE: OnceLock<Mutex<Device>> = OnceLock::new();
    let device = DEVICE.get_or_init(|| Device::new().into()).lock().unwrap_or_else(PoisonError::into_inner);
    device.set_tuner(Some(Tuner::new(path).budget(budget)));
    work(&device).unwrap()
}

/// Sums rows of `length` with a new tuner, as another process would, and says whether it chose the schedule.
fn is_tuned(path: &Path, budget: Duration, length: usize) -> bool {
    with_tuner(path, budget, |device| {
        let (x, mut sums) = (Tensor::full(device, [3, length], 1.0)?, Tensor::zeros(device, [3])?);
        let (launched, launches) = explain(|| row_sums::launch(device, &x, &mut sums));
        launched?;
        assert_eq!(sums.to_vec()?, [length as f32; 3]);
        Ok(launches.iter().any(|launch| launch.reason.contains("tuner")))
    })
}

fn has_adapter() -> bool {
    !tile_test_support::gpus().is_empty()
}

#[test]
fn a_winner_is_kept_for_its_class_of_shapes() {
    let folder = tempfile::tempdir().unwrap();
    let path = &folder.path().join("new/tuning");
    assert!(!is_tuned(path, Duration::ZERO, 200));
    assert_eq!(is_tuned(path, SHORT, 200), has_adapter());
    assert_eq!(path.exists(), has_adapter());
    assert_eq!(is_tuned(path, Duration::ZERO, 200), has_adapter());
    assert_eq!(is_tuned(path, Duration::ZERO, 216), has_adapter());
    assert!(!is_tuned(path, Duration::ZERO, 2000));
}

#[test]
fn a_damaged_or_stale_entry_is_passed_over() {
    let folder = tempfile::tempdir().unwrap();
    let path = &folder.path().join("tuning");
    is_tuned(path, SHORT, 200);
    let whole = fs::read_to_string(path).unwrap_or_default();
    let cut_off = &whole[..whole.len().saturating_sub(3)];
    let damaged = [cut_off, &whole.replace("threads=", "threads=1"), &whole.replace("tuning-1", "tuning-0")];
    for contents in damaged.map(str::as_bytes).into_iter().chain([&b"\xff\0\xfe"[..]]) {
        fs::write(path, contents).unwrap();
        assert!(!is_tuned(path, Duration::ZERO, 200));
        is_tuned(path, SHORT, 200);
        assert_eq!(is_tuned(path, Duration::ZERO, 200), has_adapter());
    }
}

#[test]
fn a_file_that_cannot_be_written_fails_no_launch() {
    let folder = tempfile::tempdir().unwrap();
    assert_eq!(is_tuned(folder.path(), SHORT, 200), has_adapter());
}

#[test]
fn trials_do_not_touch_the_tensors() {
    let folder = tempfile::tempdir().unwrap();
    let state = with_tuner(&folder.path().join("tuning"), SHORT, |device| {
        let mut state = Tensor::full(device, [3], 1)?;
        advance::launch(device, 5, &mut state)?;
        state.to_vec()
    });
    assert_eq!(state, [36; 3]);
}
