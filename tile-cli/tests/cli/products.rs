//! The operators that have more inputs than `x`.

use crate::{Folder, has_adapter};
use serde_json::{Value, json};

#[test]
fn a_batch_reads_each_input_row_major_however_it_is_to_lie() {
    let folder = Folder::new();
    let cases = json!([
        { "name": "product", "op": "matmul", "dtype": "f32", "shape": [2, 3], "other_shape": [3, 2],
          "transposed": ["x", "other"] },
        { "name": "conv", "op": "conv", "dtype": "f32", "shape": [1, 2, 3], "layout": "channels_last",
          "weight_shape": [1, 2, 2], "bias": true },
        { "name": "misfit", "op": "matmul", "dtype": "f32", "shape": [2, 3], "other_shape": [2, 3] },
    ]);
    folder.write("cases.json", cases.to_string());
    let six = &[1.0, 2.0, 3.0, 4.0, 5.0, 6.0];
    folder.write_tensors(
        "in.safetensors",
        &[
            ("product.x", &[2, 3], six),
            ("product.other", &[3, 2], six),
            ("conv.x", &[1, 2, 3], six),
            ("conv.weight", &[1, 2, 2], &six[..4]),
            ("conv.bias", &[1], &[0.5]),
        ],
    );
    folder.fails(
        "batch cases.json --inputs in.safetensors --outputs out.safetensors",
        "misfit: the shape of `other` is [2, 3], but must be […, 3, N] or [3], as `x` is [2, 3]",
    );
    let output = |name| folder.read_tensor::<f32>("out.safetensors", name).unwrap();
    assert_eq!(output("product.y"), (vec![2, 2], vec![22.0, 28.0, 49.0, 64.0]));
    assert_eq!(output("conv.y"), (vec![1, 1, 2], vec![37.5, 47.5]));
}

#[test]
fn run_takes_each_input_from_a_file_or_makes_it() {
    let folder = Folder::new();
    let hidden = f32::NEG_INFINITY;
    folder.write_tensors(
        "t.safetensors",
        &[("matrix", &[2, 2], &[1.0, 2.0, -3.0, -4.0]), ("bias", &[2], &[0.5, 1.0]), ("mask", &[2], &[hidden, 0.0])],
    );
    let values = |arguments: &str| folder.json(&format!("run {arguments} --device cpu"))["y"]["values"].clone();
    assert_eq!(values("matmul --shape 2 --other t.safetensors:matrix"), json!([-3.0, -4.0]));
    assert_eq!(values("matmul --shape 2,2 --other-shape 2,2 --transposed x,other"), json!([2.0, 3.0, 6.0, 11.0]));
    let linear = "linear --shape 2 --weight t.safetensors:matrix --bias t.safetensors:bias";
    assert_eq!(values(linear), json!([2.5, -3.0]));
    assert_eq!(values(&format!("{linear} --activation relu")), json!([2.5, 0.0]));
    assert_eq!(
        values("conv --shape 1,3,3 --weight-shape 1,1,2,2 --stride 2 --padding 1 --with-bias"),
        json!([0.0, 3.0, 9.0, 24.0])
    );
    let attention = "attention --shape 2,2 --key-shape 2,2 --value t.safetensors:matrix --scale 0";
    assert_eq!(values(&format!("{attention} --causal")), json!([1.0, 2.0, -1.0, -1.0]));
    assert_eq!(values(&format!("{attention} --mask t.safetensors:mask")), json!([-3.0, -4.0, -3.0, -4.0]));

    folder.fails("run matmul --shape 2", "other_shape is missing");
    folder.fails("run matmul --shape 2 --other-shape 2 --transposed y", "must name only x and other");
    folder.fails("run matmul --shape 2 --other-shape 2 --mask t.safetensors:mask", "matmul takes no --mask");
    folder.fails(&format!("run {linear} --weight-shape 3,2"), "weight_shape is [3,2], but must be [2,2] for the file");
    folder.fails(&format!("run {linear} --activation tanh"), "activation is \"tanh\", but must be relu or gelu");
    folder
        .fails("run conv --shape 1,1,4 --weight-shape 1,1", "weight_shape is [1, 1], but must be of 3, 4 or 5 entries");
}

/// The library and the definitions that `bench` checks it with share no code, so each tests the other.
#[test]
fn bench_checks_every_form_of_product_and_counts_every_input() {
    let folder = Folder::new();
    let mut cases = json!([
        { "op": "matmul", "shape": [3, 1, 70, 5], "other_shape": [2, 5, 21], "transposed": ["x", "other"] },
        { "op": "matmul", "shape": [5], "other_shape": [2, 5, 3] },
        { "op": "matmul", "shape": [2, 3, 5], "other_shape": [5] },
        { "op": "linear", "shape": [2, 9, 2], "weight_shape": [7, 2], "bias": true, "activation": "gelu" },
        { "op": "conv", "shape": [2, 4, 7, 6], "layout": "channels_last", "weight_shape": [6, 2, 3, 2], "groups": 2,
          "stride": [2, 1], "padding": [1, 2], "dilation": [1, 2], "bias": true },
        { "op": "conv", "shape": [3, 9], "weight_shape": [2, 3, 4] },
        { "op": "attention", "shape": [2, 4, 5, 8], "key_shape": [1, 2, 7, 8], "value_shape": [1, 2, 7, 3],
          "mask_shape": [4, 1, 7], "causal": true },
        { "op": "attention", "shape": [5, 8], "key_shape": [3, 8], "scale": 0.1 },
    ]);
    for (index, case) in cases.as_array_mut().unwrap().iter_mut().enumerate() {
        (case["name"], case["dtype"]) = (index.to_string().into(), "f32".into());
    }
    folder.write("cases.json", cases.to_string());
    folder.succeeds("bench cases.json --device cpu --json out.json");
    let report: Value = serde_json::from_slice(&folder.read("out.json")).unwrap();
    assert_eq!(report["cases"].as_object().unwrap().len(), 8);
    assert_eq!(report["cases"]["3"]["bytes"], (36 + 14 + 7 + 126) * 4);
}

#[test]
fn explain_takes_the_shapes_of_the_other_inputs() {
    let (folder, command) =
        (Folder::new(), "explain linear --shape 4,8 --weight-shape 6,8 --with-bias --activation gelu");
    if !has_adapter() {
        return folder.fails(command, "no GPU adapter could be opened");
    }
    let case = &folder.json(command)["cases"]["linear"];
    assert!(case["instance"].as_str().unwrap().starts_with("matmul/f32/"), "{case}");
    assert_eq!(case["dispatches"], 1);
}
