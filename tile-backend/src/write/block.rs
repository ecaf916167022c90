//! A workgroup's block of a contraction's outputs: where it is, and how it is stored, or saved as one of several parts.

use super::operations::loop_type;
use super::patch::moved;
use super::{Tiles, Totals, Writer, index_type};
use crate::ir;
use crate::launch::blocks::{Block, Length};
use crate::launch::fragments::Fragments;
use crate::launch::h100;
use crate::launch::sides::Side;
use crate::layout::{Axis, Piece, Thread};
use crate::loops::{Builder, Expr, Type, call, select};

/// Four neighbours in a row.
pub const QUAD: Type = Type::Named("vec4<f32>");

pub fn floats(b: &mut Builder, name: &str, length: Expr) -> Expr {
    b.var(name, loop_type(ir::Type::F32).array(length).zero())
}

pub fn quad(value: impl Fn(Expr) -> Expr) -> Expr {
    QUAD.of((0..4).map(|e| value(e.into())))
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

    /// Where the thread's element `i` is in the block.
    pub fn offset(self, i: Expr) -> Expr {
        self.quad(i / 4) * 4 + i % 4
    }

    /// And along the whole side.
    pub fn position(self, i: Expr) -> Expr {
        self.first + self.offset(i)
    }
}

#[derive(Clone, Copy)]
pub struct Workgroup<'a> {
    pub w: Writer<'a>,
    pub thread: Expr,
    pub part: Expr,
    /// The index of its outputs along the batch axes.
    pub batch: Expr,
    pub first_row: Expr,
    pub first_column: Expr,
    group: Expr,
}

/// Where four outputs are in a block: their row, and their first column.
pub type Spot = [Expr; 2];

impl<'a> Workgroup<'a> {
    pub fn new(b: &mut Builder, w: Writer<'a>) -> Self {
        let Tiles { group, thread, workgroup_id } = Tiles::new(b, w.subgroups.then(Fragments::subgroup));
        b.when(!group.below(Piece::tile_count()), Builder::stop);
        // From the side along which neighbouring workgroups lie.
        let order = match w.stream {
            Some(_) => [Side::Columns, Side::Batch, Side::Rows],
            None => [Side::Columns, Side::Rows, Side::Batch],
        };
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
        b.comment("The last rows go first: under a causal mask they have the most to do.");
        let row_block = Length::blocks().of(Side::Rows.name()) - 1 - number(Side::Rows);
        Self {
            w: w.with_columns(0.into()),
            first_row: b.bind("first_row", row_block * Block::height()),
            first_column: b.bind("first_column", number(Side::Columns) * Block::width()),
            part: b.bind("part", Type::I32.of([workgroup_id.member("z")])),
            batch: b.bind("batch", batch),
            thread,
            group,
        }
    }

    /// Where a part keeps four totals.
    pub fn saved(self, b: &mut Builder, part: Expr, [row, column]: Spot) -> Expr {
        let memory = b.storage("parts", self.w.resources.bindings.len() + 1, QUAD, true);
        let row = (self.group * Block::part_count() + part) * Block::height() + row;
        memory.at(row * Block::saved_quads() + column.quotient(4.into()))
    }

    /// Stores four totals of a plain contraction, or saves them.
    pub fn finish(self, b: &mut Builder, spot: Spot, totals: Expr) {
        let save = |b: &mut Builder| {
            let saved = self.saved(b, self.part, spot);
            b.assign(saved, totals);
        };
        b.branch(Block::saves(), save, |b| self.store(b, spot, totals, None));
    }

    /// The second dispatch of a plain contraction.
    pub fn merge(self, b: &mut Builder) {
        let (spot, totals) = (self.merged_spot(b), b.var("totals", QUAD.zero()));
        self.each_part(b, [spot], |b, [saved], exists| b.update(totals, "+", select(exists, saved, QUAD.zero())));
        self.store(b, spot, totals, None);
    }

    /// In the second dispatch each thread has four outputs, and the third dimension counts on through the block.
    pub fn merged_spot(self, b: &mut Builder) -> Spot {
        let first = b.bind("first", (self.part * Thread::threads() + self.thread) * 4);
        [b.bind("row", first.quotient(Block::width())), b.bind("column", first.low_digit(Block::width()))]
    }

    /// Gives `take` what each part has saved at some spots, and whether it is no repeat of the last part.
    pub fn each_part<const N: usize>(
        self,
        b: &mut Builder,
        spots: [Spot; N],
        take: impl FnOnce(&mut Builder, [Expr; N], Expr),
    ) {
        let together = Expr::count(h100::MERGES_IN_FLIGHT);
        b.repeat("round", Block::part_count().div_ceil(together), |b, round| {
            let first = b.bind("first_part", round * together);
            let loaded = spots.map(|_| b.var("saved", QUAD.array(together).zero()));
            b.comment("The branch keeps the loads together.");
            b.when(first.lt(Block::part_count()), |b| {
                b.each("n", together, |b, n| {
                    for (spot, loaded) in spots.into_iter().zip(loaded) {
                        let saved = self.saved(b, call("min", [first + n, Block::part_count() - 1]), spot);
                        b.assign(loaded.at(n), saved);
                    }
                });
            });
            b.each("n", together, |b, n| take(b, loaded.map(|it| it.at(n)), (first + n).lt(Block::part_count())));
        });
    }

    /// Makes the stores of four outputs. A pass that streams also has its row's greatest score, and the sum of its weights.
    pub fn store(self, b: &mut Builder, [row, column]: Spot, totals: Expr, softmax: Option<[Expr; 2]>) {
        let (w, float) = (self.w, loop_type(ir::Type::F32));
        b.function("finish", None, |b| {
            let batch = b.parameter("batch", index_type());
            let [row, first] = ["row", "first_column"].map(|name| b.parameter(name, Type::I32));
            let totals = b.parameter("totals", QUAD);
            let softmax = softmax.map(|_| ["greatest", "sum"].map(|name| b.parameter(name, float.clone())));
            let total = |level: usize, field: usize, e: Expr| match (softmax, &w.stream) {
                (Some([greatest, _]), _) if level == 0 => call("key_of", [greatest, true.into()]),
                (Some([_, sum]), Some(stream)) if w.levels[level].fields[field].0 != stream.weighted => sum,
                _ => totals.at(e),
            };
            let along_rows = moved(b, batch, Side::Rows, row, 0);
            let along_rows = b.bind("along_rows", along_rows);
            b.each("c", Expr::from(4) / Thread::run(), |b, c| {
                let column = b.bind("column", first + c * Thread::run());
                let output = moved(b, along_rows, Side::Columns, column, 0);
                let output = b.var("output", output);
                let blank = |level: &super::Level| level.blank(b, w, "total", Thread::run());
                let levels: Vec<Totals> = w.levels.iter().map(blank).collect();
                b.each("r", Thread::run(), |b, r| {
                    for (level, totals) in levels.iter().enumerate() {
                        let fields = 0..w.levels[level].fields.len();
                        totals.set(b, r, &Vec::from_iter(fields.map(|it| total(level, it, c * Thread::run() + r))));
                    }
                });
                let [rows, columns] = [Side::Rows, Side::Columns].map(|side| Length::count().of(side.name()));
                // With no guard on them, the loads that rows share are made once.
                let place = w.place(b, output, true.into());
                w.store_outputs(b, place, &levels, row.lt(rows).and(column.lt(columns)));
            });
        });
        let place = [self.batch, self.first_row + row, self.first_column + column, totals];
        b.call("finish", place.into_iter().chain(softmax.into_iter().flatten()));
    }
}
