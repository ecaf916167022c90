//! Scans, and the operators whose indices have a type of their own.

use crate::Folder;
use serde_json::{Value, json};

#[test]
fn run_takes_indices_from_a_file_or_makes_them() {
    let folder = Folder::new();
    folder.write_tensors("t.safetensors", &[("index", &[3], &[1.0, 1.0, 5.0]), ("source", &[3], &[0.5, 2.0, 4.0])]);
    let values = |arguments: &str| folder.json(&format!("run {arguments} --device cpu"))["y"]["values"].clone();
    assert_eq!(values("cumsum --shape 2,2 --axis 0"), json!([0.0, 1.0, 2.0, 4.0]));
    assert_eq!(values("bincount --shape 2 --bins 3"), json!([1, 1, 0]));
    assert_eq!(values("index_select --shape 3 --axis -1 --index-shape 2"), json!([0.0, 1.0]));
    let add = "index_add --shape 2 --axis 0 --index t.safetensors:index --source t.safetensors:source";
    assert_eq!(values(add), json!([0.0, 3.5]));
    folder.fails("run bincount --shape 2 --bins -1 --device cpu", "bins is -1, but must be at least 0");
    folder.fails("run bincount --shape 2 --bins 3 --dtype f32 --device cpu", "must be i32 for bincount");
}

#[test]
fn bench_checks_them_and_counts_only_the_slices_that_are_taken() {
    let folder = Folder::new();
    let cases = json!([
        { "name": "select", "op": "index_select", "dtype": "f32", "shape": [100, 8], "axis": 0, "index_shape": [3] },
        { "name": "add", "op": "index_add", "dtype": "f32", "shape": [5, 8], "axis": 0, "index_shape": [30] },
    ]);
    folder.write("cases.json", cases.to_string());
    folder.succeeds("bench cases.json --json times.json --device cpu");
    let times: Value = serde_json::from_slice(&folder.read("times.json")).unwrap();
    assert_eq!(times["cases"]["select"]["bytes"], (2 * 3 * 8 + 3) * 4);
}
