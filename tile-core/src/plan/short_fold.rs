//! A fold over the few channels of a pixel, seen as a window that slides along the row of pixels. A thread can then take
//! a run of pixels, and move whole vectors.

use crate::tensor::MAX_ELEMENTS;
use tile_abi::{IndexedBy, Space, Usage, WindowAxis};
use tile_backend::launch::{Axis, Problem};

/// Each length has pipelines of its own.
const MAX_CHANNELS: usize = 4;

pub(super) fn with_short_fold_as_window(mut problem: Problem) -> Problem {
    if let Some((axis, repeating)) = short_fold_as_window(&problem) {
        problem.axes.splice(..2, [axis]);
        problem.tap_axes = repeating.into_iter().map(usize::from).collect();
    }
    problem
}

/// The axis that replaces the first two, and whether each access starts again at every pixel.
fn short_fold_as_window(problem: &Problem) -> Option<(Axis, Vec<bool>)> {
    let ([channels, pixels, others @ ..], Space::Dims(_)) = (&problem.axes[..], &problem.pass.space) else {
        return None;
    };
    let (size, outputs) = (channels.window.size, pixels.window.outputs);
    let extent = size.checked_mul(outputs).filter(|&extent| extent <= MAX_ELEMENTS)?;
    let fits = (2..=MAX_CHANNELS).contains(&size)
        && !problem.pass.streams()
        && !pixels.is_folded()
        && !others.iter().any(Axis::is_folded)
        && (channels.strides[problem.lead], pixels.strides[problem.lead]) == (1, size);
    if !fits {
        return None;
    }
    let motion = |(index, access): (usize, &tile_abi::Access)| {
        let (by_channel, by_pixel) = (channels.strides[index], pixels.strides[index]);
        // Pieces of a buffer are worked out for accesses that do not start again.
        let is_whole = problem.operand_of(index).is_none_or(|operand| problem.is_bound_whole(operand.placement.bytes));
        match access.by {
            IndexedBy::Output => Some((by_pixel, false)),
            _ if by_channel.checked_mul(size) == Some(by_pixel) => Some((by_channel, false)),
            _ => (by_pixel == 0 && access.usage != Usage::Store && is_whole).then_some((by_channel, true)),
        }
    };
    let (strides, repeating) = problem.pass.accesses.iter().enumerate().map(motion).collect::<Option<(_, _)>>()?;
    Some((Axis::new(WindowAxis { outputs, size, stride: size, ..WindowAxis::plain(extent) }, strides), repeating))
}
