//! A tensor as a file holds it, in a type that tile may not have.

use super::Depth;
use crate::array::{Array, is_integer};
use anyhow::{Result, bail, ensure};
use std::fmt;
use std::io::Read;
use tile_core::{DType, Shape, bf16, f16};

/// A little-endian number format. Widths are in bytes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Encoding {
    F16,
    BF16,
    F32,
    F64,
    Signed(usize),
    Unsigned(usize),
    Bool,
}

impl Encoding {
    pub fn size(self) -> usize {
        match self {
            Self::Bool => 1,
            Self::F16 | Self::BF16 => 2,
            Self::F32 => 4,
            Self::F64 => 8,
            Self::Signed(size) | Self::Unsigned(size) => size,
        }
    }

    /// The element type that is the same format.
    pub fn dtype(self) -> Option<DType> {
        match self {
            Self::F16 => Some(DType::F16),
            Self::BF16 => Some(DType::BF16),
            Self::F32 => Some(DType::F32),
            Self::Signed(4) => Some(DType::I32),
            Self::Unsigned(4) => Some(DType::U32),
            _ => None,
        }
    }

    /// The element type that is closest. Narrow integers are samples or pixels, whose mean should
    /// not be truncated.
    pub fn closest(self) -> DType {
        match self {
            Self::Signed(8) => DType::I32,
            Self::Unsigned(8) => DType::U32,
            _ => self.dtype().unwrap_or(DType::F32),
        }
    }

    fn decode(self, bytes: &[u8]) -> f64 {
        let bits = bytes.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte));
        let unused = 64 - 8 * bytes.len();
        match self {
            Self::F16 => f16::from_bits(bits as u16).into(),
            Self::BF16 => bf16::from_bits(bits as u16).into(),
            Self::F32 => f32::from_bits(bits as u32).into(),
            Self::F64 => f64::from_bits(bits),
            Self::Signed(_) => ((bits << unused).cast_signed() >> unused) as f64,
            Self::Unsigned(_) => bits as f64,
            Self::Bool => (bits != 0).into(),
        }
    }
}

impl fmt::Display for Encoding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let family = match self {
            Self::Bool => return f.write_str("bool"),
            Self::BF16 => "bf",
            Self::F16 | Self::F32 | Self::F64 => "f",
            Self::Signed(_) => "i",
            Self::Unsigned(_) => "u",
        };
        write!(f, "{family}{}", 8 * self.size())
    }
}

/// Elements in row-major order.
pub struct Stored {
    pub encoding: Encoding,
    pub shape: Shape,
    pub bytes: Vec<u8>,
    /// Of the picture that they were decoded from.
    pub depth: Option<Depth>,
}

impl Stored {
    /// Rounds to a float type, and refuses values that the type cannot hold.
    pub fn into_array(self, dtype: DType) -> Result<Array> {
        let Self { encoding, shape, bytes, .. } = self;
        if encoding.dtype() == Some(dtype) {
            return Ok(Array { dtype, shape, bytes });
        }
        let values = || bytes.chunks_exact(encoding.size()).map(|bytes| encoding.decode(bytes));
        let array = Array::from_values(dtype, shape, values());
        let is_lost = |&(from, to): &(f64, f64)| {
            if is_integer(dtype) { from != to } else { from.is_finite() && !to.is_finite() }
        };
        if let Some((value, _)) = values().zip(array.values()).find(is_lost) {
            bail!("it holds the {encoding} value {value:?}, which does not fit {dtype}");
        }
        Ok(array)
    }
}

/// Reads the `claimed` bytes of a part of a file that has `left` bytes to go. Nothing is allocated
/// for a claim that the file cannot meet.
pub fn read_claimed(file: &mut impl Read, part: &str, claimed: u64, left: u64) -> Result<Vec<u8>> {
    ensure!(claimed <= left, "it is cut off: its {part} should be {claimed} bytes, but {left} are left");
    let mut bytes = Vec::new();
    bytes.try_reserve_exact(claimed.try_into()?)?;
    file.take(claimed).read_to_end(&mut bytes)?;
    ensure!(bytes.len() as u64 == claimed, "it was cut off while it was read");
    Ok(bytes)
}
