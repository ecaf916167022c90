//! The direct lowering with several rows for each thread, whose windows share the lines that they overlap in.

use super::axes::Axis;
use super::mapping::{MAX_ITERATIONS, MAX_REGISTERS, step_counts};
use super::pieces::Cut;
use super::problem::Problem;
use super::rule::FILL;
use super::staging::reach;
use super::vectors::widths;
use crate::schedule::Sizes;
use tile_abi::{Constants, IndexedBy, Sharing};

/// A window's taps are added one after another, which loses accuracy over long ones.
const MAX_TAPS: usize = 512;
/// The most words that a round combines. A round is written out.
const MAX_ROUND: usize = 4096;
const MAX_COLUMN: usize = 40;
/// The most lines, over all of a thread's windows, that the rule writes out. Each makes the pipeline slower to build.
const MAX_USES: usize = 32;

impl Problem<'_> {
    /// The axis that a thread's rows would lie along. An outer one leaves neighbouring threads neighbouring loads.
    pub(super) fn down(&self) -> Option<usize> {
        let overlaps = |axis: &Axis| {
            let window = &axis.window;
            window.size > window.stride && window.outputs > 1 && window.dilation == 1 && axis.taps.len() == window.size
        };
        let can_share = self.pass.sharing != Sharing::Nothing
            && (1..=MAX_TAPS).contains(&self.taps())
            && !self.axes.iter().any(|axis| axis.window.adaptive);
        let outermost = if self.axes[0].is_folded() { 1 } else { 2 };
        (1..=outermost).rfind(|&index| can_share && self.axes.get(index).is_some_and(overlaps))
    }

    /// What the rule would rather have than one row of `sizes` for each thread, best first.
    pub(super) fn sizes_with_rows(&self, sizes: Sizes) -> Vec<Sizes> {
        let Some(down) = self.down().map(|down| self.window(down)) else { return Vec::new() };
        let (inner, bytes) = (&self.axes[0], self.element_bytes());
        let is_light = self.pass.sharing == Sharing::Totals && bytes == 4 && down.size <= 3;
        if down.size < 3 * down.stride || 4 * down.size > MAX_USES || is_light {
            return Vec::new();
        }
        let widest = if bytes == 1 && inner.is_folded() { 8 } else { 4 };
        let dense = self.alignment(self.lead).min(widest);
        let run =
            if inner.window.stride == 1 && dense <= inner.window.outputs { sizes.run.max(dense) } else { sizes.run };
        let most = if bytes == 1 { 8.min(MAX_USES / down.size) } else { 4 };
        let evened = widths(most).map(|rows| down.outputs.div_ceil(down.outputs.div_ceil(rows)));
        let fill = evened.filter(|&rows| rows > 1 && self.outputs() / (run * rows) >= FILL);
        fill.map(|rows| Sizes { threads: sizes.threads.min(128), run, rows, ..sizes }).collect()
    }

    /// Makes a round of each step along the other axes. `None` if the rows do not fit.
    pub(super) fn take_lines(&self, constants: &mut Constants, cut: &Cut, rows: usize) -> Option<()> {
        let down = self.down()?;
        let window = self.window(down);
        let mut counts = step_counts(&cut.taps, constants.chunk);
        counts[down] = 1;
        let rounds: usize = counts.iter().product();
        constants.fold_axes = (0..self.axes.len()).filter(|&index| counts[index] > 1).map(|index| 1 << index).sum();
        (constants.down, constants.down_size, constants.down_stride) = (down, window.size, window.stride);
        (constants.rows, constants.column, constants.unroll) = (rows, reach(&window, rows), window.size);
        (constants.even, constants.separable, constants.single_round) = (true, true, rounds == 1);
        constants.whole_rows = window.outputs.is_multiple_of(rows);

        let (run, chunk, column, uses) = (constants.run, constants.chunk, constants.column, window.size * rows);
        let combined = match self.pass.sharing {
            Sharing::Totals => run * (column * chunk + uses),
            _ => run * chunk * uses,
        };
        let weights = self.pass.accesses.iter().filter(|access| access.by == IndexedBy::Tap).count();
        let round = column * self.moves(constants.span) + uses * (run + weights * 2 * (run.max(chunk) + 2)) + combined;
        let fits = column <= MAX_COLUMN
            && run * rows * self.words() <= MAX_REGISTERS
            && combined * self.words() <= MAX_ROUND
            && rounds * round + rows * (self.moves(run) + 2 * run) <= MAX_ITERATIONS;
        fits.then_some(())
    }
}
