//! What a schedule means for a problem: the modules, their numbers, and the pieces.

use super::blocks::Blocks;
use super::vectors::{self, Lines, alignment};
use super::{Axis, Cut, PerAxis, Piece, Problem, Sizes, banks, halvings, peel};
use crate::layout::{Thread, Unrolling};
use crate::numbers::{Number, Settings};
use std::ops::Range;
use tile_abi::{Lowering, MAX_RANK, Module, Usage};

/// The most turns of all a thread's loops. lavapipe silently ends them after 65,535.
pub const MAX_TURNS: u64 = 60_000;
/// What a checked loop is taken for, so that a long fold of them is shared among threads. The thread checks the truth.
const LIKELY_TURNS: usize = 32;
/// A module with more of the author's operations than this, once unrolled, goes to the driver as it is.
const MAX_UNROLLED: u64 = 16_384;
/// The longest private array, in words. Longer ones leave the registers.
pub const MAX_REGISTERS: usize = 160;

/// What a lowering does with subgroups.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Subgroups {
    Unused,
    /// Where there are any.
    Shuffle,
    /// It needs them, with their matrix units.
    Multiply,
}

/// Memory that is none of a launch's tensors.
#[derive(Clone, Copy, PartialEq)]
pub enum Scratch {
    /// So many of the launch's own, which start as anything.
    Words(usize),
    /// The device's [`zeroed_words`](super::Limits::zeroed_words), which each dispatch leaves as it found them.
    Zeros,
}

pub struct Mapping<'a> {
    pub lowering: Lowering,
    pub sizes: Sizes,
    pub cut: Cut,
    /// The dispatches of each piece, in order.
    pub phases: Vec<Phase<'a>>,
    /// Where they hand results on. Each has it as its last binding.
    pub scratch: Option<Scratch>,
    /// The problem that all of this is about, if its axes were joined or put in another order.
    pub rearranged: Option<Problem<'a>>,
}

impl Mapping<'_> {
    /// A guess at the most turns that one thread takes.
    pub(crate) fn likely_turns(&self) -> u64 {
        self.phases.iter().map(|phase| phase.likely_turns).max().unwrap_or(0)
    }
}

pub struct Phase<'a> {
    pub module: &'a Module,
    pub is_simplified: bool,
    /// Whether it goes over the fold's space, and so runs for each piece of that.
    pub walks: bool,
    likely_turns: u64,
    pub(super) draft: Draft<'a>,
}

impl Phase<'_> {
    pub(crate) fn keeps_inputs(&self) -> bool {
        self.draft.settings.is_set("keep")
    }
}

/// Sets the numbers of a lowering that differ from piece to piece.
pub(crate) type PieceNumbers = fn(&mut Settings, &Problem, &Mapping, &Piece);

/// A phase, as a lowering describes it.
pub(crate) struct Draft<'a> {
    /// The lowering's own numbers.
    pub settings: Settings<'a>,
    pub piece_numbers: PieceNumbers,
    pub threads: usize,
    pub chunk: usize,
    pub tail: bool,
    pub inputs: Lines,
    pub outputs: Lines,
    /// The outputs of a tile along each axis, and whether the pipeline is built for that.
    pub tile: [Number; MAX_RANK],
    pub tiles_per_group: usize,
    /// The workgroups that share a tile.
    pub parts: usize,
    /// The axes whose taps a thread does not take in steps, one bit for each.
    pub unstepped: usize,
    pub peel: Option<peel::Peel>,
    /// What tiles must cover beyond the outputs, and steps beyond the taps of a row.
    pub spare_outputs: PerAxis,
    pub spare_taps: usize,
    /// Whether one thread or workgroup loads all of a window, so that one of its inputs can stand in for another.
    pub may_repeat_edges: bool,
    /// Whether the lowering knows that no span reaches outside its row.
    pub has_inner_spans: bool,
    /// An axis that a later dispatch folds. This one has an output for each of [`Problem::lines_under`] its windows.
    pub unfolded: Option<usize>,
    pub subgroups: bool,
    pub walks: bool,
    /// If there are any, they and not the tiles are the workgroups' shares.
    pub blocks: Option<Box<Blocks<'a>>>,
}

impl<'a> Draft<'a> {
    /// Each thread makes a tile of its own.
    pub fn new(problem: &Problem<'a>, threads: usize, [inputs, outputs]: [Lines; 2], tile: PerAxis) -> Self {
        Self {
            settings: problem.arguments.settings(problem.pass),
            piece_numbers: |_, _, _, _| {},
            threads,
            chunk: 1,
            tail: !problem.window(0).outputs.is_multiple_of(outputs.length),
            inputs,
            outputs,
            tile: tile.map(Number::fixed),
            tiles_per_group: threads,
            parts: 1,
            unstepped: 0,
            peel: None,
            spare_outputs: [0; MAX_RANK],
            spare_taps: 0,
            may_repeat_edges: false,
            has_inner_spans: false,
            unfolded: None,
            subgroups: false,
            walks: true,
            blocks: None,
        }
    }

    /// The steps along each axis.
    pub fn step_counts(&self, taps: PerAxis) -> PerAxis {
        let along = |axis: usize| if axis == 0 { (taps[0] + self.spare_taps).div_ceil(self.chunk) } else { taps[axis] };
        std::array::from_fn(|axis| if self.unstepped >> axis & 1 == 1 { 1 } else { along(axis) })
    }

    /// The inputs of a span that need no mask.
    fn inside(&self, inner: &Axis) -> Range<usize> {
        // A tile that is wider than a run has spans that lie anywhere in it.
        let is_regular = !self.tail && !inner.window.adaptive && self.unstepped & 1 == 0 && self.blocks.is_none();
        let inside = match () {
            _ if self.has_inner_spans => 0..self.inputs.length,
            _ if is_regular => inner.window.pad_begin..self.inputs.length.saturating_sub(inner.excess()),
            _ => 0..0,
        };
        if inside.is_empty() || !inner.is_padded() { 0..0 } else { inside }
    }

    /// Picks among the modules that the lowering named `lowering` wrote. `None` if that would cost too much.
    pub fn finish(mut self, problem: &Problem<'a>, lowering: &str) -> Option<Phase<'a>> {
        let peeled = peel::set(&mut self.settings, problem, self.peel);
        let (widths, lines) =
            (self.blocks.as_ref().map_or(&peeled, |blocks| &blocks.widths), [self.inputs, self.outputs]);
        let is_peeled = self.peel.is_some_and(|peel| problem.pass.accesses[peel.leader].usage == Usage::Store);
        let atomics = vectors::set(&mut self.settings, problem, self.chunk, lines, widths, is_peeled);
        banks::set(&mut self.settings, problem.pass, &problem.operands, &problem.limits);
        self.settings.set(self.thread(problem));
        let is_wanted = |it: &&Module| (&*it.lowering, it.subgroups, it.atomics) == (lowering, self.subgroups, atomics);
        let module = problem.pass.modules.iter().find(is_wanted)?;
        let is_simplified =
            problem.limits.simplifies && self.settings.evaluate(&module.cost.operations) <= MAX_UNROLLED;
        let mut turns = |checked_turns| {
            self.settings.set(Unrolling { rolled: (!is_simplified).into(), checked_turns });
            self.settings.evaluate(&module.cost.turns)
        };
        let likely_turns = turns(LIKELY_TURNS);
        let may_end = likely_turns <= MAX_TURNS || turns(1) <= MAX_TURNS;
        let fits = self.threads <= problem.limits.max_threads
            && may_end
            && self.settings.evaluate(&module.workgroup_bytes) <= problem.limits.workgroup_bytes as u64;
        fits.then_some(Phase { module, is_simplified, walks: self.walks, likely_turns, draft: self })
    }

    fn thread(&self, problem: &Problem) -> Thread {
        let (inner, inputs) = (&problem.axes[0], self.inputs);
        let shares = |&grain: &usize| inner.window.extent.is_multiple_of(grain) && inputs.lead(grain).is_some();
        let grain = halvings(alignment(problem, problem.lead)).find(shares).filter(|_| inner.is_padded()).unwrap_or(1);
        let inside = self.inside(inner);
        Thread {
            rank: problem.axes.len(),
            threads: self.threads,
            run: self.outputs.length,
            span: inputs.length,
            tail: self.tail,
            grain,
            grain_lead: inputs.lead(grain).unwrap_or(0),
            inside_start: inside.start,
            inside_end: inside.end,
            near: problem.axes.iter().all(|axis| axis.window.pad_begin.max(axis.excess()) < axis.window.extent),
            filled: problem.axes.iter().all(|axis| axis.window.extent > 0),
            exact_pack: problem.limits.exact_pack,
            clamps_loads: problem.limits.may_use_fxc,
        }
    }
}
