//! numpy's format. The header is read here, since the crates for it allocate and multiply what it
//! claims before anything can be checked.

use super::stored::{Encoding, Stored, read_claimed};
use crate::array::Array;
use anyhow::{Context, Result, bail, ensure};
use std::fs::File;
use std::io::{Seek, Write};
use std::path::Path;
use tile_core::{DType, Shape};

const MAGIC: &[u8] = b"\x93NUMPY";
/// numpy pads the header so that the data start on a multiple of this.
const ALIGNMENT: usize = 64;

pub fn read(path: &Path) -> Result<Stored> {
    let mut file = File::open(path)?;
    let length = file.metadata()?.len();
    let mut take = |part, claimed| {
        let left = length.saturating_sub(file.stream_position()?);
        read_claimed(&mut file, part, claimed, left)
    };
    let length_size = match take("signature", 8)?.strip_prefix(MAGIC) {
        Some([1, _]) => 2,
        Some([2 | 3, _]) => 4,
        Some(version) => bail!("it is of .npy version {}, and only 1 to 3 are known", version[0]),
        None => bail!("it does not start as a .npy file does"),
    };
    let header_size = take("header's length", length_size)?.iter().rfold(0, |size, &byte| size << 8 | u64::from(byte));
    let header = Header::parse(&String::from_utf8_lossy(&take("header", header_size)?))?;
    let size = header.encoding.size();
    let mut bytes = take("data", header.shape.elements() as u64 * size as u64)?;
    if header.is_big_endian {
        bytes.chunks_exact_mut(size).for_each(<[u8]>::reverse);
    }
    if header.is_fortran_order {
        bytes = to_row_major(&bytes, size, header.shape);
    }
    Ok(Stored { encoding: header.encoding, shape: header.shape, bytes, depth: None })
}

struct Header {
    encoding: Encoding,
    is_big_endian: bool,
    is_fortran_order: bool,
    shape: Shape,
}

impl Header {
    /// `text` is a Python dictionary: `{'descr': '<f4', 'fortran_order': False, 'shape': (2, 3), }`.
    fn parse(text: &str) -> Result<Self> {
        let text: String = text.split_whitespace().collect::<String>().replace('"', "'");
        let after = |key: &str| {
            let found = text.split_once(&format!("'{key}':")).map(|(_, rest)| rest);
            found.with_context(|| format!("its header has no '{key}'"))
        };
        let between = |text, open, close| str::strip_prefix(text, open)?.split_once(close).map(|(inside, _)| inside);

        let descr = between(after("descr")?, '\'', '\'').context("it holds records, not numbers")?;
        let encoding = match descr.trim_start_matches(['<', '>', '|', '=']) {
            "f2" => Encoding::F16,
            "f4" => Encoding::F32,
            "f8" => Encoding::F64,
            "b1" => Encoding::Bool,
            code @ ("i1" | "i2" | "i4" | "i8") => Encoding::Signed(code[1..].parse()?),
            code @ ("u1" | "u2" | "u4" | "u8") => Encoding::Unsigned(code[1..].parse()?),
            _ => bail!("its dtype is '{descr}', but must be a float of 16 to 64 bits, an integer or bool"),
        };
        let is_fortran_order = match after("fortran_order")? {
            rest if rest.starts_with("True") => true,
            rest if rest.starts_with("False") => false,
            _ => bail!("its 'fortran_order' is neither True nor False"),
        };
        let listed = between(after("shape")?, '(', ')').context("its 'shape' is not a tuple")?;
        // Python 2 wrote long integers with an `L`.
        let extents = listed.split_terminator(',').map(|extent| extent.trim_end_matches('L').parse());
        let extents: Vec<usize> = extents
            .collect::<Result<_, _>>()
            .with_context(|| format!("its shape is ({listed}), but must be integers from 0 up"))?;
        Ok(Self { encoding, is_big_endian: descr.starts_with('>'), is_fortran_order, shape: Shape::new(extents)? })
    }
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
    let start = MAGIC.len() + 4;
    let header_size = (start + header.len() + 1).next_multiple_of(ALIGNMENT) - start;
    file.write_all(&[MAGIC, &[1, 0], &u16::try_from(header_size)?.to_le_bytes()].concat())?;
    writeln!(file, "{header:0$}", header_size - 1)?;
    Ok(file.write_all(&array.bytes)?)
}
