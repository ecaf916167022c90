//! A contraction of halves, in matrix units. A workgroup makes a block, and each subgroup a part of that in fragments.
//!
//! ```text
//! for each block of HEIGHT × WIDTH outputs, in each of PARTS workgroups
//!     for round
//!         put DEPTH lines of each factor into workgroup memory, as halves
//!         for each fragment k of DEPTH, i of ROWS and j of RUN
//!             total[i][j] += left[i][k] × right[k][j]
//!     for each fragment of rows, for each CHUNK of columns
//!         put the totals into workgroup memory, and have each thread store some
//! ```

use super::{Lower, Sizes};
use crate::launch::blocks::Blocks;
use crate::launch::estimate::quickest_first;
use crate::launch::fragments::Fragments;
use crate::launch::h100::{self, Shape};
use crate::launch::sides::{QUAD, Sides};
use crate::launch::{MAX_REGISTERS, Mapping, Problem, Subgroups};
use tile_abi::{Lowering, Pass};

sizes! {
    pub struct MatrixContraction {
        threads,
        /// A subgroup's outputs.
        run,
        rows,
        /// The columns that it stores together.
        chunk,
        parts,
        width,
        height,
        depth,
        fragment,
    }
}

numbers! {
    struct Numbers {
        /// The subgroups of a block's width.
        across: usize,
        /// These four count fragments.
        rows: usize,
        columns: usize,
        inner: usize,
        spilled: usize,
        /// Whether the left factor is the one that moves along columns.
        is_transposed: bool,
        /// The vectors of halves in workgroup memory.
        cells: usize,
    }
}

impl Lower for MatrixContraction {
    const NAME: &str = "matrix contraction";
    const LOWERING: Lowering = Lowering::Contraction;
    const SUBGROUPS: Subgroups = Subgroups::Multiply;

    fn applies(pass: &Pass) -> bool {
        pass.contraction.as_ref().is_some_and(|contraction| contraction.half_types.is_some())
    }

    #[cfg(feature = "write")]
    fn write(b: &mut crate::loops::Builder, w: crate::write::Writer) {
        text::module(b, w);
    }

    fn candidates(problem: &Problem) -> Vec<Self> {
        let Some(sides) = Sides::of(problem).filter(|sides| !sides.is_thin()) else { return Vec::new() };
        let Some(Fragments { fragment, subgroup, .. }) = Fragments::of(&sides) else { return Vec::new() };
        let shaped = |(Shape { threads, block: [height, width], tile: [rows, run], depth, .. }, parts)| {
            let [run, rows, width, height, depth] =
                [run, rows, width, height, depth].map(|it| it * fragment / h100::FRAGMENT);
            Self {
                threads: threads * subgroup / h100::WARP,
                run,
                rows,
                chunk: fragment,
                parts,
                width,
                height,
                depth,
                fragment,
            }
        };
        quickest_first(&sides, &h100::IN_FRAGMENTS).into_iter().map(shaped).collect()
    }

    fn neighbours(self, _: &Problem) -> Vec<Sizes> {
        let Self { threads, run, rows, chunk, parts, width, height, depth, .. } = self;
        let [double, halve] = Sizes::SCALINGS;
        let changes = [(double, halve), (halve, double)].into_iter().flat_map(|(scale, inverse)| {
            [
                Self { depth: scale(depth), ..self },
                Self { parts: scale(parts), ..self },
                Self { chunk: scale(chunk), ..self },
                Self { height: scale(height), rows: scale(rows), ..self },
                Self { width: scale(width), run: scale(run), ..self },
                Self { height: scale(height), threads: scale(threads), ..self },
                Self { width: scale(width), threads: scale(threads), ..self },
                Self { rows: scale(rows), threads: inverse(threads), ..self },
            ]
        });
        changes.map(Sizes::from).collect()
    }

    fn map<'a>(self, problem: &Problem<'a>) -> Option<Mapping<'a>> {
        let Self { threads, run, rows, chunk, parts, width, height, depth, fragment } = self;
        let sides = Sides::of(problem)?;
        let fragments = Fragments::of(&sides).filter(|fragments| fragments.fragment == fragment)?;
        let fits = [run, rows, chunk, width, height, depth].iter().all(|it| it.is_power_of_two() && *it >= fragment)
            && (rows <= height && run <= width && chunk <= run.min(fragments.subgroup * QUAD))
            && threads == height / rows * (width / run) * fragments.subgroup
            && rows * run / fragments.subgroup <= MAX_REGISTERS;
        let mut blocks = Blocks::with_fragments(sides, threads, [height, width], fragments).filter(|_| fits)?;

        let mut cells = 0;
        for (factor, length) in blocks.sides.operands(depth, parts).into_iter().zip([height, width]) {
            let panel = blocks.half_panel(factor, [length, depth], cells)?;
            blocks.set(factor.along.name(), panel);
            cells = panel.end();
        }
        let [rows, columns, inner, spilled] = [rows, run, depth, chunk].map(|size| size / fragment);
        let is_transposed = blocks.sides.is_transposed;
        blocks.set("", Numbers { across: width / run, rows, columns, inner, spilled, is_transposed, cells });
        blocks.mapping((Self::LOWERING, Self::NAME), self.into(), depth)
    }
}

#[cfg(feature = "write")]
mod text {
    use super::Numbers;
    use crate::launch::blocks::Block;
    use crate::launch::fragments::Fragments;
    use crate::launch::sides::Side;
    use crate::loops::{Builder, Expr, select};
    use crate::write::Writer;
    use crate::write::block::Workgroup;
    use crate::write::fragments::{Held, Role, Subgroup, multiply_add};

    pub fn module(b: &mut Builder, w: Writer) {
        let group = Workgroup::new(b, w);
        let contract = |b: &mut Builder| {
            let (fragment, across) = (Fragments::fragment(), Numbers::across());
            let subgroup = Subgroup::new(b, group, Numbers::cells(), Numbers::spilled() * fragment / 4);
            b.comment("These count fragments.");
            let row = b.bind("row", subgroup.number.quotient(across) * Numbers::rows());
            let column = b.bind("column", subgroup.number.low_digit(across) * Numbers::columns());
            let totals = Role::Total.zeros(b, "totals", Numbers::rows() * Numbers::columns());
            let total = |i: Expr, j: Expr| totals.at(i * Numbers::columns() + j);
            multiply(b, subgroup, [row, column], total);
            finish(b, subgroup, [row, column], total);
        };
        b.branch(Block::merges(), |b| group.merge(b), contract);
    }

    fn multiply(b: &mut Builder, subgroup: Subgroup, [row, column]: [Expr; 2], total: impl Fn(Expr, Expr) -> Expr) {
        let (group, fragment) = (subgroup.group, Fragments::fragment());
        let (held, firsts) =
            ([0, 1].map(|own| Held::new(b, group.w.factors[own])), [group.first_row, group.first_column]);
        let first = |own: usize| select(Numbers::is_transposed(), firsts[1 - own], firsts[own]);
        let panels = |depth: Expr| [0, 1].map(|own| (held[own], [first(own), depth]));
        let lines = Numbers::inner() * fragment;
        let start = b.bind("start", group.part * Block::round_count() * lines);
        subgroup.fetch(b, &panels(start), |_| {});
        b.repeat("round", Block::round_count(), |b, round| {
            held.iter().for_each(|&held| subgroup.stage(b, held));
            b.barrier();
            subgroup.fetch(b, &panels(start + (round + 1) * lines), |b| {
                b.each("k", Numbers::inner(), |b, k| {
                    let right = Role::Right.zeros(b, "right", Numbers::columns());
                    b.each("j", Numbers::columns(), |b, j| {
                        let fragment = subgroup.loaded(b, Role::Right, Side::Columns.name(), [column + j, k]);
                        b.assign(right.at(j), fragment);
                    });
                    b.each("i", Numbers::rows(), |b, i| {
                        let left = subgroup.loaded(b, Role::Left, Side::Rows.name(), [row + i, k]);
                        b.each("j", Numbers::columns(), |b, j| multiply_add(b, total(i, j), [left, right.at(j)]));
                    });
                });
            });
            b.barrier();
        });
    }

    fn finish(b: &mut Builder, subgroup: Subgroup, [row, column]: [Expr; 2], total: impl Fn(Expr, Expr) -> Expr) {
        let (fragment, spilled) = (Fragments::fragment(), Numbers::spilled());
        let (quads, lines) = (spilled * fragment / 4, Fragments::subgroup() / (spilled * fragment / 4));
        b.comment("A loop is quicker to build. The rows move up, since a fragment cannot be picked at run time.");
        b.repeat("band", Numbers::rows(), |b, band| {
            b.each("c", Numbers::columns() / spilled, |b, c| {
                subgroup.spill(b, spilled, |f| total(0.into(), c * spilled + f));
                b.each("n", fragment / lines, |b, n| {
                    let (line, quad) = (subgroup.lane.quotient(quads) + n * lines, subgroup.lane.low_digit(quads));
                    let totals = b.snapshot("totals", subgroup.floats(line, quad));
                    let spot = [(row + band) * fragment + line, column * fragment + quad * 4 + c * spilled * fragment];
                    subgroup.group.finish(b, spot, totals);
                });
            });
            b.each("i", Numbers::rows() - 1, |b, i| {
                b.each("j", Numbers::columns(), |b, j| b.assign(total(i, j), total(i + 1, j)));
            });
        });
    }
}
