//! What other programs write, and what happens when a file is damaged.

use crate::{COPY, Folder, npy};
use serde_json::json;
use std::io::{Cursor, Write};
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipWriter};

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
        (1, "=u4", [7_u32, 9].map(u32::to_le_bytes).concat(), "u32", json!([7, 9])),
        (1, "i4", [7_i32, -9].map(i32::to_le_bytes).concat(), "i32", json!([7, -9])),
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
fn npy_as_python_2_wrote_it() {
    let folder = Folder::new();
    folder.write("x.npy", npy(1, "|u1", "False", "(1L,\r\n 2L)", b"L="));
    assert_eq!(
        folder.json(&format!("{COPY} -i x.npy"))["y"],
        json!({ "dtype": "f32", "shape": [1, 2], "values": [76.0, 61.0] })
    );
}

/// A .npz file as numpy lays it out.
fn npz(method: CompressionMethod, arrays: &[(&str, [f32; 2])]) -> Vec<u8> {
    let mut zip = ZipWriter::new(Cursor::new(Vec::new()));
    for (name, values) in arrays {
        let options = SimpleFileOptions::default().compression_method(method).large_file(true);
        zip.start_file(format!("{name}.npy"), options).unwrap();
        zip.write_all(&npy(1, "<f4", "False", "(2,)", bytemuck::cast_slice(values))).unwrap();
    }
    zip.finish().unwrap().into_inner()
}

#[test]
fn npz_is_read_stored_or_compressed() {
    let folder = Folder::new();
    folder.write("cases.json", json!([{ "name": "a", "op": "sum", "dtype": "f32", "shape": [2] }]).to_string());
    for method in [CompressionMethod::Stored, CompressionMethod::Deflated] {
        folder.write("one.npz", npz(method, &[("arr_0", [1.0, 2.0])]));
        assert_eq!(folder.json(&format!("{COPY} -i one.npz"))["y"]["values"], json!([1.0, 2.0]));
        folder.write("TWO.NPZ", npz(method, &[("b", [3.0, 4.0]), ("a.x", [5.0, 6.0])]));
        assert_eq!(folder.json(&format!("{COPY} -i TWO.NPZ:b"))["y"]["values"], json!([3.0, 4.0]));
        folder.fails(&format!("{COPY} -i TWO.NPZ"), "it holds 2 tensors. Name one as FILE:NAME:\n  a.x\n  b");
        folder.succeeds("batch cases.json --inputs TWO.NPZ --outputs out.safetensors --device cpu");
        assert_eq!(folder.read_tensor::<f32>("out.safetensors", "a.y"), Some((vec![], vec![11.0])));
    }
    folder.fails(&format!("{COPY} -i one.npz -o y.npz"), ".npz is only read");
}

#[test]
fn a_damaged_npz_is_refused() {
    let folder = Folder::new();
    let mut file = npz(CompressionMethod::Stored, &[("x", [1.5, 2.0])]);
    folder.write("x.npz", &file[..file.len() - 30]);
    folder.fails(&format!("{COPY} -i x.npz"), "cannot read x.npz: it is cut off");
    let value = file.windows(4).position(|bytes| bytes == 1.5_f32.to_le_bytes()).unwrap();
    file[value] ^= 1;
    folder.write("x.npz", file);
    folder.fails(&format!("{COPY} -i x.npz"), "checksum");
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
fn a_tensor_is_named_after_an_extension_in_any_case() {
    let folder = Folder::new();
    folder.write_tensors("M.SafeTensors", &[("dense/kernel:0", &[1], &[1.0]), ("other", &[1], &[2.0])]);
    assert_eq!(folder.json(&format!("{COPY} -i M.SafeTensors:dense/kernel:0"))["y"]["values"], json!([1.0]));
}

#[test]
fn a_sum_of_64_bit_integers_is_right_or_refused() {
    let folder = Folder::new();
    let values = [2_000_000_000_i64, 2_000_000_000, -2_000_000_000, 7];
    folder.write("x.npy", npy(1, "<i8", "False", "(2, 2)", &values.map(i64::to_le_bytes).concat()));
    let sum = "run sum --device cpu -i x.npy";
    assert_eq!(folder.json(sum)["y"]["values"], json!([2_000_000_007]));
    assert_eq!(folder.json(&format!("{sum} --axes 0"))["y"]["values"], json!([0, 2_000_000_007]));
    folder.fails(&format!("{sum} --axes 1"), "a sum is 4000000000, which does not fit i32");
    assert_eq!(folder.json(&format!("{sum} --axes 1 --dtype f32"))["y"]["values"], json!([4e9, -2e9]));

    folder.write("x.npy", npy(1, "<u8", "False", "(2,)", &[1_u64 << 31; 2].map(u64::to_le_bytes).concat()));
    folder.fails(sum, "a sum is 4294967296, which does not fit u32");
    folder.write("x.npy", npy(1, "<i4", "False", "(2,)", &[i32::MAX, 1].map(i32::to_le_bytes).concat()));
    assert!(folder.succeeds(sum).stderr.contains("a sum is 2147483648, which wraps in i32"));
}

#[test]
fn a_mean_that_is_truncated_says_so() {
    let folder = Folder::new();
    for mean in ["mean", "onnx.ReduceMean"] {
        let notices =
            |axes| folder.succeeds(&format!("run {mean} --axes {axes} --shape 2,3,2 --dtype i32 --device cpu")).stderr;
        assert!(notices("0,2").contains("a mean of 3.5 is truncated to 3 in i32"));
        assert_eq!(notices("0,1"), "");
    }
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
        ("c.npy", npy(1, "<f4", "False", "(-1,)", &[]), "dimension cannot be negative"),
        ("d.npy", npy(1, "|O", "False", "(1,)", &[0; 8]), "its dtype is '|O'"),
        ("e.npy", b"\x93NUMPY\x02\x00\xff\xff\xff\xff{".to_vec(), "its header should be 4294967295 bytes"),
        ("f.npy", b"PK\x03\x04 an archive".to_vec(), "it does not start as a .npy file does"),
        ("nested.npy", npy(1, "<f4", "False", &"{".repeat(50), &[]), "it holds records, not numbers"),
        ("a.npz", npy(1, "<f4", "False", "(0,)", &[]), "not a .npz file"),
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
