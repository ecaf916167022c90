//! Runs a fold as a loop inside the pass that needs it, so that its result never goes to memory.
//!
//! The loop counts along what is folded, and a load that moves with it becomes a read at a computed place.

use super::Grouper;
use crate::front::{Kind, Signature};
use crate::ir::{Binary, Dims, Domain, Fold, Graph, Id, Op, Over, Tap, Turn, Type, Unary, Window};
use std::collections::HashMap;
use tile_abi::{Axis, Border, Measure, Memory, Scalar};

/// A loop whose turn has more nodes than this gains little from being unrolled.
const MAX_UNROLLED_TURN: usize = 32;

/// What nesting must know of the kernel.
pub struct Nesting<'a> {
    pub signature: &'a Signature,
    pub windows: &'a [tile_abi::Window],
}

impl Nesting<'_> {
    /// Transposed windows always have a pass.
    pub(super) fn can_loop(&self, home: Option<Domain>) -> bool {
        !matches!(home.and_then(|home| home.over), Some(Over::Window(it)) if self.windows[it.index].transposed.is_some())
    }

    /// Whether a result along `dims` could be larger than the tensors. One with the shape of a tensor is left in memory
    /// unless it is `inside` another fold: beside one, it has a pass of its own that is faster than a loop.
    pub(super) fn takes(&self, dims: Dims, inside: bool) -> bool {
        let covers = |kind: &Kind| {
            let Kind::Tensor { axes, .. } = kind else { return false };
            let own: Dims =
                axes.iter().filter_map(|axis| if let Axis::Dim(dim) = axis { Some(*dim) } else { None }).collect();
            own.includes(dims) && (own != dims || !inside)
        };
        dims != Dims::default() && !self.signature.params.iter().any(|param| covers(&param.kind))
    }
}

impl Grouper<'_> {
    /// Makes a field of a fold, or a count of taps, known as the result of a loop.
    pub(super) fn nest(&mut self, id: Id) {
        let Some(nesting) = self.nesting.filter(|_| !self.known.contains_key(&id)) else { return };
        self.has_nested = true;
        let dims = self.graph.dims(id);
        let result = match self.graph[id].op {
            Op::Count { window, padded } => Inner::new(self.graph, nesting).count(window, padded),
            Op::Field(field) => {
                let node = self.graph[id].operands[0];
                let (Op::Fold(fold), parts) = (self.graph[node].op, self.graph[node].operands.clone()) else {
                    unreachable!("only folds and counts have a home")
                };
                let inner = self.foreign_values(None, parts.clone());
                self.make_known(&inner);
                // Each field of a fold is to come from the same loop.
                let whole = self.known.get(&node).copied().unwrap_or_else(|| {
                    let known = inner.iter().map(|(id, _)| (*id, self.known[id])).collect();
                    let parts = self.graph.substitute(&parts, known, false);
                    self.graph.line = self.graph.line_of(node);
                    Inner::new(self.graph, nesting).fold(fold, &parts, dims)
                });
                self.known.insert(node, whole);
                self.graph.add(Op::Field(field), self.graph[id].ty, &[whole])
            }
            op => unreachable!("{op:?} is no result of a pass"),
        };
        self.known.insert(id, result);
    }
}

/// Writes the loops of one fold.
struct Inner<'a> {
    graph: &'a mut Graph,
    nesting: &'a Nesting<'a>,
    /// The counter of each loop that is open: along each folded dimension, or each axis of the window.
    taps: Vec<Id>,
    /// The dimension whose loop goes in rounds that are unrolled, if any. That is two loops, and the last.
    unrolled: Option<usize>,
}

impl<'a> Inner<'a> {
    fn new(graph: &'a mut Graph, nesting: &'a Nesting<'a>) -> Self {
        Self { graph, nesting, taps: Vec::new(), unrolled: None }
    }

    fn uniform(&mut self, scalar: Scalar) -> Id {
        self.graph.add(Op::Uniform(scalar), Type::I32, &[])
    }

    fn integer(&mut self, value: i64) -> Id {
        self.graph.constant(Type::I32, value)
    }

    fn measure(&mut self, window: Window, axis: usize, measure: Measure) -> Id {
        self.uniform(Scalar::Window(window.index, axis, measure))
    }

    /// `a * b + c`.
    fn linear(&mut self, a: Id, b: Id, c: Id) -> Id {
        let product = self.graph.binary(Binary::Mul, a, b);
        self.graph.binary(Binary::Add, c, product)
    }

    /// `parts` are the fold's values, identities and combined totals.
    fn fold(&mut self, fold: Fold, parts: &[Id], dims: Dims) -> Id {
        let counts: Vec<_> = match fold.over {
            Over::Dims(folded) => {
                self.unrolled = folded.iter().last().filter(|_| self.has_short_turn(folded, parts));
                let rolled = folded.iter().filter(|&dim| Some(dim) != self.unrolled).map(Scalar::Turns);
                let rounds = self.unrolled.into_iter().flat_map(|dim| [Scalar::Rounds(dim), Scalar::Unroll(dim)]);
                Vec::from_iter(rolled.chain(rounds)).into_iter().map(|count| self.uniform(count)).collect()
            }
            Over::Window(window) => {
                (0..self.rank(window)).map(|axis| self.measure(window, axis, Measure::Size)).collect()
            }
            Over::Scan(_) => unreachable!("a scan always has a pass"),
        };
        let fields = parts.len() / 3;
        self.loops(fold, parts, dims, &counts, &parts[fields..2 * fields])
    }

    fn has_short_turn(&self, folded: Dims, parts: &[Id]) -> bool {
        let (graph, fields) = (&*self.graph, parts.len() / 3);
        let mut turn = graph.reachable(&parts[..fields], false);
        turn.retain(|&id| graph.dims(id).overlaps(folded));
        turn.extend(graph.reachable(&parts[2 * fields..], false));
        turn.len() <= MAX_UNROLLED_TURN && !turn.iter().any(|&id| matches!(graph[id].op, Op::Loop(..)))
    }

    /// One loop for each of `counts`, whose first fields are the totals.
    fn loops(&mut self, fold: Fold, parts: &[Id], dims: Dims, counts: &[Id], initial: &[Id]) -> Id {
        let (region, none) = (self.graph.open_loop(), Dims::default());
        let carry = |(field, &value): (usize, &Id)| self.graph.carried(region, field, self.graph[value].ty, none);
        let totals: Vec<_> = initial.iter().enumerate().map(carry).collect();
        let counter = self.graph.carried(region, totals.len(), Type::I32, none);
        totals.iter().for_each(|&total| self.graph.set_name(total, "total"));
        self.graph.set_name(counter, "index");
        self.taps.push(counter);
        let mut next = if counts.len() > 1 {
            let inner = self.loops(fold, parts, dims, &counts[1..], &totals);
            (0..totals.len())
                .map(|field| self.graph.add(Op::Field(field), self.graph[totals[field]].ty, &[inner]))
                .collect()
        } else {
            self.take_tap(fold, parts, &totals)
        };
        next.push(self.graph.with_constant(Binary::Add, counter, 1));
        let (zero, never) = (self.integer(0), self.graph.boolean(false));
        let starts = totals.into_iter().zip(initial.iter().copied()).chain([(counter, zero)]);
        let turn = |((carried, initial), next)| Turn { carried, initial, stopped: carried, next };
        let turns: Vec<_> = starts.zip(next).map(turn).collect();
        let count = counts.first().copied().unwrap_or_else(|| self.integer(1));
        self.graph.loop_of(region, dims, count, never, &turns)
    }

    fn take_tap(&mut self, fold: Fold, parts: &[Id], totals: &[Id]) -> Vec<Id> {
        let (values, combined) = (&parts[..totals.len()], &parts[2 * totals.len()..]);
        if let (Some(dim), &[.., round, turn]) = (self.unrolled, &self.taps[..]) {
            let unroll = self.uniform(Scalar::Unroll(dim));
            let tap = self.linear(round, unroll, turn);
            self.taps.splice(self.taps.len() - 2.., [tap]);
        }
        let leaves = self.graph.reachable(values, false);
        let moving: HashMap<_, _> =
            leaves.into_iter().filter_map(|id| Some((id, self.at_tap(fold.over, id)?))).collect();
        let values = self.graph.substitute(values, moving, false);
        let arguments = self.graph.combiner_arguments(&values).concat();
        let given = arguments.into_iter().zip(totals.iter().chain(&values).copied()).collect();
        let combined = self.graph.substitute(combined, given, false);
        let counts = match fold.over {
            Over::Window(window) if fold.skips => self.is_inside(window),
            _ => self.graph.boolean(true),
        };
        combined.into_iter().zip(totals).map(|(new, &old)| self.graph.select(counts, new, old)).collect()
    }

    /// What a node is at the loops' counters, if it moves with them by itself.
    fn at_tap(&mut self, over: Over, id: Id) -> Option<Id> {
        let (ty, taps) = (self.graph[id].ty, self.taps.clone());
        Some(match (over, self.graph[id].op) {
            (Over::Dims(folded), Op::Coordinate(dim)) => taps[folded.iter().position(|own| own == dim)?],
            (Over::Dims(folded), Op::Load(memory, dims)) if dims.overlaps(folded) => {
                let index = |this: &mut Self, dim| match folded.iter().position(|own| own == dim) {
                    Some(position) => taps[position],
                    None => this.graph.add(Op::Coordinate(dim), Type::I32, &[]),
                };
                let always = self.graph.boolean(true);
                match memory {
                    Memory::Param(param) => self.read(param, ty, always, |this, _, axis| match axis {
                        Axis::Dim(dim) => Some(index(this, dim)),
                        _ => None,
                    }),
                    // A temporary is in row-major order.
                    Memory::Temporary(_) => {
                        let point = dims.iter().fold(self.integer(0), |outer, dim| {
                            let (length, index) = (self.uniform(Scalar::Len(dim)), index(self, dim));
                            self.linear(outer, length, index)
                        });
                        self.graph.add(Op::Read(memory), ty, &[point, always])
                    }
                }
            }
            (Over::Window(_), Op::Tap(window, tap)) => match tap {
                Tap::Number(axis) => taps[axis],
                Tap::Count { .. } => unreachable!("transposed windows always have a pass"),
                Tap::IsInside => self.is_inside(window),
                Tap::Input { param, border } => {
                    let exists = if border == Border::Zero { self.is_inside(window) } else { self.is_filled(window) };
                    self.read(param, ty, exists, |this, position, _| Some(this.bordered(window, position, border)))
                }
                Tap::Weight(param, _) => {
                    let always = self.graph.boolean(true);
                    let brought = self.nesting.signature.axes(param).len() - taps.len();
                    self.read(param, ty, always, |this, position, axis| match axis {
                        Axis::Tap => Some(taps[position - brought]),
                        Axis::Dim(dim) => Some(this.graph.add(Op::Coordinate(dim), Type::I32, &[])),
                        _ => None,
                    })
                }
                Tap::Position(border) => (0..self.rank(window)).fold(self.integer(0), |outer, axis| {
                    let (extent, index) =
                        (self.measure(window, axis, Measure::Extent), self.bordered(window, axis, border));
                    self.linear(outer, extent, index)
                }),
            },
            _ => return None,
        })
    }

    /// The element of a parameter at the `index` along each of its axes.
    fn read(&mut self, param: usize, ty: Type, wanted: Id, index: impl Fn(&mut Self, usize, Axis) -> Option<Id>) -> Id {
        let mut distance = self.integer(0);
        for (position, &axis) in self.nesting.signature.axes(param).iter().enumerate() {
            if let Some(index) = index(self, position, axis) {
                let stride = self.uniform(match axis {
                    Axis::Dim(dim) if Some(dim) == self.unrolled => Scalar::Step(param, position, dim),
                    _ => Scalar::Stride(param, position),
                });
                distance = self.linear(index, stride, distance);
            }
        }
        self.graph.add(Op::Read(Memory::Param(param)), ty, &[distance, wanted])
    }

    fn rank(&self, window: Window) -> usize {
        self.nesting.windows[window.index].dims.len()
    }

    /// Where a window's first tap is along an axis.
    fn start(&mut self, window: Window, axis: usize) -> Id {
        let output = self.graph.add(Op::Coordinate(self.nesting.windows[window.index].dims[axis]), Type::I32, &[]);
        let [stride, pad] = [Measure::Stride, Measure::PadBegin].map(|measure| self.measure(window, axis, measure));
        let before = self.graph.unary(Unary::Neg, pad);
        self.linear(output, stride, before)
    }

    fn position(&mut self, window: Window, axis: usize) -> Id {
        let (start, dilation) = (self.start(window, axis), self.measure(window, axis, Measure::Dilation));
        self.linear(self.taps[axis], dilation, start)
    }

    fn all_axes(&mut self, window: Window, index: impl Fn(&mut Self, usize) -> Id) -> Id {
        let is_below = |axis| {
            let pair = [index(self, axis), self.measure(window, axis, Measure::Extent)];
            let [index, extent] = pair.map(|number| self.graph.convert(number, Type::U32));
            self.graph.binary(Binary::Lt, index, extent)
        };
        let conditions: Vec<_> = (0..window.dims.iter().count()).map(is_below).collect();
        self.graph.all(conditions)
    }

    fn is_inside(&mut self, window: Window) -> Id {
        self.all_axes(window, |this, axis| this.position(window, axis))
    }

    fn is_filled(&mut self, window: Window) -> Id {
        self.all_axes(window, |this, _| this.integer(0))
    }

    fn bordered(&mut self, window: Window, axis: usize, border: Border) -> Id {
        let (position, extent) = (self.position(window, axis), self.measure(window, axis, Measure::Extent));
        let graph = &mut *self.graph;
        let last = graph.with_constant(Binary::Sub, extent, 1);
        match border {
            Border::Zero => position,
            Border::Clamp => {
                let at_most = graph.binary(Binary::Min, position, last);
                graph.with_constant(Binary::Max, at_most, 0)
            }
            Border::Reflect => {
                let distance = graph.unary(Unary::Abs, position);
                let [distance, last] = [distance, last].map(|number| graph.convert(number, Type::U32));
                let period = graph.binary(Binary::Add, last, last);
                let phase = graph.binary(Binary::Rem, distance, period);
                let back = graph.binary(Binary::Sub, period, phase);
                let nearer = graph.binary(Binary::Min, phase, back);
                graph.convert(nearer, Type::I32)
            }
            Border::Wrap => {
                let rest = graph.binary(Binary::Rem, position, extent);
                let (is_negative, raised) =
                    (graph.with_constant(Binary::Lt, rest, 0), graph.binary(Binary::Add, rest, extent));
                graph.select(is_negative, raised, rest)
            }
        }
    }

    /// The taps of a window that are in the input, or in its padding too.
    fn count(&mut self, window: Window, padded: bool) -> Id {
        (0..self.rank(window)).fold(self.integer(1), |count, axis| {
            let measures = [Measure::Size, Measure::Dilation, Measure::Extent, Measure::PadBegin, Measure::PadEnd];
            let [size, dilation, extent, pad_begin, pad_end] =
                measures.map(|measure| self.measure(window, axis, measure));
            let (start, zero) = (self.start(window, axis), self.integer(0));
            let graph = &mut *self.graph;
            let (first, end) = match padded {
                true => (graph.unary(Unary::Neg, pad_begin), graph.binary(Binary::Add, extent, pad_end)),
                false => (zero, extent),
            };
            let [before, until] = [first, end].map(|limit| {
                // The taps that lie before `limit`: the distance over the dilation, rounded up.
                let distance = graph.binary(Binary::Sub, limit, start);
                let (is_ahead, less) =
                    (graph.binary(Binary::Lt, zero, distance), graph.with_constant(Binary::Sub, distance, 1));
                let whole = graph.binary(Binary::Div, less, dilation);
                let taps = graph.with_constant(Binary::Add, whole, 1);
                let taps = graph.select(is_ahead, taps, zero);
                graph.binary(Binary::Min, taps, size)
            });
            let within = graph.binary(Binary::Sub, until, before);
            graph.binary(Binary::Mul, count, within)
        })
    }
}
