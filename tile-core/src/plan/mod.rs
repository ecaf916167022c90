//! From a checked launch to dispatches.

/// The plans and pipelines of one device.
#[derive(Default)]
pub(crate) struct Planner;
