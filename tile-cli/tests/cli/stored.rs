//! What users stored with the first release. That release wrote or ran the files in `tests/stored`,
//! so they are never renewed.

use crate::{Folder, has_adapter};
use serde_json::{Map, Value};
use tile_core::{Instance, Lowering, Schedule, bf16, f16};

const CASES: &str = include_str!("../../../tests/stored/cases.json");
const RESULTS: &str = include_str!("../../../tests/stored/results.json");
const INSTANCES: &str = include_str!("../../../tests/stored/instances.txt");
const TUNING: &str = include_str!("../../../tests/stored/tuning");

fn list<T: serde::de::DeserializeOwned>(value: &Value) -> Vec<T> {
    serde_json::from_value(value.clone()).unwrap()
}

#[test]
fn a_case_file_keeps_its_meaning() {
    let folder = Folder::new();
    folder.write("cases.json", CASES);
    let mut inputs = Vec::new();
    for case in serde_json::from_str::<Vec<Value>>(CASES).unwrap() {
        let shape: Vec<usize> = list(&case["shape"]);
        let row = &shape[shape.len() - 1..];
        for (role, shape) in [("x", &shape[..]), ("weight", row), ("bias", row)] {
            let values: Vec<_> = (0..shape.iter().product()).map(|index: usize| (index * 7 % 11) as f32).collect();
            inputs.push((format!("{}.{role}", case["name"].as_str().unwrap()), shape.to_vec(), values));
        }
    }
    let inputs: Vec<_> = inputs.iter().map(|(name, shape, values)| (&name[..], &shape[..], &values[..])).collect();
    folder.write_tensors("in.safetensors", &inputs);
    folder.succeeds("batch cases.json --inputs in.safetensors --outputs out.safetensors --device cpu");

    for (name, expected) in serde_json::from_str::<Map<String, Value>>(RESULTS).unwrap() {
        let (shape, found) = match expected["dtype"].as_str().unwrap() {
            "F32" => output::<f32>(&folder, &name),
            "F16" => output::<f16>(&folder, &name),
            "BF16" => output::<bf16>(&folder, &name),
            "I32" => output::<i32>(&folder, &name),
            _ => output::<u32>(&folder, &name),
        };
        let values: Vec<f64> = list(&expected["values"]);
        assert_eq!((shape, found.len()), (list(&expected["shape"]), values.len()), "{name}");
        let is_close = |(found, value): (&f64, &f64)| (found - value).abs() <= 1e-5 * value.abs();
        assert!(found.iter().zip(&values).all(is_close), "{name} is {found:?}, and was {values:?}");
    }
}

fn output<T: bytemuck::Pod + Into<f64>>(folder: &Folder, name: &str) -> (Vec<usize>, Vec<f64>) {
    let (shape, values) = folder.read_tensor::<T>("out.safetensors", name).unwrap();
    (shape, values.into_iter().map(Into::into).collect())
}

#[test]
fn instance_names_parse_whole_and_are_still_listed() {
    let listed = Folder::new().succeeds("list").stdout;
    let mut sized = Vec::new();
    for name in INSTANCES.lines() {
        let instance: Instance = name.parse().unwrap();
        assert_eq!(instance.to_string(), name);
        let (bare, schedule) = (name.split(':').next().unwrap(), name.rsplit('/').next().unwrap());
        assert_eq!(schedule.parse::<Schedule>(), Ok(instance.schedule()));
        assert!(listed.lines().any(|line| line == bare), "{bare} is no longer listed");
        sized.extend((bare != name).then(|| instance.schedule().lowering()));
    }
    let lowerings = [Lowering::Direct, Lowering::Staged, Lowering::Cooperative, Lowering::Split];
    assert!(lowerings.iter().all(|lowering| sized.contains(lowering)));
}

/// `tune/store.rs` in `tile-core` tests that each line is understood.
#[test]
fn tuning_again_keeps_every_line_of_a_tuners_file() {
    let folder = Folder::new();
    folder.write("tuning", TUNING);
    // The file has no winner for this, on any adapter.
    folder.write("cases.json", r#"[{"name": "new", "op": "max", "dtype": "i32", "shape": [40]}]"#);
    let command = "tune cases.json --cache tuning --budget 0.001";
    if !has_adapter() {
        return folder.fails(command, "no GPU adapter could be opened");
    }
    let tuned = folder.json(command);
    let saved = String::from_utf8(folder.read("tuning")).unwrap();
    assert!(TUNING.lines().all(|old| saved.lines().any(|line| line == old)), "{saved}");
    assert_eq!(saved.lines().count(), TUNING.lines().count() + 1, "{saved}");
    assert_eq!((folder.json(command), folder.read("tuning")), (tuned, saved.into_bytes()));
}
