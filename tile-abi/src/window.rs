/// The windows along one axis of a given input. Every position that they reach fits an `i32`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct WindowAxis {
    /// The input's length.
    pub extent: usize,
    pub outputs: usize,
    /// The taps in a window; if adaptive, in the longest one.
    pub size: usize,
    pub stride: usize,
    pub dilation: usize,
    pub pad_begin: usize,
    pub pad_end: usize,
    pub adaptive: bool,
}

impl WindowAxis {
    /// Each element is its own window.
    pub fn plain(extent: usize) -> Self {
        Self { extent, outputs: extent, size: 1, stride: 1, dilation: 1, pad_begin: 0, pad_end: 0, adaptive: false }
    }

    /// One window holds the whole axis.
    pub fn spanning(extent: usize) -> Self {
        Self { outputs: 1, size: extent, ..Self::plain(extent) }
    }

    pub fn is_plain(&self) -> bool {
        *self == Self::plain(self.extent)
    }

    pub fn is_spanning(&self) -> bool {
        *self == Self::spanning(self.extent)
    }

    /// The position of the first tap of window `output`, negative in the padding.
    pub fn start(&self, output: usize) -> i64 {
        if self.adaptive {
            output as i64 * self.extent as i64 / self.outputs as i64
        } else {
            output as i64 * self.stride as i64 - self.pad_begin as i64
        }
    }

    /// The number of taps in window `output`, those outside the input included.
    pub fn taps(&self, output: usize) -> usize {
        if self.adaptive {
            let end = ((output as u64 + 1) * self.extent as u64).div_ceil(self.outputs as u64);
            (end as i64 - self.start(output)) as usize
        } else {
            self.size
        }
    }

    /// The inputs under some neighbouring windows that are not dilated.
    pub fn reach(&self, outputs: usize) -> usize {
        (outputs - 1) * self.stride + self.size
    }

    /// The position of the last tap of window `output`.
    pub fn last(&self, output: usize) -> i64 {
        self.start(output) + (self.taps(output) as i64 - 1) * self.dilation as i64
    }
}

pub fn gcd(a: usize, b: usize) -> usize {
    if b == 0 { a } else { gcd(b, a % b) }
}
