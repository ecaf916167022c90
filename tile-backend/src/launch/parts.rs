//! The numbers of workgroups that share an output, and hand their parts on to a later dispatch.

use super::walk::Walk;
use super::{Cut, Mapping, Piece, Problem, h100};
use crate::numbers::{Number, Settings, Uniform};
use tile_abi::MAX_ELEMENTS;

/// What every device takes along a dimension of a dispatch.
pub const MAX_PARTS: usize = 65_535;

numbers! {
    /// Where the parts are.
    pub struct Parts {
        /// Those that earlier pieces of the fold made, those of this piece, and those of all.
        first_part: Number,
        piece_parts: Uniform,
        part_count: Uniform,
        /// The outputs of this piece of the grid.
        output_count: Uniform,
    }
}

numbers! {
    pub struct Numbering {
        /// How far apart the outputs of a piece are numbered along an axis.
        apart_in_piece: Number,
    }
}

numbers! {
    /// The parts that a lane merges, in rounds of unrolled loads.
    pub struct Merging {
        merge_rounds: usize,
        merges: usize,
    }
}

impl Merging {
    pub fn of(parts: usize, lanes: usize) -> Self {
        let each = parts.div_ceil(lanes).next_power_of_two();
        let merges = each.min(h100::MERGES_IN_FLIGHT);
        Self { merge_rounds: each / merges, merges }
    }
}

/// Pieces whose parts fit the scratch, and the parts of an output over all the pieces of its fold.
pub fn cut(problem: &Problem, grains: Cut, parts: usize) -> Option<(Cut, usize)> {
    let limits = problem.limits;
    if parts > limits.max_groups || problem.pass.buffers() >= limits.storage_buffers {
        return None;
    }
    let all_parts = parts * Cut::new(problem, grains, MAX_ELEMENTS)?.fold_pieces(problem);
    Some((Cut::new(problem, grains, limits.scratch_words() / all_parts / problem.words())?, all_parts))
}

pub fn scratch_words(problem: &Problem, cut: &Cut, all_parts: usize) -> usize {
    problem.words() * all_parts * cut.outputs.iter().product::<usize>()
}

/// For a last dispatch that only merges.
pub fn merging(problem: &Problem, threads: usize, parts: usize) -> Walk {
    let threads = threads.min(h100::THREADS);
    let each = if problem.outputs() > h100::MANY_OUTPUTS { h100::MANY_MERGES } else { h100::FEW_MERGES };
    Walk { lanes: parts.div_ceil(each).next_power_of_two().min(threads), ..Walk::plain(threads) }
}

pub fn set(settings: &mut Settings, problem: &Problem, mapping: &Mapping, piece: &Piece) {
    let (parts, folds) = (mapping.sizes.parts, mapping.cut.fold_pieces(problem));
    let inside = |axis: usize| piece.outputs[..axis].iter().map(ExactSizeIterator::len).product();
    settings.set(Parts {
        first_part: Number::fixed_if(folds == 1, piece.index * parts),
        piece_parts: Uniform(parts),
        part_count: Uniform(folds * parts),
        output_count: Uniform(inside(piece.outputs.len())),
    });
    settings.set_axes(
        (0..piece.outputs.len()).map(|axis| Numbering { apart_in_piece: Number::fixed_if(axis == 0, inside(axis)) }),
    );
}
