//! What a schedule means for a problem: the pipelines, the tiles and the pieces.

use super::axes::Axis;
use super::pieces::{Cut, PerAxis};
use super::problem::Problem;
use super::vectors::Strips;
use crate::geometry::gcd;
use crate::schedule::Sizes;
use crate::tensor::MAX_ELEMENTS;
use crate::{Lowering, Schedule};
use tile_abi::{Configuration, Constants, MAX_RANK, Usage};

/// lavapipe silently ends an invocation's loops after twice this many iterations.
pub(super) const MAX_ITERATIONS: usize = 32_768;
/// The longest private array, in words. Longer ones leave the registers.
pub(super) const MAX_REGISTERS: usize = 160;
/// The most inputs that a thread keeps between folds.
const MAX_KEPT: usize = 64;
/// The most inputs that a thread loads ahead of a round.
const MAX_AHEAD: usize = 32;
/// The most taps in one round, for all of a thread's outputs. A round is unrolled.
const MAX_ROUND: usize = 512;

pub(super) struct Mapping {
    pub schedule: Schedule,
    pub cut: Cut,
    /// The dispatches of each piece. A split has one for each level, and one to finish.
    pub phases: Vec<Phase>,
    /// The workgroups that share a piece of a fold.
    pub parts: usize,
}

pub(super) struct Phase {
    pub configuration: Configuration,
    /// The outputs of a tile along each axis.
    pub tile: PerAxis,
    pub tiles_per_group: usize,
    /// Whether it goes over the fold's space, rather than only merging parts.
    pub walks: bool,
}

impl Problem<'_> {
    /// `None` if the schedule does not fit.
    pub(super) fn map(&self, schedule: Schedule) -> Option<Mapping> {
        let (sizes, lowering) = (schedule.sizes?, schedule.lowering());
        let Sizes { threads, run, chunk, lanes, parts, block, rows, .. } = sizes;
        let meaningful = match lowering {
            Lowering::Direct => Sizes { threads, run, chunk, block, rows, ..Sizes::ONES },
            Lowering::Staged => Sizes { lanes: 1, parts: 1, block: 1, ..sizes },
            Lowering::Cooperative => Sizes { threads, run, chunk, lanes: lanes.max(2), ..Sizes::ONES },
            Lowering::Split => Sizes { threads, run, chunk, lanes, parts, ..Sizes::ONES },
        };
        let buffers = self.pass.bindings.len() + usize::from(lowering == Lowering::Split);
        let fits = sizes == meaningful
            && [threads, lanes, block].iter().all(|size| size.is_power_of_two())
            && lanes.max(block) <= threads
            && threads <= self.capabilities.max_threads
            && parts <= self.capabilities.max_groups
            && buffers <= self.capabilities.storage_buffers
            && (lowering == Lowering::Direct || !self.pass.levels.is_empty());
        match lowering {
            _ if !fits => None,
            Lowering::Staged => self.map_staged(schedule, sizes),
            _ => self.map_walk(schedule, sizes),
        }
    }

    fn map_walk(&self, schedule: Schedule, sizes: Sizes) -> Option<Mapping> {
        let (inner, split) = (&self.axes[0].window, schedule.lowering() == Lowering::Split);
        let is_blocked = sizes.block > 1;
        // A strip is stored whole, so it must hold no element of a window that it does not fill.
        let strays = !inner.is_spanning()
            && inner.size > 1
            && (!inner.size.is_multiple_of(sizes.chunk) || (sizes.run > 1 && sizes.chunk < inner.size));
        if (sizes.run > 1 && (inner.adaptive || inner.outputs == 1))
            || (sizes.chunk > 1 && (inner.size == 1 || self.pass.levels.is_empty()))
            || (is_blocked && (self.axes.len() < 2 || sizes.rows > 1))
            || (strays && self.stores_elements())
        {
            return None;
        }
        let mut grains = Cut { outputs: self.tile_of(sizes)?, taps: [if split { 1 } else { usize::MAX }; MAX_RANK] };
        grains.taps[0] = grains.taps[0].max(sizes.chunk);
        let mut cut = self.cut(grains, MAX_ELEMENTS)?;
        let parts = sizes.parts * self.fold_pieces(&cut);
        if split {
            let room = self.capabilities.binding_bytes.min(self.capabilities.buffer_bytes).min(1 << 28) as usize / 4;
            cut = self.cut(grains, room / parts / self.words())?;
        }

        let walk = self.walk(sizes, &cut, split.then_some(parts), true)?;
        let mut phases = vec![walk];
        if split {
            for _ in 1..self.walks() {
                phases.push(self.walk(sizes, &cut, Some(parts), true)?);
            }
            if !self.stores_elements() {
                phases.push(self.walk(self.merging_sizes(sizes, parts), &cut, Some(parts), false)?);
            }
            phases.iter_mut().enumerate().for_each(|(phase, it)| it.configuration.constants.phase = phase);
            phases[0].configuration.constants.merges = 1;
        }
        Some(Mapping { schedule, cut, phases, parts: sizes.parts })
    }

    /// For the last dispatch of a split, which has few values and waits for each in turn.
    fn merging_sizes(&self, sizes: Sizes, parts: usize) -> Sizes {
        let threads = sizes.threads.min(256);
        let wanted = if self.outputs() > 1 << 16 { parts.div_ceil(64) } else { parts.div_ceil(2) };
        Sizes { threads, lanes: wanted.next_power_of_two().min(threads), ..Sizes::ONES }
    }

    /// `parts` is the number of all parts of a split.
    fn walk(&self, sizes: Sizes, cut: &Cut, parts: Option<usize>, walks: bool) -> Option<Phase> {
        let Sizes { threads, run, chunk, lanes, block, .. } = sizes;
        let (inner, tile) = (&self.axes[0], self.tile_of(sizes)?);
        let mut constants = self.geometry(cut, &tile);
        (constants.threads, constants.run, constants.chunk, constants.lanes) = (threads, run, chunk, lanes);
        constants.block = block;
        constants.stride = if run > 1 { inner.window.stride } else { 1 };
        constants.dilation = if chunk > 1 { inner.window.dilation } else { 1 };
        constants.span = (run - 1)
            .saturating_mul(constants.stride)
            .saturating_add((chunk - 1).saturating_mul(constants.dilation))
            .saturating_add(1);
        if constants.span.max(run * self.words()) > MAX_REGISTERS || run * chunk > MAX_ROUND {
            return None;
        }
        constants.ragged = chunk > 1 && (inner.window.adaptive || !inner.taps.len().is_multiple_of(chunk));
        constants.tail = constants.ragged || !inner.window.outputs.is_multiple_of(run);
        constants.split = parts.is_some();
        constants.merges = parts.map_or(1, |parts| parts.div_ceil(lanes).next_power_of_two());
        self.share_lanes(&mut constants, walks)?;
        constants.single_round = true;
        if sizes.rows > 1 {
            self.take_lines(&mut constants, cut, sizes.rows)?;
        } else {
            let folds = walks && !self.pass.levels.is_empty();
            let steps = if folds { self.take_steps(&mut constants, cut, sizes.parts) } else { 1 };
            if self.iterations(&constants, steps) > MAX_ITERATIONS {
                return None;
            }
        }
        if !constants.tail && !inner.window.adaptive && self.has_border() {
            constants.inside_end = constants.span.saturating_sub(inner.excess());
        }

        let spacing = |count: usize, length: usize, distance: usize| if count > length { length * distance } else { 0 };
        let outputs = Strips { length: run, first: 0, spacing: spacing(inner.window.outputs, run, 1) };
        let inputs = Strips {
            length: constants.span,
            first: inner.window.start(0) + (inner.taps.start * inner.window.dilation) as i64,
            spacing: match inner.window.adaptive {
                true => 1,
                false => gcd(
                    spacing(inner.window.outputs, run, inner.window.stride),
                    spacing(inner.taps.len(), chunk, inner.window.dilation),
                ),
            },
        };
        let tiles_per_group = if block > 1 { 1 } else { threads / lanes };
        Some(Phase {
            configuration: self.configuration(constants, false, inputs, outputs),
            tile,
            tiles_per_group,
            walks,
        })
    }

    /// The constants that say which axes have what.
    pub(super) fn geometry(&self, cut: &Cut, tile: &PerAxis) -> Constants {
        let axes = |has: &dyn Fn(usize, &Axis) -> bool| {
            self.axes.iter().enumerate().filter(|(index, axis)| has(*index, axis)).map(|(index, _)| 1 << index).sum()
        };
        let numbered = |own| self.axes.iter().position(|axis| axis.numbered == Some(own)).unwrap_or(MAX_RANK);
        let is_near = |axis: &Axis| axis.window.pad_begin.max(axis.excess()) < axis.window.extent;
        Constants {
            rank: self.axes.len(),
            grid_axes: axes(&|index, _| cut.outputs[index] > tile[index]),
            window_axes: axes(&|_, axis| axis.is_folded()),
            sliding_axes: axes(&|_, axis| axis.window.stride != 1 || axis.window.pad_begin > 0),
            padded_axes: axes(&|_, axis| axis.is_padded()),
            overhang_axes: axes(&|_, axis| axis.overhangs()),
            adaptive_axes: axes(&|_, axis| axis.window.adaptive),
            tile: *tile,
            cut_axes: axes(&|index, axis| {
                cut.outputs[index] < axis.window.outputs || cut.taps[index] < axis.window.size
            }),
            tap_axis: std::array::from_fn(numbered),
            has_border: self.has_border(),
            near: self.has_border() && self.axes.iter().all(is_near),
            ..Constants::default()
        }
    }

    /// Where the threads of an output sit in the workgroup, and how they combine their totals.
    fn share_lanes(&self, constants: &mut Constants, walks: bool) -> Option<()> {
        let (threads, lanes, subgroup) = (constants.threads, constants.lanes, self.capabilities.subgroup);
        if lanes == 1 {
            return Some(());
        }
        // Neighbouring threads must read neighbouring memory.
        constants.inner = if walks && self.axes[0].taps.len() > constants.chunk { 1 } else { threads / lanes };
        if subgroup > constants.inner && threads >= subgroup {
            (constants.subgroup, constants.shuffled) = (subgroup, lanes.min(subgroup / constants.inner));
        }
        let left = lanes / constants.shuffled;
        constants.finalists = if left <= 8 { left } else { 1 << (left.ilog2() / 2) };
        let bytes = 4 * constants.run * self.words() * threads / constants.shuffled;
        (bytes + 16 * self.pass.levels.len() <= self.capabilities.workgroup_bytes).then_some(())
    }

    pub(super) fn has_fixed_steps(&self, axis: usize, cut: &Cut) -> bool {
        self.axes[axis].has_fixed_size() && cut.taps[axis] == self.axes[axis].taps.len()
    }

    /// Divides a lane's steps into rounds, and returns how many it takes.
    fn take_steps(&self, constants: &mut Constants, cut: &Cut, parts: usize) -> usize {
        let counts = step_counts(&cut.taps, constants.chunk);
        let total: usize = counts.iter().product();
        let is_cut = self.fold_pieces(cut) > 1;
        let is_fixed = |index: usize| self.has_fixed_steps(index, cut);
        let folded = || (0..self.axes.len()).filter(|&index| counts[index] > 1);
        constants.fold_axes = folded().map(|index| 1 << index).sum();
        let (sharing, taps) = (constants.lanes * parts, constants.run * constants.chunk);
        let each = total.div_ceil(sharing).max(1);
        let kept =
            if each > 8 { each.next_multiple_of(each.next_power_of_two() / 4) } else { each.next_power_of_two() };
        // A larger workgroup leaves each thread fewer registers.
        let room = if constants.threads > 512 { MAX_KEPT / 2 } else { MAX_KEPT };
        constants.keep = self.walks() > 1 && !constants.split && kept * constants.span <= room;
        constants.unroll = match folded().next() {
            _ if constants.keep => kept,
            _ if folded().all(is_fixed) && each <= 32 && each * taps <= MAX_ROUND => each,
            Some(first)
                if sharing == 1 && is_fixed(first) && counts[first] <= 32 && counts[first] * taps <= MAX_ROUND =>
            {
                counts[first]
            }
            _ => each
                .next_power_of_two()
                .min(if each <= 16 { 16 } else { 8 })
                .min(1 << (MAX_ROUND / 4 / taps).max(1).ilog2()),
        };
        // A driver that is left to order a round's loads keeps too few in flight.
        if self.pass.loads_ahead && constants.lanes > 1 && constants.span <= MAX_AHEAD / 2 {
            constants.unroll = constants.unroll.min(1 << (MAX_AHEAD / constants.span).ilog2());
            constants.keep = true;
        }
        let rounds = each.div_ceil(constants.unroll);
        constants.kept = if constants.keep { constants.unroll } else { 1 };
        constants.single_round = rounds == 1;
        let turns_fill_an_axis = |first| is_fixed(first) && constants.unroll == counts[first];
        constants.separable =
            folded().count() <= 1 || (sharing == 1 && (rounds == 1 || folded().next().is_some_and(turns_fill_an_axis)));
        constants.even =
            !is_cut && total == sharing * rounds * constants.unroll && (folded().all(is_fixed) || total >= 1024);
        rounds * constants.unroll
    }

    /// A bound on the loop iterations that move a strip of every access. A border has loops of its own.
    pub(super) fn moves(&self, length: usize) -> usize {
        let loops = |usage: Usage| if usage.has_border() { 2 } else { 1 };
        (1 + self.pass.accesses.iter().map(|access| loops(access.usage)).sum::<usize>()) * 2 * (length + 2)
    }

    /// A bound on the loop iterations of one invocation, if the driver unrolls nothing.
    fn iterations(&self, constants: &Constants, steps: usize) -> usize {
        let is_long = |axis: &&Axis| axis.window.adaptive;
        let scaling: usize =
            self.axes.iter().filter(is_long).map(|axis| if axis.window.outputs > 0xffff { 64 } else { 4 }).sum();
        let step = self.moves(constants.span) + constants.run * (constants.chunk + 4) + scaling + 4;
        let combined = constants.merges
            + 2 * constants.finalists
            + constants.lanes / constants.shuffled / constants.finalists
            + 16;
        let walks = if constants.split { 1 } else { self.walks().max(1) } + usize::from(constants.keep);
        steps
            .saturating_mul(walks * step)
            .saturating_add(combined * constants.run * 3 * self.words() + step * (constants.run + 1))
    }

    fn tile_of(&self, sizes: Sizes) -> Option<PerAxis> {
        let mut tile = [1; MAX_RANK];
        tile[0] = sizes.run * sizes.block;
        tile[1] = if sizes.block > 1 { sizes.threads / sizes.block } else { 1 };
        if sizes.rows > 1 {
            tile[self.down()?] = sizes.rows;
        }
        Some(tile)
    }
}

/// The steps along each axis.
pub(super) fn step_counts(taps: &PerAxis, chunk: usize) -> PerAxis {
    let mut counts = *taps;
    counts[0] = counts[0].div_ceil(chunk);
    counts
}
