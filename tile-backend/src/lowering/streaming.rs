//! A workgroup takes a block of queries through the keys, and keeps only the running maximum and sums of their softmax.
//! For attention.
//!
//! ```text
//! for each block of HEIGHT × WIDTH outputs, in each of PARTS workgroups
//!     for each BLOCK keys of this part that the mask does not remove
//!         scores = the author's function of the contraction of queries and keys
//!         raise each row's top to its greatest score, and scale its totals down to match
//!         put weights = exp(scores - top) into workgroup memory, and add them to each row's sum
//!         totals += the contraction of weights and values
//!     merge the parts, in a second dispatch
//!     store
//! ```

use super::{Lower, Sizes};
use crate::launch::blocks::{Block, Blocks, MAX_PRODUCTS};
use crate::launch::sides::{QUAD, Side, Sides};
use crate::launch::{MAX_REGISTERS, Mapping, Problem, h100, halvings};
use crate::numbers::Uniform;
use tile_abi::{Lowering, Pass};

sizes! {
    pub struct Streaming {
        threads,
        parts,
        /// The keys that are taken together.
        block,
        /// A thread's queries.
        rows,
        width,
        height,
        depth,
    }
}

numbers! {
    struct Numbers {
        /// A thread's share of a block of keys.
        own_keys: usize,
        /// The rounds of the first contraction, and of the second.
        score_rounds: Uniform,
        value_rounds: usize,
        /// The cells from one key's weights to the next's.
        weight_pitch: usize,
    }
}

/// The factors, as `Contraction` lists them.
const SCORES: usize = 0;
const VALUES: usize = 1;
const QUERIES: usize = 2;
const KEYS: usize = 3;

impl Streaming {
    /// With so many threads `across` a row. Only `parts` follows the number of keys, so lengths share their pipelines.
    fn sized(sides: &Sides, shape @ [height, width]: [usize; 2], across: usize) -> Self {
        let (rows, block) = (QUAD << usize::from(height >= h100::STREAM_ROWS), QUAD * across);
        let (threads, rounds) = (height / rows * across, sides.length(Side::Depth).div_ceil(block));
        let sharing = if sides.is_small() { 1 } else { h100::STREAM_FILL / (sides.blocks(shape) * threads) };
        let parts = sharing.min(rounds).max(rounds.div_ceil(h100::PART_ROUNDS));
        let depth = if sides.is_small() { h100::SMALL_UNROLL } else { h100::LANE_LINES }.min(block);
        Self { threads, parts, block, rows, width, height, depth }
    }
}

impl Lower for Streaming {
    const NAME: &str = "streaming";
    const LOWERING: Lowering = Lowering::Streaming;

    fn applies(pass: &Pass) -> bool {
        pass.streams()
    }

    #[cfg(feature = "write")]
    fn write(b: &mut crate::loops::Builder, w: crate::write::Writer) {
        text::module(b, w);
    }

    fn candidates(problem: &Problem) -> Vec<Self> {
        let Some(sides) = Sides::of(problem) else { return Vec::new() };
        let covering =
            |side: Side, least: usize, most: usize| sides.length(side).next_power_of_two().clamp(least, most);
        let (widest, tallest) = match sides.is_small() {
            true => (h100::SMALLEST_BLOCK, h100::SMALLEST_BLOCK),
            false => {
                let widest = covering(Side::Columns, h100::NARROWEST_STREAM, h100::WIDEST_STREAM);
                (widest, widest.max(h100::STREAM_ROWS))
            }
        };
        let mut candidates = Vec::new();
        for width in halvings(widest).take_while(|&width| width >= QUAD) {
            for height in halvings(covering(Side::Rows, QUAD, tallest)).take_while(|&height| height >= QUAD) {
                let across =
                    (width / QUAD).min(if height < h100::SMALLEST_BLOCK { h100::WARP } else { h100::STREAM_ACROSS });
                candidates
                    .extend([across, across.div_ceil(2)].map(|across| Self::sized(&sides, [height, width], across)));
            }
        }
        candidates
    }

    fn neighbours(self, _: &Problem) -> Vec<Sizes> {
        let Self { threads, parts, block, rows, width, height, depth } = self;
        let [double, halve] = Sizes::SCALINGS;
        let changes = [(double, halve), (halve, double)].into_iter().flat_map(|(scale, inverse)| {
            [
                Self { depth: scale(depth), ..self },
                Self { parts: scale(parts), ..self },
                Self { block: scale(block), ..self },
                Self { width: scale(width), ..self },
                Self { block: scale(block), threads: scale(threads), ..self },
                Self { height: scale(height), threads: scale(threads), ..self },
                Self { height: scale(height), block: inverse(block), ..self },
                Self { rows: scale(rows), threads: inverse(threads), ..self },
            ]
        });
        changes.map(Sizes::from).collect()
    }

    fn map<'a>(self, problem: &Problem<'a>) -> Option<Mapping<'a>> {
        let Self { threads, parts, block, rows, width, height, depth } = self;
        let are_powers = [threads, block, rows, width, height, depth].iter().all(|size| size.is_power_of_two());
        if !are_powers || !(QUAD..=height).contains(&rows) || depth > block {
            return None;
        }
        let down = height / rows;
        let across = Some(threads / down).filter(|across| (1..=block.min(width) / QUAD).contains(across))?;
        let (own_keys, columns) = (block / across, width / across);
        let is_small =
            rows * (own_keys + columns) <= MAX_REGISTERS && depth * rows * own_keys.max(columns) <= MAX_PRODUCTS;
        let sides = Sides::of(problem).filter(|_| is_small)?;
        let [keys, inner] = [Side::Depth, Side::Inner].map(|side| sides.length(side));

        // The panels of the first contraction are done with before the weights take their place.
        let (mut blocks, overruns) = (Blocks::new(sides, threads, [height, width]), !inner.is_multiple_of(depth));
        let queries = blocks.panel(QUERIES, [Side::Rows, Side::Inner], [height, depth], 0, overruns)?;
        let first = blocks.panel(KEYS, [Side::Depth, Side::Inner], [block, depth], queries.end(), overruns)?.end();
        blocks.patch(SCORES, [Side::Rows, Side::Depth], QUAD, true);
        let weight_pitch = (height / QUAD) | 1;
        let second =
            blocks.panel(VALUES, [Side::Columns, Side::Depth], [width, depth], block * weight_pitch, true)?.end();
        let score_rounds = Uniform(inner.div_ceil(depth));
        blocks.set("", Numbers { own_keys, score_rounds, value_rounds: block / depth, weight_pitch });
        let block = Block {
            down,
            across,
            rows,
            columns,
            cells: first.max(second),
            round_count: Uniform(keys.div_ceil(block * parts)),
            part_count: Uniform(parts),
            saves: false,
            merges: false,
        };
        blocks.mapping((Self::LOWERING, Self::NAME), self.into(), block, rows * (columns + 2))
    }
}

#[cfg(feature = "write")]
mod text {
    use super::{KEYS, Numbers, QUERIES, SCORES, VALUES};
    use crate::ir::Type;
    use crate::launch::blocks::{Block, Length, Panel};
    use crate::launch::sides::Side;
    use crate::layout::Thread;
    use crate::loops::{self, Builder, Expr, call, select};
    use crate::write::{Lines, Strip, Workgroup, Writer, bitcast, constant, floats, index_type, moved};

    /// What a thread keeps of its rows. A row's greatest score is an integer key, and its sum is of this thread's keys.
    #[derive(Clone, Copy)]
    struct Running<'a> {
        group: Workgroup<'a>,
        greatest: Expr,
        sums: Expr,
        totals: Expr,
    }

    pub fn module(b: &mut Builder, w: Writer) {
        let group = Workgroup::new(b, w, [Side::Columns, Side::Batch, Side::Rows]);
        let greatest = b.var("greatest", loops::Type::I32.array(Block::rows()).zero());
        b.each("i", Block::rows(), |b, i| b.assign(greatest.at(i), constant(Type::I32, i32::MIN.into())));
        let (sums, totals) = (floats(b, "sums", Block::rows()), floats(b, "totals", Block::rows() * Block::columns()));
        let running = Running { group, greatest, sums, totals };

        b.branch(
            Block::merges(),
            |b| b.repeat("merged", Block::part_count(), |b, part| running.merge(b, part)),
            |b| {
                b.repeat("turn", Block::round_count(), |b, turn| {
                    b.comment("The parts take turns, so that a causal mask leaves each as much to do.");
                    let block = Numbers::own_keys() * Block::across();
                    let first = b.bind("first_key", (turn * Block::part_count() + group.part) * block);
                    let keys = Strip { first, length: Numbers::own_keys(), ..group.columns };
                    let is_removed = is_removed(b, group, first);
                    b.when(first.lt(Length::count().of(Side::Depth.name())).and(!is_removed), |b| {
                        running.take(b, keys)
                    });
                });
            },
        );
        b.when(Block::saves(), |b| {
            running.save(b);
            b.stop();
        });

        running.across_threads(b, sums, Type::F32, |a, b| a + b);
        let weighted = w.stream.as_ref().map(|stream| stream.weighted);
        b.each("i", Block::rows(), |b, i| {
            group.store_row(b, i, |level, field, j| match level {
                0 => greatest.at(i),
                _ if Some(w.levels[level].fields[field].0) == weighted => totals.at(i * Block::columns() + j),
                _ => sums.at(i),
            });
        });
    }

    /// What is taken from a row's scores. It is finite, so that a score of minus infinity always has a weight of 0.
    fn top(greatest: Expr) -> Expr {
        call("maximum", [call("value_of", [greatest, true.into()]), constant(Type::F32, f32::MIN.to_bits().into())])
    }

    impl Running<'_> {
        fn take(self, b: &mut Builder, keys: Strip) {
            let (group, factors) = (self.group, &self.group.w.factors);
            let scores = self.scores(b, keys);
            let score = |i: Expr, j: Expr| scores.at(i * keys.length + j);

            let raised = b.var("raised", self.greatest);
            b.each("i", Block::rows(), |b, i| {
                b.each("j", keys.length, |b, j| {
                    b.assign(raised.at(i), call("max", [raised.at(i), call("key_of", [score(i, j), true.into()])]));
                });
            });
            self.across_threads(b, raised, Type::I32, |a, b| call("max", [a, b]));
            b.each("i", Block::rows(), |b, i| {
                let top = self.raise(b, i, raised.at(i));
                b.each("j", keys.length, |b, j| {
                    b.assign(score(i, j), call("exp", [score(i, j) - top]));
                    b.update(self.sums.at(i), "+", score(i, j));
                });
            });

            let weights = Lines { first: 0.into(), pitch: Numbers::weight_pitch(), skips: false.into() };
            b.each("j", keys.length, |b, j| {
                let line = weights.from(Strip { first: 0.into(), ..keys }.position(j));
                b.each("q", Block::rows() / 4, |b, q| {
                    group.write(b, line.first + group.rows.quad(q), |e| score(q * 4 + e, j));
                });
            });
            let (values, lines) = (factors[VALUES], factors[VALUES].number(Panel::lines));
            group.each_round(b, &[(values, group.columns.first)], [keys.first, Numbers::value_rounds()], |b, round| {
                let panels = [(group.rows, weights.from(round * lines)), (group.columns, Lines::of(values.name))];
                group.multiply(b, self.totals, panels, lines);
            });
        }

        fn scores(self, b: &mut Builder, keys: Strip) -> Expr {
            let (group, factors) = (self.group, &self.group.w.factors);
            let scores = floats(b, "scores", Block::rows() * keys.length);
            let staged = [(factors[QUERIES], group.rows.first), (factors[KEYS], keys.first)];
            group.each_round(b, &staged, [0.into(), Numbers::score_rounds()], |b, _| {
                let panels = [(group.rows, Lines::of(staged[0].0.name)), (keys, Lines::of(staged[1].0.name))];
                group.multiply(b, scores, panels, staged[0].0.number(Panel::lines));
            });
            b.each("i", Block::rows() / 4, |b, i| {
                b.each("j", keys.length / 4, |b, j| {
                    let score = |n: Expr| scores.at((i * 4 + n % 4) * keys.length + j * 4 + n / 4);
                    let patch = b.var("products", factors[SCORES].patch_type().zero());
                    b.each("n", 16.into(), |b, n| b.assign(patch.at(n), bitcast(Type::U32, score(n))));
                    let corner = [group.batch, group.rows.position(i * 4), keys.position(j * 4)];
                    let changed = factors[SCORES].patch(b, group.w, corner, Some(patch));
                    b.assign(patch, changed);
                    b.each("n", 16.into(), |b, n| b.assign(score(n), bitcast(Type::F32, patch.at(n))));
                });
            });
            scores
        }

        /// Gives row `i` a new greatest score, and returns its top.
        fn raise(self, b: &mut Builder, i: Expr, greatest: Expr) -> Expr {
            let new = b.bind("top", top(greatest));
            let factor = b.bind("factor", call("exp", [top(self.greatest.at(i)) - new]));
            b.assign(self.greatest.at(i), greatest);
            b.update(self.sums.at(i), "*", factor);
            b.each("j", Block::columns(), |b, j| b.update(self.totals.at(i * Block::columns() + j), "*", factor));
            new
        }

        /// Combines a value for each row among all the threads that have the row.
        fn across_threads(self, b: &mut Builder, values: Expr, ty: Type, combine: fn(Expr, Expr) -> Expr) {
            let (group, quads) = (self.group, Block::rows() / 4);
            let cell = |thread: Expr, q: Expr| group.rows.quad(q) + thread * Numbers::weight_pitch();
            b.each("q", quads, |b, q| group.write(b, cell(group.columns.thread, q), |e| values.at(q * 4 + e)));
            b.barrier();
            b.each("other", Block::across(), |b, other| {
                b.each("q", quads, |b, q| {
                    group.read(b, cell(other, q), ty, |b, e, value| {
                        let own = values.at(q * 4 + e);
                        b.assign(own, select(other.eq(0), value, combine(own, value)));
                    });
                });
            });
            b.barrier();
        }

        /// A row is saved as its totals, its sum and its greatest score.
        fn saved(self, b: &mut Builder, part: Expr, i: Expr, word: Expr) -> Expr {
            let words = Block::columns() + 2;
            self.group.saved(b, part, [i * words + word, Block::rows() * words])
        }

        /// The floats of row `i`, each with its word.
        fn each_float(self, b: &mut Builder, i: Expr, body: impl Fn(&mut Builder, Expr, Expr)) {
            b.each("j", Block::columns(), |b, j| body(b, self.totals.at(i * Block::columns() + j), j));
            body(b, self.sums.at(i), Block::columns());
        }

        fn save(self, b: &mut Builder) {
            b.each("i", Block::rows(), |b, i| {
                let save = |b: &mut Builder, value: Expr, word: Expr| {
                    let saved = self.saved(b, self.group.part, i, word);
                    b.assign(saved, bitcast(Type::U32, value));
                };
                self.each_float(b, i, save);
                save(b, self.greatest.at(i), Block::columns() + 1);
            });
        }

        fn merge(self, b: &mut Builder, part: Expr) {
            b.each("i", Block::rows(), |b, i| {
                let other = self.saved(b, part, i, Block::columns() + 1);
                let other = b.bind("other", bitcast(Type::I32, other));
                let greatest = b.bind("raised", call("max", [self.greatest.at(i), other]));
                let new = self.raise(b, i, greatest);
                let factor = b.bind("other_factor", call("exp", [top(other) - new]));
                self.each_float(b, i, |b, value, word| {
                    let saved = self.saved(b, part, i, word);
                    b.update(value, "+", bitcast(Type::F32, saved) * factor);
                });
            });
        }
    }

    /// Whether the mask is sure to remove a block of keys for all of the workgroup's rows.
    fn is_removed(b: &mut Builder, group: Workgroup, first_key: Expr) -> Expr {
        let (w, removal) = (group.w, &group.w.stream.as_ref().expect("the pass streams").removal);
        if w.graph.as_constant(removal.is_removed) == Some(0) {
            return false.into();
        }
        b.function("is_removed", Some(loops::Type::BOOL), |b| {
            let batch = b.parameter("batch", index_type());
            let corners = ["least", "greatest"].map(|name| b.var(name, batch));
            let lengths = [Block::down() * Block::rows(), Block::across() * Numbers::own_keys()];
            for (side, length) in [Side::Rows, Side::Depth].into_iter().zip(lengths) {
                let first = b.parameter(&format!("first_{}", side.name()), loops::Type::I32);
                widen(b, corners, side, [first, first + length]);
            }
            let bounds = removal.coordinates.iter().flat_map(|&id| corners.map(|corner| (id, corner)));
            let bounds: Vec<_> = bounds.map(|(id, corner)| w.coordinate(b, id, corner)).collect();
            let is_removed = w.apply(b, &[removal.is_removed], &bounds)[0];
            b.give(is_removed);
        });
        call("is_removed", [group.batch, group.rows.first, first_key])
    }

    /// Moves two corners so that all the indices of a range along a side lie between them.
    fn widen(b: &mut Builder, [least, greatest]: [Expr; 2], side: Side, [start, end]: [Expr; 2]) {
        let count = Length::count().of(side.name());
        let positions = [("first", start), ("last", call("min", [end, count]) - 1), ("highest", count - 1)];
        let [first, last, highest] = positions.map(|(name, position)| {
            let index = moved(b, index_type().zero(), side, position, 0);
            b.var(name, index)
        });
        let wraps = b.var("wraps", false);
        b.each("step", Thread::rank(), |b, step| {
            let axis = b.bind("axis", Thread::rank() - 1 - step);
            b.update(least.at(axis), "+", select(wraps, 0, first.at(axis)));
            b.update(greatest.at(axis), "+", select(wraps, highest.at(axis), last.at(axis)));
            b.assign(wraps, wraps.or(!first.at(axis).eq(last.at(axis))));
        });
    }
}
