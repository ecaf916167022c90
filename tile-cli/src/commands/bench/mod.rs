//! `tile bench`: checks and times the cases of a file.

mod arena;
mod check;
mod report;
mod sample;

use super::pinned;
use super::tune::CacheArgs;
use crate::case::{Case, Entry, for_each_case, read_cases};
use crate::device::DeviceArgs;
use crate::files::Destination;
use crate::output::note;
use anyhow::{Context, Result, ensure};
use arena::{Arenas, Rotation};
use check::Checker;
use rayon::prelude::*;
use report::{Report, Row};
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Instant;
use tile_core::{Device, Schedule, Shape, SpeedLimit, Tuner};

const RUNS: usize = 5;
const LEAST_LAUNCHES: usize = 64;
/// Launches that are this slow together hide the cost of starting a run, however few they are.
const LONG_RUN_US: f64 = 250e3;
/// The CPU has no queue to fill, and would take minutes over as many launches.
const CPU_RUN_US: f64 = 30e3;
/// An instance that takes this many times the best's time over a few launches is timed no further.
const HOPELESS: f64 = 1.5;
const FEW_LAUNCHES: usize = 8;

/// Check and time the cases of a file
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  tile bench cases.json --json times.json
  tile bench cases.json --filter k3s2 --filter mean --no-tune
  tile bench cases.json --filter k7s1 --all-instances")]
pub struct Bench {
    /// A JSON array of cases
    #[arg(value_name = "CASES.json")]
    cases: PathBuf,

    /// Also write the figures to a file
    #[arg(long, value_name = "OUT.json")]
    json: Option<PathBuf>,

    /// Keep the cases with this in their name or suite. Repeat it to keep more
    #[arg(long, value_name = "TEXT")]
    filter: Vec<String>,

    /// Choose schedules by rule, without the tuner
    #[arg(long)]
    no_tune: bool,

    /// Pin a lowering, such as `staged`, or a whole schedule: the last part of an instance's name
    #[arg(long)]
    schedule: Option<Schedule>,

    /// Also check and time every other instance that fits
    #[arg(long)]
    all_instances: bool,

    /// The device's multiply-adds, in 10¹² a second, for the roofline. The default is an H100's in `f32`
    #[arg(long, value_name = "TERA", default_value_t = 25.0)]
    peak: f64,

    #[command(flatten)]
    cache: CacheArgs,

    #[command(flatten)]
    device: DeviceArgs,
}

impl Bench {
    pub fn run(self) -> Result<ExitCode> {
        ensure!(self.peak.is_normal() && self.peak > 0.0, "--peak must be a number above 0");
        let entries = read_cases(&self.cases, &self.filter)?;
        let destination = self.json.as_deref().map(Destination::new).transpose()?;
        let device = match self.schedule.is_some() || self.all_instances {
            true => self.device.open_gpu("choosing a schedule")?,
            false => self.device.open()?,
        };
        let is_tuned = device.is_gpu() && !self.no_tune && self.schedule.is_none();
        let tuner = is_tuned.then(|| self.cache.tuner()).transpose()?;
        device.set_tuner(tuner.clone());
        let limit = device.speed_limit()?;
        let (dispatch, bandwidth) = (limit.dispatch().as_secs_f64() * 1e6, limit.bytes_per_second() / 1e9);
        let name_width = entries.iter().map(|entry| entry.name.chars().count()).fold(12, usize::max).min(60);
        let heading = format!("{dispatch:.2} µs a dispatch, {bandwidth:.1} GB/s");
        let mut report = Report::start(device.to_string(), name_width, &heading)?;
        let mut arenas = Arenas::default();
        let status = for_each_case(&entries, |entry, case, bar| {
            let (row, faults) = self.measure(&device, &limit, entry, arenas.rotation(&device, case)?)?;
            bar.suspend(|| report.push(row))?;
            if let Some(error) = tuner.as_ref().and_then(Tuner::take_error) {
                bar.suspend(|| note(format_args!("no winner is kept for {}: {error}", entry.name)));
            }
            ensure!(faults.is_empty(), "{}", faults.join("; "));
            Ok(())
        })?;
        if let Some(destination) = destination {
            destination.write(|file| Ok(writeln!(file, "{:#}", report.to_json())?))?;
        }
        report.summarise()?;
        Ok(status)
    }

    /// The case's figures, and what was wrong with the instances that are left out of them.
    fn measure(
        &self,
        device: &Device,
        limit: &SpeedLimit,
        entry: &Entry,
        mut rotation: Rotation,
    ) -> Result<(Row, Vec<String>)> {
        let (case, checker) = (rotation.case, Checker::new(&rotation)?);
        ensure!(case.operation.shape.elements() > 0, "the result is empty, so there is nothing to time");
        device.synchronize()?;
        let start = Instant::now();
        pinned(self.schedule, || rotation.launch(1)).and_then(|()| device.synchronize())?;
        log::debug!(target: "tile_bench", "the first call of {} took {:.1} ms", entry.name, start.elapsed().as_secs_f64() * 1e3);
        let explanation = checker.check(device, &rotation, self.schedule)?;
        let us = pinned(self.schedule, || time(device, &mut rotation))?;
        let limit_us = limit.time_for(bytes(case)).as_secs_f64() * 1e6;
        let multiply_adds = if case.operation.multiplies { case.operation.flops / 2.0 } else { 0.0 };
        let mut row = Row {
            name: entry.name.clone(),
            suite: entry.suite.clone(),
            us,
            limit_us,
            roofline_us: limit_us.max(multiply_adds / self.peak / 1e6),
            bytes: bytes(case),
            flops: case.operation.flops,
            instance: explanation.as_ref().map_or("cpu".into(), |explanation| explanation.instance.to_string()),
            instances: None,
        };
        let Some(explanation) = explanation.filter(|_| self.all_instances) else { return Ok((row, Vec::new())) };

        // Checking builds the pipelines, which is the slow part, so all threads do it.
        let check = |&schedule: &Schedule| {
            let explanation = checker.check(device, &rotation, Some(schedule))?;
            Ok(explanation.context("nothing was launched")?.instance.to_string())
        };
        let checked: Vec<Result<_>> = explanation.alternatives.par_iter().map(check).collect();
        let (mut instances, mut faults, mut best) = (Vec::new(), Vec::new(), us);
        for (&schedule, name) in explanation.alternatives.iter().zip(checked) {
            match name.and_then(|name| Ok((name, schedule.pin(|| time_if_close(device, &mut rotation, best))?))) {
                Ok((name, us)) => {
                    best = best.min(us);
                    instances.push((name, us));
                }
                Err(error) => faults.push(format!("under {schedule}, {error:#}")),
            }
        }
        instances.sort_by(|a, b| a.1.total_cmp(&b.1));
        row.instances = Some(instances);
        Ok((row, faults))
    }
}

/// The inputs and the outputs, once each.
fn bytes(case: &Case) -> u64 {
    let read = |name, shape: Shape| case.operation.taken.filter(|_| name == "x").unwrap_or(shape.elements());
    let inputs = case.inputs().map(|(name, part)| (read(name, part.shape), part.dtype));
    let outputs = case.outputs().into_iter().map(|output| (output.shape.elements(), output.dtype));
    inputs.chain(outputs).map(|(elements, dtype)| elements as u64 * dtype.size() as u64).sum()
}

/// Microseconds a launch, over one run.
fn time_run(device: &Device, rotation: &mut Rotation, launches: usize) -> Result<f64> {
    device.warm_up()?;
    Ok(device.time(|| rotation.launch(launches))?.as_secs_f64() * 1e6 / launches as f64)
}

/// The median of [`RUNS`] runs, after a first that is not counted.
fn time(device: &Device, rotation: &mut Rotation) -> Result<f64> {
    let launches = if device.is_gpu() {
        time_run(device, rotation, rotation.copies)?;
        let enough = (LONG_RUN_US / time_run(device, rotation, 1)?).ceil() as usize;
        LEAST_LAUNCHES.next_multiple_of(rotation.copies).min(enough)
    } else {
        ((CPU_RUN_US / time_run(device, rotation, 1)?) as usize).clamp(1, 1 << 16)
    };
    let mut runs = (0..RUNS).map(|_| time_run(device, rotation, launches)).collect::<Result<Vec<_>>>()?;
    runs.sort_by(f64::total_cmp);
    Ok(runs[RUNS / 2])
}

fn time_if_close(device: &Device, rotation: &mut Rotation, best: f64) -> Result<f64> {
    let mut rough = f64::INFINITY;
    // One launch is enough to rule out the worst, and a second few guard against a stray delay.
    for (launches, bound) in [(1, 20.0), (FEW_LAUNCHES, 4.0), (FEW_LAUNCHES, HOPELESS)] {
        rough = rough.min(time_run(device, rotation, launches)?);
        if rough > bound * best {
            return Ok(rough);
        }
    }
    time(device, rotation)
}
