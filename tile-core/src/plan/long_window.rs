//! The rule for a long window that slides along the inner axis alone, as a moving average or a filter does.

use super::problem::Problem;
use super::rule::{FILL, THREADS};
use crate::schedule::Sizes;
use crate::{Lowering, Schedule};
use tile_abi::Sharing;

impl Problem<'_> {
    /// Sizes for the direct lowering, whose runs load an input once for all the windows that hold it.
    pub(super) fn long_window_sizes(&self) -> Option<Sizes> {
        let (taps, window) = (self.axes[0].taps.len(), &self.axes[0].window);
        let is_aligned = self.alignment(self.lead) > 1;
        let (widest, longest) = match self.pass.sharing {
            Sharing::Nothing => return None,
            // Weights take registers too.
            Sharing::Loads => (4, 32),
            Sharing::Totals => (if is_aligned { 8 } else { 4 }, 64),
        };
        let overlaps = taps / window.stride >= if is_aligned { 24 } else { 12 } && (taps > 27 || !is_aligned);
        if !overlaps || taps != self.taps() || window.adaptive || window.dilation > 1 || window.stride > widest / 2 {
            return None;
        }
        let run = widest / window.stride.next_power_of_two();
        let chunk = if taps <= longest { taps } else { taps.div_ceil(taps.div_ceil(longest)).next_multiple_of(4) };
        let sizes = Sizes { threads: THREADS, run, chunk, ..Sizes::ONES };
        let fills = window.outputs >= 4 * run && self.outputs() / run >= FILL / 8;
        (fills && self.map(Schedule::exact(Lowering::Direct, sizes)).is_some()).then_some(sizes)
    }
}
