//! Where a thread is in a fold.

use super::place::{digit, index_type};
use super::{Level, Place, Writer, transposed};
use crate::layout::{Axis, Piece, Steps, Thread};
use crate::loops::{Builder, Expr, Type, call, select};
use tile_abi::IndexedBy;

/// Which steps of a fold are a thread's. Neighbouring lanes take neighbouring steps, and parts take turns at rounds.
#[derive(Clone, Copy)]
pub struct Share {
    pub lanes: Expr,
    pub lane: Expr,
    pub parts: Expr,
    pub part: Expr,
    /// Whether the first walk takes its rounds from the last.
    pub starts_backwards: bool,
}

impl Share {
    pub fn all() -> Self {
        Self { lanes: 1.into(), lane: 0.into(), parts: 1.into(), part: 0.into(), starts_backwards: false }
    }
}

/// `CHUNK` taps along axis 0, in the window of each of a thread's outputs.
#[derive(Clone, Copy)]
pub struct Step {
    /// The first of them.
    pub tap: Expr,
    /// Where that is in the input, for the first output: `origin + offset`. Drivers do not regroup integer sums, so what
    /// a round's loads have in common is kept apart from what tells them apart, which is often constant.
    pub origin: Expr,
    pub offset: Expr,
    /// False past the end of the fold.
    pub counts: Expr,
    /// Whether it is known to have all of its taps.
    pub is_whole: Expr,
    /// How far before a peeled row it may start.
    pub most_skew: Expr,
}

impl Step {
    /// The step that lies `lines` further along an axis.
    pub fn moved(self, b: &mut Builder, axis: Expr, lines: Expr) -> Self {
        let offset = b.var("offset", self.offset);
        b.update(offset.at(axis), "+", lines);
        Self { offset, ..self }
    }

    /// Whether tap `c` is within the window's length on axis 0.
    pub fn has_tap(self, place: Place, c: Expr) -> Expr {
        let peeled = || call("lands", [self.origin.at(0), self.offset.at(0) + c, self.most_skew, place.size(0)]);
        let plain = c.lt(place.size(0) - self.tap.at(0));
        let is_within =
            if self.most_skew.as_integer() == Some(0) { plain } else { select(self.most_skew.gt(0), peeled(), plain) };
        Steps::ragged().and(!self.is_whole).implies(is_within)
    }
}

impl Writer<'_> {
    /// Step `turn` of a round.
    pub fn step(self, b: &mut Builder, place: Place, share: Share, round: Expr, turn: Expr) -> Step {
        let first = (round * share.parts + share.part) * Steps::unroll() * share.lanes + share.lane;
        let further = turn * share.lanes;
        let near = b.var("near", first + select(Steps::separable(), 0, further));
        let far = b.var("far", select(Steps::separable(), further, 0));
        let (most_skew, is_early) = (self.most_skew(IndexedBy::Input), turn.lt(Steps::whole()));
        let is_early = Expr::from(self.has_whole_steps()).and(is_early);
        // A peeled row starts inside its first step.
        let is_whole = b.bind("is_whole", is_early.and(most_skew.eq(0).or(turn.gt(0))));
        let counts = b.var("counts", is_early.or(Steps::even()).or(far.lt(Piece::step_count() - near)));
        let [tap, origin, offset] = ["tap", "origin", "offset"].map(|name| b.var(name, index_type().zero()));
        let step = Step { tap, origin, offset, counts, is_whole, most_skew };
        b.each("axis", Thread::rank(), |b, axis| {
            let (steps, inverse) = (Axis::steps().along(axis), Axis::steps_inverse().along(axis));
            let taps = select(axis.eq(0), Steps::chunk(), 1);
            let near = b.bind("near_tap", digit(near, steps, inverse) * taps + Axis::first_tap().along(axis));
            let far = b.bind("far_tap", digit(far, steps, inverse) * taps);
            b.assign(tap.at(axis), near + far);
            b.assign(origin.at(axis), place.start.at(axis) + near * self.dilation(axis));
            b.assign(offset.at(axis), far * self.dilation(axis));
            b.when(self.is_adaptive(axis), |b| b.assign(counts, counts.and(tap.at(axis).lt(place.size(axis)))));
            b.when(self.is_transposed().into(), |b| transposed::find_sources(b, place, step, axis));
        });
        self.peel_step(b, step);
        step
    }

    /// The input of a step that is tap `c` of output `r`.
    pub fn input_of(self, r: Expr, c: Expr) -> Expr {
        (if self.is_transposed() { transposed::advance(r) } else { r * self.stride(0) }) + c * self.dilation(0)
    }

    /// Whether input `k` of a step is loaded from the tensor.
    pub(super) fn is_inside(self, b: &mut Builder, step: Step, k: Expr) -> Expr {
        b.function("is_inside", Some(Type::BOOL), |b| {
            let [origin, offset] = ["origin", "offset"].map(|name| b.parameter(name, index_type()));
            let (k, grain, lead) = (b.parameter("k", Type::I32), Thread::grain(), Thread::grain_lead());
            b.comment("The inputs of a vector share one comparison.");
            let rounded = b.bind("rounded", (k + lead) / grain * grain - lead);
            let inner = [origin.at(0), offset.at(0) + rounded, self.pad(0) + self.lead, Axis::extent().along(0)];
            let may_be_outside = self.is_padded(0).and(!self.is_surely_inside(k));
            let inside = b.var("inside", may_be_outside.implies(call("lands", inner)));
            b.each_from("axis", 1, Thread::rank(), |b, axis| {
                let outer = [origin.at(axis), offset.at(axis), self.pad(axis), Axis::extent().along(axis)];
                let lands = call("lands", outer);
                b.assign(inside, inside.and(self.is_padded(axis).and(!self.repeats_edges(axis)).implies(lands)));
            });
            b.give(inside);
        });
        call("is_inside", [step.origin, step.offset, k])
    }

    /// Whether input `k` of a step is to be combined into a level's total.
    pub fn counts(self, b: &mut Builder, level: &Level, step: Step, k: Expr) -> Expr {
        match (level.zero_is_identity, level.skips_outside) {
            (true, _) => true.into(),
            (false, true) => step.counts.and(self.is_inside(b, step, k)),
            (false, false) => step.counts,
        }
    }
}
