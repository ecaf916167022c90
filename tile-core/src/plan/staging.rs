//! The mapping of the staged lowering.

use super::mapping::{MAX_ITERATIONS, MAX_REGISTERS, Mapping, Phase};
use super::pieces::Cut;
use super::problem::Problem;
use super::vectors::{Strips, widths};
use crate::Schedule;
use crate::geometry::WindowAxis;
use crate::schedule::Sizes;
use crate::tensor::MAX_ELEMENTS;
use tile_abi::{MAX_RANK, Sharing};

/// The most taps along the axes that are not staged.
const MAX_OTHER_TAPS: usize = 16;
/// The most lines of inputs that a column's code loads. They are written out, and a driver can take minutes over more.
const MAX_LINES: usize = 256;

/// NVIDIA's shader compiler, in driver 580, can crash on a staged row of only one or two runs of four or more.
pub(super) fn is_safe_run(run: usize, width: usize) -> bool {
    run < 4 || width > 2 * run
}

impl Problem<'_> {
    /// The axis that is folded out of workgroup memory, if the problem can be staged. The next one
    /// is folded into it.
    pub(super) fn across(&self) -> Option<usize> {
        let across = usize::from(!self.axes[0].is_folded());
        let is_regular = |axis: &super::axes::Axis| !axis.window.adaptive && axis.taps.len() == axis.window.size;
        let others: usize = self.axes.iter().skip(across + 2).map(|axis| axis.window.size).product();
        let fits = self.pass.sharing == Sharing::Totals
            && self.axes.iter().all(is_regular)
            && self.axes.iter().take(across + 2).all(|axis| axis.window.dilation == 1)
            && self.axes.get(across)?.window.size > 1
            && (across == 0 || self.axes[0].window.is_plain())
            && self.taps() > 0
            && others <= MAX_OTHER_TAPS;
        fits.then_some(across)
    }

    pub(super) fn window(&self, axis: usize) -> WindowAxis {
        self.axes[axis].window
    }

    pub(super) fn map_staged(&self, schedule: Schedule, sizes: Sizes) -> Option<Mapping> {
        let Sizes { threads, run, chunk: span, rows, width, height, depth, .. } = sizes;
        let across = self.across()?;
        let (inner, side, down) = (self.window(0), self.window(across), self.window(across + 1));
        let mut tile = [1; MAX_RANK];
        tile[..3].copy_from_slice(&[width, height, depth]);
        let fits = span.is_power_of_two()
            && width.is_multiple_of(run)
            && tile[across + 1].is_multiple_of(rows)
            && if across == 0 { is_safe_run(run, width) } else { span == run }
            && inner.extent + inner.pad_begin + span <= MAX_ELEMENTS
            && [side.size, side.stride, down.size, down.stride, run, rows, span]
                .iter()
                .all(|&size| size <= MAX_REGISTERS);
        if !fits {
            return None;
        }
        let cut = self.cut(Cut { outputs: tile, taps: [usize::MAX; MAX_RANK] }, MAX_ELEMENTS)?;
        let mut constants = self.geometry(&cut, &tile);
        (constants.threads, constants.run, constants.span, constants.rows) = (threads, run, span, rows);
        (constants.across, constants.stride, constants.even) = (across, inner.stride, true);
        (constants.across_size, constants.across_stride, constants.across_group) =
            (side.size, side.stride, group(&side, run));
        (constants.down_size, constants.down_stride, constants.down_group) =
            (down.size, down.stride, group(&down, rows));
        (constants.down, constants.column) = (across + 1, reach(&down, rows));
        constants.tail = !inner.outputs.is_multiple_of(run);
        constants.cell =
            widths(4).find(|&cell| span.is_multiple_of(cell) && (run * inner.stride).is_multiple_of(cell))?;
        constants.stage = [width, height, depth];
        (constants.single_round, constants.separable) = (true, true);
        for (index, axis) in self.axes.iter().enumerate().skip(across + 2).filter(|(_, axis)| axis.is_folded()) {
            constants.fold_axes |= 1 << index;
            constants.unroll *= axis.window.size;
        }

        let spans_row = width >= inner.outputs;
        let spacing = if spans_row { 0 } else { width * inner.stride };
        if across == 1 {
            (constants.stage[1], constants.line) = (reach(&side, height), run);
        } else {
            if spans_row && self.pass.skips_outside && inner.pad_begin > 0 && inner.extent > 0 {
                constants.stage_pad = inner.pad_begin;
                constants.stage[0] = inner.extent.next_multiple_of(span);
            } else {
                constants.stage_lead = inner.start(0).rem_euclid(span as i64) as usize;
                constants.stage[0] = (constants.stage_lead + reach(&inner, width)).next_multiple_of(span);
            }
            let lead =
                (constants.stage_lead as i64 - constants.stage_pad as i64).rem_euclid(constants.cell as i64) as usize;
            constants.line = (lead + reach(&inner, run)).next_multiple_of(constants.cell);
            if constants.stage_pad > 0 {
                let before = constants.stage_pad + lead;
                let after = ((width - run) * inner.stride + constants.line).saturating_sub(before + constants.stage[0]);
                constants.stage_gap = before.max(after);
            }
        }

        let [row, height_staged, depth_staged] = constants.stage;
        let staged = (row + constants.stage_gap).saturating_mul(height_staged).saturating_mul(depth_staged);
        let words = self.words();
        if staged.saturating_add(constants.stage_gap).saturating_mul(4 * words) > self.capabilities.workgroup_bytes
            || constants.column * constants.unroll > if self.has_border() { MAX_LINES / 4 } else { MAX_LINES }
            || (constants.column * span).max(constants.line) * words > MAX_REGISTERS
        {
            return None;
        }
        let moves = self.moves(span.max(run));
        let column =
            constants.column * constants.unroll * moves + span * rows * (down.size + down.stride + 4 * words + 4);
        let line = if across == 1 { side.size } else { 1 } * constants.line * (4 * words + 4)
            + run * (side.size + side.stride + moves);
        if (staged / span / rows).div_ceil(threads) * column + (width / run * height * depth).div_ceil(threads) * line
            > MAX_ITERATIONS
        {
            return None;
        }

        let first = inner.start(0) + constants.stage_pad as i64 - constants.stage_lead as i64;
        let inputs = Strips { length: span, first, spacing: crate::geometry::gcd(spacing, span) };
        let configuration = self.configuration(constants, true, inputs, Strips { length: run, first: 0, spacing: run });
        Some(Mapping {
            schedule,
            cut,
            phases: vec![Phase { configuration, tile, tiles_per_group: 1, walks: true }],
            parts: 1,
        })
    }
}

/// The inputs under some neighbouring windows.
pub(super) fn reach(window: &WindowAxis, outputs: usize) -> usize {
    (outputs - 1) * window.stride + window.size
}

/// How many of some neighbouring windows go in one group, all of which have a tap in common.
fn group(window: &WindowAxis, outputs: usize) -> usize {
    outputs.div_ceil(outputs.div_ceil(window.size.div_ceil(window.stride)))
}
