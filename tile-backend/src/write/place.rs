//! Which outputs a thread makes, and where their windows are.

use super::Writer;
use crate::layout::{Axis, Piece, Thread};
use crate::loops::{Builder, Expr, Type, call, select};

/// A number for each axis.
pub fn index_type() -> Type {
    Type::I32.array(Thread::rank())
}

/// `RUN` outputs along axis 0.
#[derive(Clone, Copy)]
pub struct Place {
    /// The first of them.
    pub output: Expr,
    /// Where its window starts in the input.
    pub start: Expr,
    /// The taps of that window along each axis.
    size: Option<Expr>,
    /// Whether it is in the grid.
    pub live: Expr,
}

impl Place {
    pub fn size(self, axis: impl Into<Expr>) -> Expr {
        let axis = axis.into();
        self.size.map_or_else(|| Axis::size().along(axis), |size| size.at(axis))
    }
}

/// A thread's numbers in the dispatch.
pub struct Tiles {
    pub group: Expr,
    pub thread: Expr,
    /// The built-in.
    pub workgroup_id: Expr,
}

impl Tiles {
    /// Local ids are not promised to follow subgroups, so with a `subgroup` size threads are numbered by subgroup.
    pub fn new(b: &mut Builder, subgroup: Option<Expr>) -> Self {
        let workgroup_id = b.built_in("workgroup_id", Type::Named("vec3<u32>"));
        let mut built_in = |name| Type::I32.of([b.built_in(name, Type::U32)]);
        let thread = match subgroup {
            Some(size) => built_in("subgroup_id") * size + built_in("subgroup_invocation_id"),
            None => built_in("local_invocation_index"),
        };
        let [x, y] = ["x", "y"].map(|axis| Type::I32.of([workgroup_id.member(axis)]));
        Self { group: b.bind("group", y * Piece::groups() + x), thread: b.bind("thread", thread), workgroup_id }
    }

    /// The first output of a tile, moved by `within` along each axis.
    pub fn first_output(b: &mut Builder, tile: Expr, within: impl FnOnce(Expr) -> Expr) -> Expr {
        let (rest, output) = (b.var("rest", tile), b.var("output", index_type().zero()));
        b.each("axis", Thread::rank(), |b, axis| {
            let index = digit(b, "index", rest, Axis::tiles().along(axis), Axis::tiles_inverse().along(axis));
            b.assign(output.at(axis), index * Axis::tile().along(axis) + Axis::origin().along(axis) + within(axis));
        });
        output
    }
}

/// Takes the lowest digit off the variable `rest`.
pub fn digit(b: &mut Builder, name: &str, rest: Expr, radix: Expr, inverse: Expr) -> Expr {
    let [fixed, given] = radix.halves();
    b.snapshot(name, call("digit", [rest.prefixed("&"), fixed, given, inverse, Piece::has_inverses()]))
}

impl Writer<'_> {
    pub fn place(self, b: &mut Builder, output: Expr, live: Expr) -> Place {
        if self.domain.over.is_none() {
            return Place { output, start: output, size: None, live };
        }
        let start = b.var("start", index_type().zero());
        let size = (self.is_adaptive(0).as_bool() != Some(false)).then(|| b.var("size", index_type().zero()));
        b.each("axis", Thread::rank(), |b, axis| {
            b.assign(start.at(axis), output.at(axis) * self.stride(axis) - self.pad(axis));
            let Some(size) = size else { return };
            b.assign(size.at(axis), Axis::size().along(axis));
            b.when(self.is_adaptive(axis), |b| {
                let (extent, outputs) = (Axis::extent().along(axis), Axis::outputs().along(axis));
                b.assign(start.at(axis), call("scaled", [output.at(axis), extent, 0.into(), outputs]));
                let end = call("scaled", [output.at(axis) + 1, extent, outputs - 1, outputs]);
                b.assign(size.at(axis), end - start.at(axis));
            });
        });
        Place { output, start, size, live }
    }

    /// The taps of output `r` that are in the input, or in its padding too.
    pub(super) fn count(self, b: &mut Builder, place: Place, r: Expr, with_padding: bool) -> Expr {
        let count = b.var(if with_padding { "padded_count" } else { "count" }, 1);
        b.each("axis", Thread::rank(), |b, axis| {
            let (start, extent) =
                (place.start.at(axis) + select(axis.eq(0), r * self.stride(0), 0), Axis::extent().along(axis));
            let (start, end, is_cut) = match with_padding {
                true => (start + self.pad(axis), extent + Axis::padding().along(axis), Axis::overhangs().along(axis)),
                false => (start, extent, self.is_padded(axis)),
            };
            let within = b.bind("within", call("taps_within", [start, place.size(axis), self.dilation(axis), end]));
            b.update(count, "*", select(is_cut, within, place.size(axis)));
        });
        count
    }
}
