//! Picks a schedule from the shapes alone. Its thresholds come from sweeps on an H100.

use super::mapping::Mapping;
use super::problem::Problem;
use super::vectors::widths;
use crate::geometry::gcd;
use crate::schedule::Sizes;
use crate::{Error, Lowering, Result, Schedule};
use tile_abi::{IndexedBy, Usage};

/// The threads that keep a large device's memory busy.
pub(super) const FILL: usize = 128 << 10;
/// Below this, one dispatch on part of the device beats two on all of it.
const SPLIT_BYTES: u64 = 3 << 20;
pub(super) const THREADS: usize = 256;

fn floor_power(value: usize) -> usize {
    1 << value.max(1).ilog2()
}

impl Problem<'_> {
    pub(super) fn by_rule(&self) -> Result<Mapping> {
        let lowerings = [self.preferred().0, Lowering::Direct, Lowering::Cooperative, Lowering::Split];
        lowerings.into_iter().find_map(|lowering| self.fit(lowering.into())).ok_or_else(|| {
            let (buffers, limit) = (self.pass.bindings.len(), self.capabilities.storage_buffers);
            let too_many =
                Error::check_limit("the number of buffers in one dispatch", buffers as u128, limit as u64).err();
            too_many.unwrap_or_else(|| {
                Error::Unsupported(format!("folds of {} taps in a kernel of this size", self.taps()))
            })
        })
    }

    /// The mapping of a schedule, with the rule's sizes if it has none.
    pub(super) fn fit(&self, schedule: Schedule) -> Option<Mapping> {
        let lowering = schedule.lowering();
        let sized = |sizes| self.map(Schedule::exact(lowering, sizes));
        match schedule.sizes {
            Some(sizes) => sized(sizes),
            None if lowering == Lowering::Staged => self.staged_sizes().into_iter().find_map(sized),
            None => {
                let wanted = self.walk_sizes(lowering);
                let sharing = match lowering {
                    Lowering::Direct => {
                        self.long_window_sizes().map_or_else(|| self.sizes_with_rows(wanted), |it| vec![it])
                    }
                    _ => Vec::new(),
                };
                sharing.into_iter().chain(self.fallbacks(lowering, wanted)).find_map(sized)
            }
        }
    }

    /// `wanted`, and then ever plainer sizes with ever more threads to an output.
    fn fallbacks(&self, lowering: Lowering, wanted: Sizes) -> impl Iterator<Item = Sizes> {
        let plain = widths(wanted.threads).flat_map(move |threads| {
            let lanes = if lowering == Lowering::Direct { 1 } else { threads };
            [Sizes { threads, lanes, block: 1, ..wanted }, Sizes { threads, lanes, ..Sizes::ONES }]
        });
        let doublings = if lowering == Lowering::Split { 17 } else { 1 };
        std::iter::once(wanted).chain(plain).flat_map(move |sizes| {
            (0..doublings).map(move |doubled| Sizes { parts: (sizes.parts << doubled).min(65_535), ..sizes })
        })
    }

    pub(super) fn preferred(&self) -> (Lowering, &'static str) {
        if self.taps() <= 1 {
            return (Lowering::Direct, "there is nothing to fold");
        } else if self.is_worth_staging() {
            return (Lowering::Staged, "tall windows overlap, so neighbours share their columns");
        } else if self.long_window_sizes().is_some() {
            return (Lowering::Direct, "long windows overlap, so a thread's outputs share their loads");
        }
        let shared = self.walk_sizes(Lowering::Split);
        match (shared.parts, shared.lanes) {
            (1, 1) => (Lowering::Direct, "there are enough outputs, or few enough taps, for a thread each"),
            (1, _) => (Lowering::Cooperative, "the folds are long enough for threads to share them"),
            _ => (Lowering::Split, "there are too few outputs to fill the device"),
        }
    }

    /// The bytes in an element of the lead access.
    pub(super) fn element_bytes(&self) -> usize {
        self.operand_of(self.lead).map_or(4, |operand| operand.dtype.size())
    }

    /// Whether a large input runs along the second axis, while the output runs along the first.
    pub(super) fn is_transposed(&self) -> bool {
        let crosses = |(index, access): (usize, &tile_abi::Access)| {
            matches!(access.usage, Usage::Load(_))
                && access.by == IndexedBy::Output
                && self.axes[0].strides[index] > 4
                && self.axes[1].strides[index] == 1
        };
        self.axes.len() > 1
            && self.axes[0].window.outputs >= 8
            && self.axes[1].window.outputs >= 8
            && self.pass.accesses.iter().enumerate().any(crosses)
    }

    fn walk_sizes(&self, lowering: Lowering) -> Sizes {
        let (taps, window) = (self.axes[0].taps.len(), &self.axes[0].window);
        let width = self.alignment(self.lead).min(8);
        let threads = THREADS.min(floor_power(self.capabilities.max_threads));
        let is_long = window.is_spanning() || window.adaptive || taps > 64 || (taps >= 16 && window.stride >= taps);
        let is_row = !self.pass.levels.is_empty() && taps > 1 && is_long;
        let mut sizes = if is_row {
            // A fold over several axes has to work out where each step is, so it takes longer ones.
            let is_jagged = self.taps() > taps && taps >= 1024 && taps.is_multiple_of(2 * width);
            let chunk = if taps >= 8 * width || taps.is_multiple_of(width) { width } else { 1 };
            Sizes { threads, chunk: if is_jagged { (2 * chunk).min(8) } else { chunk }, ..Sizes::ONES }
        } else {
            let chunk = if self.pass.levels.is_empty() { 1 } else { taps.max(1) };
            Sizes { threads, chunk, run: self.run(width, lowering), ..Sizes::ONES }
        };
        if lowering == Lowering::Direct {
            sizes.block = if self.is_transposed() { 32 / sizes.run.max(2) / if width > 1 { 2 } else { 1 } } else { 1 };
            return sizes;
        }

        let tiles = self.outputs().div_ceil(sizes.run);
        let steps = (self.taps() / sizes.chunk).max(1);
        let lanes = self.lanes(is_row, sizes.chunk, steps).max(floor_power(FILL / tiles).min(floor_power(steps / 2)));
        let is_small_window =
            !is_row && steps <= 32 && self.axes.iter().any(|axis| axis.is_folded() && !axis.window.is_spanning());
        let lanes = if is_small_window { 1 } else { lanes };
        // The threads that read one stretch of memory together. Small tensors need the workgroups more.
        let stretch = if self.bytes() >= 16 << 20 { 16 } else { 8 };
        let side_by_side = if is_row { 1 } else { window.outputs.div_ceil(sizes.run).next_power_of_two().min(stretch) };
        if lanes * side_by_side > threads && (tiles * threads / side_by_side < FILL || self.walks() > 1) {
            sizes.threads = floor_power(self.capabilities.max_threads).min(1024).min(lanes * side_by_side);
        }
        sizes.lanes =
            lanes.min(sizes.threads / side_by_side).max(if lowering == Lowering::Cooperative { 2 } else { 1 });
        if lowering == Lowering::Split && self.bytes() >= SPLIT_BYTES && tiles * sizes.lanes < FILL * 3 / 8 {
            sizes.threads = threads;
            sizes.lanes = sizes.lanes.min(threads / side_by_side).max(1);
            sizes.parts = floor_power(2 * FILL / (tiles * sizes.lanes)).min(floor_power(steps / sizes.lanes / 4));
        }
        sizes
    }

    /// The threads for each output, if there are outputs enough to fill the device.
    fn lanes(&self, is_row: bool, chunk: usize, steps: usize) -> usize {
        let step_bytes = chunk * self.element_bytes();
        if !is_row {
            steps.div_ceil(128).next_power_of_two()
        } else if self.walks() > 1 {
            // Few enough elements a thread to keep in registers.
            floor_power(steps * chunk / 16).max(floor_power(steps / 4).min(32))
        } else {
            let to_coalesce = floor_power(self.axes[0].taps.len() * self.element_bytes() / 16).min(4);
            floor_power(steps / if step_bytes < 4 { 12 } else { 8 }).max(to_coalesce)
        }
    }

    /// The outputs whose inputs fill a vector, or fewer where that leaves the device idle.
    fn run(&self, width: usize, lowering: Lowering) -> usize {
        let (window, bytes) = (&self.axes[0].window, self.element_bytes());
        let is_long = self.taps() > 32 && !self.axes[0].is_folded();
        let widest = match width {
            _ if window.adaptive || window.outputs == 1 => return 1,
            1 if is_long => 1,
            1 if window.outputs <= 4 && window.is_plain() => window.outputs,
            1 => 2,
            _ if self.taps() <= 1 => width,
            _ if is_long => width.min(if window.outputs < 32 { 4 } else { 8 } / bytes),
            _ => (width / gcd(width, window.stride)).max(4 / bytes).min(if self.taps() > 27 { 2 } else { 4 }),
        };
        let sharing = if lowering == Lowering::Direct || !is_long { 1 } else { self.taps() / 8 };
        let enough = if !is_long && self.taps() > 8 { FILL * 3 / 4 } else { FILL * 3 / 8 };
        let fills = |run: usize| (self.outputs() / run).saturating_mul(sharing) >= enough;
        let is_least = |run: usize| run * bytes <= 4 && width > 1 && self.outputs() >= 4096;
        widths(widest).find(|&run| run <= window.outputs && (fills(run) || is_least(run))).unwrap_or(1)
    }
}
