//! The `tile` binary, run on real files.

mod cases;
mod export;
mod files;
mod gradients;
mod indexing;
mod pictures;
mod products;
mod reports;
mod run;
mod stored;

use safetensors::tensor::TensorView;
use safetensors::{Dtype, SafeTensors};
use serde_json::Value;
use std::path::PathBuf;
use std::process::Command;

/// Gives its input back.
const COPY: &str = "run onnx.ReduceMean --noop-with-empty-axes --device cpu";

/// A folder to run the command in.
struct Folder(tempfile::TempDir);

#[derive(Debug)]
struct Outcome {
    status: Option<i32>,
    stdout: String,
    stderr: String,
}

impl Folder {
    fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        std::fs::write(self.path(name), contents).unwrap();
    }

    fn read(&self, name: &str) -> Vec<u8> {
        std::fs::read(self.path(name)).unwrap()
    }

    fn names(&self) -> Vec<String> {
        let entries = std::fs::read_dir(self.0.path()).unwrap();
        let mut names: Vec<_> = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
        names.sort();
        names
    }

    fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_tile"));
        command.current_dir(self.0.path()).args(arguments.split_whitespace());
        command
    }

    fn tile(&self, arguments: &str) -> Outcome {
        let output = self.command(arguments).output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Outcome { status: output.status.code(), stdout: text(output.stdout), stderr: text(output.stderr) }
    }

    #[track_caller]
    fn succeeds(&self, arguments: &str) -> Outcome {
        let outcome = self.tile(arguments);
        assert_eq!(outcome.status, Some(0), "tile {arguments}: {outcome:#?}");
        outcome
    }

    #[track_caller]
    fn json(&self, arguments: &str) -> Value {
        serde_json::from_str(&self.succeeds(&format!("{arguments} --json")).stdout).unwrap()
    }

    #[track_caller]
    fn fails(&self, arguments: &str, message: &str) {
        let outcome = self.tile(arguments);
        assert!(outcome.status == Some(1) && outcome.stderr.contains(message), "no {message:?} in {outcome:#?}");
    }

    fn write_tensors(&self, name: &str, tensors: &[(&str, &[usize], &[f32])]) {
        let views = tensors.iter().map(|&(name, shape, values)| {
            (name, TensorView::new(Dtype::F32, shape.to_vec(), bytemuck::cast_slice(values)).unwrap())
        });
        self.write(name, safetensors::serialize(views, None).unwrap());
    }

    fn read_tensor<T: bytemuck::Pod>(&self, file: &str, name: &str) -> Option<(Vec<usize>, Vec<T>)> {
        let bytes = self.read(file);
        let tensor = SafeTensors::deserialize(&bytes).unwrap().tensor(name).ok()?;
        Some((tensor.shape().to_vec(), bytemuck::pod_collect_to_vec(tensor.data())))
    }
}

fn has_adapter() -> bool {
    !tile_test_support::gpus().is_empty()
}

/// A .npy file as numpy lays it out.
fn npy(version: u8, descr: &str, fortran_order: &str, shape: &str, data: &[u8]) -> Vec<u8> {
    let header = format!("{{'descr': '{descr}', 'fortran_order': {fortran_order}, 'shape': {shape}, }}");
    let length_size = if version == 1 { 2 } else { 4 };
    let header = format!("{header:0$}\n", 128 - 8 - length_size - 1);
    [b"\x93NUMPY", &[version, 0][..], &header.len().to_le_bytes()[..length_size], header.as_bytes(), data].concat()
}
