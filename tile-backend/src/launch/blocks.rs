//! The numbers of the lowerings in which a workgroup makes a block of a contraction's outputs.

use super::dispatch::{Digits, inverse};
use super::sides::{QUAD, Side, Sides};
use super::vectors::Lines;
use super::walk::Walk;
use super::{Draft, Mapping, PerAxis, Piece, Scratch, Sizes, h100};
use crate::layout::Motion;
use crate::numbers::{Number, Numbers, Settings, Uniform};
use tile_abi::{Lowering, MAX_RANK};

/// The most rounds of a thread. They are added one after another, which loses accuracy over many.
const MAX_ROUNDS: usize = 2048;
/// The most parts that one thread merges.
const MAX_PARTS: usize = 1024;

numbers! {
    pub struct Block {
        height: usize,
        width: usize,
        /// Of one part.
        round_count: Uniform,
        /// The workgroups that share a block, and whether this dispatch saves their parts, or merges them.
        part_count: Uniform,
        saves: bool,
        merges: bool,
        /// The vectors that a part saves for each row.
        saved_quads: usize,
    }
}

numbers! {
    /// For each side, in one dispatch.
    pub struct Length {
        count: Uniform,
        blocks: Uniform,
    }
}

numbers! {
    /// For the outputs of each axis, and for its taps.
    pub struct Digit {
        side: usize,
        is_lowest: bool,
        /// As the `tiles` of an axis are.
        radix: Number,
        radix_inverse: Uniform,
        can_guess: bool,
    }
}

/// The shape of a block, and what has been settled of its factors.
#[derive(Clone)]
pub struct Blocks<'a> {
    pub sides: Sides<'a>,
    pub threads: usize,
    /// The rows and the columns of a block.
    size: [usize; 2],
    settings: Settings<'a>,
    /// For each access of a factor, the most elements that it may load at once.
    pub widths: Vec<Option<usize>>,
    pub has_matrices: bool,
}

impl<'a> Blocks<'a> {
    pub fn new(sides: Sides<'a>, threads: usize, size: [usize; 2]) -> Self {
        let problem = &sides.problem;
        let (settings, widths) = (problem.arguments.settings(problem.pass), vec![None; problem.pass.accesses.len()]);
        Self { sides, threads, size, settings, widths, has_matrices: false }
    }

    pub fn set(&mut self, owner: &'a str, numbers: impl Numbers) {
        self.settings.set_of(owner, [numbers]);
    }

    /// The workgroups of a piece, without its parts.
    fn count(&self, outputs: &PerAxis) -> usize {
        [Side::Batch, Side::Rows, Side::Columns].into_iter().map(|side| self.length(side, outputs).blocks.0).product()
    }

    fn length(&self, side: Side, outputs: &PerAxis) -> Length {
        let count = self.sides.lengths(side, outputs).iter().product::<usize>();
        let block = [Side::Rows, Side::Columns].iter().position(|&own| own == side).map_or(1, |own| self.size[own]);
        Length { count: Uniform(count), blocks: Uniform(count.div_ceil(block)) }
    }

    /// One dispatch a piece, or two if there are several parts. A round goes `depth` along the side of that name.
    pub fn mapping(self, (lowering, name): (Lowering, &str), sizes: Sizes, depth: usize) -> Option<Mapping<'a>> {
        let (Sides { problem, run, cut, .. }, [height, width], parts) = (&self.sides, self.size, sizes.parts);
        let (limits, rounds) = (problem.limits, self.sides.length(Side::Depth).div_ceil(depth).div_ceil(parts));
        let saved_quads = width / QUAD + usize::from(problem.pass.streams());
        // The module declares its scratch even where it uses none.
        let saved_rows = if parts == 1 { 0 } else { self.count(&cut.outputs).checked_mul(parts * height)? };
        let scratch_words = saved_rows.checked_mul(saved_quads)?.max(1).checked_mul(QUAD)?;
        let fits = rounds <= MAX_ROUNDS
            && parts <= MAX_PARTS
            && problem.pass.bindings.len() < limits.storage_buffers
            && scratch_words <= limits.scratch_words();

        let phase = |merges: bool| {
            let quads = height * width / QUAD;
            let threads = if merges { quads.min(h100::MIN_THREADS) } else { self.threads };
            let lines = [1, *run].map(|length| Lines { length, first: 0, spacing: length });
            let mut draft = Draft::new(problem, threads, lines, [1; MAX_RANK]);
            (draft.settings, draft.tiles_per_group) = (self.settings.clone(), 1);
            (draft.parts, draft.subgroups) = (if merges { quads / threads } else { parts }, self.has_matrices);
            draft.blocks = Some(Box::new(self.clone()));
            draft.settings.set(Walk::plain(threads).single_steps(problem, Number::fixed(1)));
            let (round_count, part_count, saves) = (Uniform(rounds), Uniform(parts), parts > 1 && !merges);
            draft.settings.set(Block { height, width, round_count, part_count, saves, merges, saved_quads });
            // A driver keeps an array of matrices in memory, which makes them slower than threads alone.
            draft.finish(problem, name).filter(|phase| phase.is_simplified || !self.has_matrices)
        };
        let phases = [false, true].into_iter().take(parts.min(2)).map(|merges| fits.then(|| phase(merges))?);
        let (phases, rearranged) = (phases.collect::<Option<_>>()?, Some(problem.clone()));
        Some(Mapping { lowering, sizes, cut: *cut, phases, scratch: Some(Scratch::Words(scratch_words)), rearranged })
    }

    /// Sets the numbers of one piece, and gives its workgroups.
    pub(super) fn set_piece(&self, settings: &mut Settings<'a>, piece: &Piece) -> usize {
        let (sides, problem) = (&self.sides, &self.sides.problem);
        let outputs = std::array::from_fn(|axis| piece.outputs.get(axis).map_or(1, ExactSizeIterator::len));
        // A position along the depth is taken apart in every round, so a pipeline is built for its radices.
        let digits = Side::ALL.map(|side| {
            settings.set_of(side.name(), [self.length(side, &outputs)]);
            let is_fixed = |axis: usize| side == Side::Depth && problem.axes[axis].has_fixed_size();
            Digits::new(sides.lengths(side, &sides.cut.outputs), sides.lengths(side, &outputs), is_fixed)
        });
        for (kind, owner) in ["outputs", "taps"].into_iter().enumerate() {
            let digit = |axis: usize| {
                let side = sides.of_axis(axis)[kind];
                let Digits { ref radices, can_guess, .. } = digits[side as usize - 1];
                let (radix, is_lowest) = (radices[axis], sides.lowest(side) == Some(axis));
                Digit { side: side as usize, is_lowest, radix, radix_inverse: inverse(radix), can_guess }
            };
            settings.set_of(owner, (0..problem.axes.len()).map(digit));
        }
        // Each factor has an inner axis of its own.
        for (access, described) in problem.pass.accesses.iter().enumerate() {
            let motion = |axis: usize| {
                let stride = problem.axes[axis].strides[access];
                Motion { stride: Number::fixed_if(stride <= 1, stride), by_tap: problem.moves_by_tap(access, axis) }
            };
            settings.set_of(&described.name, (0..problem.axes.len()).map(motion));
        }
        self.count(&outputs)
    }
}
