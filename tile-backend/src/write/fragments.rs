//! Products in a subgroup's matrix unit. A fragment has no elements that a thread can name, so all else that is done with
//! it goes through workgroup memory.

use super::block::{QUAD, Workgroup};
use super::factor::Factor;
use super::operations::bitcast;
use super::request::Request;
use crate::ir;
use crate::launch::fragments::{Fragments, HalfPanel};
use crate::layout::Thread;
use crate::loops::{Builder, Expr, Type, call, generic, select};

/// A subgroup, with the workgroup's memory for halves and its own for floats.
#[derive(Clone, Copy)]
pub struct Subgroup<'a> {
    pub group: Workgroup<'a>,
    pub number: Expr,
    /// The thread's number in it.
    pub lane: Expr,
    halves: Expr,
    floats: Expr,
    /// Its floats are a fragment's height of lines, this many cells apart.
    pitch: Expr,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    Left,
    Right,
    Total,
}

impl Role {
    fn ty(self) -> Type {
        Type::Alias([Fragments::left, Fragments::right, Fragments::total][self as usize]())
    }

    pub fn zeros(self, b: &mut Builder, name: &str, count: Expr) -> Expr {
        b.var(name, self.ty().array(count).zero())
    }
}

/// A factor's patches, as words of two halves.
#[derive(Clone, Copy)]
pub struct Held {
    factor: Factor,
    words: Expr,
}

impl Held {
    pub fn new(b: &mut Builder, factor: Factor) -> Self {
        let words = Type::U32.array(factor.number(HalfPanel::span) / 2).array(factor.number(HalfPanel::patches));
        Self { factor, words: b.var(&format!("{}_patches", factor.name), words.zero()) }
    }
}

pub fn packed(low: Expr, high: Expr) -> Expr {
    call("pack2x16float", [call("vec2", [low, high])])
}

impl<'a> Subgroup<'a> {
    /// With so many `cells` of four halves.
    pub fn new(b: &mut Builder, group: Workgroup<'a>, cells: Expr, pitch: Expr) -> Self {
        let count = Thread::threads().div_ceil(Fragments::subgroup());
        Self {
            group,
            number: b.bind("subgroup", group.thread.quotient(Fragments::subgroup()).low_digit(count)),
            lane: b.bind("lane", group.thread.low_digit(Fragments::subgroup())),
            // wgpu clamps each index, so two cells are stored as one only if they have the same.
            halves: b.workgroup_box("halves", Type::Named("vec4<f16>"), 2.into(), &[cells / 2, 2.into()]),
            floats: b.workgroup("floats", QUAD, 4.into(), count * Fragments::fragment() * pitch),
            pitch,
        }
    }

    /// The line of the thread's patch `p` of a panel, and where in that it starts.
    fn patch(self, b: &mut Builder, factor: Factor, p: Expr) -> [Expr; 2] {
        let (line_patches, thread) =
            (factor.number(HalfPanel::line_patches), self.number * Fragments::subgroup() + self.lane);
        let line = b.bind("line", thread.quotient(line_patches));
        let apart = (line & -8) | ((line & 1) * 4) | (line & 6).quotient(2.into());
        let line = select(factor.number(HalfPanel::interleaves), apart, line) + p * (Thread::threads() / line_patches);
        [b.bind("line", line), b.bind("within", thread.low_digit(line_patches) * factor.number(HalfPanel::span))]
    }

    /// Loads some panels, each from a position along its factor's side and from a depth, with some work to do `meanwhile`.
    pub fn fetch(self, b: &mut Builder, panels: &[(Held, [Expr; 2])], meanwhile: impl FnOnce(&mut Builder)) {
        let mut request = |&(Held { factor, .. }, [first, depth]): &(Held, [Expr; 2])| {
            Request::new(b, self.group, (factor, factor.number(HalfPanel::patches)), |b, p| {
                let ([line, within], is_deep) = (self.patch(b, factor, p), factor.number(HalfPanel::has_deep_lines));
                [first + select(is_deep, line, within), depth + select(is_deep, within, line)]
            })
        };
        let requests = Vec::from_iter(panels.iter().map(&mut request));
        Request::start(b, &requests, panels[0].1[1], true.into());
        meanwhile(b);
        for (request, &(Held { factor, words }, _)) in requests.into_iter().zip(panels) {
            request.receive(b, |b, p, values| {
                let values = b.var("values", values);
                b.each("w", factor.number(HalfPanel::span) / 2, |b, w| {
                    let [low, high] = [0, 1].map(|half| bitcast(ir::Type::F32, values.at(w * 2 + half)));
                    b.assign(words.at(p).at(w), packed(low, high));
                });
            });
        }
    }

    pub fn stage(self, b: &mut Builder, Held { factor, words }: Held) {
        let [first, pitch, span] =
            [HalfPanel::first_cell, HalfPanel::pitch, HalfPanel::span].map(|it| factor.number(it));
        let [lines, line_patches] = [HalfPanel::lines, HalfPanel::line_patches].map(|it| factor.number(it));
        b.each("p", factor.number(HalfPanel::patches), |b, p| {
            let [line, within] = self.patch(b, factor, p);
            let pair = b.bind("pair", first / 2 + line * (pitch / 2) + within.quotient(8.into()));
            b.when((lines * line_patches).lt(Thread::threads()).implies(line.lt(lines)), |b| {
                b.each("c", span / 4, |b, c| {
                    let own = select(span.eq(8), c, within.quotient(4.into()).low_digit(2.into()));
                    self.write_halves(b, [pair, own], [0, 1].map(|half| words.at(p).at(c * 2 + half)));
                });
            });
        });
    }

    /// The cell is one of a pair.
    pub fn write_halves(self, b: &mut Builder, [pair, own]: [Expr; 2], words: [Expr; 2]) {
        b.assign(self.halves.at(pair).at(own), call("bitcast<vec4<f16>>", [call("vec2", words)]));
    }

    /// Loads the fragment whose first line is at a pair of cells. Those are its rows, or else its columns.
    pub fn read_halves(self, b: &mut Builder, role: Role, [pair, pitch]: [Expr; 2], by_rows: Expr) -> Expr {
        let into = b.var("fragment", role.ty().zero());
        let arguments = [self.halves.at(pair).at(0).prefixed("&"), Type::U32.of([pitch])];
        let load = |function| move |b: &mut Builder| b.assign(into, generic(function, role.ty(), arguments));
        b.branch(by_rows, load("coopLoadT"), load("coopLoad"));
        into
    }

    /// Loads from the panel that has a name. The position and the depth count fragments.
    pub fn loaded(self, b: &mut Builder, role: Role, panel: &str, [position, depth]: [Expr; 2]) -> Expr {
        let [is_deep, first, pitch] =
            [HalfPanel::has_deep_lines, HalfPanel::first_cell, HalfPanel::pitch].map(|it| it().of(panel));
        let [line, within] = [select(is_deep, position, depth), select(is_deep, depth, position)];
        let pair = b.bind(
            "pair",
            first / 2 + line * (Fragments::fragment() * pitch / 2) + within * (Fragments::fragment() / 8),
        );
        self.read_halves(b, role, [pair, pitch], if role == Role::Left { is_deep } else { !is_deep })
    }

    /// Four of the subgroup's floats.
    pub fn floats(self, row: Expr, quad: Expr) -> Expr {
        self.floats.at((self.number * Fragments::fragment() + row) * self.pitch + quad)
    }

    fn place_of_total(self, number: Expr) -> [Expr; 2] {
        [self.floats(0.into(), number * (Fragments::fragment() / 4)).prefixed("&"), Type::U32.of([self.pitch])]
    }

    /// Puts `count` totals side by side into the subgroup's floats, for its threads to read.
    pub fn spill(self, b: &mut Builder, count: Expr, total: impl Fn(Expr) -> Expr) {
        b.subgroup_barrier();
        b.each("f", count, |b, f| b.call("coopStoreT", [total(f)].into_iter().chain(self.place_of_total(f))));
        b.subgroup_barrier();
    }

    /// Takes them back.
    pub fn reload(self, b: &mut Builder, count: Expr, total: impl Fn(Expr) -> Expr) {
        b.subgroup_barrier();
        b.each("f", count, |b, f| b.assign(total(f), generic("coopLoadT", Role::Total.ty(), self.place_of_total(f))));
    }
}

pub fn multiply_add(b: &mut Builder, total: Expr, [left, right]: [Expr; 2]) {
    b.assign(total, call("coopMultiplyAdd", [left, right, total]));
}
