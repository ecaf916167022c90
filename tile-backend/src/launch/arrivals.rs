//! The numbers of workgroups that share an output, and of which the last to arrive merges all their parts.

use super::walk::Walk;
use super::{Cut, Problem, h100};

numbers! {
    pub struct Arriving {
        /// 1 if that is how this dispatch merges, and else 0.
        meetings: usize,
        /// The most parts that a lane takes, whether all take that many, and the tiles of a workgroup.
        taken_parts: usize,
        takes_evenly: bool,
        meeting_tiles: usize,
    }
}

impl Arriving {
    /// For parts that are left to a later dispatch.
    pub const NEVER: Self = Self { meetings: 0, taken_parts: 1, takes_evenly: true, meeting_tiles: 1 };

    /// A longer pass goes on with every workgroup once its totals are merged. A thread whose loop is cut short may never
    /// arrive, which would spoil the zeros for later launches.
    pub fn applies(problem: &Problem) -> bool {
        let pass = problem.pass;
        pass.levels.len() == 1 && !pass.stores_elements() && !pass.checks_turns && problem.limits.zeroed_words > 0
    }

    /// `None` if the parts do not fit the device's zeros, or are too many for the lanes of one workgroup.
    pub fn new(problem: &Problem, cut: &Cut, walk: Walk) -> Option<Self> {
        let Walk { threads, run, lanes, parts, .. } = walk;
        let (taken_parts, words) = (parts.div_ceil(lanes), run * problem.words());
        let tiles = cut.outputs[0].div_ceil(run) * cut.outputs[1..].iter().product::<usize>();
        let fits = Self::applies(problem)
            && cut.fold_pieces(problem) == 1
            && taken_parts * words <= h100::MOST_TAKEN_WORDS
            && tiles.saturating_mul(parts * words + 1) <= problem.limits.zeroed_words;
        fits.then_some(Self {
            meetings: 1,
            taken_parts,
            takes_evenly: parts.is_multiple_of(lanes),
            meeting_tiles: threads / lanes,
        })
    }
}
