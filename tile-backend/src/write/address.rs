//! Where the elements of an access are, and whether they are inside the tensor.

use super::storage::{Storage, vectors};
use super::{Place, Writer, index_type};
use crate::layout::{Axis, Motion, Steps, Thread};
use crate::loops::{Builder, Expr, Type, call, select};
use tile_abi::{Access, Border, IndexedBy, Usage};

/// Elements along axis 0, from `origin + offset`.
#[derive(Clone, Copy)]
pub struct Line {
    pub origin: Expr,
    /// A thread's outputs have none.
    pub offset: Option<Expr>,
    /// Nothing is moved unless this holds.
    pub live: Expr,
    /// Whether all of its elements are known to be in the tensor.
    pub is_whole: Expr,
}

impl Line {
    pub(super) fn of_outputs(place: Place) -> Self {
        Self { origin: place.output, offset: None, live: place.live, is_whole: false.into() }
    }

    /// The line that a function is given, whose calls pass it as [`arguments`](Self::arguments).
    pub(super) fn parameters(b: &mut Builder, w: Writer, access: &Access) -> Self {
        let origin = b.parameter("origin", index_type());
        let offset = (access.by != IndexedBy::Output).then(|| b.parameter("offset", index_type()));
        let [has_live, has_whole] = Self::flags(w, access);
        let live = if has_live { b.parameter("live", Type::BOOL) } else { true.into() };
        Self {
            origin,
            offset,
            live,
            is_whole: if has_whole { b.parameter("is_whole", Type::BOOL) } else { false.into() },
        }
    }

    pub(super) fn arguments(self, w: Writer, access: &Access) -> impl Iterator<Item = Expr> {
        let flags = Self::flags(w, access).into_iter().zip([self.live, self.is_whole]);
        std::iter::once(self.origin)
            .chain(self.offset)
            .chain(flags.filter_map(|(is_passed, it)| is_passed.then_some(it)))
    }

    /// Whether `live` and `is_whole` mean anything to an access.
    fn flags(w: Writer, access: &Access) -> [bool; 2] {
        let is_moved = !matches!(access.usage, Usage::Address(_));
        [is_moved, is_moved && access.by == IndexedBy::Input && w.has_whole_steps()]
    }

    pub(super) fn offset(self, axis: impl Into<Expr>) -> Expr {
        self.offset.map_or(0.into(), |offset| offset.at(axis))
    }
}

/// Where the rows of an access end.
pub(super) fn end_of(access: &Access) -> Expr {
    (if access.by == IndexedBy::Input { Axis::extent() } else { Axis::end() }).along(0)
}

/// The library's function for a border that moves taps.
fn function_of(border: Border) -> Option<&'static str> {
    match border {
        Border::Zero => None,
        Border::Clamp => Some("clamped"),
        Border::Reflect => Some("reflected"),
        Border::Wrap => Some("wrapped"),
    }
}

pub(super) fn border_of(access: &Access) -> Border {
    if let Usage::Load(border) | Usage::Address(border) = access.usage { border } else { Border::Zero }
}

/// How far from its origin along an axis a line is read, at `offset`.
pub(super) fn through_border(border: Border, line: Line, axis: Expr, offset: Expr) -> Expr {
    function_of(border).map_or(offset, |name| call(format!("{name}_offset"), [line.origin.at(axis), offset, axis]))
}

/// The part of an address that the outer axes give, in the two parts of a [`Line`].
#[derive(Clone, Copy)]
pub(super) struct Address {
    /// In elements.
    pub first: Expr,
    /// In moves of `width` elements.
    pub further: Expr,
    pub width: Expr,
    /// Whether the line is inside the input along those axes.
    pub present: Expr,
}

impl Writer<'_> {
    /// Defines what [`through_border`] calls.
    fn define_border(self, b: &mut Builder, border: Border) {
        let Some(name) = function_of(border) else { return };
        b.function(&format!("{name}_offset"), Some(Type::I32), |b| {
            let [origin, offset, axis] = ["origin", "offset", "axis"].map(|name| b.parameter(name, Type::I32));
            let near = (border != Border::Clamp).then(Thread::near);
            let moved = call(name, [origin + offset, Axis::extent().along(axis)].into_iter().chain(near));
            b.give(select(self.is_padded(axis), moved - origin, offset));
        });
    }

    /// Whether a load is made even where it lies outside the tensor, which WebGPU keeps harmless. Under a window that is
    /// memory that a neighbour wants anyway, and guards would keep the loads from being in flight together.
    pub(super) fn is_unguarded(self, access: &Access) -> bool {
        access.by == IndexedBy::Input && access.usage == Usage::Load(Border::Zero) && self.has_window()
    }

    /// Whether a fold counts what lies outside a tensor, as zeros. Any other leaves it out.
    pub(super) fn needs_zeros(self) -> bool {
        self.levels.iter().any(|level| level.zero_is_identity)
    }

    /// `width` is that of a move.
    pub(super) fn address(self, b: &mut Builder, access: &Access, line: Line, start: Expr, width: Expr) -> Address {
        let may_repeat = self.is_idempotent && access.by == IndexedBy::Input;
        let border = if may_repeat { Border::Clamp } else { border_of(access) };
        self.define_border(b, border);
        let is_clipped = self.is_unguarded(access) && self.needs_zeros();
        let first = b.var("first", start + Expr::count(access.word));
        let further = if line.offset.is_some() { b.var("further", 0) } else { 0.into() };
        let present = match access.usage {
            _ if is_clipped => b.var("present", line.live),
            Usage::Load(border) if border != Border::Zero => line.live.and(Thread::filled()),
            _ => line.live,
        };
        b.each_from("axis", 1, Thread::rank(), |b, axis| {
            let stride = Motion::stride().of(&access.name).along(axis);
            b.update(first, "+", line.origin.at(axis) * stride);
            if line.offset.is_some() {
                let moved = through_border(border, line, axis, line.offset(axis));
                let offset =
                    if may_repeat { select(self.repeats_edges(axis), moved, line.offset(axis)) } else { moved };
                b.update(further, "+", offset * vectors(stride, width));
            }
            if is_clipped {
                let lands = call(
                    "lands",
                    [line.origin.at(axis), line.offset(axis), self.pad(axis), Axis::extent().along(axis)],
                );
                b.assign(present, present.and(self.is_padded(axis).implies(lands)));
            }
        });
        Address { first, further, width, present }
    }

    /// The origin and the offset, along axis 0, of element `k` of a line.
    fn inner(self, access: &Access, line: Line, k: Expr) -> [Expr; 2] {
        let (origin, offset) = (line.origin.at(0), line.offset(0) + k);
        if access.by != IndexedBy::Input || access.usage == Usage::Store || self.has_window() {
            return [origin, through_border(border_of(access), line, 0.into(), offset)];
        }
        // Under a short fold that is run as a window, a tensor without the grid's dimension starts again at each window.
        let (repeats, size) = (Motion::by_tap().of(&access.name).along(0), Axis::size().along(0));
        let tap = (select(Steps::chunk().eq(size), 0, origin) + offset).remainder(size);
        [select(repeats, 0, origin), select(repeats, tap, offset)]
    }

    pub(super) fn element(self, access: &Access, line: Line, address: Address, k: Expr) -> Expr {
        let ([origin, offset], stride) = (self.inner(access, line, k), Motion::stride().of(&access.name).along(0));
        (address.first + origin * stride) + (address.further * address.width + offset * stride)
    }

    /// Whether a move of `width` elements, which starts `offset` from a line's origin along axis 0, has any of the tensor's.
    pub(super) fn reaches(self, access: &Access, line: Line, offset: Expr, width: Expr) -> Expr {
        let (origin, end) = (line.origin.at(0), end_of(access));
        let reaches = match access.by {
            // The weights of a live output all exist. With no guard their loads can be merged.
            IndexedBy::Tap => return true.into(),
            IndexedBy::Output => Thread::tail().and(Thread::run().gt(1)).implies(offset.lt(end - origin)),
            IndexedBy::Input => {
                let lands = call("lands", [origin, offset, self.pad(0) + self.lead, end]);
                Thread::tail().or(self.is_padded(0)).implies(lands)
            }
        };
        let before = if access.by == IndexedBy::Input { self.lead } else { self.peel() - 1 };
        let last = offset + (width - 1);
        let peeled = call("lands", [origin, last, self.pad(0) + before, end + (width - 1)]);
        line.is_whole.or(select(self.peel().gt(1), peeled, reaches))
    }

    /// Which of the buffer's moves is `v` from a line's first. A line that is not `wanted` takes the buffer's first few.
    pub(super) fn nth_move(
        self,
        b: &mut Builder,
        access: &Access,
        storage: Storage,
        (line, address): (Line, Address),
        wanted: Expr,
        v: Expr,
    ) -> Expr {
        let (motion, width) = (|number: Expr| number.of(&access.name).along(0), storage.width);
        let stride = b.bind("stride", motion(Motion::stride()));
        let origin = vectors(address.first + line.origin.at(0) * stride - storage.lead(access), width);
        let first = origin + address.further + vectors(line.offset(0), width) * stride;
        let evenly_spaced = select(wanted, first, 0) + v * stride;
        let is_uneven = match access.by == IndexedBy::Input && access.usage != Usage::Store {
            true if !self.has_window() => motion(Motion::by_tap()),
            is_loaded => (is_loaded && access.usage.has_border()).into(),
        };
        let single = select(wanted, self.element(access, line, address, v), 0);
        b.bind("at", select(is_uneven.and(width.eq(1)), single, evenly_spaced))
    }
}
