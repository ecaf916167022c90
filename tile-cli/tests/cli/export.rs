//! `tile export`. `js/test` runs what it writes in a browser.

use crate::Folder;
use serde_json::{Value, json};

#[test]
fn each_case_that_is_not_refused_becomes_a_program() {
    let folder = Folder::new();
    let cases = json!([
        {"name": "../norm", "op": "rms_norm", "dtype": "f16", "shape": [2, 3], "eps": 0.5},
        {"name": "wrong", "op": "softmax", "dtype": "f32", "shape": [1, 1 << 27]},
        {"name": "product", "op": "matmul", "dtype": "f32", "shape": [2, 3], "other_shape": [3, 4], "transposed": ["other"]},
    ]);
    folder.write("cases.json", cases.to_string());
    folder.fails("export cases.json -o site/kernels", "wrong: the size of a buffer in bytes is 536870912");

    let manifest: Value = serde_json::from_slice(&folder.read("site/kernels/manifest.json")).unwrap();
    let programs = manifest["programs"].as_object().unwrap();
    assert_eq!(Vec::from_iter(programs.keys()), ["../norm", "product"]);
    assert_eq!(programs["../norm"]["scalars"], json!({"eps": {"dtype": "f32", "bits": 0.5_f32.to_bits()}}));
    assert_eq!(programs["product"]["tensors"]["other"]["strides"], json!([1, 3]));
    let shader = programs["product"]["steps"][0]["dispatch"]["shader"].as_str().unwrap();
    assert!(String::from_utf8(folder.read(&format!("site/kernels/{shader}"))).unwrap().contains("@compute"));

    folder.succeeds("export cases.json -o site/kernels --filter product");
    folder.fails("export cases.json -o cases.json --filter product", "cannot write cases.json");
}

#[test]
fn a_case_with_gradients_has_their_tensors_and_its_scalar_reaches_them() {
    let folder = Folder::new();
    let case = json!({"name": "norm", "op": "rms_norm", "dtype": "f32", "shape": [2, 3], "gradients": true});
    folder.write("cases.json", json!([case]).to_string());
    folder.succeeds("export cases.json -o kernels");

    let manifest: Value = serde_json::from_slice(&folder.read("kernels/manifest.json")).unwrap();
    let program = &manifest["programs"]["norm"];
    let roles = ["grad", "grad_x", "grad_weight"].map(|name| &program["tensors"][name]["role"]);
    assert_eq!(roles, ["input", "output", "output"]);
    let uniforms = program["steps"].as_array().unwrap().iter().filter_map(|it| it["dispatch"]["uniforms"].as_array());
    assert_eq!(uniforms.filter(|words| words.contains(&json!("eps"))).count(), 2);
}
