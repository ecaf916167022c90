//! Threads combine values into a target by atomics. If it has few elements, a workgroup keeps totals of its own.
//!
//! ```text
//! for each workgroup
//!     for each of BLOCK rounds
//!         load DEPTH tiles of RUN points, on each thread
//!         combine each point's values into the target, or into one of the copies among WIDTH totals of the workgroup
//!     combine those into the target
//! ```

use super::{Lower, Sizes, in_one_phase};
use crate::launch::scatter::{Scattering, can_combine_in_target, described, room, target};
use crate::launch::walk::Walk;
use crate::launch::{MAX_REGISTERS, Mapping, Problem, floor_power, h100, halvings, vectors};
use crate::numbers::{Number, Uniform};
use tile_abi::{Lowering, Pass};

pub const NAME: &str = "scatter";

sizes! {
    pub struct Scatter {
        threads,
        run,
        /// A thread's rounds.
        block,
        /// The totals in workgroup memory, or 1 for none.
        width,
        /// A thread's tiles in a round.
        depth,
    }
}

impl Lower for Scatter {
    const NAME: &str = NAME;
    const LOWERING: Lowering = Lowering::Scatter;

    fn applies(pass: &Pass) -> bool {
        pass.scatter.is_some()
    }

    #[cfg(feature = "write")]
    fn write(b: &mut crate::loops::Builder, w: crate::write::Writer) {
        crate::write::scatter::module(b, w);
    }

    fn candidates(problem: &Problem) -> Vec<Self> {
        let tile_abi::Scatter { calls, adds_floats, .. } = described(problem);
        let threads = problem.threads(h100::THREADS);
        let plain = Self { threads, run: 1, block: 1, width: 1, depth: 1 };
        // Workgroup memory has no atomic floats, and few bins are far quicker there as wide integers.
        if *adds_floats && room(problem).is_some() {
            return Vec::new();
        } else if problem.pass.has_loops {
            return vec![plain];
        }
        let spread = Self { depth: floor_power(h100::SCATTER_DEPTH / calls), ..plain };
        let private = room(problem).into_iter().flat_map(|width| {
            let wants_largest = h100::POINTS_FOR_LARGEST_GROUPS.contains(&problem.outputs());
            let threads = if wants_largest { problem.threads(h100::MAX_THREADS).min(width) } else { threads };
            let run = vectors::alignment(problem, problem.lead).min(floor_power(problem.window(0).outputs));
            let depth = floor_power(h100::BINNED_POINTS / run / calls).min(h100::SCATTER_DEPTH);
            let each = problem.outputs().div_ceil(h100::FILL).max(h100::BIN_USES * target(problem).span / threads);
            let block = each.div_ceil(run * depth).next_power_of_two();
            halvings(block).map(move |block| Self { threads, run, block, width, depth })
        });
        private.chain([spread, plain]).collect()
    }

    fn neighbours(self, _: &Problem) -> Vec<Sizes> {
        let Self { threads, run, block, width, depth } = self;
        let changes = Sizes::SCALINGS.into_iter().flat_map(|scale| {
            [
                Self { threads: scale(threads), ..self },
                Self { run: scale(run), ..self },
                Self { block: scale(block), ..self },
                Self { width: scale(width), ..self },
                Self { depth: scale(depth), ..self },
            ]
        });
        changes.map(Sizes::from).collect()
    }

    fn map<'a>(self, problem: &Problem<'a>) -> Option<Mapping<'a>> {
        let (Self { threads, run, block, width, depth }, target) = (self, target(problem));
        let has_room = width.is_power_of_two() && width >= threads.max(target.span);
        let can_combine = match width {
            1 => can_combine_in_target(problem),
            _ => has_room && !described(problem).adds_floats,
        };
        let walk = Walk { run, ..Walk::plain(threads) };
        let is_small = run * depth <= MAX_REGISTERS && threads.saturating_mul(block * depth) <= tile_abi::MAX_ELEMENTS;
        let mut draft = walk.draft(problem, walk.tile()).filter(|_| can_combine && is_small)?;
        let cut = Walk::cut(problem, walk.tile())?;
        let copies = if width == 1 { 0 } else { floor_power(width / target.span.max(1)).min(h100::WARP) };
        draft.tiles_per_group = threads * block * depth;
        draft.settings.set(Scattering {
            unroll: depth,
            rounds: Number::fixed_if(block == 1, block),
            copies,
            room: width,
            bin_count: Uniform(target.span),
        });
        in_one_phase(self, problem, cut, draft)
    }
}
