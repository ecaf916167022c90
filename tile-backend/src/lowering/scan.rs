//! Threads, and then workgroups, each scan a stretch of a line, from the total of the stretches before it. With parts,
//! a first dispatch saves the total of each, so no workgroup waits for another.
//!
//! ```text
//! for each tile of RUN lines, on LANES threads in each of PARTS workgroups
//!     carry = the totals of the parts before this one
//!     for round
//!         load DEPTH steps of CHUNK elements, and total each
//!         find the total before each step, through workgroup memory
//!         go through each step from that and the carry: store or scatter, and fold the results
//!     combine the lanes' folds, and in a last dispatch the parts'
//! ```

use super::{Lower, Sizes};
use crate::launch::parts::{self, MAX_PARTS, Merging, merging};
use crate::launch::scan::{Choices, Duty, Scanning};
use crate::launch::walk::Walk;
use crate::launch::{
    Cut, MAX_REGISTERS, Mapping, Phase, Problem, Scratch, floor_power, h100, halvings, scatter, walk_rule,
};
use crate::layout::Steps;
use crate::numbers::Number;
use tile_abi::{Lowering, MAX_RANK, Pass, Space};

pub const NAME: &str = "scan";

/// The most rounds of a thread. They are added one after another, which loses accuracy over many.
const MAX_ROUNDS: usize = 2048;

sizes! {
    pub struct Scan {
        threads,
        run,
        chunk,
        lanes,
        parts,
        /// A lane's steps in a round.
        depth,
    }
}

impl Scan {
    fn by_rule(problem: &Problem) -> Self {
        let width = if problem.pass.has_loops { 1 } else { walk_rule::width(problem) };
        let is_row = problem.axes[0].is_folded();
        // Narrow elements that no vector can move go in pairs, which halves the totals that lanes exchange.
        let is_narrow = !problem.pass.has_loops && problem.lead_bytes() < 4;
        let (run, chunk) = match is_row {
            true => (1, width.max(1 + usize::from(is_narrow)).min(floor_power(problem.axes[0].taps.len()))),
            false => (width.min(h100::SCAN_RUN).min(floor_power(problem.window(0).outputs)), 1),
        };
        let (tiles, steps) = (problem.outputs().div_ceil(run), problem.taps().div_ceil(chunk).max(1));
        // With few threads in all, each has to keep more loads in flight.
        let is_sparse = is_row && tiles * h100::MAX_THREADS < h100::FILL;
        let words = if is_sparse { 2 * h100::SCAN_WORDS } else { h100::SCAN_WORDS };
        let deepest = if problem.pass.has_loops { 1 } else { words / (run * chunk * problem.words()) };
        let deepest = floor_power(deepest.min(h100::UNROLL));
        let side_by_side = if is_row { 1 } else { problem.window(0).outputs.div_ceil(run).min(h100::SCAN_STRETCH) };
        let side_by_side = side_by_side.next_power_of_two();
        let to_coalesce = if is_row { steps.min(h100::WARP) } else { 1 };
        let wanted = steps.div_ceil(deepest).min(h100::FILL.div_ceil(tiles)).max(to_coalesce).next_power_of_two();

        let is_split =
            problem.bytes() >= h100::SPLIT_BYTES && tiles * h100::MAX_THREADS / side_by_side < h100::SCAN_BUSY;
        let largest = if is_split { h100::THREADS } else { h100::MAX_THREADS };
        let threads = problem.threads((wanted * side_by_side).clamp(h100::THREADS, largest));
        let lanes = wanted.min(threads / side_by_side).max(1);
        let depth = steps.div_ceil(lanes).next_power_of_two().min(deepest);
        let parts = if is_split { (h100::FILL / (tiles * lanes)).min(steps / (lanes * depth)) } else { 1 };
        Self { threads, run, chunk, lanes, parts: floor_power(parts), depth }
    }

    fn phase<'a>(self, problem: &Problem<'a>, (cut, parts): (&Cut, usize), duty: Duty) -> Option<Phase<'a>> {
        let Self { threads, run, chunk, lanes, .. } = self;
        let (walk, depth) = match duty {
            Duty::Merges => (merging(problem, threads, parts), 1),
            _ => (Walk { threads, run, chunk, lanes, parts: self.parts }, self.depth),
        };
        let mut draft = walk.draft(problem, walk.tile())?;
        (draft.walks, draft.piece_numbers) = (duty != Duty::Merges, parts::set);
        let counts = draft.step_counts(cut.taps);
        let (steps, together) = (counts.iter().product::<usize>(), walk.parts * walk.lanes * depth);
        let rounds = if draft.walks { steps.div_ceil(together).max(1) } else { 1 };
        let even = cut.fold_pieces(problem) == 1 && steps == rounds * together;
        draft.settings.set(Steps {
            unroll: depth,
            even,
            separable: counts.iter().filter(|&&count| count > 1).count() <= 1,
            ..walk.single_steps(problem, Number::fixed_if(rounds == 1, rounds))
        });
        walk.share_lanes(problem, &mut draft, 0);
        let is_striped = walk.lanes > 1 && depth > 1 && problem.axes[0].taps.len() > chunk;
        let spares_masks = !even && rounds > 1 && depth > 1 && counts[0] == steps;
        let choices = Choices { duty, has_parts: parts > 1, is_striped, spares_masks };
        draft.settings.set(Scanning::new(choices, walk, depth));
        draft.settings.set(Merging::of(if duty == Duty::Totals { 1 } else { parts }, walk.lanes));
        draft.finish(problem, NAME).filter(|_| rounds <= MAX_ROUNDS)
    }
}

impl Lower for Scan {
    const NAME: &str = NAME;
    const LOWERING: Lowering = Lowering::Scan;

    fn applies(pass: &Pass) -> bool {
        matches!(pass.space, Space::Scan(_))
    }

    #[cfg(feature = "write")]
    fn write(b: &mut crate::loops::Builder, w: crate::write::Writer) {
        crate::write::scan::module(b, w);
    }

    fn candidates(problem: &Problem) -> Vec<Self> {
        let wanted = Self::by_rule(problem);
        let smaller = halvings(wanted.threads).flat_map(move |threads| {
            let lanes = (wanted.lanes * threads / wanted.threads).max(1);
            [Self { threads, lanes, ..wanted }, Self { threads, lanes: threads, run: 1, chunk: 1, depth: 1, ..wanted }]
        });
        let with_more_parts = |sizes: Self| {
            (0..=MAX_PARTS.ilog2()).map(move |doubled| Self { parts: (sizes.parts << doubled).min(MAX_PARTS), ..sizes })
        };
        smaller.flat_map(with_more_parts).collect()
    }

    fn neighbours(self, problem: &Problem) -> Vec<Sizes> {
        let mut changed = walk_rule::neighbours(problem, self.into());
        changed.extend(Sizes::SCALINGS.map(|scale| Sizes { depth: scale(self.depth), ..self.into() }));
        changed
    }

    fn map<'a>(self, problem: &Problem<'a>) -> Option<Mapping<'a>> {
        let Self { threads, run, chunk, lanes, parts, depth } = self;
        let held = depth.saturating_mul(run * chunk);
        // A scan keeps no bins, so a target that wants them is left to a program whose scatter has a pass.
        let can_scatter = || scatter::can_combine_in_target(problem) && scatter::room(problem).is_none();
        if (problem.pass.scatter.is_some() && !can_scatter())
            || !depth.is_power_of_two()
            || (held > 1 && held * problem.words() > MAX_REGISTERS)
        {
            return None;
        }
        // Pieces are in the order of the scan only if they are cut along its outermost axis.
        let mut grains =
            Cut { outputs: Walk { threads, run, chunk, lanes, parts }.tile(), taps: [usize::MAX; MAX_RANK] };
        if let Some(outermost) = problem.axes.iter().rposition(|axis| axis.is_folded()) {
            grains.taps[outermost] = if outermost == 0 { chunk } else { 1 };
        }
        let (cut, all_parts) = parts::cut(problem, grains, parts)?;
        let (duties, scratch_words) = match (all_parts, problem.pass.levels.len()) {
            // The module declares its scratch even where it uses none.
            (1, _) => (&[Duty::Scans][..], 1),
            (_, levels) => {
                (&[Duty::Totals, Duty::Scans, Duty::Merges][..=levels], parts::scratch_words(problem, &cut, all_parts))
            }
        };
        let phases = duties.iter().map(|&duty| self.phase(problem, (&cut, all_parts), duty)).collect::<Option<_>>()?;
        let scratch = Some(Scratch::Words(scratch_words));
        Some(Mapping { lowering: Self::LOWERING, sizes: self.into(), cut, phases, scratch, rearranged: None })
    }
}
