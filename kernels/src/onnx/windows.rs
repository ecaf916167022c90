//! The attributes that ONNX's pools share.

use crate::pool::{Names, Pooling, Sliding, check_range, spatial_axes};
use std::str::FromStr;
use tile_core::{Error, Result};

const NAMES: Names = Names { kernel: "kernel_shape", stride: "strides", dilation: "dilations" };

/// How a pool's padding is chosen. It parses from ONNX's spelling, such as `"SAME_UPPER"`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum AutoPad {
    /// `pads` gives it.
    #[default]
    NotSet,
    /// Enough for `ceil(input / stride)` outputs, with the larger half at the end.
    SameUpper,
    /// Enough for `ceil(input / stride)` outputs, with the larger half at the beginning.
    SameLower,
    /// None.
    Valid,
}

impl FromStr for AutoPad {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        match name {
            "NOTSET" => Ok(Self::NotSet),
            "SAME_UPPER" => Ok(Self::SameUpper),
            "SAME_LOWER" => Ok(Self::SameLower),
            "VALID" => Ok(Self::Valid),
            _ => Err(Error::argument("auto_pad", name, "NOTSET, SAME_UPPER, SAME_LOWER or VALID")),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Windows {
    kernel_shape: Vec<usize>,
    pub strides: Vec<usize>,
    pub dilations: Vec<usize>,
    pub pads: Vec<usize>,
    pub auto_pad: AutoPad,
    pub ceil_mode: bool,
}

impl Windows {
    pub fn new(kernel_shape: &[usize]) -> Self {
        let count = kernel_shape.len();
        Self {
            kernel_shape: kernel_shape.to_vec(),
            strides: vec![1; count],
            dilations: vec![1; count],
            pads: vec![0; 2 * count],
            auto_pad: AutoPad::NotSet,
            ceil_mode: false,
        }
    }

    pub fn over(&self, input: &[usize]) -> Result<Pooling> {
        let Self { kernel_shape: kernel, strides: stride, dilations: dilation, ceil_mode, .. } = self;
        self.check_lengths()?;
        let sliding = Sliding { names: &NAMES, kernel, stride, dilation, ceil_mode: *ceil_mode };
        sliding.check()?;
        check_range("pads", &self.pads, 0)?;
        if self.auto_pad != AutoPad::NotSet && self.pads.iter().any(|&pad| pad > 0) {
            return Err(Error::argument("pads", &self.pads, "left out when auto_pad is set"));
        }
        let spatial = spatial_axes(input, kernel.len(), 2..=2)?;
        let mut pads = self.pads.clone();
        let (begin, end) = pads.split_at_mut(kernel.len());
        let (smaller, larger) = match self.auto_pad {
            AutoPad::NotSet | AutoPad::Valid => return sliding.over(input, begin, end),
            AutoPad::SameUpper => (&mut *begin, &mut *end),
            AutoPad::SameLower => (&mut *end, &mut *begin),
        };
        for (axis, extent) in spatial.iter().enumerate() {
            let from_last_start = (extent - 1) % stride[axis] + 1;
            let total = (sliding.span(axis) as usize).saturating_sub(from_last_start);
            (smaller[axis], larger[axis]) = (total / 2, total.div_ceil(2));
        }
        sliding.over(input, begin, end)
    }

    fn check_lengths(&self) -> Result<()> {
        let count = self.kernel_shape.len();
        if !(1..=4).contains(&count) {
            return Err(Error::argument(NAMES.kernel, &self.kernel_shape, "of 1 to 4 entries"));
        }
        for (name, values) in [(NAMES.stride, &self.strides), (NAMES.dilation, &self.dilations)] {
            if values.len() != count {
                return Err(Error::argument(name, values, format_args!("of length {count}, as kernel_shape is")));
            }
        }
        if self.pads.len() != 2 * count {
            let allowed = format_args!("of length {}: each axis's beginning, then each axis's end", 2 * count);
            return Err(Error::argument("pads", &self.pads, allowed));
        }
        Ok(())
    }
}
