//! The threads of a workgroup share each output. For reductions, and large windows that lie apart.
//!
//! ```text
//! for each tile of RUN outputs, on LANES threads
//!     for each level
//!         for round, for turn in 0..UNROLL
//!             take step (round * UNROLL + turn) * LANES + lane
//!         combine the lanes' totals, by shuffles and then through workgroup memory
//!     store
//! ```

use super::{Lower, Sizes, in_one_phase};
use crate::launch::Subgroups;
use crate::launch::walk::Walk;
use crate::launch::{Mapping, Problem, share_rule, walk_rule};
#[cfg(feature = "write")]
use crate::{loops, write};
use tile_abi::{Lowering, Pass};

sizes! {
    pub struct Cooperative {
        threads,
        run,
        chunk,
        /// The threads that share an output: at least 2.
        lanes,
    }
}

impl Lower for Cooperative {
    const NAME: &str = "cooperative";
    const LOWERING: Lowering = Lowering::Cooperative;
    const SUBGROUPS: Subgroups = Subgroups::Shuffle;

    fn applies(pass: &Pass) -> bool {
        !pass.levels.is_empty()
    }

    #[cfg(feature = "write")]
    fn write(b: &mut loops::Builder, w: write::Writer) {
        let w = w.peeling();
        let team = write::Team::new(b, w);
        let mut walk = write::Walk::new(b, w, team.place, team.share);
        walk.each_level(b, |b, walk, index, level, totals| {
            walk.fold(b, level, totals);
            team.combine(b, w, index, totals, walk.is_needed_by_all(index));
        });
        walk.finish(b, team.share.lane.eq(0));
    }

    fn candidates(problem: &Problem) -> Vec<Self> {
        let of = |Walk { threads, run, chunk, lanes, .. }| Self { threads, run, chunk, lanes: lanes.max(2) };
        walk_rule::fallbacks(share_rule::shared(problem, false), true).map(of).collect()
    }

    fn neighbours(self, problem: &Problem) -> Vec<Sizes> {
        walk_rule::neighbours(problem, self.into())
    }

    fn map<'a>(self, problem: &Problem<'a>) -> Option<Mapping<'a>> {
        let Self { threads, run, chunk, lanes } = self;
        let walk = Walk { threads, run, chunk, lanes, parts: 1 };
        let (mut draft, cut) =
            (walk.draft(problem, walk.tile()).filter(|_| lanes > 1)?, Walk::cut(problem, walk.tile())?);
        draft.peel_stores(problem);
        draft.peel_loads(problem);
        draft.settings.set(walk.steps(problem, &cut, &draft, true)?);
        walk.share_lanes(problem, &mut draft, problem.limits.subgroup);
        in_one_phase(self, problem, cut, draft)
    }
}
