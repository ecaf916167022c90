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
use crate::launch::blocks::Blocks;
use crate::launch::registers::{MAX_PRODUCTS, Memory, Tile};
use crate::launch::sides::{QUAD, Side, Sides};
use crate::launch::{MAX_REGISTERS, Mapping, Problem, h100, halvings};
use crate::numbers::Uniform;
use tile_abi::{Lowering, Pass};

sizes! {
    pub struct Streaming {
        threads,
        /// The neighbours that share a score's sum, so that they load a stretch of a key together.
        lanes,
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
        key_lanes: usize,
        /// The rounds of the first contraction, and of the second.
        score_rounds: Uniform,
        value_rounds: usize,
    }
}

impl Streaming {
    /// With so many threads `across` a row. Only `parts` follows the number of keys, so lengths share their pipelines.
    fn sized(sides: &Sides, shape @ [height, width]: [usize; 2], across: usize) -> Self {
        let (is_thin, block) = (height <= h100::THIN_SIDE && !sides.is_small(), QUAD * across);
        let (rows, lanes, depth) = match (is_thin, sides.is_small()) {
            (true, _) => (height, across.min(h100::THIN_STREAM_PRODUCTS / height / QUAD), h100::THIN_STREAM_DEPTH),
            (_, true) => (QUAD, 1, h100::SMALL_UNROLL),
            _ => (QUAD << usize::from(height >= h100::STREAM_ROWS), 1, h100::STREAM_DEPTH),
        };
        let threads = height / rows * across;
        let parts = sides.parts_of_keys(shape, threads, sides.length(Side::Depth).div_ceil(block));
        Self { threads, lanes, parts, block, rows, width, height, depth: depth.min(block) }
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
        let (widest, tallest) = match sides.is_small() {
            true => (h100::SMALL_BLOCK, h100::SMALL_BLOCK),
            false => {
                let widest = sides.covering(Side::Columns, [h100::NARROWEST_STREAM, h100::WIDEST_STREAM]);
                (widest, widest.max(h100::STREAM_ROWS))
            }
        };
        let mut candidates = Vec::new();
        for width in halvings(widest).take_while(|&width| width >= QUAD) {
            for height in halvings(sides.covering(Side::Rows, [QUAD, tallest])).take_while(|&height| height >= QUAD) {
                let across =
                    (width / QUAD).min(if height < h100::SMALL_BLOCK { h100::WARP } else { h100::STREAM_ACROSS });
                candidates
                    .extend([across, across.div_ceil(2)].map(|across| Self::sized(&sides, [height, width], across)));
            }
        }
        candidates
    }

    fn neighbours(self, _: &Problem) -> Vec<Sizes> {
        let Self { threads, lanes, parts, block, rows, width, height, depth } = self;
        let [double, halve] = Sizes::SCALINGS;
        let changes = [(double, halve), (halve, double)].into_iter().flat_map(|(scale, inverse)| {
            [
                Self { depth: scale(depth), ..self },
                Self { lanes: scale(lanes), ..self },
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
        let Self { threads, lanes, block, rows, width, height, depth, .. } = self;
        let are_powers = [threads, lanes, block, rows, width, height, depth].iter().all(|size| size.is_power_of_two());
        let across = Some(threads * rows / height).filter(|across| (1..=block / QUAD).contains(across))?;
        let (own_keys, columns) = (block / across, width / across);
        let tile = Tile::new(threads, [height, width], [rows, columns]).filter(|_| are_powers && depth <= block)?;
        let is_small = rows * (own_keys * lanes + columns) <= MAX_REGISTERS
            && depth * rows * own_keys.max(columns) <= MAX_PRODUCTS;
        let can_share = lanes == 1 || (!tile.stages && lanes <= across.min(depth));
        let sides = Sides::of(problem).filter(|_| is_small && can_share)?;
        let score_rounds = Uniform(sides.length(Side::Inner).div_ceil(depth));

        // The panels of the first contraction are done with before the weights take their place.
        let (mut blocks, value_rounds) = (Blocks::new(sides, threads, [height, width]), block / depth);
        let [scores, values, queries, keys] = blocks.sides.streamed(depth);
        let scoring = [(queries, [height, rows]), (keys, [block, own_keys * lanes])];
        let first = blocks.panels(Tile { lanes, ..tile }, &scoring, depth, 0)?;
        let second = blocks.panels(tile, &[(values, [width, columns])], depth, value_rounds * (height / QUAD + 1))?;
        let exchanged = if lanes > 1 { (threads * lanes).div_ceil(depth) } else { 0 };
        blocks.patch(scores, [QUAD; 2]);
        blocks.set("", tile);
        blocks.set("", Memory { stacks: first.max(second).max(exchanged), stack_lines: depth });
        blocks.set("", Numbers { own_keys, key_lanes: lanes, score_rounds, value_rounds });
        blocks.mapping((Self::LOWERING, Self::NAME), self.into(), block)
    }
}

#[cfg(feature = "write")]
mod text {
    use super::Numbers;
    use crate::ir::Type;
    use crate::launch::blocks::Block;
    use crate::launch::patches::{KEYS, QUERIES, VALUES};
    use crate::launch::registers::{Panel, Tile};
    use crate::layout::Thread;
    use crate::loops::{Builder, Expr, call, select};
    use crate::write::Writer;
    use crate::write::block::{QUAD, Strip, Workgroup, floats, quad};
    use crate::write::registers::{Cell, Feed, Registers, cell, outer_product};
    use crate::write::softmax::{Running, each_block_of_keys, end_scores, make_scores};

    /// What a thread keeps of its rows. A row's sum is of this thread's keys.
    #[derive(Clone, Copy)]
    struct Rows<'a> {
        tile: Registers<'a>,
        running: Expr,
        totals: Expr,
    }

    pub fn module(b: &mut Builder, w: Writer) {
        let group = Workgroup::new(b, w);
        b.branch(Block::merges(), |b| Running::merge(b, group), |b| stream(b, group));
    }

    fn stream(b: &mut Builder, group: Workgroup) {
        let (tile, factors) = (Registers::new(b, group), &group.w.factors);
        let running = b.var("running", QUAD.array(Tile::rows()).zero());
        b.each("i", Tile::rows(), |b, i| b.assign(running.at(i), Running::start()));
        let rows = Rows { tile, running, totals: floats(b, "totals", Tile::rows() * Tile::columns()) };

        let (lanes, thread, team) = (Numbers::key_lanes(), tile.columns.thread, Tile::across() / Numbers::key_lanes());
        let loaded = Strip { thread: b.bind("key_thread", thread.quotient(lanes)), threads: team, ..tile.columns };
        let owner = b.bind("owner", loaded.thread + thread.low_digit(lanes) * team);
        let [queries, keys] =
            [(QUERIES, tile.rows), (KEYS, loaded)].map(|(it, strip)| Feed::new(b, factors[it], strip));
        let prefetch = |b: &mut Builder, first| tile.prefetch(b, &[queries, keys.starting_at(first)], 0.into(), |_| {});
        each_block_of_keys(b, group, Numbers::own_keys() * Tile::across(), prefetch, |b, first, next| {
            let products = rows.products(b, [queries, keys.starting_at(first)], next);
            let keys = Strip { first, thread: owner, threads: Tile::across(), length: Numbers::own_keys() };
            let values = Feed::new(b, factors[VALUES], tile.columns);
            tile.prefetch(b, &[values], first, |b| {
                let scores = rows.scores(b, products, keys);
                rows.weigh(b, keys, scores);
            });
            rows.add_values(b, values, first);
        });

        rows.across_threads(b, |i| rows.running(i).sum(), |a, b| a + b);
        b.each("i", Tile::rows(), |b, i| {
            b.each("q", Tile::columns() / 4, |b, q| {
                let spot = [tile.rows.offset(i), tile.columns.offset(q * 4)];
                rows.running(i).finish(b, group, spot, quad(|e| rows.total(i, q * 4 + e)));
            });
        });
    }

    /// One more than a key's weights fill, since neighbouring threads write lines that would otherwise share their banks.
    fn weight_quads() -> Expr {
        Block::height() / 4 + 1
    }

    impl Rows<'_> {
        fn running(self, i: Expr) -> Running {
            Running(self.running.at(i))
        }

        fn total(self, i: Expr, j: Expr) -> Expr {
            self.totals.at(i * Tile::columns() + j)
        }

        /// The products of the queries and a block of keys. The last round prefetches for the block from key `next` on.
        fn products(self, b: &mut Builder, feeds @ [queries, keys]: [Feed; 2], next: Expr) -> Expr {
            let (lanes, lines, length) = (Numbers::key_lanes(), queries.factor.number(Panel::lines), keys.strip.length);
            let tile = self.tile.with_lanes(lanes);
            let products = floats(b, "products", Tile::rows() * length);
            b.repeat("round", Numbers::score_rounds(), |b, round| {
                let is_last = b.bind("is_last", Tile::stages().and(Numbers::score_rounds().eq(round + 1)));
                let fetched = [queries, keys.starting_at(select(is_last, next, keys.strip.first))];
                tile.round(b, &fetched, [round * lines, select(is_last, 0, (round + 1) * lines)], |b| {
                    b.each("k", lines / lanes, |b, k| {
                        let lines = feeds.map(|feed| (tile.line(b, feed, k), feed.strip));
                        outer_product(b, lines, false.into(), |i, j| products.at(i * length + j));
                    });
                });
            });
            products
        }

        /// Each lane adds up as many of the products as a thread has keys.
        fn add_lanes(self, b: &mut Builder, products: Expr, scores: Expr) {
            let (tile, lanes, thread) = (self.tile, Numbers::key_lanes(), self.tile.group.thread);
            let (lane, flat) = (thread.low_digit(lanes), |at: Expr| cell([0.into(), 1.into()], at, 0.into()));
            b.each("n", Tile::rows() * Numbers::own_keys() / 4, |b, n| {
                b.each("other", lanes, |b, other| {
                    let at = other * Thread::threads() + thread;
                    tile.write(b, flat(at), |e| products.at((n * lanes + other) * 4 + e));
                });
                b.barrier();
                b.each("other", lanes, |b, other| {
                    let at = lane * Thread::threads() + thread - lane + other;
                    tile.read(b, flat(at), Type::F32, |b, e, value| b.update(scores.at(n * 4 + e), "+", value));
                });
                b.barrier();
            });
        }

        fn scores(self, b: &mut Builder, products: Expr, keys: Strip) -> Expr {
            let (tile, scores) = (self.tile, floats(b, "scores", Tile::rows() * keys.length));
            let keep = |b: &mut Builder| {
                b.each("n", Tile::rows() * keys.length, |b, n| b.assign(scores.at(n), products.at(n)));
            };
            b.branch(Numbers::key_lanes().eq(1), keep, |b| self.add_lanes(b, products, scores));
            let score = |i: Expr, j: Expr| scores.at(i * keys.length + j);
            b.each("q", Tile::rows() / 4, |b, q| {
                make_scores(b, tile.group, tile.rows.position(q * 4), keys, |i, j| score(q * 4 + i, j));
            });
            end_scores(b, Tile::rows(), keys, score);
            scores
        }

        /// Vector `q` of the thread's rows, in a line of the weights.
        fn cell(self, line: Expr, q: Expr) -> Cell {
            cell([0.into(), weight_quads()], line, self.tile.rows.quad(q))
        }

        /// Puts the weights into workgroup memory.
        fn weigh(self, b: &mut Builder, keys: Strip, scores: Expr) {
            let (tile, score) = (self.tile, |i: Expr, j: Expr| scores.at(i * keys.length + j));
            let greatest = |i: Expr| self.running(i).greatest();
            b.each("i", Tile::rows(), |b, i| {
                b.each("j", keys.length, |b, j| b.assign(greatest(i), call("max", [greatest(i), score(i, j)])));
            });
            self.across_threads(b, greatest, |a, b| call("max", [a, b]));
            b.each("i", Tile::rows(), |b, i| {
                let factor = self.running(i).raise(b, greatest(i));
                b.each("j", Tile::columns(), |b, j| b.update(self.total(i, j), "*", factor));
                b.each("j", keys.length, |b, j| self.running(i).weigh(b, score(i, j)));
            });
            b.each("j", keys.length, |b, j| {
                b.each("q", Tile::rows() / 4, |b, q| {
                    tile.write(b, self.cell(keys.offset(j), q), |e| score(q * 4 + e, j));
                });
            });
        }

        fn add_values(self, b: &mut Builder, values: Feed, first_key: Expr) {
            let (tile, lines) = (self.tile, values.factor.number(Panel::lines));
            b.when(!Tile::stages(), Builder::barrier);
            b.repeat("round", Numbers::value_rounds(), |b, round| {
                let depth = b.bind("depth", first_key + round * lines);
                tile.round(b, &[values], [depth, depth + lines], |b| {
                    b.each("k", lines, |b, k| {
                        let first = [round * weight_quads(), k];
                        let lines = [
                            (tile.staged_line(b, tile.rows, first), tile.rows),
                            (tile.line(b, values, k), values.strip),
                        ];
                        outer_product(b, lines, false.into(), |i, j| self.total(i, j));
                    });
                });
            });
            b.when(!Tile::stages(), Builder::barrier);
        }

        /// Combines a value of each row among all the threads that have the row.
        fn across_threads(self, b: &mut Builder, value: impl Fn(Expr) -> Expr, combine: fn(Expr, Expr) -> Expr) {
            let (tile, quads) = (self.tile, Tile::rows() / 4);
            b.each("q", quads, |b, q| tile.write(b, self.cell(tile.columns.thread, q), |e| value(q * 4 + e)));
            b.barrier();
            b.each("other", Tile::across(), |b, other| {
                b.each("q", quads, |b, q| {
                    tile.read(b, self.cell(other, q), Type::F32, |b, e, read| {
                        let own = value(q * 4 + e);
                        b.assign(own, select(other.eq(0), read, combine(own, read)));
                    });
                });
            });
            b.barrier();
        }
    }
}
