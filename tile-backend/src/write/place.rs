//! Which outputs a thread makes, and where their windows are.

use super::{Writer, overrun, transposed};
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
    /// In a pass that folds nothing.
    pub fn plain(output: Expr, live: Expr) -> Self {
        Self { output, start: output, size: None, live }
    }

    /// Whether output `r` is in the grid.
    pub fn has_output(self, r: Expr) -> Expr {
        self.live.and(Thread::tail().and(Thread::run().gt(1)).implies(r.lt(Axis::end().along(0) - self.output.at(0))))
    }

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

    /// The first output of a tile.
    pub fn first_output(b: &mut Builder, tile: Expr) -> Expr {
        let rest = b.var("rest", tile);
        Self::output_within(b, rest, |_, _, _, _| {})
    }

    /// An output of the tile whose number is in the variable `rest`. `within` is given each axis, the tile's number
    /// along it, and the variable to move.
    pub fn output_within(b: &mut Builder, rest: Expr, within: impl FnOnce(&mut Builder, Expr, Expr, Expr)) -> Expr {
        let output = b.var("output", index_type().zero());
        b.each("axis", Thread::rank(), |b, axis| {
            let index = b.bind("index", digit(rest, Axis::tiles().along(axis), Axis::tiles_inverse().along(axis)));
            b.assign(output.at(axis), index * Axis::tile().along(axis) + Axis::origin().along(axis));
            within(b, axis, index, output.at(axis));
        });
        output
    }
}

/// Takes the lowest digit off the variable `rest`.
pub fn digit(rest: Expr, radix: Expr, inverse: Expr) -> Expr {
    let [fixed, given] = radix.halves();
    call("digit", [rest.prefixed("&"), fixed, given, inverse, Piece::has_inverses()])
}

impl Writer<'_> {
    pub fn place(self, b: &mut Builder, output: Expr, live: Expr) -> Place {
        if self.checks_turns {
            overrun::watch(b, self.resources.bindings.len(), live);
        }
        let place =
            if self.domain.over.is_some() { self.with_window(b, output, live) } else { Place::plain(output, live) };
        self.peel_outputs(b, place);
        place
    }

    fn with_window(self, b: &mut Builder, output: Expr, live: Expr) -> Place {
        let start = b.var("start", index_type().zero());
        let size = (self.is_adaptive(0).as_bool() != Some(false)).then(|| b.var("size", index_type().zero()));
        b.each("axis", Thread::rank(), |b, axis| {
            let (index, is_adaptive) = (output.at(axis), self.is_adaptive(axis));
            let (extent, outputs) = (Axis::extent().along(axis), Axis::outputs().along(axis));
            let first = call("scaled", [index, extent, 0.into(), outputs]);
            let even = index * self.stride(axis) - self.pad(axis);
            let sliding = if self.is_transposed() { transposed::start(axis, index, even) } else { even };
            b.assign(start.at(axis), select(is_adaptive, first, sliding));
            if let Some(size) = size {
                let end = call("scaled", [index + 1, extent, outputs - 1, outputs]);
                b.assign(size.at(axis), select(is_adaptive, end - start.at(axis), Axis::size().along(axis)));
            }
        });
        Place { output, start, size, live }
    }

    /// The place that lies further along an axis that has no window.
    pub fn moved(self, b: &mut Builder, place: Place, axis: Expr, further: Expr) -> Place {
        let mut moved = |name, index| {
            let index = b.var(name, index);
            b.update(index.at(axis), "+", further);
            index
        };
        let output = moved("nth_output", place.output);
        Place {
            output,
            start: if self.domain.over.is_some() { moved("nth_start", place.start) } else { output },
            ..place
        }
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
            let within = call("taps_within", [start, place.size(axis), self.dilation(axis), end]);
            b.update(count, "*", select(is_cut, within, place.size(axis)));
        });
        count
    }
}
