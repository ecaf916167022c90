//! What other programs write, and what happens when a file is damaged.

use crate::{Folder, npy};
use image::{GrayImage, ImageBuffer, Luma, Rgb, RgbImage, Rgba, RgbaImage};
use serde_json::json;

/// Gives its input back.
const COPY: &str = "run onnx.ReduceMean --noop-with-empty-axes --device cpu";

#[test]
fn npy_of_any_version_byte_order_and_type() {
    let folder = Folder::new();
    let files = [
        (1, "<f4", [1.0_f32, -2.0].map(f32::to_le_bytes).concat(), "f32", json!([1.0, -2.0])),
        (2, ">f4", [1.0_f32, -2.0].map(f32::to_be_bytes).concat(), "f32", json!([1.0, -2.0])),
        (3, "<f2", vec![0x00, 0x3c, 0x00, 0xc0], "f16", json!([1.0, -2.0])),
        (1, ">f8", [0.5_f64, f64::INFINITY].map(f64::to_be_bytes).concat(), "f32", json!([0.5, "inf"])),
        (1, "<i8", [7_i64, -9].map(i64::to_le_bytes).concat(), "i32", json!([7, -9])),
        (1, ">i2", [300_i16, -9].map(i16::to_be_bytes).concat(), "f32", json!([300.0, -9.0])),
        (1, "|u1", vec![255, 3], "f32", json!([255.0, 3.0])),
        (1, "|b1", vec![1, 0], "f32", json!([1.0, 0.0])),
    ];
    for (version, descr, data, dtype, values) in files {
        folder.write("x.npy", npy(version, descr, "False", "(2,)", &data));
        assert_eq!(
            folder.json(&format!("{COPY} -i x.npy"))["y"],
            json!({ "dtype": dtype, "shape": [2], "values": values })
        );
    }
}

#[test]
fn npy_in_fortran_order_or_of_rank_0() {
    let folder = Folder::new();
    folder.write("x.npy", npy(1, "|u1", "True", "(2, 3, 2)", &[0, 6, 2, 8, 4, 10, 1, 7, 3, 9, 5, 11]));
    assert_eq!(
        folder.json(&format!("{COPY} -i x.npy --dtype i32"))["y"]["values"],
        (0..12).collect::<serde_json::Value>()
    );
    for shape in ["()", "(1,)"] {
        let file = npy(1, "<f4", "False", shape, &4.5_f32.to_le_bytes());
        folder.write("x.npy", &file);
        folder.succeeds(&format!("{COPY} -i x.npy -o y.npy"));
        assert_eq!(folder.read("y.npy"), file);
    }
}

#[test]
fn a_conversion_is_announced_unless_asked_for_and_never_changes_an_integer() {
    let folder = Folder::new();
    folder.write("x.npy", npy(1, "<f8", "False", "(1,)", &1.5_f64.to_le_bytes()));
    assert!(folder.succeeds(&format!("{COPY} -i x.npy")).stderr.contains("converting x.npy from f64 to f32"));
    assert_eq!(folder.succeeds(&format!("{COPY} -i x.npy --dtype f16")).stderr, "");
    folder.fails(&format!("{COPY} -i x.npy --dtype i32"), "the f64 value 1.5, which does not fit i32");
    folder.write("x.npy", npy(1, "<i8", "False", "(1,)", &(1_i64 << 40).to_le_bytes()));
    folder.fails(&format!("{COPY} -i x.npy"), "which does not fit i32");
    folder.fails(&format!("{COPY} -i x.npy --dtype f16"), "which does not fit f16");
}

#[test]
fn a_file_of_many_tensors_lists_them() {
    let folder = Folder::new();
    folder.write_tensors("m.safetensors", &[("b", &[1, 1], &[1.0]), ("a", &[2], &[2.0, 4.0])]);
    folder.fails(
        "run mean -i m.safetensors",
        "it holds 2 tensors. Name one as FILE:NAME:\n  a  F32 [2]\n  b  F32 [1, 1]",
    );
    folder.fails("run mean -i m.safetensors:c", "it has no tensor \"c\"");
    assert_eq!(folder.json("run mean -i m.safetensors:a --device cpu")["y"]["values"], json!([3.0]));
}

#[test]
fn a_lying_file_is_refused_by_name() {
    let folder = Folder::new();
    let safetensors = |header: &str| [&header.len().to_le_bytes(), header.as_bytes()].concat();
    let files = [
        (
            "a.npy",
            npy(1, "<f8", "False", "(2000000000,)", &[0; 8]),
            "its data should be 16000000000 bytes, but 8 are left",
        ),
        ("b.npy", npy(1, "<f4", "False", "(4294967296, 4294967296)", &[]), "over the limit"),
        ("c.npy", npy(1, "<f4", "False", "(-1,)", &[]), "its shape is (-1,)"),
        ("d.npy", npy(1, "|O", "False", "(1,)", &[0; 8]), "its dtype is '|O'"),
        ("e.npy", b"\x93NUMPY\x02\x00\xff\xff\xff\xff{".to_vec(), "its header should be 4294967295 bytes"),
        ("f.npy", b"PK\x03\x04 an archive".to_vec(), "it does not start as a .npy file does"),
        ("g.safetensors", vec![0xff; 16], "its header should be 18446744073709551615 bytes"),
        ("h.safetensors", safetensors(r#"{"x":{"dtype":"U8","shape":[900],"data_offsets":[0,900]}}"#), "it is cut off"),
        (
            "i.safetensors",
            safetensors(r#"{"x":{"dtype":"U8","shape":[900],"data_offsets":[0,0]}}"#),
            "header is not valid",
        ),
    ];
    for (name, contents, cause) in files {
        folder.write(name, contents);
        folder.fails(&format!("{COPY} -i {name}"), &format!("cannot read {name}: "));
        folder.fails(&format!("{COPY} -i {name}"), cause);
    }
}

#[test]
fn a_file_that_is_cut_off_anywhere_is_refused() {
    let folder = Folder::new();
    for name in ["x.npy", "x.safetensors", "x.png", "x.jpg"] {
        folder.succeeds(&format!("{COPY} --shape 1,3,24,24 -o {name}"));
        folder.succeeds(&format!("{COPY} -i {name}"));
        let whole = folder.read(name);
        for length in [0, 5, 9, 40, whole.len() / 2, whole.len() - 30] {
            folder.write(name, &whole[..length]);
            folder.fails(&format!("{COPY} -i {name}"), &format!("cannot read {name}: "));
        }
    }
}

#[test]
fn a_failed_write_leaves_the_old_file_and_nothing_else() {
    let folder = Folder::new();
    folder.write("y.png", "old");
    folder.fails(&format!("{COPY} --shape 1,5,2,2 -o y.png"), "a picture is");
    assert_eq!((folder.names(), folder.read("y.png")), (vec!["y.png".to_owned()], b"old".to_vec()));
}

#[test]
fn pictures_are_pooled_channel_by_channel() {
    let folder = Folder::new();
    RgbaImage::from_fn(4, 2, |x, y| Rgba([10 * x as u8, 100 * y as u8, 7, 255])).save(folder.path("x.png")).unwrap();
    folder.succeeds("run avg_pool --kernel 2 -i x.png -o y.png --device cpu");
    let pooled = image::open(folder.path("y.png")).unwrap().into_rgba8();
    assert_eq!((pooled.dimensions(), pooled.into_raw()), ((2, 1), vec![5, 50, 7, 255, 25, 50, 7, 255]));

    RgbImage::from_pixel(32, 16, Rgb([200, 90, 30])).save(folder.path("x.jpg")).unwrap();
    folder.succeeds("run max_pool --kernel 2 -i x.jpg -o y.jpeg --device cpu");
    let pooled = image::open(folder.path("y.jpeg")).unwrap().into_rgb8();
    assert_eq!(pooled.dimensions(), (16, 8));
    assert!(pooled[(3, 3)].0.iter().zip([200, 90, 30]).all(|(found, given)| found.abs_diff(given) < 5));

    ImageBuffer::from_pixel(1, 1, Luma([257_u16 * 40])).save(folder.path("deep.png")).unwrap();
    folder.succeeds(&format!("{COPY} -i deep.png -o y.png"));
    assert_eq!(image::open(folder.path("y.png")).unwrap().into_luma8(), GrayImage::from_pixel(1, 1, Luma([40])));
}
