//! `tile batch`, and the case files that it reads.

use crate::{Folder, has_adapter};
use serde_json::json;

const BATCH: &str = "batch cases.json --inputs in.safetensors --outputs out.safetensors";

#[test]
fn a_batch_runs_on_the_device_that_is_named() {
    let folder = Folder::new();
    let cases = json!([
        { "name": "pool", "op": "onnx.MaxPool", "dtype": "f32", "shape": [1, 2, 2], "layout": "channels_last",
          "indices": true, "attributes": { "kernel_shape": [2], "ceil_mode": 1 }, "suite": "any", "tolerance": 0.5 },
        { "name": "norm", "op": "rms_norm", "dtype": "f32", "shape": [1], "eps": 0 },
    ]);
    folder.write("cases.json", format!("\u{feff}{cases:#}").replace('\n', "\r\n"));
    folder.write_tensors(
        "in.safetensors",
        &[("pool.x", &[1, 2, 2], &[4.0, 1.0, 2.0, 3.0]), ("norm.x", &[1], &[-2.0]), ("norm.weight", &[1], &[3.0])],
    );
    for device in ["cpu", "gpu"] {
        let command = format!("{BATCH} --device {device}");
        if device == "gpu" && !has_adapter() {
            return folder.fails(&command, "no GPU adapter could be opened");
        }
        folder.succeeds(&command);
        assert_eq!(folder.read_tensor::<f32>("out.safetensors", "pool.y"), Some((vec![1, 2, 1], vec![4.0, 3.0])));
        assert_eq!(folder.read_tensor::<i32>("out.safetensors", "pool.indices"), Some((vec![1, 2, 1], vec![0, 3])));
        assert_eq!(folder.read_tensor::<f32>("out.safetensors", "norm.y"), Some((vec![1], vec![-3.0])));
    }
}

#[test]
fn a_malformed_case_refuses_only_itself() {
    let folder = Folder::new();
    let mean = |name| json!({ "name": name, "op": "mean", "dtype": "f32", "shape": [2] });
    let faults = [
        ("op", json!("median"), "op is \"median\", but must be avg_pool, "),
        ("dtype", json!("f64"), "dtype is \"f64\", but must be f32, f16, bf16, i32 or u32"),
        ("shape", json!([-2]), "shape is [-2], but must be a list of integers from 0 up"),
        ("layout", json!("nhwc"), "layout is \"nhwc\", but must be channels_first or channels_last"),
        ("axis", json!(0), "mean has no field \"axis\": it takes axes, keepdims or gradients"),
        ("axes", json!([1]), "axis is 1, but must be from -1 to 0"),
        ("keepdims", json!("yes"), "keepdims is \"yes\", but must be true, false, 1 or 0"),
        ("source", json!("has no tensor"), "cannot read in.safetensors: it has no tensor \"source.x\""),
    ];
    let broken = faults.iter().map(|(key, value, _)| {
        let mut case = mean(*key);
        case[key] = value.clone();
        case
    });
    let cases: Vec<_> = broken.chain([json!(3), mean("long"), mean("good")]).collect();
    folder.write("cases.json", json!(cases).to_string());
    folder.write_tensors("in.safetensors", &[("good.x", &[2], &[1.0, 2.0]), ("long.x", &[3], &[0.0; 3])]);

    let outcome = folder.tile(&format!("{BATCH} --device cpu"));
    let others = ["case 9: a case must be an object", "long: the shape of \"long.x\" is [3], but must be [2]"];
    let expected: Vec<_> =
        faults.iter().map(|(key, _, why)| format!("{key}: {why}")).chain(others.map(Into::into)).collect();
    assert_eq!((outcome.status, outcome.stderr.lines().count()), (Some(1), expected.len()), "{outcome:#?}");
    for (line, start) in outcome.stderr.lines().zip(expected) {
        assert!(line.starts_with(&start), "{line:?} does not start with {start:?}");
    }
    assert_eq!(folder.read_tensor::<f32>("out.safetensors", "good.y"), Some((vec![], vec![1.5])));
    assert_eq!(folder.read_tensor::<f32>("out.safetensors", "long.y"), None);
}

#[test]
fn a_case_file_may_be_utf_16() {
    let folder = Folder::new();
    let text = "\u{feff}[{\"name\": \"größe\", \"op\": \"sum\", \"dtype\": \"f32\", \"shape\": [2]}]\r\n";
    folder.write_tensors("in.safetensors", &[("größe.x", &[2], &[1.0, 2.0])]);
    for bytes_of in [u16::to_le_bytes, u16::to_be_bytes] {
        folder.write("cases.json", text.encode_utf16().flat_map(bytes_of).collect::<Vec<_>>());
        folder.succeeds(&format!("{BATCH} --device cpu"));
        assert_eq!(folder.read_tensor::<f32>("out.safetensors", "größe.y"), Some((vec![], vec![3.0])));
    }
    folder.write("cases.json", text.chars().skip(1).map(|latin_1| latin_1 as u8).collect::<Vec<_>>());
    folder.fails(BATCH, "cannot read cases.json: it is not valid UTF-8");
}

#[test]
fn a_broken_case_file_writes_nothing() {
    let folder = Folder::new();
    folder.write("cases.json", "[{\"name\": ");
    folder.fails(BATCH, "cannot read cases.json: EOF while parsing");
    folder.write("cases.json", "{}");
    folder.fails(BATCH, "must be a JSON array of cases");
    assert_eq!(folder.names(), ["cases.json"]);
}
