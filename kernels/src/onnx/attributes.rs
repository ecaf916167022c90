//! One type for the attributes of each operator.

use super::windows::{AutoPad, Windows};
use crate::Axes;
use crate::pool::Pooling;
use crate::reduce::axes::Reduction;
use tile_core::{Error, Result, Shape};

macro_rules! pool_attributes {
    ($($pool:ident),+) => {$(
        impl $pool {
            /// The distance between neighbouring windows. The default is 1.
            pub fn strides(mut self, strides: impl AsRef<[usize]>) -> Self {
                self.windows.strides = strides.as_ref().to_vec();
                self
            }

            /// The distance between a window's taps. The default is 1.
            pub fn dilations(mut self, dilations: impl AsRef<[usize]>) -> Self {
                self.windows.dilations = dilations.as_ref().to_vec();
                self
            }

            /// The padding at the beginning of each axis, then at the end of each. The default is 0.
            pub fn pads(mut self, pads: impl AsRef<[usize]>) -> Self {
                self.windows.pads = pads.as_ref().to_vec();
                self
            }

            /// A rule for the padding, instead of `pads`.
            pub fn auto_pad(mut self, auto_pad: AutoPad) -> Self {
                self.windows.auto_pad = auto_pad;
                self
            }

            /// Whether to keep a last window that hangs over the end. The default is `false`.
            pub fn ceil_mode(mut self, ceil_mode: bool) -> Self {
                self.windows.ceil_mode = ceil_mode;
                self
            }

            /// The shape of the result for an input of this shape, or why it would be refused.
            pub fn output_shape(&self, input: impl AsRef<[usize]>) -> Result<Shape> {
                Ok(self.over(input.as_ref())?.shape())
            }
        }

        impl From<&$pool> for $pool {
            fn from(pool: &$pool) -> Self {
                pool.clone()
            }
        }
    )+};
}

/// The attributes of [`average_pool`](super::average_pool).
#[derive(Clone, Debug, PartialEq, Eq)]
#[must_use]
pub struct AveragePool {
    windows: Windows,
    pub(crate) count_include_pad: bool,
}

impl AveragePool {
    /// A window of this size at every position.
    pub fn new(kernel_shape: impl AsRef<[usize]>) -> Self {
        Self { windows: Windows::new(kernel_shape.as_ref()), count_include_pad: false }
    }

    /// Whether padding counts towards the divisor. The default is `false`.
    pub fn count_include_pad(mut self, count_include_pad: bool) -> Self {
        self.count_include_pad = count_include_pad;
        self
    }

    pub(crate) fn over(&self, input: &[usize]) -> Result<Pooling> {
        self.windows.over(input)
    }
}

/// The order in which a max pool's indices count the spatial axes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum StorageOrder {
    /// ONNX's 0: the last varies fastest.
    #[default]
    RowMajor,
    /// ONNX's 1: the first varies fastest.
    ColumnMajor,
}

/// The attributes of [`max_pool`](super::max_pool).
#[derive(Clone, Debug, PartialEq, Eq)]
#[must_use]
pub struct MaxPool {
    windows: Windows,
    pub(crate) storage_order: StorageOrder,
}

impl MaxPool {
    /// A window of this size at every position.
    pub fn new(kernel_shape: impl AsRef<[usize]>) -> Self {
        Self { windows: Windows::new(kernel_shape.as_ref()), storage_order: StorageOrder::RowMajor }
    }

    /// How indices count. It changes neither the layout nor which of equal values wins.
    pub fn storage_order(mut self, storage_order: StorageOrder) -> Self {
        self.storage_order = storage_order;
        self
    }

    pub(crate) fn over(&self, input: &[usize]) -> Result<Pooling> {
        self.windows.over(input)
    }
}

/// The attributes of [`lp_pool`](super::lp_pool).
#[derive(Clone, Debug, PartialEq, Eq)]
#[must_use]
pub struct LpPool {
    windows: Windows,
    pub(crate) p: u32,
}

impl LpPool {
    /// A window of this size at every position.
    pub fn new(kernel_shape: impl AsRef<[usize]>) -> Self {
        Self { windows: Windows::new(kernel_shape.as_ref()), p: 2 }
    }

    /// Which norm to take, from 1 up. The default is 2.
    pub fn p(mut self, p: u32) -> Self {
        self.p = p;
        self
    }

    pub(crate) fn over(&self, input: &[usize]) -> Result<Pooling> {
        if self.p == 0 {
            return Err(Error::argument("p", self.p, "at least 1"));
        }
        self.windows.over(input)
    }
}

pool_attributes!(AveragePool, MaxPool, LpPool);

/// The attributes of [`reduce_mean`](super::reduce_mean), and its `axes` input.
#[derive(Clone, Debug, PartialEq, Eq)]
#[must_use]
pub struct ReduceMean {
    axes: Vec<isize>,
    keepdims: bool,
    noop_with_empty_axes: bool,
}

impl ReduceMean {
    /// The mean over these axes. Negative ones count from the end, and an empty list means all.
    pub fn new(axes: impl AsRef<[isize]>) -> Self {
        Self { axes: axes.as_ref().to_vec(), keepdims: true, noop_with_empty_axes: false }
    }

    /// Whether the reduced axes stay, with extent 1. The default is `true`.
    pub fn keepdims(mut self, keepdims: bool) -> Self {
        self.keepdims = keepdims;
        self
    }

    /// Whether an empty list of axes means none, so that the result is a copy. The default is `false`.
    pub fn noop_with_empty_axes(mut self, noop_with_empty_axes: bool) -> Self {
        self.noop_with_empty_axes = noop_with_empty_axes;
        self
    }

    /// The shape of the result for an input of this shape, or why the axes would be refused.
    pub fn output_shape(&self, input: impl AsRef<[usize]>) -> Result<Shape> {
        Ok(self.over(&Shape::new(input)?)?.shape())
    }

    pub(crate) fn over(&self, input: &Shape) -> Result<Reduction> {
        let is_noop = self.noop_with_empty_axes && self.axes.is_empty();
        if is_noop { Axes::none() } else { Axes::new(&self.axes).keepdims(self.keepdims) }.over(input)
    }
}

impl From<&ReduceMean> for ReduceMean {
    fn from(reduce: &ReduceMean) -> Self {
        reduce.clone()
    }
}
