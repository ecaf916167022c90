//! The options of the pools, with PyTorch's names and defaults.

use super::{Names, Pooling, Sliding, spatial_axes};
use crate::Nan;
use tile_core::{Error, Result, Shape};

const NAMES: Names = Names { kernel: "kernel", stride: "stride", dilation: "dilation" };

/// A number for each of `D` spatial axes: an array, or one `usize` for all of them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PerAxis<const D: usize>(pub(crate) [usize; D]);

impl<const D: usize> From<usize> for PerAxis<D> {
    fn from(value: usize) -> Self {
        Self([value; D])
    }
}

impl<const D: usize> From<[usize; D]> for PerAxis<D> {
    fn from(values: [usize; D]) -> Self {
        Self(values)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Windows<const D: usize> {
    kernel: [usize; D],
    stride: [usize; D],
    padding: [usize; D],
    dilation: [usize; D],
    ceil_mode: bool,
}

impl<const D: usize> Windows<D> {
    fn new(kernel: [usize; D]) -> Self {
        check_rank::<D>();
        Self { kernel, stride: kernel, padding: [0; D], dilation: [1; D], ceil_mode: false }
    }

    fn over(&self, input: &[usize]) -> Result<Pooling> {
        let Self { kernel, stride, padding, dilation, ceil_mode } = self;
        let sliding = Sliding { names: &NAMES, kernel, stride, dilation, ceil_mode: *ceil_mode };
        sliding.check()?;
        let half = kernel.map(|size| size / 2);
        if padding.iter().zip(half).any(|(&pad, half)| pad > half) {
            return Err(Error::argument("padding", padding, format_args!("at most half the kernel, {half:?}")));
        }
        spatial_axes(input, D, 1..=2)?;
        sliding.over(input, padding, padding)
    }
}

const fn check_rank<const D: usize>() {
    const { assert!(matches!(D, 1..=3), "a pool has 1, 2 or 3 spatial axes") }
}

macro_rules! window_methods {
    () => {
        /// The distance between neighbouring windows. The default is the kernel's size.
        pub fn stride(mut self, stride: impl Into<PerAxis<D>>) -> Self {
            self.windows.stride = stride.into().0;
            self
        }

        /// Padding at both ends of each axis, at most half the kernel. The default is 0.
        pub fn padding(mut self, padding: impl Into<PerAxis<D>>) -> Self {
            self.windows.padding = padding.into().0;
            self
        }

        /// Whether to keep a last window that hangs over the end. The default is `false`.
        pub fn ceil_mode(mut self, ceil_mode: bool) -> Self {
            self.windows.ceil_mode = ceil_mode;
            self
        }
    };
}

/// The options of an average pool. A kernel size alone converts to this.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
pub struct AvgPool<const D: usize> {
    windows: Windows<D>,
    pub(crate) count_include_pad: bool,
    pub(crate) divisor_override: Option<i32>,
}

impl<const D: usize> AvgPool<D> {
    /// Windows of this size that lie side by side.
    pub fn new(kernel: [usize; D]) -> Self {
        Self { windows: Windows::new(kernel), count_include_pad: true, divisor_override: None }
    }

    window_methods!();

    /// Whether padding counts towards the divisor. The default is `true`. What `ceil_mode` adds
    /// never counts.
    pub fn count_include_pad(mut self, count_include_pad: bool) -> Self {
        self.count_include_pad = count_include_pad;
        self
    }

    /// Divides every window's sum by this, which must not be 0, instead of by its count.
    pub fn divisor_override(mut self, divisor: impl Into<Option<i32>>) -> Self {
        self.divisor_override = divisor.into();
        self
    }

    pub(crate) fn over(&self, input: &[usize]) -> Result<Pooling> {
        if self.divisor_override == Some(0) {
            return Err(Error::argument("divisor_override", 0, "other than 0"));
        }
        self.windows.over(input)
    }
}

/// The options of a max pool. A kernel size alone converts to this.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
pub struct MaxPool<const D: usize> {
    windows: Windows<D>,
    pub(crate) nan: Nan,
}

/// The options of a min pool, which are those of a max pool.
pub type MinPool<const D: usize> = MaxPool<D>;

impl<const D: usize> MaxPool<D> {
    /// Windows of this size that lie side by side.
    pub fn new(kernel: [usize; D]) -> Self {
        Self { windows: Windows::new(kernel), nan: Nan::Propagate }
    }

    window_methods!();

    /// The distance between a window's taps. The default is 1.
    pub fn dilation(mut self, dilation: impl Into<PerAxis<D>>) -> Self {
        self.windows.dilation = dilation.into().0;
        self
    }

    /// Whether a NaN wins its window, which is the default, or is skipped unless all are NaN.
    pub fn nan(mut self, nan: Nan) -> Self {
        self.nan = nan;
        self
    }

    pub(crate) fn over(&self, input: &[usize]) -> Result<Pooling> {
        self.windows.over(input)
    }
}

/// The output size of an adaptive pool. A size alone converts to this.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
pub struct AdaptivePool<const D: usize> {
    output_size: [usize; D],
}

impl<const D: usize> AdaptivePool<D> {
    /// Output `i` of `o` covers `floor(i * n / o) .. ceil((i + 1) * n / o)` of `n` inputs.
    pub fn new(output_size: [usize; D]) -> Self {
        check_rank::<D>();
        Self { output_size }
    }

    pub(crate) fn over(&self, input: &[usize]) -> Result<Pooling> {
        Pooling::adaptive(input, &self.output_size)
    }
}

macro_rules! pool_options {
    ($($pool:ident),+) => {$(
        impl<const D: usize> $pool<D> {
            /// The shape of the result for an input of this shape, or why it would be refused.
            pub fn output_shape(&self, input: impl AsRef<[usize]>) -> Result<Shape> {
                Ok(self.over(input.as_ref())?.shape())
            }
        }

        impl<const D: usize> From<[usize; D]> for $pool<D> {
            fn from(size: [usize; D]) -> Self {
                Self::new(size)
            }
        }

        impl<const D: usize> From<usize> for $pool<D> {
            fn from(size: usize) -> Self {
                Self::new([size; D])
            }
        }
    )+};
}

pool_options!(AvgPool, MaxPool, AdaptivePool);
