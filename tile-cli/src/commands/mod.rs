//! One module a subcommand.

mod batch;
mod bench;
mod devices;
mod explain;
mod export;
mod list;
mod run;
mod tune;

use anyhow::Result;
use std::process::ExitCode;
use tile_core::{Schedule, Shape};

#[derive(clap::Subcommand)]
pub enum Command {
    Run(Box<run::Run>),
    Batch(batch::Batch),
    Bench(bench::Bench),
    Tune(tune::Tune),
    Explain(explain::Explain),
    Export(export::Export),
    List(list::List),
    Devices(devices::Devices),
}

impl Command {
    pub fn run(self) -> Result<ExitCode> {
        match self {
            Self::Run(run) => run.run().map(|()| ExitCode::SUCCESS),
            Self::Batch(batch) => batch.run(),
            Self::Bench(bench) => bench.run(),
            Self::Tune(tune) => tune.run(),
            Self::Explain(explain) => explain.run(),
            Self::Export(export) => export.run(),
            Self::List(list) => list.run().map(|()| ExitCode::SUCCESS),
            Self::Devices(devices) => devices.run().map(|()| ExitCode::SUCCESS),
        }
    }
}

/// `2,3,4` or `2x3x4`. An empty text is a scalar's shape.
fn parse_shape(text: &str) -> Result<Shape> {
    let extents = text.split_terminator([',', 'x']).map(|extent| extent.trim().parse());
    Ok(Shape::new(extents.collect::<Result<Vec<usize>, _>>()?)?)
}

fn pinned<R>(schedule: Option<Schedule>, work: impl FnOnce() -> R) -> R {
    match schedule {
        Some(schedule) => schedule.pin(work),
        None => work(),
    }
}
