//! The numbers of neighbouring windows that one thread folds together.

use super::{MAX_REGISTERS, h100};
use crate::numbers::{Alias, Number};
use tile_abi::WindowAxis;

numbers! {
    /// Those of a staged tile.
    pub struct Staging {
        across: usize,
        /// The two windows, without their middles.
        across_size: usize,
        across_stride: usize,
        down_size: usize,
        down_stride: usize,
        /// The neighbouring windows that share a core, along each of the two.
        across_group: usize,
        down_group: usize,
        /// The rounds that their middles take, of `BATCH` lines or cells each.
        across_rounds: usize,
        down_rounds: usize,
        batch: usize,
        rows: usize,
        /// The lines that an item loads, and the staged totals that a run reads.
        column: usize,
        line: usize,
        /// The totals that one access to workgroup memory moves, and its type.
        cell: usize,
        cells: Alias,
        /// How far before its first window a staged row starts.
        stage_lead: usize,
        /// How far before its row a tile's first window starts, if padding is not staged.
        stage_pad: usize,
        /// How far into a cell that window starts.
        line_lead: usize,
        /// In cells: all of them for one word of the totals, the identities that lie between two rows in place of
        /// padding, and the distance between two rows and two planes.
        capacity: usize,
        gap: Number,
        row_cells: Number,
        plane_cells: Number,
    }
}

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
