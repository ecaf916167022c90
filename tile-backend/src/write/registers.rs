//! Products in a thread's registers, of factors that come through workgroup memory or straight from their tensors.

use super::block::{Strip, Workgroup};
use super::operations::bitcast;
use super::patch::{Factor, SKIPPED};
use crate::ir;
use crate::launch::patches::Patch;
use crate::launch::registers::{Panel, Tile};
use crate::layout::Thread;
use crate::loops::{Builder, Expr, Type, call, select};

const CELL: Type = Type::Named("vec4<u32>");

/// A thread's tile of a block.
#[derive(Clone, Copy)]
pub struct Registers<'a> {
    pub group: Workgroup<'a>,
    pub lane: Expr,
    /// Its number in its team.
    pub member: Expr,
    pub rows: Strip,
    pub columns: Strip,
    cells: Expr,
}

/// A factor, with the thread's share of it and the patches that it holds.
#[derive(Clone, Copy)]
pub struct Feed {
    pub factor: Factor,
    pub strip: Strip,
    patches: Expr,
}

impl Feed {
    pub fn new(b: &mut Builder, factor: Factor, strip: Strip) -> Self {
        let patches = factor.patch_type().array(factor.number(Panel::patches)).zero();
        let strip = Strip { length: factor.number(Panel::own), ..strip };
        Self { factor, strip, patches: b.var(&format!("{}_patches", factor.name), patches) }
    }

    pub fn starting_at(self, first: Expr) -> Self {
        Self { strip: Strip { first, ..self.strip }, ..self }
    }
}

impl<'a> Registers<'a> {
    /// With so many vectors of workgroup memory.
    pub fn new(b: &mut Builder, group: Workgroup<'a>, cells: Expr) -> Self {
        let (thread, lanes, team) = (group.thread, Tile::lanes(), Tile::down() * Tile::across());
        let member = b.bind("member", select(Tile::lanes_first(), thread.quotient(lanes), thread));
        let lane = b.bind("lane", select(Tile::lanes_first(), thread, thread.quotient(team)).low_digit(lanes));
        let mut strip = |name: &str, first: Expr, thread: Expr, threads: Expr, length: Expr| Strip {
            first,
            thread: b.bind(name, thread.low_digit(threads)),
            threads,
            length,
        };
        let rows = strip("thread_row", group.first_row, member.quotient(Tile::across()), Tile::down(), Tile::rows());
        let columns = strip("thread_column", group.first_column, member, Tile::across(), Tile::columns());
        Self { group, lane, member, rows, columns, cells: b.workgroup("cells", CELL, 4.into(), cells) }
    }

    /// Four floats, or the bits of four.
    pub fn write(self, b: &mut Builder, cell: Expr, value: impl Fn(Expr) -> Expr) {
        b.assign(self.cells.at(cell), CELL.of((0..4).map(|e| bitcast(ir::Type::U32, value(e.into())))));
    }

    /// Gives `take` the number and the value of each of a cell's four.
    pub fn read(self, b: &mut Builder, cell: Expr, ty: ir::Type, mut take: impl FnMut(&mut Builder, Expr, Expr)) {
        let cell = b.snapshot("cell", self.cells.at(cell));
        (0..4).map(Expr::from).for_each(|e| take(b, e, bitcast(ty, cell.at(e))));
    }

    /// Gives `body` each of this thread's patches of a round, with its group of four, its first line, and whether no
    /// other thread has it too.
    fn each_patch(self, b: &mut Builder, feed: Feed, body: impl FnOnce(&mut Builder, Expr, [Expr; 3])) {
        let Feed { factor, strip, .. } = feed;
        let (quads, deep) = (factor.number(Panel::quads), factor.number(Patch::deep));
        let (bands, is_lengthwise) = (factor.number(Panel::lines) / deep, factor.number(Patch::is_lengthwise));
        b.each("p", factor.number(Panel::patches), |b, p| {
            let (number, own_quads) = (b.bind("number", self.group.thread + p * Thread::threads()), strip.length / 4);
            let quad = select(is_lengthwise, number.quotient(bands), number).low_digit(quads);
            let band = select(is_lengthwise, number, number.quotient(quads)).low_digit(bands);
            let quad = b.bind("quad", select(Tile::stages(), quad, strip.quad(p % own_quads)));
            let line = b.bind("line", select(Tile::stages(), band, p / own_quads * Tile::lanes() + self.lane) * deep);
            body(b, p, [quad, line, (quads * bands).lt(Thread::threads()).implies(number.lt(quads * bands))]);
        });
    }

    /// Loads the round that starts at `depth`.
    fn fetch(self, b: &mut Builder, feeds: &[Feed], depth: Expr) {
        for &feed in feeds {
            self.each_patch(b, feed, |b, p, [quad, line, _]| {
                let corner = [self.group.batch, feed.strip.first + quad * 4, depth + line];
                let patch = feed.factor.patch(b, self.group.w, corner, None);
                b.assign(feed.patches.at(p), patch);
            });
        }
    }

    /// What is staged is loaded a round ahead. The simplifier starts those loads after the last barrier.
    pub fn prefetch(self, b: &mut Builder, feeds: &[Feed], depth: Expr) {
        b.when(Tile::stages(), |b| self.fetch(b, feeds, depth));
    }

    fn stage(self, b: &mut Builder, feed: Feed) {
        let (first, pitch) = (feed.factor.number(Panel::first_cell), feed.factor.number(Panel::pitch));
        self.each_patch(b, feed, |b, p, [quad, line, is_owner]| {
            b.when(is_owner, |b| {
                b.each("j", feed.factor.number(Patch::deep), |b, j| {
                    self.write(b, first + line * pitch + quad + j * pitch, |i| feed.patches.at(p).at(j * 4 + i));
                });
            });
        });
    }

    /// The round from `depth` on, which has been prefetched. `multiply` ends by prefetching the next.
    pub fn round(self, b: &mut Builder, feeds: &[Feed], depth: Expr, multiply: impl FnOnce(&mut Builder)) {
        let stage = |b: &mut Builder| {
            feeds.iter().for_each(|&feed| self.stage(b, feed));
            b.barrier();
        };
        b.branch(Tile::stages(), stage, |b| self.fetch(b, feeds, depth));
        multiply(b);
        b.when(Tile::stages(), Builder::barrier);
    }

    /// The bits of a strip of the line of workgroup memory that starts at a cell.
    pub fn staged_line(self, b: &mut Builder, strip: Strip, first: Expr) -> Expr {
        let values = b.var("line", Type::U32.array(strip.length).zero());
        self.read_line(b, strip, first, values);
        values
    }

    fn read_line(self, b: &mut Builder, strip: Strip, first: Expr, values: Expr) {
        b.each("q", strip.length / 4, |b, q| {
            self.read(b, first + strip.quad(q), ir::Type::U32, |b, e, value| b.assign(values.at(q * 4 + e), value));
        });
    }

    /// The bits of the thread's share of its lane's line `k`.
    pub fn line(self, b: &mut Builder, Feed { factor, strip, patches }: Feed, k: Expr) -> Expr {
        let (values, deep) = (b.var(factor.name, Type::U32.array(strip.length).zero()), factor.number(Patch::deep));
        let (pitch, own_lines) = (factor.number(Panel::pitch), factor.number(Panel::lines) / Tile::lanes());
        let first = factor.number(Panel::first_cell) + self.lane * own_lines * pitch + k * pitch;
        let held = |i: Expr| patches.at(k / deep * (strip.length / 4) + i / 4).at(k % deep * 4 + i % 4);
        b.branch(
            Tile::stages(),
            |b| self.read_line(b, strip, first, values),
            |b| b.each("i", strip.length, |b, i| b.assign(values.at(i), held(i))),
        );
        values
    }
}

/// Adds the product of each value of one line, and each of another, to their `total`. With `skips`, some of the first's
/// values stand for taps that are left out.
pub fn outer_product(b: &mut Builder, lines: [(Expr, Strip); 2], skips: Expr, total: impl Fn(Expr, Expr) -> Expr) {
    let [(left, down), (right, across)] = lines;
    b.each("i", down.length, |b, i| {
        b.each("j", across.length, |b, j| {
            let ([x, y], total) = ([left.at(i), right.at(j)].map(|bits| bitcast(ir::Type::F32, bits)), total(i, j));
            b.assign(
                total,
                select(skips.and(left.at(i).eq(Expr::literal(SKIPPED))), total, call("fma", [x, y, total])),
            );
        });
    });
}
