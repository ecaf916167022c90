//! Several workgroups share each output, and a later dispatch merges their parts. For too few outputs to fill the
//! device, and for folds too long for one workgroup or one binding.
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

use super::{Lower, Sizes};
use crate::launch::Subgroups;
use crate::launch::walk::Walk;
use crate::launch::{Cut, Mapping, Phase, Piece, Problem, h100, walk_rule};
use crate::numbers::{Number, Settings, Uniform};
use tile_abi::{Lowering, MAX_ELEMENTS, MAX_RANK, Pass};

/// What every device takes along a dimension of a dispatch.
const MAX_PARTS: usize = 65_535;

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
        /// The parts that a lane merges, in rounds of unrolled loads.
        merge_rounds: usize,
        merges: usize,
    }
}

numbers! {
    /// Where the parts are.
    struct Parts {
        /// Those that earlier pieces of the fold made, and those of all pieces.
        first_part: Number,
        part_count: Uniform,
        /// The outputs of this piece of the grid.
        output_count: Uniform,
    }
}

numbers! {
    struct Numbering {
        /// How far apart the outputs of a piece are numbered along an axis.
        apart_in_piece: Number,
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
        text::module(b, w);
    }

    fn candidates(problem: &Problem) -> Vec<Self> {
        let with_more_parts = |Walk { threads, run, chunk, lanes, parts }| {
            let doublings = 0..=MAX_PARTS.ilog2() + 1;
            doublings.map(move |doubled| Self { threads, run, chunk, lanes, parts: (parts << doubled).min(MAX_PARTS) })
        };
        walk_rule::fallbacks(walk_rule::shared(problem, true), true).flat_map(with_more_parts).collect()
    }

    fn neighbours(self, problem: &Problem) -> Vec<Sizes> {
        walk_rule::neighbours(problem, self.into())
    }

    fn map<'a>(self, problem: &Problem<'a>) -> Option<Mapping<'a>> {
        let (Self { threads, run, chunk, lanes, parts }, limits) = (self, problem.limits);
        if parts > limits.max_groups || problem.pass.buffers() >= limits.storage_buffers {
            return None;
        }
        let walk = Walk { threads, run, chunk, lanes, parts };
        let mut grains = Cut { outputs: walk.tile(), taps: [1; MAX_RANK] };
        grains.taps[0] = chunk;
        let all_parts = parts * Cut::new(problem, grains, MAX_ELEMENTS)?.fold_pieces(problem);
        let cut = Cut::new(problem, grains, limits.scratch_words() / all_parts / problem.words())?;

        let last = problem.pass.levels.len();
        let phase = |phase| match phase == last && !problem.stores_elements() {
            true => self::phase(problem, &cut, merging(problem, threads, all_parts), (phase, false), all_parts),
            false => self::phase(problem, &cut, walk, (phase, true), all_parts),
        };
        let phases = (0..=last).map(phase).collect::<Option<_>>()?;
        let scratch_words = problem.words() * all_parts * cut.outputs.iter().product::<usize>();
        Some(Mapping { lowering: Self::LOWERING, sizes: self.into(), cut, phases, scratch_words, rearranged: None })
    }
}

/// For a last dispatch that only merges.
fn merging(problem: &Problem, threads: usize, parts: usize) -> Walk {
    let threads = threads.min(h100::THREADS);
    let each = if problem.outputs() > h100::MANY_OUTPUTS { h100::MANY_MERGES } else { h100::FEW_MERGES };
    Walk { lanes: parts.div_ceil(each).next_power_of_two().min(threads), ..Walk::plain(threads) }
}

fn phase<'a>(
    problem: &Problem<'a>,
    cut: &Cut,
    walk: Walk,
    (phase, walks): (usize, bool),
    parts: usize,
) -> Option<Phase<'a>> {
    let mut draft = walk.draft(problem, walk.tile())?;
    (draft.walks, draft.piece_numbers) = (walks, set_parts);
    draft.settings.set(match walks {
        true => walk.steps(problem, cut, &draft, false)?,
        false => walk.single_steps(problem, Number::fixed(1)),
    });
    walk.share_lanes(problem, &mut draft);
    let each = if phase == 0 { 1 } else { parts.div_ceil(walk.lanes).next_power_of_two() };
    let merges = each.min(h100::MERGES_IN_FLIGHT);
    draft.settings.set(Numbers { phase, merge_rounds: each / merges, merges });
    draft.finish(problem, Split::NAME)
}

fn set_parts(settings: &mut Settings, problem: &Problem, mapping: &Mapping, piece: &Piece) {
    let (parts, folds) = (mapping.sizes.parts, mapping.cut.fold_pieces(problem));
    let inside = |axis: usize| piece.outputs[..axis].iter().map(ExactSizeIterator::len).product();
    settings.set(Parts {
        first_part: Number::fixed_if(folds == 1, piece.index * parts),
        part_count: Uniform(folds * parts),
        output_count: Uniform(inside(piece.outputs.len())),
    });
    settings.set_axes(
        (0..piece.outputs.len()).map(|axis| Numbering { apart_in_piece: Number::fixed_if(axis == 0, inside(axis)) }),
    );
}

#[cfg(feature = "write")]
mod text {
    use super::{Numbering, Numbers, Parts};
    use crate::layout::{Axis, Thread};
    use crate::loops::{Builder, Expr, Type, select};
    use crate::write::{Share, Team, Totals, Walk, Writer};

    pub fn module(b: &mut Builder, w: Writer) {
        let team = Team::new(b, w);
        let part = b.bind("part", Type::I32.of([team.workgroup_id.member("z")]));
        let first_output = b.var("first_output", 0);
        b.each("axis", Thread::rank(), |b, axis| {
            let index = team.place.output.at(axis) - Axis::origin().along(axis);
            b.update(first_output, "+", index * Numbering::apart_in_piece().along(axis));
        });
        let memory = b.storage("parts", w.resources.bindings.len() + 1, Type::U32, true);
        let saved = Saved { w, team: &team, memory, first_output };

        let mut walk = Walk::new(b, w, team.place, Share { part, ..team.share });
        walk.each_level(b, |b, walk, index, level, totals| {
            let is_walked = Numbers::phase().eq(Expr::count(index));
            let is_merged = Numbers::phase().gt(Expr::count(index));
            b.when(is_walked, |b| walk.fold(b, level, totals));
            b.when(is_merged, |b| saved.merge(b, index, totals));
            team.combine(b, w, index, totals, walk.is_needed_by_all(index));
            b.when(is_walked, |b| {
                saved.save(b, index, totals, Parts::first_part() + part);
                b.stop();
            });
        });
        b.when(Numbers::phase().eq(Expr::count(w.levels.len())), |b| {
            walk.finish(b, team.share.lane.eq(0).and(part.eq(0)).and(Parts::first_part().eq(0)));
        });
    }

    /// The parts of each level, one level after another.
    struct Saved<'a> {
        w: Writer<'a>,
        team: &'a Team,
        memory: Expr,
        /// The number of the thread's first output in the piece.
        first_output: Expr,
    }

    impl Saved<'_> {
        fn first_word(&self, level: usize, part: Expr, r: Expr) -> Expr {
            let before = Expr::count(self.w.levels[..level].iter().map(|level| level.words()).sum());
            let words = Expr::count(self.w.levels[level].words());
            (before * Parts::part_count() + part * words) * Parts::output_count() + (self.first_output + r) * words
        }

        fn has_output(&self, r: Expr) -> Expr {
            let place = self.team.place;
            place
                .live
                .and(Thread::tail().and(Thread::run().gt(1)).implies(r.lt(Axis::end().along(0) - place.output.at(0))))
        }

        fn save(&self, b: &mut Builder, index: usize, totals: &Totals, part: Expr) {
            b.each("r", Thread::run(), |b, r| {
                b.when(self.team.share.lane.eq(0).and(self.has_output(r)), |b| {
                    let first = b.bind("first_word", self.first_word(index, part, r));
                    for (word, value) in self.w.levels[index].pack(b, self.w, &totals.at(r)).into_iter().enumerate() {
                        b.assign(self.memory.at(first + Expr::count(word)), value);
                    }
                });
            });
        }

        /// Combines this lane's share of the parts.
        fn merge(&self, b: &mut Builder, index: usize, totals: &Totals) {
            let (level, Share { lanes, lane, .. }) = (&self.w.levels[index], self.team.share);
            b.repeat("round", Numbers::merge_rounds(), |b, round| {
                b.each("i", Numbers::merges(), |b, i| {
                    let part = b.bind("merged", (round * Numbers::merges() + i) * lanes + lane);
                    b.each("r", Thread::run(), |b, r| {
                        b.comment("With no branch round them, the loads are all in flight at once.");
                        let exists = b.bind("exists", part.lt(Parts::part_count()).and(self.has_output(r)));
                        let first = b.bind("first_word", select(exists, self.first_word(index, part, r), 0));
                        let word = |word| b.bind("word", self.memory.at(first + Expr::count(word)));
                        let words: Vec<_> = (0..level.words()).map(word).collect();
                        let other = level.unpack(b, self.w, &words);
                        b.when(exists, |b| level.add(b, self.w, &totals.at(r), &other));
                    });
                });
            });
        }
    }
}
