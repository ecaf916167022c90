//! Which bytes of a buffer a dispatch is given.

use crate::gpu::Slice;
use crate::{Error, Result};
use std::ops::Range;
use tile_abi::{Border, IndexedBy, Usage};
use tile_backend::launch::{Axis, Problem, Ranges, banks, binding_of};

/// The part of its buffer that a binding sees in one piece. `taps` is `None` for a dispatch that
/// does not walk the fold.
pub(super) fn slice(problem: &Problem, binding: usize, outputs: &Ranges, taps: Option<&Ranges>) -> Result<Slice> {
    let operand = &problem.operands[binding];
    let is_cut = !problem.is_bound_whole(operand.placement.bytes);
    let accesses =
        problem.pass.accesses.iter().enumerate().filter(|(_, access)| is_cut && binding_of(access) == Some(binding));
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
    let is_gathered = problem.pass.bindings[binding].gathered
        && !banks::stand_in_for(binding, problem.pass, &problem.operands, &problem.limits);
    let used = used.chain(is_gathered.then_some(0..operand.span));
    let used = used.reduce(|a, b| a.start.min(b.start)..a.end.max(b.end)).unwrap_or(0..1);

    let Range { start, end } = operand.bytes_around(used, &problem.limits);
    let what = "the bytes of a tensor that one dispatch must see at once, as for a `Scatter`, `taps` or `Border::Wrap`";
    Error::check_limit(what, (end - start).into(), problem.limits.binding_bytes)?;
    Ok(Slice { buffer: operand.buffer, offset: start, size: end - start })
}

/// The inputs that some taps of some windows read, if any.
fn inputs(axis: &Axis, outputs: &Range<usize>, taps: &Range<usize>, border: Border) -> Option<Range<usize>> {
    if let Some(transposed) = axis.uneven_transposed() {
        return transposed.sources(outputs);
    }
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
