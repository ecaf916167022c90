//! The numbers of neighbouring windows that one thread folds together.

use super::{MAX_REGISTERS, h100};
use tile_abi::WindowAxis;

/// What is left to unroll of `outputs` neighbouring windows, and the rounds of the loop over the rest. A round takes
/// `batch` steps of `step` taps, and a tap that is unrolled takes `words` registers.
pub fn without_middle(
    window: WindowAxis,
    outputs: usize,
    (step, batch): (usize, usize),
    words: usize,
) -> (WindowAxis, usize) {
    let is_long = window.reach(outputs) > h100::UNROLLED_TAPS || window.reach(outputs) * words > MAX_REGISTERS;
    let core = window.size.saturating_sub((outputs - 1) * window.stride);
    let rounds = if is_long { core.saturating_sub(step) / (batch * step) } else { 0 };
    (WindowAxis { size: window.size - rounds * batch * step, ..window }, rounds)
}

/// How many of some neighbouring windows go in one group, all of which have a tap in common.
pub fn group(window: WindowAxis, outputs: usize) -> usize {
    outputs.div_ceil(outputs.div_ceil(window.size.div_ceil(window.stride)))
}
