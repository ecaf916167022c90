//! `tile tune`: finds the fastest schedule for each case, ahead of its first use.

use crate::array::Array;
use crate::case::{for_each_case, read_cases};
use crate::device::DeviceArgs;
use crate::output::{note, say, say_json};
use crate::tensor::{AnyTensor, Part};
use anyhow::{Context, Result};
use serde_json::{Map, json};
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;
use tile_core::{Layout, Tuner};

#[derive(clap::Args)]
pub struct CacheArgs {
    /// Where the tuner keeps its winners [default: in the user's cache folder]
    #[arg(long, value_name = "PATH")]
    cache: Option<PathBuf>,

    /// The time that the tuner may spend on one case
    #[arg(long, value_name = "SECONDS", value_parser = parse_seconds)]
    budget: Option<Duration>,
}

fn parse_seconds(text: &str) -> Result<Duration> {
    Ok(Duration::try_from_secs_f64(text.parse()?)?)
}

impl CacheArgs {
    pub fn path(&self) -> Result<PathBuf> {
        self.cache.clone().or_else(Tuner::default_path).context("there is no cache folder: name a file with --cache")
    }

    pub fn tuner(&self) -> Result<Tuner> {
        let tuner = Tuner::new(self.path()?);
        Ok(match self.budget {
            Some(budget) => tuner.budget(budget),
            None => tuner,
        })
    }
}

/// Find the fastest schedule for each case of a file, and keep it on disk
#[derive(clap::Args)]
#[command(after_help = "\
Example:
  tile tune cases.json --budget 2")]
pub struct Tune {
    /// A JSON array of cases
    #[arg(value_name = "CASES.json")]
    cases: PathBuf,

    /// Keep the cases with this in their name or suite. Repeat it to keep more
    #[arg(long, value_name = "TEXT")]
    filter: Vec<String>,

    /// Print JSON
    #[arg(long)]
    json: bool,

    #[command(flatten)]
    cache: CacheArgs,

    #[command(flatten)]
    device: DeviceArgs,
}

impl Tune {
    pub fn run(self) -> Result<ExitCode> {
        let entries = read_cases(&self.cases, &self.filter)?;
        let (device, cache) = (self.device.open_gpu("tuning")?, self.cache.path()?);
        if self.cache.budget.is_some_and(|budget| budget.is_zero()) {
            note("with no budget nothing is tuned or saved: a case that has no winner yet shows the rule's choice");
        }
        let mut winners = Map::new();
        let status = for_each_case(&entries, |entry, case, bar| {
            // A tuner of its own knows only the file, and not a winner that an earlier case failed to save.
            let tuner = self.cache.tuner()?;
            device.set_tuner(Some(tuner.clone()));
            let noise = |_: &str, part: Part| {
                Ok(AnyTensor::upload(&device, &Array::noise(case.dtype, part.shape, 0)?, Layout::ChannelsFirst)?)
            };
            let (outputs, explanations) = tile_core::explain(|| case.run(&device, noise));
            outputs?;
            device.synchronize()?;
            tuner.take_error().map_or(Ok(()), Err)?;
            for explanation in explanations {
                if !self.json {
                    bar.suspend(|| say!("{}: {}", entry.name, explanation.instance))?;
                }
                winners.insert(entry.name.clone(), json!({ "instance": explanation.instance.to_string() }));
            }
            Ok(())
        })?;
        match self.json {
            true => {
                say_json(&json!({ "device": device.to_string(), "cache": cache.to_string_lossy(), "cases": winners }))
            }
            false if winners.is_empty() => Ok(()),
            false => say!("tuned for {device}, in {}", cache.display()),
        }?;
        Ok(status)
    }
}
