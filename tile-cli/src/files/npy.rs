//! numpy's format for one array.

use super::stored::{Encoding, Stored, read_claimed};
use crate::array::Array;
use anyhow::{Context, Result, bail, ensure};
use npyz::{Endianness, NpyHeader, Order, TypeChar};
use std::io::{Read, Write};
use tile_core::{DType, Shape};

const MAGIC: &[u8] = b"\x93NUMPY";
/// numpy pads the header so that the data start on a multiple of this.
const ALIGNMENT: usize = 64;

/// `file` has `length` bytes.
pub fn read(file: &mut impl Read, length: u64) -> Result<Stored> {
    let mut file = file.take(length);
    let mut take = |part, claimed| {
        let left = file.limit();
        read_claimed(&mut file, part, claimed, left)
    };
    // `npyz` would allocate whatever length is claimed for the header, so it is given the text.
    let length_size = match take("signature", 8)?.strip_prefix(MAGIC) {
        Some([1, _]) => 2,
        Some([2 | 3, _]) => 4,
        Some(version) => bail!("it is of .npy version {}, and only 1 to 3 are known", version[0]),
        None => bail!("it does not start as a .npy file does"),
    };
    let header_size = take("header's length", length_size)?.iter().rfold(0, |size, &byte| size << 8 | u64::from(byte));
    let header = parse_header(&String::from_utf8_lossy(&take("header", header_size)?))?;
    let npyz::DType::Plain(dtype) = header.dtype() else { bail!("it holds records, not numbers") };
    let encoding = match (dtype.type_char(), dtype.num_bytes()) {
        (TypeChar::Float, Some(2)) => Encoding::F16,
        (TypeChar::Float, Some(4)) => Encoding::F32,
        (TypeChar::Float, Some(8)) => Encoding::F64,
        (TypeChar::Int, Some(size)) => Encoding::Signed(size),
        (TypeChar::Uint, Some(size)) => Encoding::Unsigned(size),
        (TypeChar::Bool, _) => Encoding::Bool,
        _ => bail!("its dtype is '{dtype}', but must be a float of 16 to 64 bits, an integer or bool"),
    };
    let extents = header.shape().iter().map(|&extent| usize::try_from(extent));
    let (shape, size) = (Shape::new(extents.collect::<Result<Vec<_>, _>>()?)?, encoding.size());
    let mut bytes = take("data", shape.elements() as u64 * size as u64)?;
    if dtype.endianness() == Endianness::Big {
        bytes.chunks_exact_mut(size).for_each(<[u8]>::reverse);
    }
    if header.order() == Order::Fortran {
        bytes = to_row_major(&bytes, size, shape);
    }
    Ok(Stored { encoding, shape, bytes, depth: None })
}

fn parse_header(text: &str) -> Result<NpyHeader> {
    // `npyz` takes exponential time over nested brackets, and only records need over three pairs.
    ensure!(text.matches(['{', '[', '(']).count() <= 3, "it holds records, not numbers");
    // It also knows less than numpy: no line breaks, no `L` after Python 2's integers, and no type without a byte order.
    let mut text = text.replace(|letter| letter <= ' ' || letter == 'L', "").replace('"', "'");
    for (mark, kind) in ["", "=", "|"].into_iter().flat_map(|mark| ['f', 'i', 'u', 'b'].map(|kind| (mark, kind))) {
        text = text.replace(&format!(":'{mark}{kind}"), &format!(":'<{kind}"));
    }
    NpyHeader::from_reader(&framed(&text)?[..]).context("its header is not valid")
}

/// The start of a file of version 1, up to its data.
fn framed(header: &str) -> Result<Vec<u8>> {
    let start = MAGIC.len() + 4;
    let size = (start + header.len() + 1).next_multiple_of(ALIGNMENT) - start;
    let length = u16::try_from(size).context("its header is too long")?.to_le_bytes();
    Ok([MAGIC, &[1, 0], &length, format!("{header:0$}\n", size - 1).as_bytes()].concat())
}

fn to_row_major(column_major: &[u8], size: usize, shape: Shape) -> Vec<u8> {
    let mut bytes = Vec::with_capacity(column_major.len());
    for mut index in 0..shape.elements() {
        let mut source = 0;
        for &extent in shape.iter().rev() {
            source = source * extent + index % extent;
            index /= extent;
        }
        bytes.extend_from_slice(&column_major[source * size..][..size]);
    }
    bytes
}

/// Writes the very bytes that `numpy.save` would, which `npyz` does not.
pub fn write(file: &mut dyn Write, array: &Array) -> Result<()> {
    let descr = match array.dtype {
        DType::F32 => "<f4",
        DType::F16 => "<f2",
        DType::I32 => "<i4",
        DType::U32 => "<u4",
        other => {
            ensure!(other == DType::BF16, "numpy has no {other}");
            crate::output::note("numpy has no bf16, so the result is written as f32");
            return write(file, &Array::from_values(DType::F32, array.shape, array.values()));
        }
    };
    let extents: Vec<_> = array.shape.iter().map(usize::to_string).collect();
    let extents = extents.join(", ") + if extents.len() == 1 { "," } else { "" };
    let header = format!("{{'descr': '{descr}', 'fortran_order': False, 'shape': ({extents}), }}");
    file.write_all(&framed(&header)?)?;
    Ok(file.write_all(&array.bytes)?)
}
