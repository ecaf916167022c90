//! Both programs on narrow models with made-up weights. The figures are those of PyTorch, through transformers and timm,
//! for the same files.

use std::path::Path;
use std::process::Command;
use tile_core::{Device, Tensor};
use tile_example_models::scale_and_crop;
use tile_test_support::devices;

#[derive(Default)]
struct Model(Vec<(String, Vec<usize>)>);

impl Model {
    /// A weight, and vectors that have a value for each of its outputs.
    fn add(&mut self, layer: &str, weight: &[usize], vectors: &[&str]) {
        self.0.push((format!("{layer}.weight"), weight.to_vec()));
        self.0.extend(vectors.iter().map(|part| (format!("{layer}.{part}"), weight[..1].to_vec())));
    }

    fn write(&self, folder: &Path) {
        let mut state = 1_u32;
        let tensors = self.0.iter().map(|(name, shape)| {
            let is_gain = shape.len() == 1 && (name.ends_with("weight") || name.ends_with("var"));
            let spread =
                if shape.len() == 1 { 0.5 } else { 4.0 / (shape[1..].iter().product::<usize>() as f32).sqrt() };
            let value = |_| {
                state = state.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
                (f32::from((state >> 16) as u16) / 65_536.0 - 0.5) * spread + f32::from(is_gain)
            };
            let values = (0..shape.iter().product::<usize>()).map(value).collect();
            (name, Tensor::from_vec(&Device::cpu(), shape, values).unwrap().to_safetensors().unwrap())
        });
        std::fs::write(folder.join("model.safetensors"), safetensors::serialize(tensors, None).unwrap()).unwrap();
    }
}

/// What a program prints, or why it fails.
fn run(program: &str, folder: &Path, arguments: &[&str]) -> Result<String, String> {
    let output = Command::new(program).current_dir(folder).arg(".").args(arguments).output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    if output.status.success() { Ok(text(output.stdout)) } else { Err(text(output.stderr)) }
}

#[track_caller]
fn assert_lines_start_with(printed: &str, expected: &[[f32; 3]]) {
    assert_eq!(printed.lines().count(), expected.len(), "{printed}");
    for (line, expected) in printed.lines().zip(expected) {
        let found: Vec<f32> = line.split_whitespace().take(3).map(|number| number.parse().unwrap()).collect();
        assert!((0..3).all(|at| (found[at] - expected[at]).abs() < 1e-4), "{found:?} is not {expected:?}");
    }
}

#[test]
fn minilm_agrees_with_pytorch() {
    let (folder, program) = (tempfile::tempdir().unwrap(), env!("CARGO_BIN_EXE_minilm"));
    let sentences = ["The CAFÉ's cats\tsat, 猫猫!", "unknowable cat", ""];
    assert!(run(program, folder.path(), &sentences).unwrap_err().contains("cannot read ./model.safetensors"));

    let vocabulary =
        ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "the", "ca", "cat", "cafe", "s", "sat", "##s", "'", ",", "猫"];
    std::fs::write(folder.path().join("vocab.txt"), vocabulary.join("\n")).unwrap();
    let mut model = Model::default();
    for (table, rows) in [("word", vocabulary.len()), ("position", 16), ("token_type", 2)] {
        model.add(&format!("embeddings.{table}_embeddings"), &[rows, 24], &[]);
    }
    model.add("embeddings.LayerNorm", &[24], &["bias"]);
    for layer in 0..6 {
        let mut add =
            |name: &str, shape: &[usize]| model.add(&format!("encoder.layer.{layer}.{name}"), shape, &["bias"]);
        for name in ["self.query", "self.key", "self.value", "output.dense"] {
            add(&format!("attention.{name}"), &[24, 24]);
        }
        add("attention.output.LayerNorm", &[24]);
        add("intermediate.dense", &[40, 24]);
        add("output.dense", &[24, 40]);
        add("output.LayerNorm", &[24]);
    }
    model.write(folder.path());
    let expected = [[0.246446, 0.112194, -0.400073], [0.246805, 0.12652, -0.396852], [0.382037, 0.263093, -0.253584]];
    assert_lines_start_with(&run(program, folder.path(), &sentences).unwrap(), &expected);
}

#[test]
fn resnet_agrees_with_pytorch() {
    let (folder, program) = (tempfile::tempdir().unwrap(), env!("CARGO_BIN_EXE_resnet"));
    let picture = image::RgbImage::from_fn(235, 235, |x, y| [x * 5, y * 3, x * y / 7].map(|value| value as u8).into());
    picture.save(folder.path().join("picture.png")).unwrap();
    let mut model = Model::default();
    let mut add = |[conv, norm]: [&str; 2], prefix: &str, shape: [usize; 4]| {
        model.add(&format!("{prefix}{conv}"), &shape, &[]);
        model.add(&format!("{prefix}{norm}"), &shape[..1], &["bias", "running_mean", "running_var"]);
    };
    add(["conv1", "bn1"], "", [4, 3, 7, 7]);
    for (stage, block) in (1..=4).flat_map(|stage| [(stage, 0), (stage, 1)]) {
        let prefix = format!("layer{stage}.{block}.");
        add(["conv1", "bn1"], &prefix, [4, 4, 3, 3]);
        add(["conv2", "bn2"], &prefix, [4, 4, 3, 3]);
        if stage > 1 && block == 0 {
            add(["downsample.0", "downsample.1"], &prefix, [4, 4, 1, 1]);
        }
    }
    model.write(folder.path());
    assert!(run(program, folder.path(), &["picture.png"]).unwrap_err().contains("has no f32 tensor fc.weight"));

    model.add("fc", &[7, 4], &["bias"]);
    model.write(folder.path());
    let expected = [[5.0, 4.10875, 0.89846], [3.0, 1.2142, 0.04971], [1.0, 0.76732, 0.03179]];
    assert_lines_start_with(&run(program, folder.path(), &["picture.png", "3"]).unwrap(), &expected);
}

/// The bytes are those of Pillow's `resize` with `BICUBIC`. The stripes on the right overshoot both 0 and 255.
#[test]
fn scaling_agrees_with_pillow() {
    let pixel = |(y, x): (usize, usize)| if x < 8 { x * x * 37 + y * 101 + x * y * 13 } else { y % 2 * 255 } as u8;
    let pixels = Vec::from_iter((0..77).map(|at| pixel((at / 11, at % 11))));
    for device in devices() {
        let picture = Tensor::from_slice(device, [7, 11, 1], &pixels).unwrap();
        let scaled = |size, kept| scale_and_crop(&picture, size, kept).unwrap().to_vec().unwrap();
        assert_eq!(
            scaled([3, 4], [0..3, 0..4]),
            [83, 140, 139, 111, 117, 126, 106, 128, 143, 120, 134, 113],
            "on {device}"
        );
        let corner = [180, 167, 167, 167, 167, 167, 167, 73, 29, 29, 29, 29, 29, 29, 33, 0, 0, 0, 0, 0, 0];
        assert_eq!(scaled([16, 25], [13..16, 18..25]), corner, "on {device}");
    }
}
