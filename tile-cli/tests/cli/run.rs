//! `tile run`.

use crate::{Folder, npy};
use serde_json::json;

#[test]
fn a_generated_input_needs_no_file_and_shows_the_result_and_the_device() {
    let folder = Folder::new();
    let printed = folder.succeeds("run avg_pool --kernel 2 --shape 1,1,2,4 --device cpu").stdout;
    assert!(["y: f32 [1, 1, 1, 2]", "2.5", "4.5", "on CPU"].iter().all(|part| printed.contains(part)), "{printed}");
    let on_the_best = folder.json("run avg_pool --kernel 2 --shape 1,1,2,4 --dtype bf16 --layout channels_last");
    assert_eq!(on_the_best["y"], json!({ "dtype": "bf16", "shape": [1, 1, 1, 2], "values": [2.5, 4.5] }));
}

#[test]
fn every_operator_runs() {
    let folder = Folder::new();
    for operator in folder.json("list --operators").as_array().unwrap() {
        let (name, options) = (operator["name"].as_str().unwrap(), operator["options"].as_array().unwrap());
        let needed =
            ["kernel", "kernel_shape", "output_size", "axis"].into_iter().find(|&key| options.contains(&key.into()));
        let flag = match name {
            "matmul" => "--other-shape 4,3".into(),
            "linear" => "--weight-shape 3,4".into(),
            "conv" => "--weight-shape 3,2,2,2".into(),
            "attention" => "--key-shape 1,1,3,4".into(),
            "bincount" => "--bins 5".into(),
            "index_select" | "index_add" => "--axis 2 --index-shape 3".into(),
            _ => needed.map(|key| format!("--{} 2", key.replace('_', "-"))).unwrap_or_default(),
        };
        let shape = match name {
            "transpose" => "3,4",
            "bincount" => "12",
            _ => "1,2,4,4",
        };
        for dtype in operator["dtypes"].as_array().unwrap().iter().map(|dtype| dtype.as_str().unwrap()) {
            let report = folder.json(&format!("run {name} {flag} --shape {shape} --dtype {dtype} --device cpu"));
            assert!(report["y"]["values"][0].is_number(), "{name}: {report}");
        }
    }
}

#[test]
fn flags_reach_the_operator() {
    let folder = Folder::new();
    let values = |arguments: &str| folder.json(&format!("run {arguments} --device cpu"))["y"]["values"].clone();
    assert_eq!(
        values("avg_pool --kernel 2 --padding 1 --count-include-pad false --shape 1,1,4"),
        json!([0.0, 1.5, 3.0])
    );
    assert_eq!(values("avg_pool --kernel 2,2 --stride 1 --divisor-override -2 --shape 1,2,2"), json!([-3.0]));
    assert_eq!(values("max_pool --kernel 2 --ceil-mode --shape 1,1,3"), json!([1.0, 2.0]));
    assert_eq!(values("sum --axes -1,0 --dtype i32 --shape 2,2,2"), json!([10, 18]));
    assert_eq!(values("onnx.MaxPool --kernel-shape 1 --pads 1,0 --shape 1,1,1"), json!(["-inf", 0.0]));
}

#[test]
fn weights_come_from_files() {
    let folder = Folder::new();
    folder.write_tensors("all.safetensors", &[("x", &[2], &[1.0, 3.0]), ("norm.weight", &[2], &[2.0, 5.0])]);
    let norm = "run layer_norm --eps 0 -i all.safetensors:x --weight all.safetensors:norm.weight --device cpu";
    assert_eq!(folder.json(norm)["y"]["values"], json!([-2.0, 5.0]));
    folder.fails("run softmax -i all.safetensors:x --bias all.safetensors:x", "softmax takes no --bias");
}

#[test]
fn indices_go_in_the_file_or_beside_it() {
    let folder = Folder::new();
    folder.succeeds("run max_pool --kernel 2 --indices --shape 1,1,4 -o y.safetensors --device cpu");
    assert_eq!(folder.read_tensor::<i32>("y.safetensors", "indices"), Some((vec![1, 1, 2], vec![1, 3])));
    folder.succeeds("run max_pool --kernel 2 --indices --shape 1,1,4 -o y.npy --device cpu");
    let data = bytemuck::cast_slice::<i32, u8>(&[1, 3]);
    assert_eq!(folder.read("y.indices.npy"), npy(1, "<i4", "False", "(1, 1, 2)", data));
}

#[test]
fn mistakes_are_explained() {
    let folder = Folder::new();
    folder.fails("run mean", "give either --input with a file, or --shape");
    folder.fails("run avg_pool --shape 1,1,4", "kernel is missing");
    folder.fails("run avg_pool --kernel -1 --shape 1,1,4", "kernel is [-1], but must be a list of integers from 0 up");
    folder.fails("run avg_pool --kernel 2 --shape 1,1,4 --dtype i32", "dtype is i32, but must be f32, f16 or bf16");
    folder.fails("run mean --shape 4 -o y.txt", "y.txt must end in .npy");
    folder.fails("run mean --shape 4 -o nowhere/y.npy", "cannot write nowhere/y.npy: its folder does not exist");
    folder.fails("run mean --shape 4 --adapter no-such-adapter", "no GPU adapter could be opened");
    folder.fails("run mean --shape 4 --adapter 0 --device cpu", "do not apply to --device cpu");
    folder.fails("run mean --shape 4 --matrix-units --device cpu", "do not apply to --device cpu");
}
