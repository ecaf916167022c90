//! Cases with `gradients`, in each command.

use crate::{Folder, has_adapter};
use serde_json::{Value, json};

#[test]
fn run_takes_the_gradient_from_a_file_or_makes_ones() {
    let folder = Folder::new();
    let report = folder.json("run avg_pool --kernel 2 --stride 1 --shape 1,1,3 --gradients --device cpu");
    assert_eq!(report["grad_x"]["values"], json!([0.5, 1.0, 0.5]));
    folder.write_tensors("grad.safetensors", &[("grad", &[2], &[1.0, 10.0])]);
    let report =
        folder.json("run linear --shape 3 --weight-shape 2,3 --with-bias --grad grad.safetensors --device cpu");
    assert_eq!(report["grad_weight"]["values"], json!([0.0, 1.0, 2.0, 0.0, 10.0, 20.0]));
    assert_eq!(report["grad_bias"]["values"], json!([1.0, 10.0]));
    folder
        .fails("run sum --shape 2 --dtype i32 --gradients", "dtype is i32, but must be f32, f16 or bf16 for gradients");
    folder.fails("run argmax --shape 2 --axis 0 --grad grad.safetensors", "argmax has no gradients");
    folder.fails("run softmax --shape 3 --grad grad.safetensors", "the shape of `grad` is [2], but must be [3]");
}

fn with_cases() -> Folder {
    let (folder, shape) = (Folder::new(), [1, 2, 3]);
    let cases = json!([
        { "name": "pool", "op": "max_pool", "dtype": "f32", "shape": shape, "layout": "channels_last", "kernel": [2], "stride": [1], "gradients": true },
        { "name": "mean", "op": "onnx.ReduceMean", "dtype": "f32", "shape": [2], "gradients": true },
    ]);
    folder.write("cases.json", cases.to_string());
    folder
}

#[test]
fn batch_reads_grad_and_writes_a_gradient_for_each_input() {
    let folder = with_cases();
    folder.write_tensors(
        "in.safetensors",
        &[
            ("pool.x", &[1, 2, 3], &[1.0, 5.0, 2.0, 4.0, 4.0, 6.0]),
            ("pool.grad", &[1, 2, 2], &[1.0, 2.0, 4.0, 8.0]),
            ("mean.x", &[2], &[1.0, 2.0]),
            ("mean.grad", &[1], &[3.0]),
        ],
    );
    folder.succeeds("batch cases.json --inputs in.safetensors --outputs out.safetensors --device cpu");
    let written = |name| folder.read_tensor::<f32>("out.safetensors", name);
    assert_eq!(written("pool.grad_x"), Some((vec![1, 2, 3], vec![0.0, 3.0, 0.0, 4.0, 0.0, 8.0])));
    assert_eq!((written("mean.grad_x"), written("pool.indices")), (Some((vec![2], vec![1.5; 2])), None));
}

#[test]
fn bench_counts_the_gradients_and_explain_shows_every_launch() {
    let folder = with_cases();
    folder.succeeds("bench cases.json --filter pool --no-tune --json times.json");
    let times: Value = serde_json::from_slice(&folder.read("times.json")).unwrap();
    assert_eq!(times["cases"]["pool"]["bytes"], 2 * (6 + 4) * 4);
    if !has_adapter() {
        return folder.fails("explain cases.json", "no GPU adapter");
    }
    let case = &folder.json("explain cases.json --filter pool --no-wgsl")["cases"]["pool"];
    let kernels = [case, &case["later"][0]].map(|launch| launch["instance"].as_str().unwrap().split('/').next());
    assert_eq!(kernels, [Some("max_pool_with_indices"), Some("max_pool_backward")]);
}
