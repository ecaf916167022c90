//! From a kernel's named dimensions to the fewest axes that walk the same elements, innermost first.

use crate::geometry::WindowAxis;
use crate::tensor::{Run, merged};
use crate::{Error, Result};
use std::ops::Range;

/// One axis of a dispatch. An axis of the grid has windows of one tap, and a folded dimension has
/// one window.
#[derive(Clone, Debug)]
pub(crate) struct Axis {
    pub window: WindowAxis,
    /// The taps that can count.
    pub taps: Range<usize>,
    /// For each access of the pass, in elements.
    pub strides: Vec<usize>,
    /// Which of the kernel's window's axes it is, if the body numbers its taps.
    pub numbered: Option<usize>,
    /// Whether it was several axes.
    is_joined: bool,
}

impl Axis {
    pub fn new(window: WindowAxis, strides: Vec<usize>) -> Self {
        Self { window, taps: 0..window.size, strides, numbered: None, is_joined: false }
    }

    pub fn is_folded(&self) -> bool {
        self.window.size != 1
    }

    /// Whether a pipeline is built for its number of taps. A window's size is part of one. A tensor's
    /// extent is not, as sequences have every length, unless it is that of a small plane.
    pub fn has_fixed_size(&self) -> bool {
        let window = &self.window;
        let is_small_plane = self.is_joined && window.size <= 256;
        !window.adaptive && (!window.is_spanning() || window.size == 1 || self.numbered.is_some() || is_small_plane)
    }

    /// Whether a tap can lie outside the input.
    pub fn is_padded(&self) -> bool {
        let window = &self.window;
        window.pad_begin > 0 || (!window.adaptive && window.last(window.outputs - 1) >= window.extent as i64)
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
        if window.size > 64 && (end - first) * 2 < window.size as i64 {
            self.taps = first as usize..end as usize;
        }
    }

    /// The same kind of axis with another length, if it is one that can be cut and joined.
    fn resized(&self) -> Option<fn(usize) -> WindowAxis> {
        match self.window {
            _ if self.numbered.is_some() => None,
            window if window.is_plain() => Some(WindowAxis::plain),
            window if window.is_spanning() => Some(WindowAxis::spanning),
            _ => None,
        }
    }
}

/// One axis for each stretch of a dimension over which every access has one stride. `runs` are
/// each access's, outermost first.
pub(super) fn refine(mut window: WindowAxis, numbered: Option<usize>, runs: Vec<Vec<Run>>) -> Result<Vec<Axis>> {
    if window.outputs == 1 && window.pad_begin == 0 && window.dilation == 1 && window.size <= window.extent {
        window = WindowAxis::spanning(window.size);
    }
    let runs: Vec<_> = runs.into_iter().map(|runs| merged(runs.into_iter())).collect();
    let strides_at = |length| runs.iter().map(|runs| stride_at(runs, length)).collect();
    let whole = Axis { numbered: numbered.filter(|_| window.size > 1), ..Axis::new(window, strides_at(1)) };
    let mut lengths: Vec<_> = runs
        .iter()
        .flat_map(|runs| boundaries(runs))
        .filter(|&length| length < window.extent.max(window.outputs))
        .collect();
    if lengths.is_empty() || window.extent == 0 {
        return Ok(vec![whole]);
    }
    lengths.extend([1, window.extent]);
    lengths.sort_unstable();
    lengths.dedup();
    match whole.resized().filter(|_| lengths.windows(2).all(|pair| pair[1].is_multiple_of(pair[0]))) {
        Some(resized) => {
            Ok(lengths.windows(2).map(|pair| Axis::new(resized(pair[1] / pair[0]), strides_at(pair[0]))).collect())
        }
        None => {
            let groups: Vec<Vec<_>> = runs
                .iter()
                .filter(|runs| runs.len() > 1)
                .map(|runs| runs.iter().map(|run| run.extent).collect())
                .collect();
            let allowed = "split at the same places in every tensor, and not under a sliding window";
            Err(Error::argument("a grouped axis", groups, allowed))
        }
    }
}

/// The indices at which each run but the innermost takes its first step.
fn boundaries(runs: &[Run]) -> impl Iterator<Item = usize> {
    runs.iter().skip(1).rev().scan(1, |length, run| {
        *length *= run.extent;
        Some(*length)
    })
}

/// How far the address moves when the index moves from 0 to `length`.
fn stride_at(runs: &[Run], mut length: usize) -> usize {
    for run in runs.iter().rev() {
        if length < run.extent {
            return length * run.stride;
        }
        length /= run.extent.max(1);
    }
    0
}

/// Sorts axes by the strides of the accesses in `priority`, and joins those that are adjacent in
/// every access.
pub(super) fn arrange(mut axes: Vec<Axis>, priority: &[usize]) -> Vec<Axis> {
    axes.retain(|axis| axis.window != WindowAxis::plain(1));
    let first_stride = |axis: &Axis| priority.iter().map(|&access| axis.strides[access]).find(|&stride| stride > 0);
    axes.sort_by_key(|axis| first_stride(axis).unwrap_or(usize::MAX));
    let mut joined: Vec<Axis> = Vec::new();
    for outer in axes {
        let continues = |inner: &&mut Axis| {
            let follows = |(&inner_stride, &stride): (&usize, &usize)| {
                inner_stride.checked_mul(inner.window.extent) == Some(stride)
            };
            inner.is_folded() == outer.is_folded()
                && inner.resized().is_some()
                && inner.strides.iter().zip(&outer.strides).all(follows)
        };
        match (joined.iter_mut().find(continues), outer.resized()) {
            (Some(inner), Some(resized)) => {
                *inner = Axis {
                    is_joined: true,
                    ..Axis::new(resized(inner.window.extent * outer.window.extent), inner.strides.clone())
                }
            }
            _ => joined.push(outer),
        }
    }
    joined
}
