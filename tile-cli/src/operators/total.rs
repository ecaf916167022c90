//! What a sum or a mean of integers loses, where numpy would widen the result and tile does not.

use crate::array::{Array, is_integer};
use crate::files::Encoding;
use anyhow::{Result, ensure};
use tile_core::{DType, Shape};

/// The shape is the result's, with the reduced axes kept.
#[derive(Clone, Copy)]
pub enum Total {
    Sum(Shape),
    Mean(Shape),
}

impl Total {
    /// A notice, if a sum of `x` wraps or a mean is truncated. If `x` came from a file of 64-bit
    /// integers, a sum would not wrap in its own type, and that is an error.
    pub fn check(self, x: &Array, encoding: Option<Encoding>) -> Result<Option<String>> {
        let dtype = x.dtype;
        if !is_integer(dtype) || x.shape.elements() == 0 {
            return Ok(None);
        }
        match self {
            Self::Sum(kept) => {
                let fits = |&sum: &i64| match dtype {
                    DType::I32 => i32::try_from(sum).is_ok(),
                    _ => u32::try_from(sum).is_ok(),
                };
                let Some(sum) = sums(x, kept).into_iter().find(|sum| !fits(sum)) else { return Ok(None) };
                let is_narrowed = matches!(encoding, Some(Encoding::Signed(8) | Encoding::Unsigned(8)));
                ensure!(!is_narrowed, "a sum is {sum}, which does not fit {dtype}; the dtype f32 gives it rounded");
                Ok(Some(format!("a sum is {sum}, which wraps in {dtype}; the dtype f32 gives it rounded")))
            }
            Self::Mean(kept) => {
                let count = (x.shape.elements() / kept.elements()) as i64;
                Ok(sums(x, kept).into_iter().find(|sum| sum % count != 0).map(|sum| {
                    let mean = sum as f64 / count as f64;
                    format!(
                        "a mean of {mean} is truncated to {} in {dtype}; the dtype f32 keeps fractions",
                        sum / count
                    )
                }))
            }
        }
    }
}

/// They are exact, since a tensor has fewer than 2³¹ elements.
fn sums(x: &Array, kept: Shape) -> Vec<i64> {
    let mut sums = vec![0; kept.elements()];
    for (mut index, value) in x.values().enumerate() {
        let (mut target, mut stride) = (0, 1);
        for (&extent, &kept) in x.shape.iter().zip(kept.iter()).rev() {
            target += index % kept * stride;
            (index, stride) = (index / extent, stride * kept);
        }
        sums[target] += value as i64;
    }
    sums
}
