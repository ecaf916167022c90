//! Attention on halves, in matrix units. Each subgroup takes a fragment's height of queries through the keys.
//!
//! ```text
//! for each block of HEIGHT × WIDTH outputs, in each of PARTS workgroups
//!     load the queries into fragments
//!     for each BLOCK keys of this part that the mask does not remove
//!         put the keys and the values into workgroup memory, and multiply the queries by the keys
//!         for each CHUNK of those keys
//!             scores = the author's function of the products, which each thread reads some of
//!             if a score is far above its row's top, raise the tops and scale the totals down to match
//!             totals += exp(scores - top), as halves, × the values
//!     store
//! ```

use super::{Lower, Sizes};
use crate::launch::blocks::Blocks;
use crate::launch::fragments::{Fragments, PADDING};
use crate::launch::sides::{QUAD, Side, Sides};
use crate::launch::{MAX_REGISTERS, Mapping, Problem, Subgroups, h100, halvings};
use tile_abi::{Lowering, Pass};

sizes! {
    pub struct MatrixStreaming {
        threads,
        /// The keys that are weighed together, and those that are staged together.
        chunk,
        block,
        parts,
        width,
        height,
        fragment,
    }
}

numbers! {
    struct Numbers {
        /// These count fragments: of a query, of as much of it as is staged at once, of a value, of a block and of a chunk.
        inner: usize,
        staged_inner: usize,
        columns: usize,
        keys: usize,
        weighed: usize,
        /// The threads that share a row, and the shuffles that join them.
        across: usize,
        shuffles: usize,
        /// The vectors from one row of a chunk to the next, the first of the weights, and all the vectors of halves.
        pitch: usize,
        first_weight: usize,
        cells: usize,
        /// Whether all subgroups must pass the same barriers.
        always_rescales: bool,
    }
}

impl Lower for MatrixStreaming {
    const NAME: &str = "matrix streaming";
    const LOWERING: Lowering = Lowering::Streaming;
    const SUBGROUPS: Subgroups = Subgroups::Multiply;

    fn applies(pass: &Pass) -> bool {
        pass.streams() && pass.contraction.as_ref().is_some_and(|contraction| contraction.half_types.is_some())
    }

    #[cfg(feature = "write")]
    fn write(b: &mut crate::loops::Builder, w: crate::write::Writer) {
        text::module(b, w);
    }

    fn candidates(problem: &Problem) -> Vec<Self> {
        let Some(sides) = Sides::of(problem).filter(|sides| !sides.is_thin()) else { return Vec::new() };
        let Some(Fragments { fragment, subgroup, .. }) = Fragments::of(&sides) else { return Vec::new() };
        let [tallest, width] =
            [Side::Rows, Side::Columns].map(|it| sides.covering(it, [fragment, h100::STREAM_FRAGMENTS * fragment]));
        let is_crowded = |&height: &usize| height < tallest || sides.blocks([height, width]) >= h100::MULTIPROCESSORS;
        let heights = halvings(tallest).filter(is_crowded).take_while(|&height| height >= fragment).chain([fragment]);
        let sized = |height: usize, [block, chunk]: [usize; 2]| {
            let (threads, rounds) = (height / fragment * subgroup, sides.length(Side::Depth).div_ceil(block));
            let parts = sides.parts_of_keys([height, width], threads, rounds);
            Self { threads, chunk, block, parts, width, height, fragment }
        };
        heights.flat_map(|height| h100::STREAM_KEYS.map(|keys| sized(height, keys.map(|it| it * fragment)))).collect()
    }

    fn neighbours(self, _: &Problem) -> Vec<Sizes> {
        let Self { threads, chunk, block, parts, width, height, .. } = self;
        let changes = Sizes::SCALINGS.into_iter().flat_map(|scale| {
            [
                Self { chunk: scale(chunk), ..self },
                Self { block: scale(block), ..self },
                Self { chunk: scale(chunk), block: scale(block), ..self },
                Self { parts: scale(parts), ..self },
                Self { width: scale(width), ..self },
                Self { height: scale(height), threads: scale(threads), ..self },
            ]
        });
        changes.map(Sizes::from).collect()
    }

    fn map<'a>(self, problem: &Problem<'a>) -> Option<Mapping<'a>> {
        let Self { threads, chunk, block, width, height, fragment, .. } = self;
        let sides = Sides::of(problem)?;
        let fragments = Fragments::of(&sides).filter(|fragments| fragments.fragment == fragment)?;
        let inner = sides.length(Side::Inner).div_ceil(fragment).max(1);
        let (columns, across) =
            (sides.length(Side::Columns).min(width).div_ceil(fragment), fragments.subgroup / fragment);
        let fits = [chunk, block, width, height].iter().all(|it| it.is_power_of_two() && *it >= fragment)
            && (chunk <= block && threads == height * across)
            && (inner * fragment / 2 + columns * fragment + block) / across <= MAX_REGISTERS;
        let mut blocks = Blocks::with_fragments(sides, threads, [height, width], fragments).filter(|_| fits)?;

        let ([scores, values, queries, keys], depth) =
            (blocks.sides.streamed(fragment), inner.next_power_of_two() * fragment);
        let first_value = blocks.half_panel(keys, [block, depth], 0)?.end();
        let first_weight = blocks.half_panel(values, [width, block], first_value)?.end();
        let pitch = chunk / QUAD + PADDING;
        let cells = first_weight + height * pitch;
        // The queries pass through the same memory, before the first keys.
        let mut stage = |staged: usize| blocks.half_panel(queries, [height, staged * fragment], 0);
        let staged_inner =
            halvings(depth / fragment).find(|&it| stage(it).is_some_and(|panel| panel.end() <= cells))?;
        blocks.patch(scores, [1, QUAD]);
        let (keys, weighed, shuffles) = (block / fragment, chunk / fragment, across.ilog2() as usize);
        let always_rescales = problem.limits.joins_barriers && height > fragment;
        let numbers = Numbers {
            inner,
            staged_inner,
            columns,
            keys,
            weighed,
            across,
            shuffles,
            pitch,
            first_weight,
            cells,
            always_rescales,
        };
        blocks.set("", numbers);
        blocks.mapping((Self::LOWERING, Self::NAME), self.into(), block)
    }
}

#[cfg(feature = "write")]
mod text {
    use super::Numbers;
    use crate::ir::Type;
    use crate::launch::blocks::Block;
    use crate::launch::fragments::Fragments;
    use crate::launch::patches::{FACTORS, KEYS, QUERIES, VALUES};
    use crate::loops::{self, Builder, Expr, call};
    use crate::write::block::{Strip, Workgroup, floats};
    use crate::write::fragments::{Held, Role, Subgroup, multiply_add, packed};
    use crate::write::softmax::{Running, each_block_of_keys, end_scores, float, make_scores};
    use crate::write::{Writer, bitcast};

    /// How far a score may be above its row's top. The weight of that, 2⁸, is far from the largest half.
    const SLACK: f32 = 8.0 * std::f32::consts::LN_2;

    /// A subgroup's totals, and a thread's row of them. The row's greatest score and its sum are of this thread's keys.
    #[derive(Clone, Copy)]
    struct Rows<'a> {
        subgroup: Subgroup<'a>,
        totals: Expr,
        row: Expr,
        /// The thread's share of a chunk.
        strip: Strip,
        running: Running,
    }

    pub fn module(b: &mut Builder, w: Writer) {
        let group = Workgroup::new(b, w);
        b.branch(Block::merges(), |b| Running::merge(b, group), |b| stream(b, group));
    }

    fn stream(b: &mut Builder, group: Workgroup) {
        let (fragment, across) = (Fragments::fragment(), Numbers::across());
        let subgroup = Subgroup::new(b, group, Numbers::cells(), Numbers::pitch());
        let (queries, totals) = (queries(b, subgroup), Role::Total.zeros(b, "totals", Numbers::columns()));
        let (row, thread) =
            (b.bind("row", subgroup.lane.quotient(across)), b.bind("share", subgroup.lane.low_digit(across)));
        let strip = Strip { first: 0.into(), thread, threads: across, length: Numbers::weighed() * fragment / across };
        let rows = Rows { subgroup, totals, row, strip, running: Running(b.var("running", Running::start())) };

        let [keys, values] = [KEYS, VALUES].map(|factor| Held::new(b, group.w.factors[factor]));
        let panels = |first: Expr| [(values, [group.first_column, first]), (keys, [first, 0.into()])];
        let prefetch = |b: &mut Builder, first| subgroup.fetch(b, &panels(first), |_| {});
        each_block_of_keys(b, group, Numbers::keys() * fragment, prefetch, |b, first, next| {
            [keys, values].into_iter().for_each(|held| subgroup.stage(b, held));
            b.barrier();
            subgroup.fetch(b, &panels(next), |b| rows.take(b, queries, first));
            b.barrier();
        });
        rows.finish(b);
    }

    fn queries(b: &mut Builder, subgroup: Subgroup) -> Expr {
        let (group, fragment, staged) = (subgroup.group, Fragments::fragment(), Numbers::staged_inner());
        let (factor, rounds) = (group.w.factors[QUERIES], Numbers::inner().div_ceil(staged));
        let (held, queries) = (Held::new(b, factor), Role::Left.zeros(b, "queries", rounds * staged));
        b.each("round", rounds, |b, round| {
            subgroup.fetch(b, &[(held, [group.first_row, round * staged * fragment])], |_| {});
            subgroup.stage(b, held);
            b.barrier();
            b.each("k", staged, |b, k| {
                let query = subgroup.loaded(b, Role::Left, factor.name, [subgroup.number, k]);
                b.assign(queries.at(round * staged + k), query);
            });
            b.barrier();
        });
        queries
    }

    impl Rows<'_> {
        /// In the block.
        fn own_row(self) -> Expr {
            self.subgroup.number * Fragments::fragment() + self.row
        }

        fn floats(self, q: Expr) -> Expr {
            self.subgroup.floats(self.row, self.strip.quad(q))
        }

        /// Combines a value among the threads that share the row.
        fn across_threads(self, b: &mut Builder, value: Expr, combine: fn(Expr, Expr) -> Expr) {
            b.each("bit", Numbers::shuffles(), |b, bit| {
                let other = b.shuffle(bitcast(Type::U32, value), Expr::from(1) << loops::Type::U32.of([bit]));
                b.assign(value, combine(value, bitcast(Type::F32, other)));
            });
        }

        /// Takes the block of keys that has been staged, from key `first` on.
        fn take(self, b: &mut Builder, queries: Expr, first: Expr) {
            let (subgroup, products) = (self.subgroup, Role::Total.zeros(b, "products", Numbers::keys()));
            b.each("k", Numbers::inner(), |b, k| {
                b.each("j", Numbers::keys(), |b, j| {
                    let key = subgroup.loaded(b, Role::Right, FACTORS[KEYS], [j, k]);
                    multiply_add(b, products.at(j), [queries.at(k), key]);
                });
            });
            b.each("c", Numbers::keys() / Numbers::weighed(), |b, c| {
                let chunk = b.bind("chunk", c * Numbers::weighed());
                subgroup.spill(b, Numbers::weighed(), |f| products.at(chunk + f));
                self.weigh(b, first + chunk * Fragments::fragment());
                self.add_values(b, chunk);
            });
        }

        /// Turns the products in the subgroup's floats, which are of the keys from `first` on, into its weights.
        fn weigh(self, b: &mut Builder, first: Expr) {
            let (Self { subgroup, running, .. }, keys) = (self, Strip { first, ..self.strip });
            let scores = floats(b, "scores", keys.length);
            b.each("q", keys.length / 4, |b, q| {
                let four = b.snapshot("four", self.floats(q));
                (0..4).for_each(|e| b.assign(scores.at(q * 4 + e), four.at(e)));
            });
            make_scores(b, subgroup.group, subgroup.group.first_row + self.own_row(), keys, |_, j| scores.at(j));
            end_scores(b, 1.into(), keys, |_, j| scores.at(j));
            b.each("j", keys.length, |b, j| {
                b.assign(running.greatest(), call("max", [running.greatest(), scores.at(j)]))
            });
            self.raise(b);
            b.each("j", keys.length, |b, j| running.weigh(b, scores.at(j)));
            b.each("q", keys.length / 4, |b, q| {
                let pair = Numbers::first_weight() / 2
                    + self.own_row() * (Numbers::pitch() / 2)
                    + keys.quad(q).quotient(2.into());
                let cell = [pair, keys.quad(q).low_digit(2.into())];
                subgroup.write_halves(b, cell, [0, 2].map(|e| packed(scores.at(q * 4 + e), scores.at(q * 4 + e + 1))));
            });
            b.subgroup_barrier();
        }

        /// Scaling the totals takes a trip through memory, so a top is left to lag.
        fn raise(self, b: &mut Builder) {
            let running = self.running;
            let (factor, rescales) = (b.var("factor", float(1.0)), b.var("rescales", Numbers::always_rescales()));
            b.when_any((running.greatest() - running.top()).gt(float(SLACK)), |b| {
                b.assign(rescales, rescales.or(!bitcast(Type::U32, running.sum()).eq(0)));
                self.across_threads(b, running.greatest(), |a, b| call("max", [a, b]));
                let new = running.raise(b, running.greatest());
                b.assign(factor, new);
            });
            b.when_any(rescales, |b| {
                self.each_chunk_of_totals(b, true, |b, q, _| b.update(self.floats(q), "*", factor));
            });
        }

        /// Gives `body` each of the thread's vectors of totals while that is among the floats, and its column.
        fn each_chunk_of_totals(self, b: &mut Builder, reloads: bool, body: impl FnOnce(&mut Builder, Expr, Expr)) {
            let (weighed, fragment) = (Numbers::weighed(), Fragments::fragment());
            b.each("c", Numbers::columns().div_ceil(weighed), |b, c| {
                // The last chunk may be short, and then repeats a fragment.
                let total = |f: Expr| self.totals.at(call("min", [c * weighed + f, Numbers::columns() - 1]));
                self.subgroup.spill(b, weighed, total);
                b.each("q", self.strip.length / 4, |b, q| {
                    body(b, q, self.strip.offset(q * 4) + c * weighed * fragment)
                });
                if reloads {
                    self.subgroup.reload(b, weighed, total);
                }
            });
        }

        /// The weights are of the keys from fragment `chunk` of the block on.
        fn add_values(self, b: &mut Builder, chunk: Expr) {
            let (subgroup, fragment, pitch) = (self.subgroup, Fragments::fragment(), Numbers::pitch());
            b.each("k", Numbers::weighed(), |b, k| {
                let pair = Numbers::first_weight() / 2 + subgroup.number * (fragment * pitch / 2) + k * (fragment / 8);
                let weights = subgroup.read_halves(b, Role::Left, [pair, pitch], true.into());
                b.each("j", Numbers::columns(), |b, j| {
                    let value = subgroup.loaded(b, Role::Right, FACTORS[VALUES], [j, chunk + k]);
                    multiply_add(b, self.totals.at(j), [weights, value]);
                });
            });
        }

        fn finish(self, b: &mut Builder) {
            self.across_threads(b, self.running.greatest(), |a, b| call("max", [a, b]));
            self.across_threads(b, self.running.sum(), |a, b| a + b);
            self.each_chunk_of_totals(b, false, |b, q, column| {
                let totals = b.snapshot("totals", self.floats(q));
                let is_in_block =
                    Block::width().lt(Numbers::weighed() * Fragments::fragment()).implies(column.lt(Block::width()));
                b.when(is_in_block, |b| self.running.finish(b, self.subgroup.group, [self.own_row(), column], totals));
            });
        }
    }
}
