//! From a kernel's named dimensions to the fewest axes that walk the same elements, innermost first.

use crate::tensor::{Run, merged};
use crate::{Error, Result};
use tile_abi::{Border, WindowAxis};
use tile_backend::launch::{Axis, Transposed};

/// The same kind of axis with another length, if it is one that can be cut and joined.
fn resized(axis: &Axis) -> Option<fn(usize) -> WindowAxis> {
    match axis.window {
        _ if axis.numbered.is_some() || axis.transposed.is_some() => None,
        window if window.is_plain() => Some(WindowAxis::plain),
        window if window.is_spanning() => Some(WindowAxis::spanning),
        _ => None,
    }
}

/// One axis for each stretch of a dimension over which every access has one stride. `runs` are
/// each access's, outermost first.
pub(super) fn refine(
    mut window: WindowAxis,
    (numbered, transposed): (Option<usize>, Option<Border>),
    runs: Vec<Vec<Run>>,
) -> Result<Vec<Axis>> {
    let numbered = numbered.filter(|_| window.size > 1);
    let transposed = transposed.filter(|_| !window.is_plain()).map(|border| Transposed::new(window, border));
    if let Some(transposed) = transposed {
        window = transposed.window();
    } else if window.outputs == 1 && window.pad_begin == 0 && window.dilation == 1 && window.size <= window.extent {
        window = WindowAxis::spanning(window.size);
    }
    let runs: Vec<_> = runs.into_iter().map(|runs| merged(runs.into_iter())).collect();
    let strides_at = |length| runs.iter().map(|runs| stride_at(runs, length)).collect();
    let whole = Axis { numbered, transposed, ..Axis::new(window, strides_at(1)) };
    let mut lengths: Vec<_> = runs
        .iter()
        .flat_map(|runs| boundaries(runs))
        .filter(|&length| length < window.extent.max(window.outputs))
        .collect();
    if lengths.is_empty() || (window.extent == 0 && transposed.is_none()) {
        return Ok(vec![whole]);
    }
    lengths.extend([1, window.extent]);
    lengths.sort_unstable();
    lengths.dedup();
    match resized(&whole).filter(|_| lengths.windows(2).all(|pair| pair[1].is_multiple_of(pair[0]))) {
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
/// every access. Those that a scan goes along keep their order, and stay apart.
pub(super) fn arrange(mut axes: Vec<Axis>, priority: &[usize], is_scan: bool) -> Vec<Axis> {
    axes.retain(|axis| axis.window != WindowAxis::plain(1) || axis.transposed.is_some());
    let first_stride = |axis: &Axis| priority.iter().map(|&access| axis.strides[access]).find(|&stride| stride > 0);
    let is_scanned = |axis: &Axis| is_scan && axis.is_folded();
    let scanned = Vec::from_iter(axes.iter().filter(|axis| is_scanned(axis)).cloned());
    axes.sort_by_key(|axis| first_stride(axis).unwrap_or(usize::MAX));
    axes.iter_mut().filter(|axis| is_scanned(axis)).zip(scanned).for_each(|(place, axis)| *place = axis);
    let mut joined: Vec<Axis> = Vec::new();
    for outer in axes {
        let continues = |inner: &&mut Axis| {
            let follows = |(&inner_stride, &stride): (&usize, &usize)| {
                inner_stride.checked_mul(inner.window.extent) == Some(stride)
            };
            (inner.is_folded(), inner.is_inner) == (outer.is_folded(), outer.is_inner)
                && resized(inner).is_some()
                && !is_scanned(inner)
                && inner.strides.iter().zip(&outer.strides).all(follows)
        };
        match (joined.iter_mut().find(continues), resized(&outer)) {
            (Some(inner), Some(resized)) => {
                *inner = Axis {
                    is_joined: true,
                    is_inner: outer.is_inner,
                    ..Axis::new(resized(inner.window.extent * outer.window.extent), inner.strides.clone())
                }
            }
            _ => joined.push(outer),
        }
    }
    joined
}
