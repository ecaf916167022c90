//! The operators against plain loops in f64, on every device.
//!
//! `TILE_TEST_SCALE=20` runs twenty times as many random cases, and `TILE_TEST_SEED` picks others. A case on an adapter
//! runs under each lowering and `TILE_TEST_SCHEDULES` (1) more of the schedules that fit.

mod edges;
mod few_channels;
mod forms;
mod functions;
mod gradients;
mod harness;
mod hostile;
mod pipelines;
mod products;
mod random_pools;
mod random_products;
mod random_rows;
mod reference;
mod refusals;
mod scans;
mod sizes;
