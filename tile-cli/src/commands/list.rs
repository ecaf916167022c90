//! `tile list`: the compiled instances, or the operators.

use crate::operators::{OPERATORS, Operator};
use crate::output::{one_of, say, say_json};
use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};
use tile_core::{DType, Instance, Lowering};

/// List the compiled instances of the kernels, or the operators
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  tile list max_pool --dtype f16 --lowering staged
  tile list indices ignore
  tile list --operators")]
pub struct List {
    /// Keep the names that contain all of these
    #[arg(value_name = "TEXT")]
    filters: Vec<String>,

    /// Keep what takes this element type
    #[arg(long, value_parser = parse_any_dtype)]
    dtype: Option<DType>,

    /// Keep the instances of this lowering: direct, staged, sliding, cooperative, split, contraction, streaming, scan
    /// or scatter
    #[arg(long, value_parser = parse_lowering, conflicts_with = "operators")]
    lowering: Option<Lowering>,

    /// List the operators that `run` and case files take, instead
    #[arg(long)]
    operators: bool,

    /// Print JSON
    #[arg(long)]
    json: bool,
}

fn parse_any_dtype(name: &str) -> Result<DType> {
    DType::from_name(name).with_context(|| format!("it must be {}", one_of(DType::ALL)))
}

fn parse_lowering(name: &str) -> Result<Lowering> {
    let found = Lowering::ALL.iter().copied().find(|lowering| lowering.to_string() == name);
    found.with_context(|| format!("it must be {}", one_of(Lowering::ALL)))
}

impl List {
    pub fn run(self) -> Result<()> {
        let lines = if self.operators { self.operators() } else { self.instances() };
        ensure!(!lines.is_empty(), "nothing matches the filters");
        if self.json {
            return Ok(say_json(&lines.into_iter().map(|(_, value)| value).collect())?);
        }
        Ok(lines.iter().try_for_each(|(text, _)| say!("{text}"))?)
    }

    fn keeps(&self, name: &str, dtypes: &[DType]) -> bool {
        self.filters.iter().all(|text| name.contains(text)) && self.dtype.is_none_or(|dtype| dtypes.contains(&dtype))
    }

    fn instances(&self) -> Vec<(String, Value)> {
        let line = |instance: Instance| {
            let (name, lowering) = (instance.to_string(), instance.schedule().lowering());
            let is_kept = self.keeps(&name, instance.dtypes()) && self.lowering.is_none_or(|kept| kept == lowering);
            let dtypes: Vec<_> = instance.dtypes().iter().map(|dtype| dtype.name()).collect();
            let (kernel, lowering) = (instance.kernel(), lowering.to_string());
            let value = json!({ "name": name, "kernel": kernel, "dtypes": dtypes, "lowering": lowering });
            is_kept.then_some((name, value))
        };
        tile_kernels::kernels().iter().flat_map(|kernel| kernel.instances()).filter_map(line).collect()
    }

    fn operators(&self) -> Vec<(String, Value)> {
        let line = |operator: &Operator| {
            let Operator { name, summary, .. } = operator;
            let dtypes: Vec<_> = operator.dtypes().collect();
            let names: Vec<_> = dtypes.iter().map(|dtype| dtype.name()).collect();
            let options: Vec<_> = operator.keys.iter().map(|key| key.name).collect();
            let value = json!({ "name": name, "summary": summary, "dtypes": names, "options": options });
            self.keeps(name, &dtypes).then(|| (format!("{name:24}{:22}{summary}", names.join(" ")), value))
        };
        OPERATORS.iter().filter_map(line).collect()
    }
}
