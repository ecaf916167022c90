//! `tile batch`: runs a case file on given tensors.

use crate::array::Array;
use crate::case::{Case, for_each_case, read_cases};
use crate::device::DeviceArgs;
use crate::files::{Archive, Destination, cannot_read, open_archive, safetensors};
use anyhow::{Context, Result, ensure};
use std::path::PathBuf;
use std::process::ExitCode;
use tile_core::Device;

/// Run every case of a file on given tensors
#[derive(clap::Args)]
#[command(after_help = "\
A case that is refused gets a line `NAME: why` on standard error. The rest still run, and the exit status is 1.

Example:
  tile batch cases.json --inputs in.safetensors --outputs out.safetensors")]
pub struct Batch {
    /// A JSON array of cases
    #[arg(value_name = "CASES.json")]
    cases: PathBuf,

    /// Holds NAME.x for each case, and its other inputs, such as NAME.weight. It may be a .npz file
    #[arg(long, value_name = "IN.safetensors")]
    inputs: PathBuf,

    /// Gets NAME.y for each case, and NAME.indices and gradients such as NAME.grad_x where they are asked for
    #[arg(long, value_name = "OUT.safetensors")]
    outputs: PathBuf,

    #[command(flatten)]
    device: DeviceArgs,
}

impl Batch {
    pub fn run(self) -> Result<ExitCode> {
        let entries = read_cases(&self.cases, &[])?;
        let mut inputs = open_archive(&self.inputs).with_context(|| cannot_read(&self.inputs))?;
        let destination = Destination::new(&self.outputs)?;
        let device = self.device.open()?;
        let mut results = Vec::new();
        let status = for_each_case(&entries, |entry, case, _| {
            results.extend(self.run_case(&device, &mut *inputs, &entry.name, case)?);
            Ok(())
        })?;
        destination.write(|file| safetensors::write(file, &results))?;
        Ok(status)
    }

    fn run_case(
        &self,
        device: &Device,
        inputs: &mut dyn Archive,
        name: &str,
        case: &Case,
    ) -> Result<Vec<(String, Array)>> {
        let outputs = case.run(device, |role, part| {
            let (name, shape) = (format!("{name}.{role}"), part.shape);
            let stored = inputs.read(&name).with_context(|| cannot_read(&self.inputs))?;
            ensure!(stored.shape == shape, "the shape of {name:?} is {}, but must be {shape}", stored.shape);
            let encoding = stored.encoding;
            let array = stored.into_array(part.dtype).with_context(|| format!("cannot convert {name:?}"))?;
            // A case names its type, so it gets no notice of that type's arithmetic.
            if let Some(total) = case.operation.total {
                total.check(&array, Some(encoding))?;
            }
            Ok(part.upload(device, &array)?)
        })?;
        let named = case.outputs().into_iter().zip(outputs);
        named.map(|(output, tensor)| Ok((format!("{name}.{}", output.name), tensor.download()?))).collect()
    }
}
