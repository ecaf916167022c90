//! The numbers of a walk: what the lowerings have in common whose threads each go through steps of a fold.

use super::transposed::Form;
use super::vectors::Lines;
use super::{Axis, Cut, Draft, MAX_REGISTERS, PerAxis, Problem, floor_power, h100};
use crate::layout::{Lanes, Steps};
use crate::numbers::Number;
use tile_abi::{MAX_ELEMENTS, MAX_RANK, gcd};

/// The most taps in one round, for all of a thread's outputs. A round is unrolled.
pub const MAX_ROUND: usize = 512;
/// The most steps of a thread. Its rounds are added one after another, which loses accuracy over many.
const MAX_STEPS: usize = 2048;
/// From this many steps on, one pipeline for the lengths that divide evenly is worth its build.
const EVEN_STEPS: usize = 1024;

/// The counts of kept steps, around this one, that share a pipeline. A step past the end takes as much arithmetic as any
/// other, which matters in a large launch.
fn class_width(problem: &Problem, steps: usize) -> usize {
    let classes = match problem.is_large() {
        true => h100::FINE_CLASSES,
        false if steps > h100::UNROLL => h100::COARSE_CLASSES,
        false => 1,
    };
    floor_power(steps).div_ceil(classes)
}

#[derive(Clone, Copy)]
pub struct Walk {
    pub threads: usize,
    pub run: usize,
    pub chunk: usize,
    /// The threads of a workgroup that share an output, and the workgroups that do.
    pub lanes: usize,
    pub parts: usize,
}

impl Walk {
    /// One thread for each output, and one tap at a time.
    pub fn plain(threads: usize) -> Self {
        Self { threads, run: 1, chunk: 1, lanes: 1, parts: 1 }
    }

    pub fn tile(self) -> PerAxis {
        std::array::from_fn(|axis| if axis == 0 { self.run } else { 1 })
    }

    /// Pieces of whole tiles and whole folds.
    pub fn cut(problem: &Problem, tile: PerAxis) -> Option<Cut> {
        Cut::new(problem, Cut { outputs: tile, taps: [usize::MAX; MAX_RANK] }, MAX_ELEMENTS)
    }

    /// All but the rounds. `None` if the sizes make no sense for the problem.
    pub fn draft<'a>(self, problem: &Problem<'a>, tile: PerAxis) -> Option<Draft<'a>> {
        let Self { threads, run, chunk, lanes, parts } = self;
        let (taps, inner) = (&problem.axes[0].taps, problem.window(0));
        let uneven = problem.axes[0].uneven_transposed();
        let strided = uneven.filter(|it| it.form == Form::Strided);
        let advance =
            strided.map_or((run - 1).saturating_mul(inner.stride), |it| (it.start(run - 1) - it.start(0)) as usize);
        let span = advance.saturating_add((chunk - 1).saturating_mul(inner.dilation)).saturating_add(1);
        let whole_strides = strided.filter(|it| run.is_multiple_of(it.forward.stride));
        // A span is stored whole, so it must hold no element of a window that it does not fill.
        let strays = !inner.is_spanning()
            && inner.size > 1
            && (!inner.size.is_multiple_of(chunk) || (run > 1 && chunk < inner.size));
        let fits = threads.is_power_of_two()
            && lanes.is_power_of_two()
            && lanes <= threads
            && (run == 1 || ((!inner.adaptive || whole_strides.is_some()) && inner.outputs > 1))
            && (chunk == 1 || uneven.is_none() || strided.is_some())
            && (chunk == 1 || (inner.size != 1 && !problem.pass.levels.is_empty()))
            && !(strays && problem.pass.stores_elements())
            && span <= MAX_REGISTERS
            // One output's totals have to fit, however many they are.
            && (run == 1 || run * problem.words() <= MAX_REGISTERS)
            // The end of a run may lie outside the grid, where a checked loop must take no turns.
            && (run == 1 || !problem.pass.checks_turns)
            && run * chunk <= MAX_ROUND;
        if !fits {
            return None;
        }
        let spacing = |count: usize, length: usize, distance: usize| if count > length { length * distance } else { 0 };
        let outputs = Lines { length: run, first: 0, spacing: spacing(inner.outputs, run, 1) };
        let inputs = Lines {
            length: span,
            first: strided.map_or(inner.start(0), |it| it.start(0)) + (taps.start * inner.dilation) as i64,
            spacing: match (whole_strides, spacing(taps.len(), chunk, inner.dilation)) {
                (Some(it), of_steps) => gcd(outputs.spacing / it.forward.stride, of_steps),
                _ if inner.adaptive => 1,
                (_, of_steps) => gcd(spacing(inner.outputs, run, inner.stride), of_steps),
            },
        };
        let draft = Draft::new(problem, threads, [inputs, outputs], tile);
        Some(Draft {
            chunk,
            parts,
            tail: draft.tail || self.is_ragged(problem),
            tiles_per_group: threads / lanes,
            ..draft
        })
    }

    fn is_ragged(self, problem: &Problem) -> bool {
        self.chunk > 1 && (problem.axes[0].is_adaptive() || !problem.axes[0].taps.len().is_multiple_of(self.chunk))
    }

    /// `rounds` rounds of one step each, all of which are part of the fold.
    pub fn single_steps(self, problem: &Problem, rounds: Number) -> Steps {
        Steps {
            chunk: self.chunk,
            unroll: 1,
            rounds,
            ragged: self.is_ragged(problem),
            even: true,
            whole: 0,
            separable: true,
            keep: false,
            ahead: false,
        }
    }

    /// Divides a thread's steps into rounds. It `may_keep` inputs if it makes all its walks in one dispatch.
    pub fn steps(self, problem: &Problem, cut: &Cut, draft: &Draft, may_keep: bool) -> Option<Steps> {
        if problem.pass.levels.is_empty() {
            return Some(self.single_steps(problem, Number::fixed(1)));
        }
        let (counts, span) = (draft.step_counts(cut.taps), draft.inputs.length);
        let is_fixed = |axis: usize| cut.has_fixed_steps(problem, axis);
        let folded = || (0..problem.axes.len()).filter(|&axis| counts[axis] > 1);
        let (total, sharing, taps) = (counts.iter().product::<usize>(), self.lanes * self.parts, self.run * self.chunk);
        let each = total.div_ceil(sharing).max(1);
        let kept = each.next_multiple_of(class_width(problem, each));
        let room = if self.threads > h100::ROOMY_THREADS { h100::KEPT / 2 } else { h100::KEPT };
        let keep = may_keep && problem.walks() > 1 && kept * span <= room;
        let is_short = |steps: usize| steps <= h100::FIXED_UNROLL && steps * taps <= MAX_ROUND;
        let mut unroll = match folded().next() {
            _ if keep => kept,
            _ if problem.pass.has_loops => 1,
            _ if folded().all(is_fixed) && is_short(each) => each,
            Some(first) if sharing == 1 && is_fixed(first) && is_short(counts[first]) => counts[first],
            _ => {
                let most = if each <= h100::SHORT_UNROLL { h100::SHORT_UNROLL } else { h100::UNROLL };
                let most = each.next_power_of_two().min(most).min(floor_power(MAX_ROUND / 4 / taps));
                // A step past the end takes as much arithmetic as any other.
                let shorter = most - most / 4;
                if each.next_multiple_of(shorter) < each.next_multiple_of(most) * 7 / 8 { shorter } else { most }
            }
        };
        // Several walks lose more by shorter rounds than they gain.
        let ahead_steps = if problem.walks() > 1 { unroll } else { 2 };
        let ahead = problem.pass.loads_ahead && self.lanes > 1 && !keep && ahead_steps * span <= h100::AHEAD;
        if ahead {
            unroll = unroll.min(floor_power(h100::AHEAD / span));
        }
        let rounds = each.div_ceil(unroll);
        // The total of one tap is that tap. A driver that saw so would take `x - total` for 0, even where `x` is NaN.
        // The tap of a window that is spread is no element that the kernel could load in another way.
        let is_spread = problem.axes.iter().any(Axis::is_spread);
        let is_one_tap = each * self.chunk * self.lanes == 1 && (problem.walks() > 1 || !is_spread);
        let is_known = !is_one_tap && (rounds == 1 || (0..problem.axes.len()).all(is_fixed));
        let round_fills_axis = folded().next().is_some_and(|first| is_fixed(first) && unroll == counts[first]);
        (each <= MAX_STEPS).then(|| Steps {
            unroll,
            keep,
            ahead,
            whole: if keep { self.whole_steps(problem, cut) } else { 0 },
            // Peeled rows start at different places in their vectors, so they are no whole number of those apart.
            separable: match draft.spare_taps {
                0 => folded().count() <= 1 || (sharing == 1 && (rounds == 1 || round_fills_axis)),
                _ => folded().all(|axis| axis == 0),
            },
            even: cut.fold_pieces(problem) == 1
                && total == sharing * rounds * unroll
                && (folded().all(is_fixed) || total >= EVEN_STEPS),
            ragged: draft.spare_taps > 0 || self.is_ragged(problem),
            ..self.single_steps(problem, Number::fixed_if(is_known, rounds))
        })
    }

    /// Rounded down to the end of a class.
    fn whole_steps(self, problem: &Problem, cut: &Cut) -> usize {
        let (inner, outer) = (&problem.axes[0], &problem.axes[1..]);
        let is_row = inner.window.is_spanning() && !outer.iter().any(Axis::is_folded) && cut.fold_pieces(problem) == 1;
        let whole = inner.taps.len() / (self.chunk * self.lanes * self.parts);
        if is_row { whole - whole % class_width(problem, whole) } else { 0 }
    }

    /// Where the threads of an output sit in the workgroup, and how they combine their totals. A `subgroup` of 0
    /// is none.
    pub fn share_lanes(self, problem: &Problem, draft: &mut Draft, subgroup: usize) {
        let Self { threads, lanes, .. } = self;
        // Neighbouring threads must read neighbouring memory.
        let apart =
            if lanes == 1 || (draft.walks && problem.axes[0].taps.len() > self.chunk) { 1 } else { threads / lanes };
        draft.subgroups = lanes > 1 && subgroup > apart && threads >= subgroup;
        let shuffled = if draft.subgroups { lanes.min(subgroup / apart) } else { 1 };
        let rows = lanes / shuffled;
        let leaders = if rows <= h100::COLLECTED { rows } else { 1 << (rows.ilog2() / 2) };
        // With one row nothing goes through workgroup memory.
        let (exchanged_tiles, exchanged_run) = if rows > 1 { (threads / lanes, self.run) } else { (1, 1) };
        draft.settings.set(Lanes {
            lanes,
            apart,
            subgroup,
            shuffled,
            shuffles: shuffled.ilog2() as usize,
            leaders,
            exchanged_tiles,
            exchanged_run,
        });
    }
}
