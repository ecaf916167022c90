//! Which bytes of a buffer a dispatch is given.

use crate::gpu::Slice;
use crate::{Error, Result};
use std::ops::Range;
use tile_abi::{Border, IndexedBy, Usage};
use tile_backend::launch::{Axis, Problem, Ranges, binding_of};

/// The part of its buffer that a binding sees in one piece. `taps` is `None` for a dispatch that
/// does not walk the fold.
pub(super) fn slice(problem: &Problem, binding: usize, outputs: &Ranges, taps: Option<&Ranges>) -> Result<Slice> {
    let operand = &problem.operands[binding];
    let (buffer, placement, size) = (operand.buffer, operand.placement, operand.dtype.size() as u64);
    // A binding starts and ends on a move.
    let vectors = operand.dtype.vectors() as u64;
    let alignment = problem.limits.offset_alignment.max(16) * vectors;
    if problem.is_bound_whole(placement.bytes) {
        // Bound from its start, a view has a tensor's uniforms. Launches share those, and find them in cache.
        let offset = (placement.offset as u64 * size).min(placement.bytes.saturating_sub(16)) / alignment * alignment;
        return Ok(Slice { buffer, offset, size: placement.bytes - offset });
    }
    let accesses = problem.pass.accesses.iter().enumerate().filter(|(_, access)| binding_of(access) == Some(binding));
    let used = accesses.filter_map(|(index, access)| {
        if access.by == IndexedBy::Tap {
            return Some(0..operand.span);
        }
        let mut range = access.word..access.word + 1;
        for (position, axis) in problem.axes.iter().enumerate() {
            let along = match (access.by, access.usage) {
                (IndexedBy::Output, _) => outputs[position].clone(),
                (_, Usage::Load(border)) => inputs(axis, &outputs[position], &taps?[position], border)?,
                _ => inputs(axis, &outputs[position], &taps?[position], Border::Zero)?,
            };
            range = range.start + along.start * axis.strides[index]..range.end + (along.end - 1) * axis.strides[index];
        }
        Some(range)
    });
    let gathered = problem.pass.bindings[binding].gathered.then_some(0..operand.span);
    let used = used.chain(gathered).reduce(|a, b| a.start.min(b.start)..a.end.max(b.end)).unwrap_or(0..1);

    let end = ((placement.offset + used.end.max(1)) as u64 * size).next_multiple_of(16 * vectors).min(placement.bytes);
    let offset = ((placement.offset + used.start) as u64 * size).min(end - 4) / alignment * alignment;
    let what = "the bytes of a tensor that one dispatch must see at once, as for `gather`, `taps` or `Border::Wrap`";
    Error::check_limit(what, (end - offset).into(), problem.limits.binding_bytes)?;
    Ok(Slice { buffer, offset, size: end - offset })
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
