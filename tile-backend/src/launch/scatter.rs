//! The numbers of a scatter.

use super::{Operand, Problem, floor_power, h100};
use crate::numbers::{Number, Uniform};

numbers! {
    pub struct Scattering {
        /// A thread takes its tiles in rounds of `unroll`.
        unroll: usize,
        rounds: Number,
        /// The copies of each element's total in workgroup memory, or 0, and the totals that it has room for.
        copies: usize,
        room: usize,
        /// From the target's first element to one past its last.
        bin_count: Uniform,
    }
}

pub fn described<'a>(problem: &Problem<'a>) -> &'a tile_abi::Scatter {
    problem.pass.scatter.as_ref().expect("the pass scatters")
}

pub fn target<'a>(problem: &'a Problem) -> &'a Operand {
    &problem.operands[described(problem).targets[0]]
}

pub fn can_combine_in_target(problem: &Problem) -> bool {
    !described(problem).adds_floats || (problem.limits.float_atomics && target(problem).dtype.size() == 4)
}

/// The totals that a workgroup had best keep, if it can, and if they would be used often enough. A sum of floats would be
/// two words there.
pub fn room(problem: &Problem) -> Option<usize> {
    let tile_abi::Scatter { targets, calls, adds_floats } = described(problem);
    let words = if *adds_floats { 2 } else { targets.len() };
    let (bins, most) = (target(problem).span.next_power_of_two(), problem.limits.workgroup_bytes / 4 / words);
    let is_busy = problem.outputs().saturating_mul(problem.taps()).saturating_mul(*calls) / h100::BIN_USES >= bins;
    (bins <= most && is_busy).then(|| bins.max(floor_power(most.min(h100::BIN_WORDS / words))))
}
