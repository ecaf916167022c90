//! `tile run`: applies one operator to files, or to generated inputs.

use super::parse_shape;
use crate::array::{Array, parse_dtype, with_element};
use crate::case::{Case, parse_layout};
use crate::device::DeviceArgs;
use crate::files::{Depth, Encoding, Sink, Source, Stored};
use crate::operators::{GRAD, Invocation};
use crate::output::{note, say, say_json};
use crate::tensor::AnyTensor;
use anyhow::{Context, Result, bail, ensure};
use clap::builder::{PathBufValueParser, TypedValueParser};
use serde_json::{Value, json};
use std::path::PathBuf;
use tile_core::{DType, Device, Layout, Shape};

/// A generated input counts up to this and starts again, so that every float type holds it exactly.
const COUNT_TO: usize = 256;

/// Apply an operator to a file, or to a generated input
#[derive(clap::Args)]
#[command(
    next_help_heading = "Input and output",
    after_help = "\
Examples:
  tile run avg_pool --kernel 3 --stride 2 --padding 1 --shape 1,1,6,6
  tile run max_pool --kernel 2 --indices -i x.npy -o y.safetensors
  tile run avg_pool --kernel 9 --stride 1 --padding 4 -i photo.jpg -o blurred.png
  tile run conv --padding 1 -i photo.png --weight model.safetensors:conv1.weight -o y.npy
  tile run mean --axes 0 -i model.safetensors:embeddings.word_embeddings.weight -o mean.npy"
)]
pub struct Run {
    #[command(subcommand)]
    invocation: Invocation,

    /// A .npy, .npz, .png, .jpg or .safetensors file. Name one of several tensors as FILE:NAME
    #[arg(short, long, global = true, value_name = "FILE", value_parser = source())]
    input: Option<Source>,

    /// Instead of a file, the numbers 0, 1, 2 and so on in this shape
    #[arg(long, global = true, value_name = "N,..", value_parser = parse_shape)]
    shape: Option<Shape>,

    /// Write the result to a .npy, .png, .jpg or .safetensors file instead of printing it
    #[arg(short, long, global = true, value_name = "FILE")]
    output: Option<PathBuf>,

    /// The bits in each sample of a picture that is written. Only PNG has 16 [default: 8]
    #[arg(long, global = true, value_name = "BITS")]
    depth: Option<Depth>,

    /// The weight of a norm, linear or conv, as for --input [default: ones]
    #[arg(long, global = true, value_name = "FILE", value_parser = source())]
    weight: Option<Source>,

    /// The bias of layer_norm, bias_gelu, linear or conv, as for --input [default: zeros]
    #[arg(long, global = true, value_name = "FILE", value_parser = source())]
    bias: Option<Source>,

    /// The right-hand side of matmul, as for --input [default: as for --shape]
    #[arg(long, global = true, value_name = "FILE", value_parser = source())]
    other: Option<Source>,

    /// The keys of attention, as for --input [default: as for --shape]
    #[arg(long, global = true, value_name = "FILE", value_parser = source())]
    key: Option<Source>,

    /// The values of attention, as for --input [default: as for --shape]
    #[arg(long, global = true, value_name = "FILE", value_parser = source())]
    value: Option<Source>,

    /// What attention adds to its scores, as for --input [default: zeros]
    #[arg(long, global = true, value_name = "FILE", value_parser = source())]
    mask: Option<Source>,

    /// The indices of index_select or index_add, as for --input [default: as for --shape]
    #[arg(long, global = true, value_name = "FILE", value_parser = source())]
    index: Option<Source>,

    /// What index_add adds, as for --input [default: as for --shape]
    #[arg(long, global = true, value_name = "FILE", value_parser = source())]
    source: Option<Source>,

    /// The gradient of the result, for --gradients, as for --input [default: ones]
    #[arg(long, global = true, value_name = "FILE", value_parser = source())]
    grad: Option<Source>,

    /// Convert the input to f32, f16, bf16, i32 or u32 [default: its own type, or the closest]
    #[arg(long, global = true, value_parser = parse_dtype)]
    dtype: Option<DType>,

    /// How the input lies on the device: channels_first or channels_last
    #[arg(long, global = true, default_value = "channels_first", value_parser = parse_layout)]
    layout: Layout,

    /// Print JSON
    #[arg(long, global = true)]
    json: bool,

    #[command(flatten)]
    device: DeviceArgs,
}

fn source() -> impl TypedValueParser<Value = Source> {
    PathBufValueParser::new().map(Source::new)
}

impl Run {
    pub fn run(mut self) -> Result<()> {
        ensure!(self.depth.is_none() || self.output.is_some(), "--depth needs --output with a picture");
        let sink = self.output.as_deref().map(|path| Sink::new(path, self.depth)).transpose()?;
        let (x, encoding) = self.input(sink.as_ref())?;
        let others = self.others(x.dtype)?;
        others.iter().try_for_each(|(name, array)| self.invocation.add_input(name, array.shape))?;
        let options = self.invocation.options(x.shape.len());
        let case = Case::new(self.invocation.operator, &options, x.dtype, x.shape, self.layout)?;
        for (name, array) in &others {
            let taken = case.inputs().find(|(taken, _)| taken == name);
            let shape = taken.with_context(|| format!("{} takes no --{name}", case.operator.name))?.1.shape;
            ensure!(array.shape == shape, "the shape of `{name}` is {}, but must be {shape}", array.shape);
        }
        if let Some(total) = case.operation.total {
            total.check(&x, encoding)?.into_iter().for_each(note);
        }

        let device = self.device.open()?;
        let outputs = case.run(&device, |name, part| {
            let given = others.iter().find(|(given, _)| *given == name).map(|(_, array)| array);
            Ok(match if name == "x" { Some(&x) } else { given } {
                Some(array) => part.upload(&device, array)?,
                None => part.upload(&device, &generated(name, part.dtype, part.shape)?)?,
            })
        })?;
        let named =
            case.outputs().into_iter().zip(outputs).map(|(output, tensor)| Ok((output.name, tensor.download()?)));
        let results: Vec<(String, Array)> = named.collect::<Result<_>>()?;

        let files = sink.map(|sink| sink.write(&results)).transpose()?;
        if self.json { print_json(&device, &results, files) } else { self.print(&device, &x, &results, files) }
    }

    /// The input, and the type that its file has.
    fn input(&self, sink: Option<&Sink>) -> Result<(Array, Option<Encoding>)> {
        match (&self.input, self.shape) {
            (Some(source), None) => {
                let (stored, path) = (source.read()?, source.path.display());
                if stored.depth == Some(Depth::Sixteen) {
                    if let Some(dtype @ (DType::F16 | DType::BF16)) = self.dtype {
                        note(format_args!("{path} has 16 bits a sample, and {dtype} holds fewer"));
                    } else if sink.is_some_and(Sink::has_default_depth) {
                        note(format_args!(
                            "{path} has 16 bits a sample, and 8 are written; a .png keeps them with --depth 16"
                        ));
                    }
                }
                let encoding = stored.encoding;
                Ok((self.convert(source, stored, self.dtype)?, Some(encoding)))
            }
            (None, Some(shape)) => {
                Ok((generated("x", self.dtype.unwrap_or(self.invocation.operator.usual_dtype()), shape)?, None))
            }
            _ => bail!("give either --input with a file, or --shape for a generated input"),
        }
    }

    fn convert(&self, source: &Source, stored: Stored, dtype: Option<DType>) -> Result<Array> {
        let path = source.path.display();
        let closest = self.invocation.operator.dtypes().find(|&dtype| dtype == stored.encoding.closest());
        let dtype = dtype.or(closest).unwrap_or(self.invocation.operator.usual_dtype());
        if self.dtype.is_none() && stored.encoding.dtype() != Some(dtype) {
            note(format_args!("converting {path} from {} to {dtype}; --dtype chooses the type", stored.encoding));
        }
        stored.into_array(dtype).with_context(|| format!("cannot convert {path}"))
    }

    /// The inputs besides `x` that files give.
    fn others(&self, dtype: DType) -> Result<Vec<(&'static str, Array)>> {
        let Self { weight, bias, other, key, value, mask, index, source, grad, .. } = self;
        let sources = [
            ("weight", weight),
            ("bias", bias),
            ("other", other),
            ("key", key),
            ("value", value),
            ("mask", mask),
            ("index", index),
            ("source", source),
            (GRAD, grad),
        ];
        let dtype = |name| if name == "index" { DType::I32 } else { dtype };
        let given = sources.into_iter().filter_map(|(name, source)| Some((name, source.as_ref()?)));
        given.map(|(name, source)| Ok((name, self.convert(source, source.read()?, Some(dtype(name)))?))).collect()
    }

    fn print(
        &self,
        device: &Device,
        x: &Array,
        results: &[(String, Array)],
        files: Option<Vec<PathBuf>>,
    ) -> Result<()> {
        let show = |name: &str, array: &Array, with_values: bool| -> Result<()> {
            say!("{name}: {} {}", array.dtype, array.shape)?;
            if with_values {
                let tensor = AnyTensor::upload(&Device::cpu(), array, Layout::ChannelsFirst)?;
                with_element!(array.dtype, T => say!("{}", tensor.typed::<T>()))?;
            }
            Ok(())
        };
        show("x", x, files.is_none() && self.input.is_none())?;
        for (name, array) in results {
            show(name, array, files.is_none())?;
        }
        for path in files.iter().flatten() {
            say!("wrote {}", path.display())?;
        }
        Ok(say!("ran {} on {device}", self.invocation.operator.name)?)
    }
}

/// An input that no file gives.
fn generated(name: &str, dtype: DType, shape: Shape) -> Result<Array> {
    let values = match name {
        "weight" | GRAD => 1..2,
        "bias" | "mask" => 0..1,
        _ => 0..COUNT_TO,
    };
    Array::repeating(dtype, shape, values.map(|value| value as f64))
}

fn print_json(device: &Device, results: &[(String, Array)], files: Option<Vec<PathBuf>>) -> Result<()> {
    let mut report = json!({ "device": device.to_string() });
    for (name, array) in results {
        report[name] = json!({ "dtype": array.dtype.name(), "shape": *array.shape });
        if files.is_none() {
            report[name]["values"] = array.values().map(|value| to_json(array.dtype, value)).collect();
        }
    }
    if let Some(files) = files {
        report["files"] = files.iter().map(|path| path.to_string_lossy()).collect();
    }
    Ok(say_json(&report)?)
}

/// JSON has no NaN or infinity, so they become `"NaN"`, `"inf"` and `"-inf"`.
fn to_json(dtype: DType, value: f64) -> Value {
    match value {
        _ if crate::array::is_integer(dtype) => (value as i64).into(),
        _ if value.is_finite() => value.into(),
        _ => value.to_string().into(),
    }
}
