//! A piece of work, and the JSON files that list them.

use crate::array::parse_dtype;
use crate::operators::{GRAD, GRADIENTS, INDICES, Operation, Operator, Options};
use crate::output::{one_of, progress, warn};
use crate::tensor::{AnyTensor, Input, Order, Part};
use anyhow::{Context, Result, anyhow, bail, ensure};
use indicatif::ProgressBar;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};
use std::collections::HashSet;
use std::path::Path;
use std::process::ExitCode;
use tile_core::{DType, Device, Layout, Shape};

const COMMON_KEYS: [&str; 9] = ["name", "op", "dtype", "shape", "layout", "suite", "source", "error", "tolerance"];

pub struct Case {
    pub operator: &'static Operator,
    pub operation: Operation,
    pub dtype: DType,
    pub shape: Shape,
    pub layout: Layout,
}

pub struct Output {
    pub name: String,
    pub dtype: DType,
    pub shape: Shape,
    pub layout: Layout,
    pub is_gradient: bool,
}

pub fn parse_layout(name: &str) -> Result<Layout> {
    match name {
        "channels_first" => Ok(Layout::ChannelsFirst),
        "channels_last" => Ok(Layout::ChannelsLast),
        _ => bail!("layout is {name:?}, but must be channels_first or channels_last"),
    }
}

impl Case {
    pub fn new(
        operator: &'static Operator,
        options: &Options,
        dtype: DType,
        shape: Shape,
        layout: Layout,
    ) -> Result<Self> {
        Ok(Self { operator, operation: operator.build(options, dtype, shape)?, dtype, shape, layout })
    }

    /// An output keeps its input's layout, unless it has lost axes.
    fn output_layout(&self) -> Layout {
        if self.operation.shape.len() == self.shape.len() { self.layout } else { Layout::ChannelsFirst }
    }

    /// The name of each input, `x` first and any gradient of `y` last, and how it lies in a tensor of its own.
    pub fn inputs(&self) -> impl Iterator<Item = (&'static str, Part)> {
        let Operation { others, transposed, in_layout, .. } = &self.operation;
        let grad = self.operation.has_gradients().then_some((GRAD, self.operation.shape));
        [("x", self.shape)].into_iter().chain(others.iter().copied()).chain(grad).map(move |(name, shape)| {
            let layout = match name {
                GRAD => self.output_layout(),
                _ if name == "x" || in_layout.contains(&name) => self.layout,
                _ => Layout::ChannelsFirst,
            };
            let order = Order { layout, is_transposed: transposed.iter().any(|other| other == name) };
            let dtype = if self.index_end(name).is_some() { DType::I32 } else { self.dtype };
            (name, Part { dtype, offset: 0, shape, order })
        })
    }

    /// `y`, any indices, and then any gradients.
    pub fn outputs(&self) -> Vec<Output> {
        let Operation { dtype, shape, has_indices, .. } = self.operation;
        let result = |name: &str, dtype| Output {
            name: name.into(),
            dtype,
            shape,
            layout: self.output_layout(),
            is_gradient: false,
        };
        let has_gradient = |(name, part): &(&str, Part)| {
            self.operation.has_gradients() && part.dtype == self.dtype && ![GRAD, "mask"].contains(name)
        };
        let gradients = self.inputs().filter(has_gradient).map(|(name, Part { dtype, shape, order, .. })| Output {
            name: format!("{GRAD}_{name}"),
            dtype,
            shape,
            layout: order.layout,
            is_gradient: true,
        });
        [result("y", dtype)]
            .into_iter()
            .chain(has_indices.then(|| result("indices", DType::I32)))
            .chain(gradients)
            .collect()
    }

    /// A tensor for each of the [`outputs`](Self::outputs).
    pub fn allocate(&self, device: &Device) -> tile_core::Result<Vec<AnyTensor>> {
        self.outputs().iter().map(|it| AnyTensor::zeros(device, it.dtype, it.shape, it.layout)).collect()
    }

    /// If an input holds indices, one past the greatest that is in range.
    pub fn index_end(&self, input: &str) -> Option<usize> {
        self.operation.indexed.filter(|&(name, _)| name == input).map(|(_, end)| end)
    }

    /// Queues the operation on the tensor that `tensor` gives for each of the [`inputs`](Self::inputs), and gives its
    /// outputs.
    pub fn run(
        &self,
        device: &Device,
        mut tensor: impl FnMut(&str, Part) -> Result<AnyTensor>,
    ) -> Result<Vec<AnyTensor>> {
        let held = self.inputs().map(|(name, part)| Ok((tensor(name, part)?, part))).collect::<Result<Vec<_>>>()?;
        let inputs: Vec<_> = held.iter().map(|(tensor, part)| Input(tensor, *part)).collect();
        let mut outputs = self.allocate(device)?;
        self.operation.launch(&inputs, &mut outputs)?;
        Ok(outputs)
    }

    /// [`run`](Self::run), for when only the launch matters and not its result.
    pub fn run_on_zeros(&self, device: &Device) -> Result<()> {
        self.run(device, |_, part| Ok(AnyTensor::zeros(device, part.dtype, part.shape, Layout::ChannelsFirst)?))?;
        Ok(device.synchronize()?)
    }

    fn parse(value: &Value) -> Result<Self> {
        let fields = value.as_object().ok_or_else(|| anyhow!("a case must be an object, not {value}"))?;
        field::<String>(fields, "name", "a string")?;
        let operator = Operator::named(&field::<String>(fields, "op", "a string")?)?;
        let dtype = parse_dtype(&field::<String>(fields, "dtype", "a string")?)?;
        let shape = Shape::new(field::<Vec<usize>>(fields, "shape", "a list of integers from 0 up")?)?;
        let layout = field::<Option<String>>(fields, "layout", "a string")?;
        let layout = layout.as_deref().map(parse_layout).transpose()?.unwrap_or_default();
        Self::new(operator, &options(operator, fields)?, dtype, shape, layout)
    }
}

fn field<V: DeserializeOwned>(fields: &Map<String, Value>, name: &str, allowed: &str) -> Result<V> {
    let value = fields.get(name);
    V::deserialize(value.unwrap_or(&Value::Null)).map_err(|_| match value {
        Some(value) => anyhow!("{name} is {value}, but must be {allowed}"),
        None => anyhow!("{name} is missing: it must be {allowed}"),
    })
}

/// An ONNX operator's options lie under `attributes`, but for `indices` and `gradients`, which ask for outputs.
fn options(operator: &Operator, fields: &Map<String, Value>) -> Result<Options> {
    let names = operator.keys.iter().map(|key| key.name);
    let (nested, mut beside): (Vec<_>, Vec<_>) =
        names.partition(|&name| operator.is_onnx() && ![INDICES.name, GRADIENTS.name].contains(&name));
    beside.extend(operator.is_onnx().then_some("attributes"));
    let mut options = fields.clone();
    options.retain(|name, _| !COMMON_KEYS.contains(&name.as_str()));
    check_keys(operator, "field", &options, &beside)?;
    let attributes = field::<Option<Map<_, _>>>(fields, "attributes", "an object")?.unwrap_or_default();
    check_keys(operator, "attribute", &attributes, &nested)?;
    options.extend(attributes);
    Ok(Options(options))
}

fn check_keys(operator: &Operator, kind: &str, given: &Map<String, Value>, known: &[&str]) -> Result<()> {
    match given.keys().find(|name| !known.contains(&name.as_str())) {
        None => Ok(()),
        Some(name) if known.is_empty() => bail!("{} has no {kind} {name:?}", operator.name),
        Some(name) => bail!("{} has no {kind} {name:?}: it takes {}", operator.name, one_of(known)),
    }
}

/// One element of a case file, which may be malformed.
pub struct Entry {
    pub name: String,
    pub suite: String,
    pub case: Result<Case>,
}

/// The entries whose name or suite contains one of `filters`, or all if there are none.
pub fn read_cases(path: &Path, filters: &[String]) -> Result<Vec<Entry>> {
    let read = || -> Result<Vec<Value>> {
        let bytes = std::fs::read(path)?;
        // A byte order mark overrides UTF-8, as in the UTF-16 that Windows PowerShell saves.
        let (text, encoding, is_malformed) = encoding_rs::UTF_8.decode(&bytes);
        ensure!(!is_malformed, "it is not valid {}: save it as UTF-8", encoding.name());
        match serde_json::from_str(&text)? {
            Value::Array(values) => Ok(values),
            _ => bail!("a case file must be a JSON array of cases"),
        }
    };
    let values = read().with_context(|| format!("cannot read {}", path.display()))?;
    let mut names = HashSet::new();
    let entry = |(position, value): (usize, &Value)| {
        let name = value["name"].as_str().map_or_else(|| format!("case {}", position + 1), str::to_owned);
        let is_new = names.insert(name.clone());
        let case = if is_new { Case::parse(value) } else { Err(anyhow!("an earlier case has this name")) };
        Entry { name, suite: value["suite"].as_str().unwrap_or_default().to_owned(), case }
    };
    let mut entries: Vec<_> = values.iter().enumerate().map(entry).collect();
    if !filters.is_empty() {
        entries.retain(|entry| filters.iter().any(|text| entry.name.contains(text) || entry.suite.contains(text)));
        ensure!(!entries.is_empty(), "no case in {} has {} in its name or suite", path.display(), one_of(filters));
    }
    Ok(entries)
}

/// Calls `work` on each case. One that fails gets a line `NAME: why` on standard error, and the
/// rest still run.
pub fn for_each_case(
    entries: &[Entry],
    mut work: impl FnMut(&Entry, &Case, &ProgressBar) -> Result<()>,
) -> Result<ExitCode> {
    let bar = progress(entries.len());
    let mut status = ExitCode::SUCCESS;
    for entry in entries {
        bar.set_message(entry.name.clone());
        let why = match entry.case.as_ref().map(|case| work(entry, case, &bar)) {
            Ok(Ok(())) => None,
            Ok(Err(error)) if crate::is_broken_pipe(&error) => return Err(error),
            Ok(Err(error)) => Some(format!("{error:#}")),
            Err(error) => Some(format!("{error:#}")),
        };
        if let Some(why) = why {
            bar.suspend(|| warn(format_args!("{}: {}", entry.name, why.replace('\n', " "))));
            status = ExitCode::FAILURE;
        }
        bar.inc(1);
    }
    Ok(status)
}
