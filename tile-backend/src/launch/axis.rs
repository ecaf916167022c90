use super::transposed::{Form, Transposed};
use std::ops::Range;
use tile_abi::WindowAxis;

/// A window of more taps is worth trimming.
const LONG_WINDOW: usize = 64;
/// Each size up to this has pipelines of its own.
const SMALL_PLANE: usize = 256;

/// One axis of a dispatch. An axis of the grid has windows of one tap, and a folded dimension has
/// one window.
#[derive(Clone, Debug)]
pub struct Axis {
    pub window: WindowAxis,
    /// The taps that can count.
    pub taps: Range<usize>,
    /// For each access of the pass, in elements.
    pub strides: Vec<usize>,
    /// Which of the kernel's window's axes it is, if the body numbers its taps.
    pub numbered: Option<usize>,
    /// Whether it was several axes.
    pub is_joined: bool,
    /// Whether the scores of a pass that streams are summed along it.
    pub is_inner: bool,
    /// What `window` is the transpose of.
    pub transposed: Option<Transposed>,
}

impl Axis {
    pub fn new(window: WindowAxis, strides: Vec<usize>) -> Self {
        Self {
            window,
            taps: 0..window.size,
            strides,
            numbered: None,
            is_joined: false,
            is_inner: false,
            transposed: None,
        }
    }

    pub fn is_folded(&self) -> bool {
        self.window.size != 1
    }

    /// Whether its windows are shares of the input, of differing sizes.
    pub fn is_adaptive(&self) -> bool {
        self.window.adaptive && self.uneven_transposed().is_none()
    }

    /// Whether a pipeline is built for its number of taps. A window's size is part of one. A tensor's
    /// extent is not, as sequences have every length, unless it is that of a small plane.
    pub fn has_fixed_size(&self) -> bool {
        let window = &self.window;
        let is_small_plane = self.is_joined && window.size <= SMALL_PLANE;
        !self.is_adaptive() && (!window.is_spanning() || window.size == 1 || self.numbered.is_some() || is_small_plane)
    }

    /// Whether a tap can lie outside the input.
    pub fn is_padded(&self) -> bool {
        let window = &self.window;
        let last = match self.transposed {
            Some(it) if it.form == Form::Strided => (window.outputs - 1 + it.forward.pad_begin) / it.forward.stride,
            _ if window.adaptive => return false,
            _ => window.last(window.outputs - 1).max(0) as usize,
        };
        window.pad_begin > 0 || last >= window.extent
    }

    /// Whether each window that reaches outside the input also holds the input that is nearest.
    pub fn has_edge_in_cut_windows(&self) -> bool {
        let window = &self.window;
        (window.dilation == 1 && !window.adaptive && window.extent > 0)
            && window.pad_begin < window.size
            && window.start(window.outputs - 1) < window.extent as i64
    }

    /// How far the last window reaches past the input.
    pub fn excess(&self) -> usize {
        let window = &self.window;
        (window.last(window.outputs - 1) + 1 - window.extent as i64).max(0) as usize
    }

    /// Whether a tap can lie outside the padding too.
    pub fn overhangs(&self) -> bool {
        let window = &self.window;
        window.last(window.outputs - 1) >= (window.extent + window.pad_end) as i64
    }

    /// Leaves out the taps that are in the padding for every window, if that saves much.
    pub fn trim(&mut self) {
        let window = &self.window;
        let (extent, dilation) = (window.extent as i64, window.dilation as i64);
        let first = ((-window.start(window.outputs - 1)).max(0) / dilation).min(window.size as i64);
        let end = ((extent - window.start(0)) / dilation + 1).clamp(first, window.size as i64);
        if window.size > LONG_WINDOW && !window.adaptive && (end - first) * 2 < window.size as i64 {
            self.taps = first as usize..end as usize;
        }
    }
}
