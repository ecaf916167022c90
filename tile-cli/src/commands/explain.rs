//! `tile explain`: which instance runs, and why.

use super::parse_shape;
use crate::array::parse_dtype;
use crate::case::{Case, Entry, for_each_case, parse_layout, read_cases};
use crate::device::DeviceArgs;
use crate::operators::Invocation;
use crate::output::{say, say_json};
use anyhow::{Context, Result, bail};
use serde_json::{Map, Value, json};
use std::path::PathBuf;
use std::process::ExitCode;
use tile_core::{DType, Explanation, Layout, Schedule, Shape, Temporary};

/// Show which instance runs for a case, why, and its WGSL
#[derive(clap::Args)]
#[command(
    next_help_heading = "Input and output",
    after_help = "\
Examples:
  tile explain avg_pool --kernel 7 --stride 1 --padding 3 --shape 8,96,128,128
  tile explain mean --axes 0 --shape 65536,512 --dtype f16 --schedule split
  tile explain cases.json --filter k3s2 --alternatives --no-wgsl"
)]
pub struct Explain {
    #[command(subcommand)]
    invocation: Option<Invocation>,

    /// A JSON array of cases, instead of an operator
    #[arg(value_name = "CASES.json")]
    cases: Option<PathBuf>,

    /// Keep the cases with this in their name or suite. Repeat it to keep more
    #[arg(long, value_name = "TEXT", requires = "cases")]
    filter: Vec<String>,

    /// The shape of the operator's input
    #[arg(long, global = true, value_name = "N,..", value_parser = parse_shape)]
    shape: Option<Shape>,

    /// The type of the operator's input: f32, f16, bf16, i32 or u32 [default: f32]
    #[arg(long, global = true, value_parser = parse_dtype)]
    dtype: Option<DType>,

    /// channels_first or channels_last [default: channels_first]
    #[arg(long, global = true, value_parser = parse_layout)]
    layout: Option<Layout>,

    /// Pin a lowering, such as `staged`, or a whole schedule: the last part of an instance's name
    #[arg(long, global = true)]
    schedule: Option<Schedule>,

    /// Also list the schedules that fit. The JSON always has them
    #[arg(long, global = true)]
    alternatives: bool,

    /// Leave out the WGSL
    #[arg(long, global = true)]
    no_wgsl: bool,

    /// Print JSON
    #[arg(long, global = true)]
    json: bool,

    #[command(flatten)]
    device: DeviceArgs,
}

impl Explain {
    pub fn run(self) -> Result<ExitCode> {
        let entries = self.entries()?;
        let device = self.device.open_gpu("explaining")?;
        let mut cases = Map::new();
        let status = for_each_case(&entries, |entry, case, bar| {
            let (launched, mut explanations) =
                tile_core::explain(|| super::pinned(self.schedule, || case.run_on_zeros(&device)));
            launched?;
            let last = explanations.len().checked_sub(1).context("the result is empty, so nothing runs")?;
            let shown = explanations.split_off(if case.operation.has_gradients() { 0 } else { last });
            if self.json {
                let mut value = self.to_json(&shown[0]);
                if case.operation.has_gradients() {
                    value["later"] = shown[1..].iter().map(|explanation| self.to_json(explanation)).collect();
                }
                cases.insert(entry.name.clone(), value);
                return Ok(());
            }
            bar.suspend(|| {
                say!("{}: {} {} -> {} on {device}", entry.name, case.dtype, case.shape, case.operation.shape)?;
                shown.iter().try_for_each(|explanation| self.print(explanation))
            })
        })?;
        if self.json {
            say_json(&json!({ "device": device.to_string(), "cases": cases }))?;
        }
        Ok(status)
    }

    fn entries(&self) -> Result<Vec<Entry>> {
        match (&self.cases, &self.invocation, self.shape) {
            (Some(path), None, None) if self.dtype.is_none() && self.layout.is_none() => read_cases(path, &self.filter),
            (None, Some(invocation), Some(shape)) => {
                let (operator, options) = (invocation.operator, invocation.options(shape.len()));
                let (dtype, layout) = (self.dtype.unwrap_or(DType::F32), self.layout.unwrap_or_default());
                let case = Case::new(operator, &options, dtype, shape, layout)?;
                Ok(vec![Entry { name: operator.name.into(), suite: String::new(), case: Ok(case) }])
            }
            _ => bail!("give either a case file alone, or an operator and --shape"),
        }
    }

    fn print(&self, explanation: &Explanation) -> Result<()> {
        say!("  ran         {}", explanation.instance)?;
        say!("  why         {}", explanation.reason)?;
        say!("  dispatches  {}", explanation.dispatches)?;
        for Temporary { bytes, line, source, .. } in &explanation.temporaries {
            say!("  temporary   {bytes} bytes, for line {line}: {source}")?;
        }
        if self.alternatives {
            for (index, schedule) in explanation.alternatives.iter().enumerate() {
                say!("  {:10}  {schedule}", if index == 0 { "what fits" } else { "" })?;
            }
        }
        if !self.no_wgsl {
            for (number, module) in (1..).zip(&explanation.modules) {
                say!("\n// Module {number} of {}\n{}", explanation.modules.len(), module.trim_end())?;
            }
        }
        Ok(say!("")?)
    }

    fn to_json(&self, explanation: &Explanation) -> Value {
        let temporary = |it: &Temporary| json!({ "bytes": it.bytes, "line": it.line, "source": it.source });
        let mut value = json!({
            "instance": explanation.instance.to_string(),
            "reason": explanation.reason,
            "dispatches": explanation.dispatches,
            "temporaries": explanation.temporaries.iter().map(temporary).collect::<Value>(),
            "alternatives": explanation.alternatives.iter().map(Schedule::to_string).collect::<Value>(),
        });
        if !self.no_wgsl {
            value["wgsl"] = explanation.wgsl.as_str().into();
            value["modules"] = explanation.modules.clone().into();
        }
        value
    }
}
