//! The manifest, which `docs/export.md` describes. It is a stored format: what a reader of this version would get wrong
//! needs a new one, and `js/tile.js` must go on reading the old.

use super::memory::Memory;
use super::recorder::Named;
use crate::gpu::{Dispatch, Use};
use crate::launch::Launch;
use serde_json::{Map, Value, json};

const VERSION: u32 = 1;
/// A value that is longer than this, and is more than numbers, gets a line for each of its parts.
const LINE: usize = 120;

pub(super) fn program(tensors: &[Named], launches: &[Launch], files: &mut super::Files) -> Value {
    let (mut memory, mut steps) = (Memory::new(tensors, launches, files), Vec::new());
    let mut messages = Vec::from_iter(launches.iter().filter_map(message));
    messages.sort();
    messages.dedup();
    let word_bytes = (4 * messages.len() as u64).next_multiple_of(16);
    let overruns = (!messages.is_empty()).then(|| memory.add(word_bytes, None));

    for (index, launch) in launches.iter().enumerate() {
        let homes = launch.work.buffers.iter().map(|(buffer, usage)| memory.home(buffer, *usage, &mut steps));
        let homes = Vec::from_iter(homes);
        let word = message(launch).and_then(|own| messages.binary_search(&own).ok());
        for dispatch in &launch.work.dispatches {
            let (wgsl, written) = dispatch.pipeline.source();
            let own = dispatch.slices.iter().map(|slice| (homes[slice.buffer].clone(), slice.offset, slice.size));
            let bound = own.chain(dispatch.overrun_word.map(|_| (overruns.into(), 0, word_bytes))).zip(written);
            let binding = |((buffer, offset, bytes), written)| json!({ "buffer": buffer, "offset": offset, "bytes": bytes, "written": written });
            steps.push(json!({ "dispatch": {
                "label": dispatch.pipeline.label,
                "shader": memory.files.add(launch.kernel, "wgsl", wgsl.into()),
                "workgroups": dispatch.groups,
                "uniforms": uniforms(dispatch, launch, word),
                "bindings": Vec::from_iter(bound.map(binding)),
            }}));
        }
        memory.finish_launch(index, launch);
    }
    // An output that no launch writes is as it was made.
    for tensor in tensors {
        memory.home(&tensor.buffer, Use::Read, &mut steps);
    }

    let tensors = Map::from_iter(tensors.iter().map(|it| (it.name.clone(), tensor(it, &memory))));
    let scalars = launches.iter().flat_map(|launch| &launch.parameters).filter_map(|parameter| {
        Some((parameter.scalar.clone()?, json!({ "dtype": parameter.free?.name(), "bits": parameter.bits })))
    });
    json!({
        "tensors": tensors,
        "scalars": Map::from_iter(scalars),
        "buffers": memory.buffers,
        "overruns": overruns.map(|buffer| json!({ "buffer": buffer, "messages": messages })),
        "steps": steps,
    })
}

fn message(launch: &Launch) -> Option<String> {
    launch.work.overrun.as_ref().map(ToString::to_string)
}

fn tensor(tensor: &Named, memory: &Memory) -> Value {
    json!({
        "role": match (tensor.is_input, memory.is_written(&tensor.buffer)) {
            (true, false) => "input",
            (true, true) => "inout",
            (false, _) => "output",
        },
        "dtype": tensor.dtype.name(),
        "shape": Vec::from_iter(tensor.axes.iter().map(|axis| axis.extent)),
        "strides": Vec::from_iter(tensor.axes.iter().map(|axis| axis.stride)),
        "bytes": tensor.buffer.size,
    })
}

fn uniforms(dispatch: &Dispatch, launch: &Launch, overrun_word: Option<usize>) -> Vec<Value> {
    let mut words = Vec::from_iter(dispatch.uniforms.iter().map(|&word| Value::from(word)));
    for &(word, parameter) in &dispatch.numbers {
        let parameter = &launch.parameters[parameter];
        words[word] = parameter.scalar.clone().map_or(parameter.bits.into(), Value::from);
    }
    if let Some(word) = dispatch.overrun_word {
        words[word] = overrun_word.into();
    }
    words
}

pub(super) fn text(programs: &Map<String, Value>) -> String {
    let programs = laid_out(&programs.clone().into(), 1);
    format!("{{\n  \"format\": \"tile-export\",\n  \"version\": {VERSION},\n  \"programs\": {programs}\n}}\n")
}

/// serde_json has only one line for everything, or one for each number.
fn laid_out(value: &Value, depth: usize) -> String {
    let (line, inner) = (value.to_string(), |part| laid_out(part, depth + 1));
    let (parts, [open, close]): (Vec<_>, _) = match value {
        _ if line.len() <= LINE => return line,
        Value::Array(items) if items.iter().any(Value::is_object) => (items.iter().map(inner).collect(), ['[', ']']),
        Value::Object(fields) => {
            (fields.iter().map(|(key, part)| format!("{}: {}", json!(key), inner(part))).collect(), ['{', '}'])
        }
        _ => return line,
    };
    let indent = "  ".repeat(depth);
    format!("{open}\n{indent}  {}\n{indent}{close}", parts.join(&format!(",\n{indent}  ")))
}
