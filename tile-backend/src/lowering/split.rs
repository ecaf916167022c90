//! Several workgroups share each output, and their parts are then merged. For too few outputs to fill the device, and
//! for folds too long for one workgroup or one binding.
//!
//! A pass of `n` levels takes `n + 1` dispatches. Dispatch number `PHASE` is:
//!
//! ```text
//! for each tile of RUN outputs, on LANES threads in each of PARTS workgroups
//!     for each level before PHASE
//!         merge the parts that its dispatch saved, and combine the lanes
//!     if there is a level PHASE
//!         fold this part's rounds, combine the lanes, and save the part
//!     else
//!         store
//! ```
//!
//! A plain reduction with few parts takes one. The last workgroup to hand in its part takes all, combines the lanes again,
//! and stores.

use super::{Lower, Sizes};
use crate::launch::Subgroups;
use crate::launch::arrivals::Arriving;
use crate::launch::parts::{self, MAX_PARTS, Merging, merging};
use crate::launch::walk::Walk;
use crate::launch::{Cut, Mapping, Phase, Problem, Scratch, share_rule, walk_rule};
use crate::numbers::Number;
use tile_abi::{Lowering, MAX_RANK, Pass};

sizes! {
    pub struct Split {
        threads,
        run,
        chunk,
        lanes,
        /// The workgroups that share an output.
        parts,
    }
}

numbers! {
    struct Numbers {
        /// The level that this dispatch walks.
        phase: usize,
    }
}

impl Lower for Split {
    const NAME: &str = "split";
    const LOWERING: Lowering = Lowering::Split;
    const SUBGROUPS: Subgroups = Subgroups::Shuffle;

    fn applies(pass: &Pass) -> bool {
        !pass.levels.is_empty()
    }

    #[cfg(feature = "write")]
    fn write(b: &mut crate::loops::Builder, w: crate::write::Writer) {
        text::module(b, w.peeling());
    }

    fn candidates(problem: &Problem) -> Vec<Self> {
        let with_more_parts = |Walk { threads, run, chunk, lanes, parts }| {
            let doublings = 0..=MAX_PARTS.ilog2() + 1;
            doublings.map(move |doubled| Self { threads, run, chunk, lanes, parts: (parts << doubled).min(MAX_PARTS) })
        };
        walk_rule::fallbacks(share_rule::shared(problem, true), true).flat_map(with_more_parts).collect()
    }

    fn neighbours(self, problem: &Problem) -> Vec<Sizes> {
        walk_rule::neighbours(problem, self.into())
    }

    fn map<'a>(self, problem: &Problem<'a>) -> Option<Mapping<'a>> {
        let Self { threads, run, chunk, lanes, parts } = self;
        let walk = Walk { threads, run, chunk, lanes, parts };
        let mut grains = Cut { outputs: walk.tile(), taps: [1; MAX_RANK] };
        grains.taps[0] = chunk;
        let (cut, all_parts) = parts::cut(problem, grains, parts)?;

        let last = problem.pass.levels.len();
        let phase = |phase, arriving| match phase == last && !problem.pass.stores_elements() {
            true => {
                self::phase(problem, &cut, merging(problem, threads, all_parts), (phase, false), all_parts, arriving)
            }
            false => self::phase(problem, &cut, walk, (phase, true), all_parts, arriving),
        };
        let (phases, scratch) = match Arriving::new(problem, &cut, walk).and_then(|arriving| phase(0, arriving)) {
            Some(only) => (vec![only], Scratch::Zeros),
            None => {
                let phases = (0..=last).map(|number| phase(number, Arriving::NEVER)).collect::<Option<_>>()?;
                (phases, Scratch::Words(parts::scratch_words(problem, &cut, all_parts)))
            }
        };
        let scratch = Some(scratch);
        Some(Mapping { lowering: Self::LOWERING, sizes: self.into(), cut, phases, scratch, rearranged: None })
    }
}

fn phase<'a>(
    problem: &Problem<'a>,
    cut: &Cut,
    walk: Walk,
    (phase, walks): (usize, bool),
    parts: usize,
    arriving: Arriving,
) -> Option<Phase<'a>> {
    let mut draft = walk.draft(problem, walk.tile())?;
    // The parts of outputs are saved by their numbers, so only a fold's rows can be moved.
    if problem.pass.stores_elements() {
        draft.peel_stores(problem);
    }
    draft.peel_loads(problem);
    (draft.walks, draft.piece_numbers) = (walks, parts::set);
    draft.settings.set(match walks {
        true => walk.steps(problem, cut, &draft, false)?,
        false => walk.single_steps(problem, Number::fixed(1)),
    });
    walk.share_lanes(problem, &mut draft, problem.limits.subgroup);
    draft.settings.set(Numbers { phase });
    draft.settings.set(arriving);
    draft.settings.set(Merging::of(if phase == 0 { 1 } else { parts }, walk.lanes));
    draft.finish(problem, Split::NAME)
}

#[cfg(feature = "write")]
mod text {
    use super::Numbers;
    use crate::launch::arrivals::Arriving;
    use crate::launch::parts::Parts;
    use crate::loops::{Builder, Expr, Type};
    use crate::write::{Meeting, Saved, Share, Team, Walk, Writer};

    pub fn module(b: &mut Builder, w: Writer) {
        let team = Team::new(b, w);
        let part = b.bind("part", Type::I32.of([team.workgroup_id.member("z")]));
        let may_meet = w.levels.len() == 1 && w.elements.is_empty() && !w.checks_turns;
        let meeting = may_meet.then(|| Meeting::new(b, w, &team));
        let saved = Saved::new(b, w, &team, may_meet);
        let meets = Expr::from(may_meet).and(Arriving::meetings().gt(0));
        let stores = b.var("stores", part.eq(0).and(Parts::first_part().eq(0)));

        // Parts go through a whole tensor together, so they start on what the launch that made or read it left in the cache.
        let share = Share { part, parts: Parts::piece_parts(), starts_backwards: true, ..team.share };
        let mut walk = Walk::new(b, w, team.place, share);
        walk.each_level(b, |b, walk, index, level, totals| {
            let is_walked = Numbers::phase().eq(Expr::count(index));
            let is_merged = Numbers::phase().gt(Expr::count(index));
            b.when(is_walked, |b| walk.fold(b, level, totals));
            b.when(is_merged, |b| saved.merge(b, index, totals));
            let stages = if may_meet { Arriving::meetings() + 1 } else { 1.into() };
            b.each("stage", stages, |b, stage| {
                if let Some(meeting) = &meeting {
                    b.when(stage.gt(0), |b| {
                        let is_last = meeting.attend(b, totals, part);
                        b.assign(stores, is_last);
                    });
                }
                team.combine(b, w, index, totals, walk.is_needed_by_all(index));
            });
            b.when(is_walked.and(!meets), |b| {
                saved.save(b, index, totals, Parts::first_part() + part);
                b.stop();
            });
        });
        b.when(Numbers::phase().eq(Expr::count(w.levels.len())).or(meets), |b| {
            walk.finish(b, team.share.lane.eq(0).and(stores));
        });
    }
}
