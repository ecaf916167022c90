//! A workgroup makes a block of a sum of products, and each thread a part of that in registers. For matrix products
//! and convolutions.
//!
//! ```text
//! for each block of HEIGHT × WIDTH outputs, in each of PARTS workgroups
//!     for round
//!         put DEPTH lines of each factor into workgroup memory
//!         for k in this lane's share of 0..DEPTH, for i in 0..ROWS, for j in 0..RUN
//!             total[i][j] += left[k][i] * right[k][j]
//!     add up the lanes, and in a second dispatch the parts
//!     store
//! ```

use super::{Lower, Sizes};
use crate::launch::blocks::{Block, Blocks, MAX_PRODUCTS, Panel};
use crate::launch::sides::{QUAD, Side, Sides};
use crate::launch::vectors::WORD_BYTES;
use crate::launch::{Mapping, Problem, floor_power, h100, halvings};
use crate::numbers::Uniform;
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
        lanes: usize,
        /// The lines of a round that each takes.
        lane_lines: usize,
        /// Whether the left factor is the one that moves along columns.
        is_transposed: bool,
    }
}

/// Whether each value of a factor is used often enough to be worth a trip through workgroup memory.
pub fn is_worthwhile(problem: &Problem) -> bool {
    Sides::of(problem).is_some_and(|sides| {
        let [rows, columns, depth] = [Side::Rows, Side::Columns, Side::Depth].map(|side| sides.length(side));
        let has_both = [Side::Rows, Side::Columns].iter().all(|&side| sides.lowest(side).is_some());
        let is_long = rows.max(columns) >= h100::LEAST_SIDE && depth >= h100::LEAST_DEPTH;
        has_both && is_long && sides.products() >= h100::LEAST_PRODUCTS
    })
}

impl Contraction {
    /// The largest block that wastes the least, halved until there are enough of them.
    fn shape(sides: &Sides) -> [usize; 2] {
        let [long, short] = if sides.is_small() { [h100::SMALLEST_BLOCK; 2] } else { h100::BLOCK };
        let covering = |side: Side, most: usize| sides.length(side).next_power_of_two().clamp(QUAD, most);
        let covering = |[height, width]: [usize; 2]| [covering(Side::Rows, height), covering(Side::Columns, width)];
        let padded = |&shape: &[usize; 2]| (sides.blocks(shape) * shape[0] * shape[1], sides.blocks(shape));
        let mut shape = std::cmp::min_by_key(covering([long, short]), covering([short, long]), padded);
        while sides.blocks(shape) < h100::FILLING_BLOCKS && shape[0].max(shape[1]) > h100::SMALLEST_BLOCK {
            shape[usize::from(shape[1] > shape[0])] /= 2;
        }
        shape
    }

    /// With rounds of at most `depth` lines.
    fn sized(sides: &Sides, shape @ [height, width]: [usize; 2], depth: usize) -> Self {
        let (blocks, length) = (sides.blocks(shape), sides.length(Side::Depth));
        let is_largest = height * width == h100::BLOCK[0] * h100::BLOCK[1];
        let [rows, run] = [height > QUAD && !sides.is_small(), is_largest].map(|is_long| QUAD << usize::from(is_long));
        let (team, is_thin) = (height / rows * (width / run), height.min(width) < h100::SMALLEST_BLOCK);
        let threads = h100::BLOCK_THREADS << usize::from(blocks < h100::CROWDING_BLOCKS && !is_largest && !is_thin);
        let [lanes, lines] = match sides.is_small() {
            true => [h100::SMALL_UNROLL; 2],
            false => [threads.min(floor_power(sides.problem.limits.max_threads)) / team, h100::LANE_LINES],
        };
        let lanes = lanes.clamp(1, depth);
        let depth = depth.min(lanes * if is_thin { h100::SMALL_UNROLL } else { lines });
        let wanted = if is_thin { h100::THIN_BLOCKS } else { h100::FILLING_BLOCKS };
        let parts = (wanted / blocks).min(length / (h100::LEAST_PART_ROUNDS * depth));
        let parts = parts.max(length.div_ceil(h100::PART_ROUNDS * depth));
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
        let (shape, length) = (Self::shape(&sides), sides.length(Side::Depth));
        let deepest = floor_power(h100::PANEL_BYTES / WORD_BYTES / (shape[0] + shape[1]));
        let depths = || halvings(deepest.min(length.next_power_of_two()));
        let shapes = [shape, [QUAD; 2]].into_iter();
        shapes
            .flat_map(|shape| depths().map(move |depth| (shape, depth)))
            .map(|(shape, depth)| Self::sized(&sides, shape, depth))
            .collect()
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
        if !are_powers || !(QUAD..=height).contains(&rows) || !(QUAD..=width).contains(&run) {
            return None;
        }
        let (down, across) = (height / rows, width / run);
        let lanes = Some(threads / down / across).filter(|lanes| (1..=depth).contains(lanes))?;
        let sides = Sides::of(problem).filter(|_| (depth / lanes).saturating_mul(rows * run) <= MAX_PRODUCTS)?;
        let (length, is_transposed) = (sides.length(Side::Depth), sides.is_transposed);
        let rounds = length.div_ceil(depth * parts);

        let (mut blocks, mut cells) = (Blocks::new(sides, threads, [height, width]), 0);
        for (own, (side, size)) in [(Side::Rows, height), (Side::Columns, width)].into_iter().enumerate() {
            let (factor, overruns) = (own ^ usize::from(is_transposed), rounds * depth * parts > length);
            let panel: Panel = blocks.panel(factor, [side, Side::Depth], [size, depth], cells, overruns)?;
            blocks.set(side.name(), panel);
            cells = panel.end();
        }
        blocks.set("", Numbers { lanes, lane_lines: depth / lanes, is_transposed });
        let block = Block {
            down,
            across,
            rows,
            columns: run,
            cells: if lanes > 1 { cells.max(threads * run / QUAD) } else { cells },
            round_count: Uniform(rounds),
            part_count: Uniform(parts),
            saves: false,
            merges: false,
        };
        blocks.mapping((Self::LOWERING, Self::NAME), self.into(), block, rows * run)
    }
}

#[cfg(feature = "write")]
mod text {
    use super::Numbers;
    use crate::ir::Type;
    use crate::launch::blocks::{Block, Panel};
    use crate::launch::sides::Side;
    use crate::loops::{Builder, Expr, select};
    use crate::write::{Lines, Workgroup, Writer, bitcast, floats};

    pub fn module(b: &mut Builder, w: Writer) {
        let group = Workgroup::new(b, w, [Side::Columns, Side::Rows, Side::Batch]);
        let team = Block::down() * Block::across();
        let lane = b.bind("lane", group.thread.quotient(team).low_digit(Numbers::lanes()));
        let words = Block::rows() * Block::columns();
        let totals = floats(b, "totals", words);

        let owns = |i: Expr| Numbers::lanes().eq(1).or(lane.eq(i % Numbers::lanes()));
        let each_saved = |b: &mut Builder, part: Expr, body: fn(&mut Builder, Expr, Expr)| {
            b.each("i", Block::rows(), |b, i| {
                b.when(owns(i), |b| {
                    b.each("j", Block::columns(), |b, j| {
                        let n = i * Block::columns() + j;
                        let saved = group.saved(b, part, [n, words]);
                        body(b, totals.at(n), saved);
                    });
                });
            });
        };
        let merge = |b: &mut Builder, part: Expr| {
            each_saved(b, part, |b, total, saved| b.update(total, "+", bitcast(Type::F32, saved)));
        };
        b.branch(
            Block::merges(),
            |b| b.repeat("merged", Block::part_count(), merge),
            |b| {
                multiply(b, group, lane, totals);
                b.when(Numbers::lanes().gt(1), |b| {
                    b.comment("Each row is added up, and stored, by one of the lanes.");
                    b.each("i", Block::rows(), |b, i| add_lanes(b, group, totals, i, owns(i)));
                });
            },
        );
        b.when(Block::saves(), |b| {
            each_saved(b, group.part, |b, total, saved| b.assign(saved, bitcast(Type::U32, total)));
            b.stop();
        });
        b.each("i", Block::rows(), |b, i| {
            b.when(owns(i), |b| group.store_row(b, i, |_, _, j| totals.at(i * Block::columns() + j)));
        });
    }

    fn multiply(b: &mut Builder, group: Workgroup, lane: Expr, totals: Expr) {
        let (factors, Workgroup { rows, columns, .. }) = (&group.w.factors, group);
        let first = |own: Expr, other: Expr| select(Numbers::is_transposed(), other, own);
        let factors = [(factors[0], first(rows.first, columns.first)), (factors[1], first(columns.first, rows.first))];
        let depth = b.bind("depth", group.part * Block::round_count() * factors[0].0.number(Panel::lines));
        group.each_round(b, &factors, [depth, Block::round_count()], |b, _| {
            let lines = |side: Side, is_left: Expr| Lines {
                skips: factors[0].0.skips(group.w).and(is_left),
                ..Lines::of(side.name()).from(lane * Numbers::lane_lines())
            };
            let is_transposed = Numbers::is_transposed();
            let panels = [(rows, lines(Side::Rows, !is_transposed)), (columns, lines(Side::Columns, is_transposed))];
            group.multiply(b, totals, panels, Numbers::lane_lines());
        });
    }

    fn add_lanes(b: &mut Builder, group: Workgroup, totals: Expr, i: Expr, is_owner: Expr) {
        let (team, quads) = (Block::down() * Block::across(), Block::columns() / 4);
        let (threads, total) =
            (team * Numbers::lanes(), |q: Expr, e: Expr| totals.at(i * Block::columns() + q * 4 + e));
        b.each("q", quads, |b, q| group.write(b, group.thread + q * threads, |e| total(q, e)));
        b.barrier();
        b.when(is_owner, |b| {
            b.each("other", Numbers::lanes(), |b, other| {
                b.each("q", quads, |b, q| {
                    group.read(
                        b,
                        group.thread.low_digit(team) + other * team + q * threads,
                        Type::F32,
                        |b, e, value| {
                            b.assign(total(q, e), select(other.eq(0), value, total(q, e) + value));
                        },
                    );
                });
            });
        });
        b.barrier();
    }
}
