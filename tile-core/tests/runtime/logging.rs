//! What the runtime logs, which also shows when it builds a pipeline.

use crate::kernels::row_sums;
use std::cell::RefCell;
use tile_core::{Device, Tensor, explain};

thread_local! {
    static RECORDS: RefCell<Vec<String>> = const { RefCell::new(Vec::new()) };
}

struct ByThread;

impl log::Log for ByThread {
    fn enabled(&self, metadata: &log::Metadata) -> bool {
        metadata.target().starts_with("tile_core")
    }

    fn log(&self, record: &log::Record) {
        if self.enabled(record.metadata()) {
            RECORDS.with_borrow_mut(|records| records.push(record.args().to_string()));
        }
    }

    fn flush(&self) {}
}

#[test]
fn the_adapter_is_logged_and_a_prepared_launch_builds_nothing() {
    let has_adapter = !tile_test_support::gpus().is_empty();
    log::set_logger(&ByThread).unwrap();
    log::set_max_level(log::LevelFilter::Debug);
    let device = Device::new();
    assert_eq!(device.is_gpu(), has_adapter);
    assert!(
        RECORDS.take().iter().any(|record| record.starts_with("running on") && record.contains(&device.to_string()))
    );

    let x = Tensor::from_slice(&device, [2, 3], &[1.0, 2.0, 3.0, 4.0, 5.0, 6.0]).unwrap();
    let mut sums = Tensor::zeros(&device, [2]).unwrap();
    let (prepared, launches) = explain(|| device.prepare(|| row_sums::launch(&device, &x, &mut sums)));
    prepared.unwrap();
    let built = RECORDS.take();
    assert_eq!(launches.len(), usize::from(has_adapter));
    for launch in launches {
        assert!(built.iter().any(|record| record.starts_with(&format!("built {}", launch.instance))), "{built:?}");
    }

    row_sums::launch(&device, &x, &mut sums).unwrap();
    assert_eq!(sums.to_vec().unwrap(), [6.0, 15.0]);
    assert!(RECORDS.take().iter().all(|record| !record.starts_with("built")));
}
