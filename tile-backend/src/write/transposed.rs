//! Which windows hold an output, in a pass over transposed windows. `launch/transposed.rs` has the forms that an axis takes.

use super::{Place, Step, Writer};
use crate::launch::transposed::{Form, Transposing as T};
use crate::layout::{Axis, Thread};
use crate::loops::{Builder, Expr, Type, call, select};

fn has_form(axis: Expr, form: Form) -> Expr {
    T::form().along(axis).eq(Expr::count(form as usize))
}

/// Whether the weights go against the taps along an axis.
pub(super) fn is_reversed(axis: impl Into<Expr>) -> Expr {
    T::form().along(axis).gt(0)
}

/// Where a window of sources starts, if it would start at `even` without a stride.
pub(super) fn start(axis: Expr, output: Expr, even: Expr) -> Expr {
    let last = (output + T::forward_pad().along(axis)).quotient(T::forward_stride().along(axis));
    select(has_form(axis, Form::Strided), last - (T::holders().along(axis) - 1) * Axis::dilation().along(axis), even)
}

/// How far the sources of output `r` are from those of the first of its run.
pub(super) fn advance(r: Expr) -> Expr {
    let (pad, stride) = (T::forward_pad().along(0), T::forward_stride().along(0));
    select(has_form(0.into(), Form::Strided), (r + pad % stride) / stride, r * Axis::stride().along(0))
}

/// The place in the padded input that a tap of a searched axis is for, or -1.
fn place_in_padding(axis: Expr, place: Place, tap: Expr) -> Expr {
    let [border, pad, excess] = [T::forward_border, T::forward_pad, T::forward_excess].map(|it| it().along(axis));
    let nth = tap.quotient(T::holders().along(axis));
    call("place_holding", [place.output.at(axis), nth, border, pad, excess, Axis::outputs().along(axis)])
}

/// The forward tap that joins output `r` to tap `tap`, but along a searched axis.
fn regular_tap(axis: Expr, place: Place, tap: Expr, r: Expr) -> Expr {
    let (back, stride) = (Axis::size().along(axis) - 1 - tap, T::forward_stride().along(axis));
    let within = select(axis.eq(0).and(Thread::run().gt(1)), r, place.output.at(axis));
    select(
        has_form(axis, Form::Strided),
        (within + T::forward_pad().along(axis)).remainder(stride) + back * stride,
        back,
    )
}

fn meets(axis: Expr, place: Place, tap: Expr, r: Expr) -> Expr {
    let size = T::forward_size().along(axis);
    let may_miss = has_form(axis, Form::Strided).and((size % T::forward_stride().along(axis)).gt(0));
    may_miss.implies(regular_tap(axis, place, tap, r).lt(size))
}

/// Moves a step to its sources along an axis, and has it count only if those hold the thread's outputs.
pub(super) fn find_sources(b: &mut Builder, place: Place, step: Step, axis: Expr) {
    let Step { origin, offset, counts, .. } = step;
    let tap = step.tap.at(axis);
    b.when(axis.gt(0), |b| b.assign(counts, counts.and(meets(axis, place, tap, 0.into()))));
    b.when(has_form(axis, Form::Searched), |b| {
        let numbers = [
            T::forward_size,
            T::forward_stride,
            T::forward_dilation,
            T::holder_spacing,
            T::holder_inverse,
            Axis::extent,
        ];
        let arguments = [place_in_padding(axis, place, tap)].into_iter().chain(numbers.map(|it| it().along(axis)));
        let found = b.bind("holders", call("holders_of", arguments));
        let nth = b.bind("nth", tap.remainder(T::holders().along(axis)));
        b.assign(origin.at(axis), found.member("x") + nth * Axis::dilation().along(axis));
        b.assign(offset.at(axis), 0);
        b.assign(counts, counts.and(nth.lt(found.member("y"))));
    });
}

/// The number in its forward window of tap `c` of output `r`.
pub(super) fn forward_tap(axis: Expr, place: Place, step: Step, [r, c]: [Expr; 2]) -> Expr {
    let tap = step.tap.at(axis);
    let into_window = place_in_padding(axis, place, tap) - step.origin.at(axis) * T::forward_stride().along(axis);
    let regular = regular_tap(axis, place, tap + select(axis.eq(0), c, 0), r);
    select(has_form(axis, Form::Searched), into_window.quotient(T::forward_dilation().along(axis)), regular)
}

impl Writer<'_> {
    /// Whether tap `c` of a step is one of the window of output `r`.
    pub(super) fn is_tap_of(self, place: Place, step: Step, [r, c]: [Expr; 2]) -> Expr {
        let is_met = if self.is_transposed() { meets(0.into(), place, step.tap.at(0) + c, r) } else { true.into() };
        step.has_tap(place, c).and(is_met)
    }

    /// The taps of the forward window that is input `k` of a step: those in the input, or in its padding too.
    pub(super) fn count_of_source(self, b: &mut Builder, step: Step, k: Expr, with_padding: bool) -> Expr {
        let count = b.var("window_count", Type::I32.of([1.into()]));
        b.each("axis", Thread::rank(), |b, axis| {
            let own = |number: fn() -> Expr| number().along(axis);
            let source = b.bind("source", step.origin.at(axis) + step.offset.at(axis) + select(axis.eq(0), k, 0));
            let (start, extent, size) = (source * own(T::forward_stride), own(Axis::outputs), own(T::forward_size));
            let (start, end, is_cut) = match with_padding {
                true => (start, extent + own(T::forward_padding), own(T::forward_overhangs)),
                false => {
                    (start - own(T::forward_pad), extent, own(T::forward_pad).gt(0).or(own(T::forward_excess).gt(0)))
                }
            };
            let sliding = select(is_cut, call("taps_within", [start, size, own(T::forward_dilation), end]), size);
            let sources = own(Axis::extent);
            let adaptive = call("scaled", [source + 1, extent, sources - 1, sources])
                - call("scaled", [source, extent, 0.into(), sources]);
            b.update(count, "*", select(has_form(axis, Form::Adaptive), adaptive, sliding));
        });
        count
    }
}
