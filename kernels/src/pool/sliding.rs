//! Sliding windows, in the terms that PyTorch's and ONNX's options both come down to.

use super::Pooling;
use super::pooling::widened;
use tile_core::{Error, Geometry, Result};

const LARGEST: usize = i32::MAX as usize;

/// What the caller calls the options.
pub(crate) struct Names {
    pub kernel: &'static str,
    pub stride: &'static str,
    pub dilation: &'static str,
}

/// Every list has one entry for each spatial axis, of which there are at most four.
pub(crate) struct Sliding<'a> {
    pub names: &'a Names,
    pub kernel: &'a [usize],
    pub stride: &'a [usize],
    pub dilation: &'a [usize],
    pub ceil_mode: bool,
}

pub(crate) fn check_range(name: &str, values: &[usize], least: usize) -> Result<()> {
    if values.iter().all(|value| (least..=LARGEST).contains(value)) {
        return Ok(());
    }
    Err(Error::argument(name, values, format_args!("from {least} to {LARGEST} on every axis")))
}

impl Sliding<'_> {
    /// Comes before the other methods, whose arithmetic it keeps from overflowing.
    pub fn check(&self) -> Result<()> {
        check_range(self.names.kernel, self.kernel, 1)?;
        check_range(self.names.stride, self.stride, 1)?;
        check_range(self.names.dilation, self.dilation, 1)?;
        if (0..self.kernel.len()).any(|axis| self.span(axis) > LARGEST as u64) {
            let allowed = format_args!("small enough that a window of {:?} spans at most {LARGEST}", self.kernel);
            return Err(Error::argument(self.names.dilation, self.dilation, allowed));
        }
        Ok(())
    }

    /// The distance from a window's first tap to past its last.
    pub fn span(&self, axis: usize) -> u64 {
        (self.kernel[axis] as u64 - 1) * self.dilation[axis] as u64 + 1
    }

    /// `input` has passed `spatial_axes`, and the padding `check_range`.
    pub fn over(&self, input: &[usize], pad_begin: &[usize], pad_end: &[usize]) -> Result<Pooling> {
        let count = self.kernel.len();
        let geometry = Geometry::sliding(widened(self.kernel, 1))
            .stride(widened(self.stride, 1))
            .dilation(widened(self.dilation, 1))
            .pad_ends(widened(pad_begin, 0), widened(pad_end, 0))
            .ceil_mode(self.ceil_mode);
        Pooling::new(input, count, geometry).map_err(|error| match error {
            // Each option is in range, so all that is left to object to is a window that does not fit.
            Error::Argument { .. } => {
                let spatial = &input[input.len() - count..];
                let padded = |axis: usize| spatial[axis] as u64 + pad_begin[axis] as u64 + pad_end[axis] as u64;
                self.does_not_fit((0..count).map(padded).collect())
            }
            error => error,
        })
    }

    fn does_not_fit(&self, padded: Vec<u64>) -> Error {
        let mut allowed = format!("within the padded input, {padded:?}");
        if self.dilation.iter().any(|&dilation| dilation > 1) {
            allowed += &format!(", when spread by {} {:?}", self.names.dilation, self.dilation);
        }
        Error::argument(self.names.kernel, self.kernel, allowed)
    }
}
