//! A workgroup's block of outputs: panels of factors in workgroup memory, their product in registers, and the stores.

use super::operations::{bitcast, loop_type};
use super::patch::{Factor, SKIPPED, moved};
use super::{Tiles, Totals, Writer, index_type};
use crate::ir;
use crate::launch::blocks::{Block, Length, Panel, Patch};
use crate::launch::sides::Side;
use crate::layout::{Axis, Piece, Thread};
use crate::loops::{Builder, Expr, Type, call, select};

const CELL: Type = Type::Named("vec4<u32>");
const COMPONENTS: [&str; 4] = ["x", "y", "z", "w"];

pub fn floats(b: &mut Builder, name: &str, length: Expr) -> Expr {
    b.var(name, loop_type(ir::Type::F32).array(length).zero())
}

/// A thread's share of one side of a block: groups of four, with those of the other threads between them.
#[derive(Clone, Copy)]
pub struct Strip {
    /// Where the block starts.
    pub first: Expr,
    /// The thread's number along the side, and how many there are.
    pub thread: Expr,
    pub threads: Expr,
    pub length: Expr,
}

impl Strip {
    /// Which of the block's groups is the thread's group `q`.
    pub fn quad(self, q: Expr) -> Expr {
        self.thread + q * self.threads
    }

    /// Where the thread's element `i` is.
    pub fn position(self, i: Expr) -> Expr {
        self.first + self.quad(i / 4) * 4 + i % 4
    }
}

/// Lines of cells, `pitch` apart.
#[derive(Clone, Copy)]
pub struct Lines {
    pub first: Expr,
    pub pitch: Expr,
    /// Whether some of their values stand for taps that are left out.
    pub skips: Expr,
}

impl Lines {
    pub fn of(panel: &str) -> Self {
        Self { first: Panel::first_cell().of(panel), pitch: Panel::pitch().of(panel), skips: false.into() }
    }

    pub fn from(self, line: Expr) -> Self {
        Self { first: self.first + line * self.pitch, ..self }
    }
}

#[derive(Clone, Copy)]
pub struct Workgroup<'a> {
    pub w: Writer<'a>,
    pub thread: Expr,
    pub part: Expr,
    /// The index of its outputs along the batch axes.
    pub batch: Expr,
    pub rows: Strip,
    pub columns: Strip,
    group: Expr,
    cells: Expr,
}

impl<'a> Workgroup<'a> {
    /// `order` has the three sides, from the one along which neighbouring workgroups lie.
    pub fn new(b: &mut Builder, w: Writer<'a>, order: [Side; 3]) -> Self {
        let Tiles { group, thread, workgroup_id } = Tiles::new(b, None);
        b.when(!group.below(Piece::tile_count()), Builder::stop);
        let [first, second, _] = order.map(|side| Length::blocks().of(side.name()));
        let rest = b.bind("rest", group.quotient(first));
        let numbers = [group - rest * first, rest.remainder(second), rest.quotient(second)];
        let number = |side| numbers[order.iter().position(|&own| own == side).expect("each side is in the order")];

        b.function("origin", Some(index_type()), |b| {
            let origin = b.var("index", index_type().zero());
            b.each("axis", Thread::rank(), |b, axis| b.assign(origin.at(axis), Axis::origin().along(axis)));
            b.give(origin);
        });
        let batch = moved(b, call("origin", []), Side::Batch, number(Side::Batch), 0);
        let (down, across) = (Block::down(), Block::across());
        b.comment("The last rows go first: under a causal mask they have the most to do.");
        let row_block = Length::blocks().of(Side::Rows.name()) - 1 - number(Side::Rows);
        let mut strip = |name: &str, block: Expr, thread: Expr, threads: Expr, length: Expr| Strip {
            first: b.bind(&format!("first_{name}"), block * threads * length),
            thread: b.bind(&format!("thread_{name}"), thread.low_digit(threads)),
            threads,
            length,
        };
        Self {
            w: w.with_columns(0.into()),
            rows: strip("row", row_block, thread.quotient(across), down, Block::rows()),
            columns: strip("column", number(Side::Columns), thread, across, Block::columns()),
            part: b.bind("part", Type::I32.of([workgroup_id.member("z")])),
            batch: b.bind("batch", batch),
            cells: b.workgroup("cells", CELL, 4.into(), Block::cells()),
            thread,
            group,
        }
    }

    /// Four values of a lane type.
    pub fn write(self, b: &mut Builder, cell: Expr, value: impl Fn(Expr) -> Expr) {
        b.assign(self.cells.at(cell), CELL.of((0..4).map(|e| bitcast(ir::Type::U32, value(e.into())))));
    }

    /// Gives `take` the number and the value of each of a cell's four.
    pub fn read(self, b: &mut Builder, cell: Expr, ty: ir::Type, mut take: impl FnMut(&mut Builder, Expr, Expr)) {
        let cell = b.snapshot("cell", self.cells.at(cell));
        (0..).zip(COMPONENTS).for_each(|(e, name): (i32, _)| take(b, e.into(), bitcast(ty, cell.member(name))));
    }

    /// Gives `body` each of this thread's patches of a panel, with its group of four, its first line, and whether no
    /// other thread has it too.
    fn each_patch(self, b: &mut Builder, factor: Factor, body: impl FnOnce(&mut Builder, Expr, [Expr; 3])) {
        let (quads, deep) = (factor.number(Panel::quads), factor.number(Patch::deep));
        let (bands, is_lengthwise) = (factor.number(Panel::lines) / deep, factor.number(Patch::is_lengthwise));
        b.each("p", factor.number(Panel::patches), |b, p| {
            let number = b.bind("number", self.thread + p * Thread::threads());
            let quad = b.bind("quad", select(is_lengthwise, number.quotient(bands), number).low_digit(quads));
            let line = b.bind("line", select(is_lengthwise, number, number.quotient(quads)).low_digit(bands) * deep);
            body(b, p, [quad, line, (quads * bands).lt(Thread::threads()).implies(number.lt(quads * bands))]);
        });
    }

    fn fetch(self, b: &mut Builder, (factor, first): (Factor, Expr), patches: Expr, depth: Expr) {
        self.each_patch(b, factor, |b, p, [quad, line, _]| {
            let patch = factor.patch(b, self.w, [self.batch, first + quad * 4, depth + line], None);
            b.assign(patches.at(p), patch);
        });
    }

    fn stage(self, b: &mut Builder, factor: Factor, patches: Expr) {
        self.each_patch(b, factor, |b, p, [quad, line, is_owner]| {
            b.when(is_owner, |b| {
                b.each("j", factor.number(Patch::deep), |b, j| {
                    let Lines { first, pitch, .. } = Lines::of(factor.name).from(line);
                    self.write(b, first + quad + j * pitch, |i| patches.at(p).at(j * 4 + i));
                });
            });
        });
    }

    /// Takes some factors, each from a position along its side, through workgroup memory in `rounds` panels from
    /// `depth` on. `multiply` is given each round once its panels are there.
    pub fn each_round(
        self,
        b: &mut Builder,
        factors: &[(Factor, Expr)],
        [depth, rounds]: [Expr; 2],
        multiply: impl FnOnce(&mut Builder, Expr),
    ) {
        let declare = |&(factor, _): &(Factor, Expr)| {
            b.var(&format!("{}_patches", factor.name), factor.patch_type().array(factor.number(Panel::patches)).zero())
        };
        let held: Vec<_> = factors.iter().map(declare).collect();
        let each = || factors.iter().copied().zip(held.iter().copied());
        each().for_each(|(factor, patches)| self.fetch(b, factor, patches, depth));
        b.repeat("round", rounds, |b, round| {
            each().for_each(|((factor, _), patches)| self.stage(b, factor, patches));
            b.barrier();
            multiply(b, round);
            b.comment("The simplifier starts these loads before the products, which hide their wait.");
            let next = b.bind("next", depth + (round + 1) * factors[0].0.number(Panel::lines));
            each().for_each(|(factor, patches)| self.fetch(b, factor, patches, next));
            b.barrier();
        });
    }

    /// Adds `count` lines of two panels to a thread's totals, which lie row by row.
    pub fn multiply(self, b: &mut Builder, totals: Expr, panels: [(Strip, Lines); 2], count: Expr) {
        let [(rows, _), (columns, _)] = panels;
        b.each("k", count, |b, k| {
            let [down, across] = [("down", panels[0]), ("across", panels[1])].map(|(name, (strip, lines))| {
                let values = b.var(name, Type::U32.array(strip.length).zero());
                b.each("q", strip.length / 4, |b, q| {
                    let cell = lines.first + strip.quad(q) + k * lines.pitch;
                    self.read(b, cell, ir::Type::U32, |b, e, value| b.assign(values.at(q * 4 + e), value));
                });
                values
            });
            b.each("i", rows.length, |b, i| {
                b.each("j", columns.length, |b, j| {
                    let (total, bits) = (totals.at(i * columns.length + j), [down.at(i), across.at(j)]);
                    let [first, second] =
                        [0, 1].map(|own| panels[own].1.skips.and(bits[own].eq(Expr::literal(SKIPPED))));
                    let [x, y] = bits.map(|bits| bitcast(ir::Type::F32, bits));
                    b.assign(total, select(first.or(second), total, call("fma", [x, y, total])));
                });
            });
        });
    }

    /// The word of scratch that a thread's word `index` of a part is saved in. It has `words` of those.
    pub fn saved(self, b: &mut Builder, part: Expr, [index, words]: [Expr; 2]) -> Expr {
        let memory = b.storage("parts", self.w.resources.bindings.len() + 1, Type::U32, true);
        let team = Block::down() * Block::across();
        let first = (self.group * Block::part_count() + part) * words * team + self.thread.low_digit(team);
        memory.at(first + index * team)
    }

    /// Makes the stores of the thread's row `i`. `total` is given a level, one of its fields and a column.
    pub fn store_row(self, b: &mut Builder, i: Expr, total: impl Fn(usize, usize, Expr) -> Expr) {
        let (w, row) = (self.w, b.bind("row", self.rows.position(i)));
        let along_rows = moved(b, self.batch, Side::Rows, row, 0);
        let along_rows = b.bind("along_rows", along_rows);
        b.each("c", self.columns.length / Thread::run(), |b, c| {
            let column = b.bind("column", self.columns.position(c * Thread::run()));
            let output = moved(b, along_rows, Side::Columns, column, 0);
            let output = b.var("output", output);
            let blank = |level: &super::Level| level.blank(b, w, "total", Thread::run());
            let totals: Vec<Totals> = w.levels.iter().map(blank).collect();
            b.each("r", Thread::run(), |b, r| {
                for (level, totals) in totals.iter().enumerate() {
                    let fields = 0..w.levels[level].fields.len();
                    totals.set(b, r, &Vec::from_iter(fields.map(|field| total(level, field, c * Thread::run() + r))));
                }
            });
            let [rows, columns] = [Side::Rows, Side::Columns].map(|side| Length::count().of(side.name()));
            // With no guard on them, the loads that rows share are made once.
            let place = w.place(b, output, true.into());
            w.store_outputs(b, place, &totals, row.lt(rows).and(column.lt(columns)));
        });
    }
}
