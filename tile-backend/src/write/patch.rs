//! Positions along the sides of a contraction, and the values of a factor at `WIDE` by `DEEP` of them.

use super::address::Line;
use super::factor::Factor;
use super::operations::bitcast;
use super::storage::{Move, Storage, fetch, vectors};
use super::{Writer, index_type, transposed, values};
use crate::ir::{self, Id, Op, Tap};
use crate::launch::blocks::{Digit, Length};
use crate::launch::patches::Patch;
use crate::launch::sides::Side;
use crate::layout::{Axis, Motion, Thread};
use crate::loops::{Builder, Expr, Type, call, select};
use tile_abi::{Access, IndexedBy};

/// A NaN that stands for a tap which is left out. A zero would not do, as its weight may be infinite.
pub(super) const SKIPPED: &str = "0xffffffffu";

impl From<Side> for Expr {
    fn from(side: Side) -> Self {
        Self::count(side as usize)
    }
}

/// An index with the digits of a position along a side added to it, and then `within` along the side's lowest axis.
pub fn moved(b: &mut Builder, index: Expr, side: impl Into<Expr>, position: Expr, within: impl Into<Expr>) -> Expr {
    b.function("moved", Some(index_type()), |b| {
        let index = b.parameter("index", index_type());
        let [side, position, within] = ["side", "position", "within"].map(|name| b.parameter(name, Type::I32));
        let (rest, result) = (b.var("rest", position), b.var("result", index));
        b.each("axis", Thread::rank(), |b, axis| {
            for kind in ["outputs", "taps"] {
                let own = |number: fn() -> Expr| number().of(kind).along(axis);
                let ([fixed, given], inverse) = (own(Digit::radix).halves(), own(Digit::radix_inverse));
                let digit = call("digit", [rest.prefixed("&"), fixed, given, inverse, own(Digit::can_guess)]);
                let step = digit + select(own(Digit::is_lowest), within, 0);
                b.when(own(Digit::side).eq(side), |b| b.update(result.at(axis), "+", step));
            }
        });
        b.give(result);
    });
    call("moved", [index, side.into(), position, within.into()])
}

/// Where a patch starts: its index along the batch axes, its position along the factor's side, and its depth.
pub type Corner = [Expr; 3];

fn corner_parameters(b: &mut Builder) -> Corner {
    [b.parameter("batch", index_type()), b.parameter("position", Type::I32), b.parameter("depth", Type::I32)]
}

/// One of a factor's loads, and where it starts among the moves and the words of a patch.
struct Load {
    id: Id,
    storage: Storage,
    first_move: Expr,
    first_word: Expr,
}

/// Where one value of a patch is.
#[derive(Clone, Copy)]
struct Spot {
    output: Expr,
    /// Of its window.
    start: Expr,
    tap: Expr,
    offset: Expr,
}

impl Factor {
    pub fn number(self, number: fn() -> Expr) -> Expr {
        number().of(self.name)
    }

    fn size(self) -> Expr {
        self.number(Patch::wide) * self.number(Patch::deep)
    }

    pub fn patch_type(self) -> Type {
        Type::U32.array(self.size())
    }

    pub fn skips(self, w: Writer) -> Expr {
        Expr::from(w.levels[0].skips_outside).and(self.number(Patch::skips))
    }

    /// With the moves and the words of them all.
    fn loads(self, b: &mut Builder, w: Writer) -> (Vec<Load>, [Expr; 2]) {
        let ids = [IndexedBy::Output, IndexedBy::Input, IndexedBy::Tap].map(|by| w.loads(&[self.value], by)).concat();
        // No array may be empty.
        let (mut loads, mut counts) = (Vec::new(), [Expr::from(i32::from(ids.is_empty())); 2]);
        for id in ids {
            let storage = w.storage_of(b, w.access(id));
            loads.push(Load { id, storage, first_move: counts[0], first_word: counts[1] });
            let moves = self.size() / storage.width;
            counts = [counts[0] + moves, counts[1] + moves * storage.words_of_move()];
        }
        (loads, counts)
    }

    /// The types of a patch's [`moves`](Self::moves) and of its [`words`](Self::words).
    pub fn load_types(self, b: &mut Builder, w: Writer) -> [Type; 2] {
        let (_, [moves, words]) = self.loads(b, w);
        [Type::I32.array(moves), Type::U32.array(words)]
    }

    /// Where in their buffers the loads of the patch at a corner are.
    pub fn moves(self, b: &mut Builder, w: Writer, corner: Corner) -> Expr {
        let (name, (loads, _), [ty, _]) = (format!("moves_{}", self.name), self.loads(b, w), self.load_types(b, w));
        b.function(&name, Some(ty.clone()), |b| {
            let (corner, moves) = (corner_parameters(b), b.var("moves", ty.zero()));
            for Load { id, storage, first_move, .. } in loads {
                b.each("v", self.size() / storage.width, |b, v| {
                    let within = self.in_loading_order(b, v * storage.width);
                    let spot = self.spot(b, w, corner, within);
                    let (access, line) = (w.access(id), w.line_at(b, w.access(id), spot));
                    let address = w.address(b, access, line, storage.start, 1.into());
                    b.assign(
                        moves.at(first_move + v),
                        vectors(w.element(access, line, address, 0.into()), storage.width),
                    );
                });
            }
            b.give(moves);
        });
        call(name, corner)
    }

    /// Nothing is guarded: WebGPU keeps a load outside the tensor harmless, and no output depends on what it finds.
    /// Only a border that has no element to bring in needs zeros.
    pub fn words(self, b: &mut Builder, w: Writer, moves: Expr) -> Expr {
        let (name, (loads, _), [from, ty]) = (format!("words_{}", self.name), self.loads(b, w), self.load_types(b, w));
        b.function(&name, Some(ty.clone()), |b| {
            let (moves, words) = (b.parameter("moves", from), b.var("loaded", ty.zero()));
            for Load { id, storage, first_move, first_word } in loads {
                let exists = Expr::from(w.access(id).usage.has_border()).implies(Thread::filled());
                b.each("v", self.size() / storage.width, |b, v| {
                    let wanted = Move { at: moves.at(first_move + v), exists, is_unguarded: true, needs_zeros: true };
                    let word = fetch(b, storage, wanted, |_, _| {});
                    b.each("w", storage.words_of_move(), |b, own| {
                        b.assign(words.at(first_word + v * storage.words_of_move() + own), word(own));
                    });
                });
            }
            b.give(words);
        });
        call(name, [moves])
    }

    /// The bits of the values of the patch at a corner, line by line.
    pub fn values(self, b: &mut Builder, w: Writer, corner: Corner, words: Expr, given: Option<Expr>) -> Expr {
        let (name, (loads, _), [_, ty]) = (format!("patch_{}", self.name), self.loads(b, w), self.load_types(b, w));
        b.function(&name, Some(self.patch_type()), |b| {
            let (corner, words) = (corner_parameters(b), b.parameter("words", ty));
            let given = self.given.map(|id| (id, b.parameter("given", self.patch_type())));
            let lane = |id: Id, n: Expr| {
                let &Load { storage, first_word, .. } = loads.iter().find(|load| load.id == id)?;
                let (v, e) = (n / storage.width, n % storage.width);
                Some(storage.element(|own| words.at(first_word + v * storage.words_of_move() + own), e))
            };
            let result = b.var("result", self.patch_type().zero());
            b.each("n", self.size(), |b, n| {
                let [i, j] = self.in_loading_order(b, n);
                let place = b.bind("place", j * self.number(Patch::wide) + i);
                let spot = self.spot(b, w, corner, [i, j]);
                let value = values::write(b, w.graph, w.context.source, &[self.value], &mut |b, id, operands| match (
                    lane(id, n),
                    given,
                ) {
                    (Some(lane), _) => lane,
                    (_, Some((own, values))) if own == id => bitcast(ir::Type::F32, values.at(place)),
                    _ => w.at_spot(b, id, operands, spot),
                });
                let (grain, count) = (self.number(Patch::end_grain), Length::count().of(self.depth.name()));
                let exists = self.number(Patch::overruns).implies((corner[2] + j / grain * grain).lt(count));
                let bits = b.var("bits", bitcast(ir::Type::U32, value[0]));
                b.when(self.skips(w), |b| {
                    let (inside, skipped) = (w.lands(b, spot), Expr::literal(SKIPPED));
                    b.assign(bits, select(inside, call("min", [bits, skipped - 1]), skipped));
                });
                b.assign(result.at(place), select(exists, bits, Expr::literal("0u")));
            });
            b.give(result);
        });
        call(name, corner.into_iter().chain([words]).chain(given))
    }

    /// Where value `n` is along the side and along the depth.
    fn in_loading_order(self, b: &mut Builder, n: Expr) -> [Expr; 2] {
        let [wide, deep, is_lengthwise] = [Patch::wide, Patch::deep, Patch::is_lengthwise].map(|it| self.number(it));
        [b.bind("i", select(is_lengthwise, n / deep, n % wide)), b.bind("j", select(is_lengthwise, n % deep, n / wide))]
    }

    fn spot(self, b: &mut Builder, w: Writer, [batch, corner @ ..]: Corner, within: [Expr; 2]) -> Spot {
        let mut index = |name, from, side, own: usize, grain| {
            let (grain, within) = (self.number(grain), within[own]);
            let index = moved(b, from, side, corner[own] + within / grain * grain, within % grain);
            b.var(name, index)
        };
        let output = index("output", batch, self.number(Patch::along), 0, Patch::side_grain);
        let tap = index("tap", index_type().zero(), self.depth.into(), 1, Patch::depth_grain);
        if !w.has_window() {
            return Spot { output, start: output, tap, offset: tap };
        }
        let (start, offset) = (w.place(b, output, true.into()).start, b.var("offset", tap));
        b.each("axis", Thread::rank(), |b, axis| {
            b.update(tap.at(axis), "+", Axis::first_tap().along(axis));
            b.assign(offset.at(axis), tap.at(axis) * w.dilation(axis));
        });
        Spot { output, start, tap, offset }
    }
}

impl Writer<'_> {
    fn line_at(self, b: &mut Builder, access: &Access, spot: Spot) -> Line {
        let (origin, offset) = match access.by {
            IndexedBy::Input => (spot.start, Some(spot.offset)),
            IndexedBy::Output if self.has_window() => (spot.output, None),
            // The dimension that a score is summed along can be one of the grid's too.
            IndexedBy::Output => {
                let sum = b.var("coordinates", spot.output);
                b.each("axis", Thread::rank(), |b, axis| b.update(sum.at(axis), "+", spot.tap.at(axis)));
                (sum, None)
            }
            IndexedBy::Tap => {
                let [origin, offset] = ["weight_origin", "weight_offset"].map(|name| b.var(name, index_type().zero()));
                b.each("axis", Thread::rank(), |b, axis| {
                    let by_tap = Motion::by_tap().of(&access.name).along(axis);
                    b.assign(origin.at(axis), select(by_tap, 0, spot.output.at(axis)));
                    let (is_reversed, tap) =
                        (Expr::from(self.is_transposed()).and(transposed::is_reversed(axis)), spot.tap.at(axis));
                    b.assign(
                        offset.at(axis),
                        select(by_tap, select(is_reversed, Axis::size().along(axis) - 1 - tap, tap), 0),
                    );
                });
                (origin, Some(offset))
            }
        };
        Line { origin, offset, live: true.into(), is_whole: false.into() }
    }

    /// Whether a tap is inside the input.
    fn lands(self, b: &mut Builder, spot: Spot) -> Expr {
        let inside = b.var("inside", true);
        b.each("axis", Thread::rank(), |b, axis| {
            let lands = (spot.start.at(axis) + spot.offset.at(axis)).below(Axis::extent().along(axis));
            b.assign(inside, inside.and(self.is_padded(axis).implies(lands)));
        });
        inside
    }

    /// A node that is no load, and whose meaning depends on where it stands.
    fn at_spot(self, b: &mut Builder, id: Id, operands: &[Expr], spot: Spot) -> Expr {
        match self.graph[id].op {
            Op::Coordinate(_) | Op::Tap(_, Tap::Position(_)) => {
                let line = self.line_at(b, self.access(id), spot);
                self.number(b, self.access(id), line, 0.into())
            }
            Op::Tap(_, Tap::IsInside) => self.lands(b, spot),
            _ => self.global(b, id, operands),
        }
    }

    /// The value of a coordinate at an index.
    pub fn coordinate(self, b: &mut Builder, id: Id, index: Expr) -> Expr {
        let none = b.var("none", index_type().zero());
        self.at_spot(b, id, &[], Spot { output: index, start: index, tap: none, offset: none })
    }
}
