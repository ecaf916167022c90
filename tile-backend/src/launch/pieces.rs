//! Cuts a problem into pieces whose bindings fit the device.

use super::{Axis, Problem};
use std::ops::Range;
use tile_abi::{IndexedBy, MAX_RANK};

pub type PerAxis = [usize; MAX_RANK];

/// Bounds the time and memory of a plan, whose every piece is a dispatch.
const MAX_PIECES: usize = 1 << 16;

/// The most outputs and taps of a piece along each axis.
#[derive(Clone, Copy)]
pub struct Cut {
    pub outputs: PerAxis,
    pub taps: PerAxis,
}

/// One range for each axis.
pub type Ranges = Vec<Range<usize>>;

impl Cut {
    /// Pieces that are a whole number of `grains`. The folds are cut only if `grains.taps` allows.
    pub(crate) fn new(problem: &Problem, grains: Cut, max_outputs: usize) -> Option<Cut> {
        let mut cut = Cut {
            outputs: problem.per_axis(|axis| axis.window.outputs),
            taps: problem.per_axis(|axis| axis.taps.len()),
        };
        let halved = |length: usize, grain: usize| length.div_ceil(2).next_multiple_of(grain.min(length).max(1));
        // Half of it is left for alignment, and for the edges that a border mirrors.
        let limit = problem.limits.binding_bytes / 2;
        for access in
            (0..problem.pass.accesses.len()).filter(|&access| problem.pass.accesses[access].by != IndexedBy::Tap)
        {
            let Some(operand) =
                problem.operand_of(access).filter(|operand| !problem.is_bound_whole(operand.placement.bytes))
            else {
                continue;
            };
            let by_input = problem.pass.accesses[access].by == IndexedBy::Input;
            loop {
                let reaches = problem.axes.iter().enumerate().flat_map(|(index, axis)| {
                    let [outputs, taps] = reach(axis, by_input, cut.outputs[index], cut.taps[index]);
                    [(outputs, false), (taps, true)]
                        .map(|(reach, is_taps)| (reach * axis.strides[access] as u64, index, is_taps))
                });
                let reaches: Vec<_> = reaches.collect();
                let elements = reaches.iter().map(|(reach, ..)| reach).sum::<u64>().min(operand.span as u64);
                if elements * operand.dtype.size() as u64 <= limit {
                    break;
                }
                let shorter = |&(reach, index, is_taps): &(u64, usize, bool)| {
                    let (length, grain) = if is_taps {
                        (cut.taps[index], grains.taps[index])
                    } else {
                        (cut.outputs[index], grains.outputs[index])
                    };
                    let half = halved(length, grain);
                    (half < length && reach * elements.ilog2() as u64 >= elements / 4)
                        .then_some((reach, index, is_taps, half))
                };
                let (_, index, is_taps, half) = reaches.iter().filter_map(shorter).max()?;
                (if is_taps { &mut cut.taps } else { &mut cut.outputs })[index] = half;
            }
        }
        while cut.outputs.iter().product::<usize>() > max_outputs {
            let half = |index: usize| halved(cut.outputs[index], grains.outputs[index]);
            let index = (0..problem.axes.len()).rfind(|&index| half(index) < cut.outputs[index])?;
            cut.outputs[index] = half(index);
        }
        (cut.grid_pieces(problem).saturating_mul(cut.fold_pieces(problem)) <= MAX_PIECES).then_some(cut)
    }

    fn grid_pieces(&self, problem: &Problem) -> usize {
        problem.axes.iter().zip(self.outputs).map(|(axis, length)| axis.window.outputs.div_ceil(length)).product()
    }

    pub fn fold_pieces(&self, problem: &Problem) -> usize {
        problem
            .axes
            .iter()
            .zip(self.taps)
            .map(|(axis, length)| axis.taps.len().div_ceil(length.max(1)).max(1))
            .product()
    }

    /// Whether a pipeline is built for the number of steps along an axis.
    pub(crate) fn has_fixed_steps(&self, problem: &Problem, axis: usize) -> bool {
        problem.axes[axis].has_fixed_size() && self.taps[axis] == problem.axes[axis].taps.len()
    }
}

/// How far an index moves over some outputs, and over some taps.
fn reach(axis: &Axis, by_input: bool, outputs: usize, taps: usize) -> [u64; 2] {
    let window = &axis.window;
    if !by_input {
        return [outputs as u64 - 1, 0];
    }
    let stride = if window.adaptive { window.extent.div_ceil(window.outputs) } else { window.stride };
    [(outputs as u64 - 1) * stride as u64, taps.saturating_sub(1) as u64 * window.dilation as u64]
        .map(|reach| reach.min(window.extent as u64))
}

/// Every combination of one stretch of each range, none longer than its length.
pub fn pieces(ranges: impl Iterator<Item = Range<usize>>, lengths: PerAxis) -> Vec<Ranges> {
    ranges.zip(lengths).fold(vec![Vec::new()], |pieces, (range, length)| {
        let starts = (range.start..range.end.max(range.start + 1)).step_by(length.max(1));
        let stretches = starts.map(|start| start..(start + length).min(range.end));
        stretches
            .flat_map(|stretch| {
                pieces.iter().map(move |piece: &Ranges| [piece, std::slice::from_ref(&stretch)].concat())
            })
            .collect()
    })
}
