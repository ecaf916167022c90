//! Cuts a problem into pieces whose bindings fit the device.

use super::axes::Axis;
use super::problem::{Problem, binding_of};
use crate::gpu::Slice;
use crate::{Error, Result};
use std::ops::Range;
use tile_abi::{Border, IndexedBy, MAX_RANK, Usage};

pub(super) type PerAxis = [usize; MAX_RANK];

/// Bounds the time and memory of a plan, whose every piece is a dispatch.
const MAX_PIECES: usize = 1 << 16;

/// The most outputs and taps of a piece along each axis.
#[derive(Clone, Copy)]
pub(super) struct Cut {
    pub outputs: PerAxis,
    pub taps: PerAxis,
}

/// One range for each axis.
pub(super) type Ranges = Vec<Range<usize>>;

impl Problem<'_> {
    /// Pieces that are a whole number of `grains`. The folds are cut only if `grains.taps` allows.
    pub(super) fn cut(&self, grains: Cut, max_outputs: usize) -> Option<Cut> {
        let mut cut =
            Cut { outputs: self.per_axis(|axis| axis.window.outputs), taps: self.per_axis(|axis| axis.taps.len()) };
        let halved = |length: usize, grain: usize| length.div_ceil(2).next_multiple_of(grain.min(length).max(1));
        // Half of it is left for alignment, and for the edges that a border mirrors.
        let limit = self.capabilities.binding_bytes / 2;
        for access in (0..self.pass.accesses.len()).filter(|&access| self.pass.accesses[access].by != IndexedBy::Tap) {
            let Some(operand) = self.operand_of(access).filter(|operand| !self.is_bound_whole(operand.placement.bytes))
            else {
                continue;
            };
            let by_input = self.pass.accesses[access].by == IndexedBy::Input;
            loop {
                let reaches = self.axes.iter().enumerate().flat_map(|(index, axis)| {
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
            let index = (0..self.axes.len()).rfind(|&index| half(index) < cut.outputs[index])?;
            cut.outputs[index] = half(index);
        }
        (self.grid_pieces(&cut).saturating_mul(self.fold_pieces(&cut)) <= MAX_PIECES).then_some(cut)
    }

    pub(super) fn per_axis(&self, value: impl Fn(&Axis) -> usize) -> PerAxis {
        std::array::from_fn(|index| self.axes.get(index).map_or(1, &value))
    }

    fn grid_pieces(&self, cut: &Cut) -> usize {
        self.axes.iter().zip(cut.outputs).map(|(axis, length)| axis.window.outputs.div_ceil(length)).product()
    }

    pub(super) fn fold_pieces(&self, cut: &Cut) -> usize {
        self.axes.iter().zip(cut.taps).map(|(axis, length)| axis.taps.len().div_ceil(length.max(1)).max(1)).product()
    }

    pub(super) fn is_bound_whole(&self, bytes: u64) -> bool {
        bytes <= self.capabilities.binding_bytes
    }

    /// The part of its buffer that a binding sees in one piece. `taps` is `None` for a dispatch that
    /// does not walk the fold.
    pub(super) fn slice(&self, binding: usize, outputs: &Ranges, taps: Option<&Ranges>) -> Result<Slice> {
        let operand = &self.operands[binding];
        let (buffer, placement, size) = (operand.buffer, operand.placement, operand.dtype.size() as u64);
        let alignment = self.capabilities.offset_alignment.max(16);
        if self.is_bound_whole(placement.bytes) {
            // Bound from its start, a view has a tensor's uniforms. Launches share those, and find them in cache.
            let offset =
                (placement.offset as u64 * size).min(placement.bytes.saturating_sub(16)) / alignment * alignment;
            return Ok(Slice { buffer, offset, size: placement.bytes - offset });
        }
        let accesses = self.pass.accesses.iter().enumerate().filter(|(_, access)| binding_of(access) == Some(binding));
        let used = accesses.filter_map(|(index, access)| {
            if access.by == IndexedBy::Tap {
                return Some(0..operand.span);
            }
            let mut range = access.word..access.word + 1;
            for (position, axis) in self.axes.iter().enumerate() {
                let along = match (access.by, access.usage) {
                    (IndexedBy::Output, _) => outputs[position].clone(),
                    (_, Usage::Load(border)) => inputs(axis, &outputs[position], &taps?[position], border)?,
                    _ => inputs(axis, &outputs[position], &taps?[position], Border::Zero)?,
                };
                range =
                    range.start + along.start * axis.strides[index]..range.end + (along.end - 1) * axis.strides[index];
            }
            Some(range)
        });
        let gathered = self.pass.bindings[binding].gathered.then_some(0..operand.span);
        let used = used.chain(gathered).reduce(|a, b| a.start.min(b.start)..a.end.max(b.end)).unwrap_or(0..1);

        let end = ((placement.offset + used.end.max(1)) as u64 * size).next_multiple_of(16).min(placement.bytes);
        let offset = ((placement.offset + used.start) as u64 * size).min(end - 4) / alignment * alignment;
        let what =
            "the bytes of a tensor that one dispatch must see at once, as for `gather`, `taps` or `Border::Wrap`";
        Error::check_limit(what, (end - offset).into(), self.capabilities.binding_bytes)?;
        Ok(Slice { buffer, offset, size: end - offset })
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

/// The inputs that some taps of some windows read, if any.
fn inputs(axis: &Axis, outputs: &Range<usize>, taps: &Range<usize>, border: Border) -> Option<Range<usize>> {
    let window = &axis.window;
    let (dilation, edge) = (window.dilation as i64, window.extent.checked_sub(1)? as i64);
    let first = window.start(outputs.start) + taps.start as i64 * dilation;
    let last = window.start(outputs.end - 1) + taps.end.checked_sub(1)? as i64 * dilation;
    let (first, last) = match border {
        Border::Zero if last < 0 || first > edge => return None,
        Border::Wrap if first < 0 || last > edge => (0, edge),
        Border::Reflect => (first.min(2 * edge - last), last.max(-first)),
        _ => (first, last),
    };
    Some(first.clamp(0, edge) as usize..last.clamp(0, edge) as usize + 1)
}

/// Every combination of one stretch of each range, none longer than its length.
pub(super) fn pieces(ranges: impl Iterator<Item = Range<usize>>, lengths: PerAxis) -> Vec<Ranges> {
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
