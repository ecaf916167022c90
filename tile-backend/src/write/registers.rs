//! Products in a thread's registers, of factors that come through workgroup memory or straight from their tensors.

use super::block::{Strip, Workgroup};
use super::factor::Factor;
use super::operations::bitcast;
use super::patch::SKIPPED;
use super::request::Request;
use crate::ir;
use crate::launch::patches::Patch;
use crate::launch::registers::{Memory, Panel, Tile};
use crate::layout::Thread;
use crate::loops::{Builder, Expr, Type, call, select};

const CELL: Type = Type::Named("vec4<u32>");

/// A thread's tile of a block.
#[derive(Clone, Copy)]
pub struct Registers<'a> {
    pub group: Workgroup<'a>,
    pub lane: Expr,
    lanes: Expr,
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

    fn panel(self) -> [Expr; 2] {
        [Panel::first_stack, Panel::quads].map(|number| self.factor.number(number))
    }

    pub fn starting_at(self, first: Expr) -> Self {
        Self { strip: Strip { first, ..self.strip }, ..self }
    }
}

/// A vector of workgroup memory: its stack, and its line of that.
pub type Cell = [Expr; 2];

/// Vector `quad` of a line of the `quads` wide panel that starts at a stack.
pub fn cell([first, quads]: [Expr; 2], line: Expr, quad: Expr) -> Cell {
    [first + quad + line.quotient(Memory::stack_lines()) * quads, line.low_digit(Memory::stack_lines())]
}

impl<'a> Registers<'a> {
    pub fn new(b: &mut Builder, group: Workgroup<'a>) -> Self {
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
        // wgpu clamps each index, and a line that is part of one would take a register of its own. An odd height spreads
        // neighbouring stacks over the banks.
        let height = Memory::stack_lines() / 2 * 2 + 1;
        let cells = b.workgroup_box("cells", CELL, 4.into(), &[Memory::stacks(), height]);
        Self { group, lane, lanes, member, rows, columns, cells }
    }

    /// For a contraction in which so many neighbours share each round.
    pub fn with_lanes(self, lanes: Expr) -> Self {
        Self { lanes, lane: self.group.thread.low_digit(lanes), ..self }
    }

    pub fn write(self, b: &mut Builder, [stack, line]: Cell, value: impl Fn(Expr) -> Expr) {
        b.assign(self.cells.at(stack).at(line), CELL.of((0..4).map(|e| bitcast(ir::Type::U32, value(e.into())))));
    }

    /// Gives `take` the number and the value of each of a cell's four.
    pub fn read(
        self,
        b: &mut Builder,
        [stack, line]: Cell,
        ty: ir::Type,
        mut take: impl FnMut(&mut Builder, Expr, Expr),
    ) {
        let cell = b.snapshot("cell", self.cells.at(stack).at(line));
        (0..4).map(Expr::from).for_each(|e| take(b, e, bitcast(ty, cell.at(e))));
    }

    /// The thread's patch `p` of a round: its group of four, its first line, and whether no other thread has it too.
    fn patch(self, b: &mut Builder, Feed { factor, strip, .. }: Feed, p: Expr) -> [Expr; 3] {
        let (quads, deep) = (factor.number(Panel::quads), factor.number(Patch::deep));
        let (bands, is_lengthwise) = (factor.number(Panel::lines) / deep, factor.number(Patch::is_lengthwise));
        let (number, own_quads) = (b.bind("number", self.group.thread + p * Thread::threads()), strip.length / 4);
        let quad = select(is_lengthwise, number.quotient(bands), number).low_digit(quads);
        let band = select(is_lengthwise, number, number.quotient(quads)).low_digit(bands);
        let quad = b.bind("quad", select(Tile::stages(), quad, strip.quad(p % own_quads)));
        let line = b.bind("line", select(Tile::stages(), band, p / own_quads * self.lanes + self.lane) * deep);
        [quad, line, (quads * bands).lt(Thread::threads()).implies(number.lt(quads * bands))]
    }

    /// Starts the loads of the round from `depth` on, if they are `wanted`, and gives what takes their values.
    fn fetch(self, b: &mut Builder, feeds: &[Feed], depth: Expr, wanted: Expr) -> impl Fn(&mut Builder) + use<'a> {
        let mut request = |&feed: &Feed| {
            Request::new(b, self.group, (feed.factor, feed.factor.number(Panel::patches)), |b, p| {
                let [quad, line, _] = self.patch(b, feed, p);
                [feed.strip.first + quad * 4, depth + line]
            })
        };
        let (requests, feeds) = (Vec::from_iter(feeds.iter().map(&mut request)), feeds.to_vec());
        b.when(wanted, |b| Request::start(b, &requests, depth, Tile::branches()));
        move |b| {
            for (request, feed) in requests.iter().zip(&feeds) {
                request.receive(b, |b, p, values| b.assign(feed.patches.at(p), values));
            }
        }
    }

    /// What is staged is loaded a round ahead. This does that for a first round, with some work to do `meanwhile`.
    pub fn prefetch(self, b: &mut Builder, feeds: &[Feed], depth: Expr, meanwhile: impl FnOnce(&mut Builder)) {
        let receive = self.fetch(b, feeds, depth, Tile::stages());
        meanwhile(b);
        b.when(Tile::stages(), receive);
    }

    fn stage(self, b: &mut Builder, feed: Feed) {
        b.each("p", feed.factor.number(Panel::patches), |b, p| {
            let [quad, line, is_owner] = self.patch(b, feed, p);
            b.when(is_owner, |b| {
                let [stack, line] = cell(feed.panel(), line, quad);
                b.each("j", feed.factor.number(Patch::deep), |b, j| {
                    self.write(b, [stack, line + j], |i| feed.patches.at(p).at(j * 4 + i));
                });
            });
        });
    }

    /// The round from `depth` on. What is staged has been prefetched, and is now for the round from `next` on.
    pub fn round(self, b: &mut Builder, feeds: &[Feed], [depth, next]: [Expr; 2], multiply: impl FnOnce(&mut Builder)) {
        b.when(Tile::stages(), |b| {
            feeds.iter().for_each(|&feed| self.stage(b, feed));
            b.barrier();
        });
        let fetched = b.bind("fetched", select(Tile::stages(), next, depth));
        let receive = self.fetch(b, feeds, fetched, true.into());
        b.when(!Tile::stages(), &receive);
        multiply(b);
        b.when(Tile::stages(), |b| {
            receive(b);
            b.barrier();
        });
    }

    /// The bits of a strip of a line of workgroup memory, whose first vector is at a cell.
    pub fn staged_line(self, b: &mut Builder, strip: Strip, first: Cell) -> Expr {
        let values = b.var("line", Type::U32.array(strip.length).zero());
        self.read_line(b, strip, first, values);
        values
    }

    fn read_line(self, b: &mut Builder, strip: Strip, [stack, line]: Cell, values: Expr) {
        b.each("q", strip.length / 4, |b, q| {
            self.read(b, [stack + strip.quad(q), line], ir::Type::U32, |b, e, it| b.assign(values.at(q * 4 + e), it));
        });
    }

    /// The bits of the thread's share of its lane's line `k`.
    pub fn line(self, b: &mut Builder, feed @ Feed { factor, strip, patches }: Feed, k: Expr) -> Expr {
        let (values, deep) = (b.var(factor.name, Type::U32.array(strip.length).zero()), factor.number(Patch::deep));
        let ([first, quads], held) =
            (feed.panel(), |i: Expr| patches.at(k / deep * (strip.length / 4) + i / 4).at(k % deep * 4 + i % 4));
        b.branch(
            Tile::stages(),
            |b| self.read_line(b, strip, [first + self.lane * quads, k], values),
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
