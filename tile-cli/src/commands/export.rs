//! `tile export`: writes the cases of a file as programs for JavaScript.

use crate::array::with_element;
use crate::case::{Case, for_each_case, read_cases};
use crate::tensor::{AnyTensor, Input};
use anyhow::Result;
use std::path::PathBuf;
use std::process::ExitCode;
use tile_core::Layout;
use tile_core::export::{self, Recorder};

/// The fields that reach a kernel as they are, under the same name.
const SCALARS: [&str; 2] = ["eps", "scale"];

/// Write the WGSL of every case of a file, and a manifest that JavaScript can run
#[derive(clap::Args)]
#[command(after_help = "\
It needs no adapter. A case that is refused gets a line `NAME: why` on standard error. The rest are still written, and \
the exit status is 1.

Example:
  tile export cases.json -o site/kernels")]
pub struct Export {
    /// A JSON array of cases
    #[arg(value_name = "CASES.json")]
    cases: PathBuf,

    /// Gets manifest.json, with a program for each case, and the files that it names
    #[arg(short, long, value_name = "DIR")]
    output: PathBuf,

    /// Keep the cases that have this in their name or suite
    #[arg(long, value_name = "TEXT")]
    filter: Vec<String>,
}

impl Export {
    pub fn run(self) -> Result<ExitCode> {
        let (entries, mut export) = (read_cases(&self.cases, &self.filter)?, export::Export::new());
        let status = for_each_case(&entries, |entry, case, _| Ok(export.add(&entry.name, |it| record(it, case))?))?;
        export.write(&self.output)?;
        Ok(status)
    }
}

fn record(program: &Recorder, case: &Case) -> tile_core::Result<()> {
    let device = program.device();
    let mut held = Vec::new();
    for (name, part) in case.inputs() {
        let dtype = part.dtype;
        let tensor = AnyTensor::zeros(device, dtype, part.shape, Layout::ChannelsFirst)?;
        with_element!(dtype, T => program.input(name, Input(&tensor, part).view::<T>()))?;
        held.push((tensor, part));
    }
    let mut outputs = case.allocate(device)?;
    let inputs = Vec::from_iter(held.iter().map(|(tensor, part)| Input(tensor, *part)));
    let scalars = case.operator.keys.iter().filter(|key| SCALARS.contains(&key.name)).map(|key| (key.name, key.name));
    program.scalars(&Vec::from_iter(scalars), || case.operation.launch(&inputs, &mut outputs))?;
    let mut named = case.outputs().into_iter().zip(&outputs);
    named.try_for_each(|(it, tensor)| with_element!(it.dtype, T => program.output(&it.name, tensor.typed::<T>())))
}
