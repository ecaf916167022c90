//! A window over pixels of a few channels, seen as a dilated window along the row of all their elements. A thread can then
//! move whole vectors, which no one pixel fills.

use super::vectors::WORD_BYTES;
use super::{Axis, Problem, h100};
use tile_abi::{MAX_ELEMENTS, Sharing, WindowAxis};

/// Each count has pipelines of its own.
const MAX_CHANNELS: usize = 7;

/// The same problem, with one axis in place of its channels and its pixels.
pub fn in_rows<'a>(problem: &Problem<'a>) -> Option<Problem<'a>> {
    let [channels, pixels, ..] = &problem.axes[..] else { return None };
    let (count, window) = (channels.window.extent, pixels.window);
    let follows = |(&by_channel, &by_pixel): (&usize, &usize)| by_channel.checked_mul(count) == Some(by_pixel);
    let fits = problem.pass.sharing == Sharing::Totals
        && !problem.has_border()
        && !problem.operands.iter().any(|operand| operand.is_texture())
        && channels.window.is_plain()
        && (2..=MAX_CHANNELS).contains(&count)
        && (window.stride, window.dilation, window.adaptive) == (1, 1, false)
        && window.size.min(window.outputs) > 1
        && pixels.taps.len() == window.size
        && problem.axes.iter().all(|axis| axis.numbered.is_none() && axis.transposed.is_none())
        && channels.strides.iter().zip(&pixels.strides).all(follows)
        && window.reach(window.outputs).max(window.pad_begin + window.extent + window.pad_end) <= MAX_ELEMENTS / count;
    fits.then(|| {
        let [extent, outputs, pad_begin, pad_end] =
            [window.extent, window.outputs, window.pad_begin, window.pad_end].map(|pixels| pixels * count);
        let row = WindowAxis { extent, outputs, dilation: count, pad_begin, pad_end, ..window };
        let mut joined = problem.clone();
        joined.axes.splice(..2, [Axis::new(row, channels.strides.clone())]);
        joined
    })
}

/// Whether the rule takes that view, where there is one.
pub fn pays(problem: &Problem) -> bool {
    let [channels, pixels, others @ ..] = &problem.axes[..] else { return false };
    let (count, window, bytes) = (channels.window.extent, pixels.window, problem.element_bytes());
    let outer_windows = others.iter().filter(|axis| axis.is_folded()).count();
    // Words that windows share along a second axis are better staged.
    let suits_type = bytes == 2 || (bytes == WORD_BYTES && outer_windows == 0);
    // A run fits its loads' alignment, and is slow to store in rows that have another.
    let keeps_length = window.outputs == window.extent;
    (suits_type && keeps_length && problem.is_large() && !count.is_multiple_of(h100::WINDOW_RUN))
        && count.saturating_mul(window.size.saturating_sub(1)) <= h100::CHANNELS_HALO >> outer_windows
        && in_rows(problem).is_some()
}
