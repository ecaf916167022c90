//! A workgroup makes a block of a sum of products, and each thread a part of that in registers. For matrix products
//! and convolutions.
//!
//! ```text
//! for each block of HEIGHT × WIDTH outputs, in each of PARTS workgroups
//!     for round
//!         put DEPTH lines of each factor into workgroup memory, or into registers where a block is one thread thin
//!         for k in this lane's share of 0..DEPTH, for i in 0..ROWS, for j in 0..RUN
//!             total[i][j] += left[k][i] * right[k][j]
//!     add up the lanes, and in a second dispatch the parts
//!     store
//! ```

use super::{Lower, Sizes};
use crate::launch::blocks::Blocks;
use crate::launch::estimate::quickest_first;
use crate::launch::h100::{self, Shape};
use crate::launch::registers::{MAX_PRODUCTS, Memory, Tile};
use crate::launch::sides::{QUAD, Side, Sides, WIDEST_LOAD};
use crate::launch::{MAX_REGISTERS, Mapping, Problem, floor_power};
use tile_abi::{Lowering, Pass};

sizes! {
    pub struct Contraction {
        /// Those past the ones that a block needs are more lanes, which share each round.
        threads,
        /// A thread's outputs.
        run,
        rows,
        parts,
        width,
        height,
        depth,
    }
}

numbers! {
    struct Numbers {
        /// The lines of a round that each lane takes.
        lane_lines: usize,
        /// Whether the left factor is the one that moves along columns.
        is_transposed: bool,
        /// The vectors of its totals that a lane shows the others at once.
        exchanged: usize,
    }
}

/// Whether the values of both factors are used often enough to be worth a block.
pub fn is_worthwhile(problem: &Problem) -> bool {
    Sides::of(problem).is_some_and(|sides| {
        let [rows, columns, depth] = [Side::Rows, Side::Columns, Side::Depth].map(|side| sides.length(side));
        let has_both = [Side::Rows, Side::Columns].iter().all(|&side| sides.lowest(side).is_some());
        let is_long = rows.max(columns) >= h100::LEAST_SIDE && depth >= h100::LEAST_DEPTH;
        has_both && is_long && sides.products() >= h100::LEAST_PRODUCTS
    })
}

impl Contraction {
    /// Quick to build, and at most so long a side.
    fn small(sides: &Sides, side: usize, lanes: usize) -> Self {
        let [height, width] = [Side::Rows, Side::Columns].map(|own| sides.covering(own, [QUAD, side]));
        let depth = sides.covering(Side::Depth, [1, lanes * h100::SMALL_UNROLL]);
        let (threads, rounds) =
            (height * width / QUAD / QUAD * lanes.min(depth), sides.length(Side::Depth).div_ceil(depth));
        let parts = (h100::MULTIPROCESSORS / sides.blocks([height, width])).min(rounds / h100::SMALL_UNROLL);
        let parts = parts.max(rounds.div_ceil(h100::PART_ROUNDS));
        Self { threads, run: QUAD, rows: QUAD, parts, width, height, depth }
    }

    /// A thread has all of the short side and four of the long one, whose factor it alone loads. Where few lanes
    /// would go along each line for many rounds, threads share the short side instead, and so load a round ahead.
    fn thin(sides: &Sides) -> Self {
        let mut factors = sides.operands(1, 1);
        factors.sort_by_key(|factor| sides.length(factor.along));
        let ([short, long], (least, most)) = (factors, h100::THIN_LANES);
        let (own, quads) =
            (sides.covering(short.along, [QUAD, h100::THIN_SIDE]), sides.length(long.along).div_ceil(QUAD));
        let most_lines = if sides.is_lengthwise(long) { h100::THIN_PRODUCTS / (own * QUAD) } else { WIDEST_LOAD };
        let lines = (h100::SECTOR_BYTES / sides.element_bytes(long)).min(most_lines);
        let wanted = h100::THIN_FILL.div_ceil(quads * sides.length(Side::Batch));
        let depth = sides.covering(Side::Depth, [1, wanted.next_power_of_two().clamp(least, most) * lines]);
        let (lanes, rounds) = (depth.div_ceil(lines), sides.length(Side::Depth).div_ceil(depth));
        let team = if sides.is_lengthwise(long) { 2 } else { QUAD }.max(h100::MIN_THREADS / lanes);
        let team = team.min(quads.next_power_of_two());
        let parts = (wanted / lanes / 2).min(rounds.min(h100::MOST_PARTS)).max(rounds.div_ceil(h100::PART_ROUNDS));
        let is_long = sides.is_lengthwise(long) && sides.widest_load(long) == QUAD && rounds >= h100::STAGED_ROUNDS;
        let is_shared = own > QUAD && wanted <= least && is_long;
        let (kept, sharers) = if is_shared { (QUAD, own / QUAD) } else { (own, 1) };
        let side = (team / sharers).max(1) * QUAD;
        let [rows, run, height, width] = match short.along {
            Side::Rows => [kept, QUAD, own, side],
            _ => [QUAD, kept, side, own],
        };
        Self { threads: team * lanes, run, rows, parts, width, height, depth }
    }
}

impl Lower for Contraction {
    const NAME: &str = "contraction";
    const LOWERING: Lowering = Lowering::Contraction;

    fn applies(pass: &Pass) -> bool {
        pass.contraction.is_some()
    }

    #[cfg(feature = "write")]
    fn write(b: &mut crate::loops::Builder, w: crate::write::Writer) {
        text::module(b, w);
    }

    fn candidates(problem: &Problem) -> Vec<Self> {
        let Some(sides) = Sides::of(problem) else { return Vec::new() };
        let is_roomy = sides.length(Side::Rows).max(sides.length(Side::Columns)) > h100::SMALL_BLOCK;
        let shaped = |(Shape { threads, block: [height, width], tile: [rows, run], depth, .. }, parts)| Self {
            threads,
            run,
            rows,
            parts,
            width,
            height,
            depth,
        };
        let mut candidates = match (sides.is_small(), sides.is_thin()) {
            (false, true) => vec![Self::thin(&sides)],
            (false, false) if is_roomy => quickest_first(&sides, &h100::IN_REGISTERS).into_iter().map(shaped).collect(),
            _ => Vec::new(),
        };
        candidates.extend(
            [(h100::SMALL_BLOCK, h100::SMALL_UNROLL), (QUAD, 1)].map(|(side, lanes)| Self::small(&sides, side, lanes)),
        );
        candidates
    }

    fn neighbours(self, _: &Problem) -> Vec<Sizes> {
        let Self { threads, run, rows, parts, width, height, depth } = self;
        let [double, halve] = Sizes::SCALINGS;
        let changes = [(double, halve), (halve, double)].into_iter().flat_map(|(scale, inverse)| {
            [
                Self { depth: scale(depth), ..self },
                Self { parts: scale(parts), ..self },
                Self { threads: scale(threads), depth: scale(depth), ..self },
                Self { threads: scale(threads), ..self },
                Self { height: scale(height), width: inverse(width), ..self },
                Self { height: scale(height), threads: scale(threads), ..self },
                Self { width: scale(width), threads: scale(threads), ..self },
                Self { height: scale(height), rows: scale(rows), ..self },
                Self { width: scale(width), run: scale(run), ..self },
                Self { run: scale(run), threads: inverse(threads), ..self },
            ]
        });
        changes.map(Sizes::from).collect()
    }

    fn map<'a>(self, problem: &Problem<'a>) -> Option<Mapping<'a>> {
        let Self { threads, run, rows, parts, width, height, depth } = self;
        let are_powers = [threads, run, rows, width, height, depth].iter().all(|size| size.is_power_of_two());
        let mut tile = Tile::new(threads, [height, width], [rows, run]).filter(|it| are_powers && it.lanes <= depth)?;
        let is_small = rows * run <= MAX_REGISTERS && depth / tile.lanes * rows * run <= MAX_PRODUCTS;
        let sides = Sides::of(problem).filter(|_| is_small)?;
        let (is_transposed, mut blocks) = (sides.is_transposed, Blocks::new(sides, threads, [height, width]));

        let [down, across] = blocks.sides.operands(depth, parts);
        tile.lanes_first = !tile.stages && blocks.sides.is_lengthwise(if tile.down > 1 { down } else { across });
        tile.branches = tile.stages;
        let staged = blocks.panels(tile, &[(down, [height, rows]), (across, [width, run])], depth, 0)?;
        let lane_lines = depth / tile.lanes;
        let stack_lines = if tile.stages { lane_lines } else { 1 };
        let exchanged =
            floor_power((staged * stack_lines).max(h100::EXCHANGE_CELLS) / (threads + 1)).min(rows * run / QUAD);
        let stacks = staged.max(if tile.lanes > 1 { (exchanged * (threads + 1)).div_ceil(stack_lines) } else { 1 });
        blocks.set("", tile);
        blocks.set("", Memory { stacks, stack_lines });
        blocks.set("", Numbers { lane_lines, is_transposed, exchanged });
        blocks.mapping((Self::LOWERING, Self::NAME), self.into(), depth)
    }
}

#[cfg(feature = "write")]
mod text {
    use super::Numbers;
    use crate::ir::Type;
    use crate::launch::blocks::Block;
    use crate::launch::registers::{Panel, Tile};
    use crate::layout::Thread;
    use crate::loops::{Builder, Expr, select};
    use crate::write::Writer;
    use crate::write::block::{QUAD, Strip, Workgroup, floats, quad};
    use crate::write::registers::{Feed, Registers, cell, outer_product};

    pub fn module(b: &mut Builder, w: Writer) {
        let group = Workgroup::new(b, w);
        let contract = |b: &mut Builder| {
            let tile = Registers::new(b, group);
            let totals = floats(b, "totals", Tile::rows() * Tile::columns());
            multiply(b, tile, totals);
            let store = |b: &mut Builder| {
                b.each("n", quads(), |b, n| finish(b, tile, n, quad(|e| totals.at(n * 4 + e))));
            };
            b.branch(Tile::lanes().eq(1), store, |b| add_lanes(b, tile, totals));
        };
        b.branch(Block::merges(), |b| group.merge(b), contract);
    }

    /// Those of a thread's totals, which lie row by row.
    fn quads() -> Expr {
        Tile::rows() * Tile::columns() / 4
    }

    fn finish(b: &mut Builder, tile: Registers, n: Expr, totals: Expr) {
        let row_quads = Tile::columns() / 4;
        let (i, q) = (b.bind("i", n.quotient(row_quads)), n.low_digit(row_quads));
        let row = tile.rows.quad(i.quotient(4.into())) * 4 + i.low_digit(4.into());
        tile.group.finish(b, [row, tile.columns.quad(q) * 4], totals);
    }

    fn multiply(b: &mut Builder, tile: Registers, totals: Expr) {
        let (w, either) = (tile.group.w, |own: Expr, other: Expr| select(Numbers::is_transposed(), other, own));
        let feeds = [(0, tile.rows, tile.columns), (1, tile.columns, tile.rows)].map(|(factor, own, other)| {
            let first = b.bind("first", either(own.first, other.first));
            let thread = b.bind("place", either(own.thread, other.thread));
            Feed::new(b, w.factors[factor], Strip { first, thread, threads: either(own.threads, other.threads), ..own })
        });
        let lines = w.factors[0].number(Panel::lines);
        let start = b.bind("start", tile.group.part * Block::round_count() * lines);
        tile.prefetch(b, &feeds, start, |_| {});
        b.repeat("round", Block::round_count(), |b, round| {
            let depth = b.bind("depth", start + round * lines);
            tile.round(b, &feeds, [depth, depth + lines], |b| {
                b.each("k", Numbers::lane_lines(), |b, k| {
                    let lines = feeds.map(|feed| (tile.line(b, feed, k), feed.strip));
                    let total = |i, j| totals.at(either(i, j) * Tile::columns() + either(j, i));
                    outer_product(b, lines, w.factors[0].skips(w), total);
                });
            });
        });
    }

    fn add_lanes(b: &mut Builder, tile: Registers, totals: Expr) {
        let (lanes, team, exchanged) = (Tile::lanes(), Tile::down() * Tile::across(), Numbers::exchanged());
        let cell = |n: Expr, lane: Expr| {
            let member = tile.member.low_digit(team);
            let thread = select(Tile::lanes_first(), member * lanes + lane, member + lane * team);
            cell([0.into(), 1.into()], n * (Thread::threads() + 1) + thread, 0.into())
        };
        b.comment("Each four totals are added up, and stored, by one of the lanes.");
        b.each("turn", quads() / exchanged, |b, turn| {
            b.when(turn.gt(0), Builder::barrier);
            b.each("n", exchanged, |b, n| {
                tile.write(b, cell(n, tile.lane), |e| totals.at((turn * exchanged + n) * 4 + e));
            });
            b.barrier();
            b.each("own", exchanged.div_ceil(lanes), |b, own| {
                let n = b.bind("n", tile.lane + own * lanes);
                b.when(exchanged.lt(lanes).implies(n.lt(exchanged)), |b| {
                    let sum = b.var("sum", QUAD.zero());
                    b.each("other", lanes, |b, other| {
                        tile.read(b, cell(n, other), Type::F32, |b, e, value| b.update(sum.at(e), "+", value));
                    });
                    finish(b, tile, turn * exchanged + n, sum);
                });
            });
        });
    }
}
