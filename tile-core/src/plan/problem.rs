//! Reads the problem of each pass off a launch's arguments.

use super::Request;
use super::axes::{arrange, refine};
use super::short_fold::with_short_fold_as_window;
use crate::call::Call;
use crate::tensor::{Run, merged};
use crate::{DType, Error, Result};
use tile_abi::{Access, IndexedBy, MAX_RANK, Measure, Memory, Pass, Program, Scalar, Sharing, Space, Target};
use tile_abi::{Temporary, Usage, WindowAxis, gcd};
use tile_backend::launch::{Arguments, Axis, Limits, Operand, Placement, Problem, banks, binding_of, shares_inputs};
use tile_backend::numbers::Number;

/// A loop along a dimension of at most this extent has pipelines of its own, in which the driver can unroll it.
const MAX_FIXED_TURNS: usize = 32;
/// An innermost loop is one round up to this extent. The rounds of a longer one are short, so that lengths share them.
const MAX_UNROLL: usize = 128;
const LONG_UNROLL: usize = 8;

/// The buffers of a launch: its tensors, and then its temporaries, with their lengths.
pub(super) struct Buffers<'a> {
    pub tensors: &'a [Placement],
    pub temporaries: &'a [usize],
}

pub(super) fn problem(
    request: Request,
    call: &Call,
    (program, pass): (&'static Program, &'static Pass),
    buffers: &Buffers,
    limits: Limits,
) -> Result<Problem<'static>> {
    let operand = |binding: &tile_abi::Binding| match binding.memory {
        Memory::Param(param) => {
            let (tensor, buffer) = (call.tensor(param), call.tensors_before(param));
            let (span, elements) = (tensor.place.end() - tensor.place.offset, tensor.place.elements());
            Operand { buffer, dtype: tensor.dtype, placement: buffers.tensors[buffer], span, elements }
        }
        Memory::Temporary(index) => {
            let (elements, buffer) = (buffers.temporaries[index], buffers.tensors.len() + index);
            let placement = Placement { offset: 0, bytes: scratch_bytes(elements) };
            Operand { buffer, dtype: DType::U32, placement, span: elements, elements }
        }
    };
    let mut operands: Vec<_> = pass.bindings.iter().map(operand).collect();
    if let count @ 1.. = banks::among(&pass.bindings).len() {
        let (needed, bytes) = (banks::needed(pass, &operands, &limits), limits.binding_bytes);
        let what = format_args!("the number of bindings of {bytes} bytes that the inputs of `gather` and `at` fill");
        Error::check_limit(what, needed as u128, count as u64)?;
        banks::deal(pass, &mut operands, &limits);
    }
    let (priority, dimensions) = (priority(pass, &operands), Dimensions { program, call, pass });
    let mut axes = arrange(dimensions.axes()?, &priority, matches!(pass.space, Space::Scan(_)));
    Error::check_limit("the number of axes that cannot be merged", axes.len() as u128, MAX_RANK as u64)?;
    // A staged tile has three axes.
    let rank = axes.len().max(if pass.sharing == Sharing::Totals { 3 } else { 1 });
    axes.resize(rank, Axis::new(WindowAxis::plain(1), vec![0; pass.accesses.len()]));
    if pass.skips_outside {
        axes.iter_mut().for_each(Axis::trim);
    }
    let half_types = pass.contraction.as_ref().and_then(|contraction| contraction.half_types.as_ref());
    let arguments = Arguments {
        scalars: pass.scalars.iter().map(|&(_, wanted)| scalar(call, wanted)).collect(),
        flags: pass.flags.iter().map(|&(_, param)| request.is_set(param)).collect(),
        roundings: pass.roundings.iter().map(|(_, dtype)| dtype.resolve(request.types)).collect(),
        has_halves: half_types.is_some_and(|types| types.iter().all(|it| it.resolve(request.types) == DType::F16)),
    };
    let tap_axes = (0..pass.accesses.len()).map(|access| dimensions.tap_axes(access, &axes)).collect();
    let mut problem = Problem { pass, limits, axes, operands, lead: priority[0], tap_axes, arguments };
    if let Some(shared) = problem.axes.iter().position(|axis| shares_inputs(&problem, axis)) {
        problem.axes[..=shared].rotate_right(1);
    }
    Ok(with_short_fold_as_window(problem))
}

/// Whether a pass gathers from a table that no one binding holds.
pub(super) fn needs_banks(problem: &Problem) -> bool {
    banks::needed(problem.pass, &problem.operands, &problem.limits) > 0
}

/// The kernel's number parameters are 0 here, and are put in at each launch.
fn scalar(call: &Call, scalar: Scalar) -> Number {
    let stride = |param, axis| merged(call.tensor(param).place.axis(axis)).first().map_or(0, |run| run.stride);
    let unroll = |dim: usize| match call.extents[dim] {
        short @ 1..=MAX_UNROLL => short,
        other => gcd(other, LONG_UNROLL),
    };
    match scalar {
        Scalar::Param(_) => Number::varying(0),
        Scalar::Constant(index) => Number::fixed(call.kernel.constants[index] as usize),
        Scalar::Len(dim) => Number::varying(call.extents[dim]),
        Scalar::Turns(dim) => Number::fixed_if(call.extents[dim] <= MAX_FIXED_TURNS, call.extents[dim]),
        Scalar::Rounds(dim) => Number::fixed_if(call.extents[dim] <= MAX_UNROLL, call.extents[dim] / unroll(dim)),
        Scalar::Unroll(dim) => Number::fixed(unroll(dim)),
        Scalar::Extent(param, axis) => Number::varying(call.tensor(param).place.shape()[axis]),
        Scalar::Stride(param, axis) => Number::varying(stride(param, axis)),
        Scalar::Step(param, axis, _) => Number::fixed_if(stride(param, axis) == 1, stride(param, axis)),
        Scalar::Window(window, axis, measure) => match (call.windows[window][axis], measure) {
            (window, Measure::Size) => Number::fixed_if(window.size == 1 || !window.is_spanning(), window.size),
            (window, Measure::Stride) => Number::fixed(window.stride),
            (window, Measure::Dilation) => Number::fixed(window.dilation),
            (window, Measure::PadBegin) => Number::fixed(window.pad_begin),
            (window, Measure::PadEnd) => Number::fixed(window.pad_end),
            (window, Measure::Extent) => Number::varying(window.extent),
        },
    }
}

pub(super) fn scratch_bytes(words: usize) -> u64 {
    (4 * words.max(1) as u64).next_multiple_of(16)
}

/// The accesses by how much their order in memory matters: what a fold reads, then what is
/// written, then the rest, and the larger first within each.
fn priority(pass: &Pass, operands: &[Operand]) -> Vec<usize> {
    let mut order: Vec<_> = (0..pass.accesses.len()).collect();
    order.sort_by_key(|&index| {
        let access = &pass.accesses[index];
        let size = binding_of(access).map(|binding| operands[binding].elements.min(operands[binding].span));
        let class = match (access.usage, access.by) {
            (Usage::Load(_), IndexedBy::Input) => 0,
            (Usage::Store, _) => 1,
            (Usage::Load(_), IndexedBy::Output) => 2,
            (Usage::Load(_), IndexedBy::Tap) | (Usage::Address(_), _) => 3,
        };
        (class, std::cmp::Reverse(size))
    });
    order
}

/// Reads the strides of a pass's accesses off the launch's arguments.
struct Dimensions<'a> {
    program: &'static Program,
    call: &'a Call<'a>,
    pass: &'static Pass,
}

impl Dimensions<'_> {
    fn axes(&self) -> Result<Vec<Axis>> {
        let extents = &self.call.extents;
        let mut named: Vec<_> =
            self.pass.grid.iter().map(|&dim| (dim, WindowAxis::plain(extents[dim]), None)).collect();
        let (mut numbers_taps, mut transposed) = (false, None);
        match &self.pass.space {
            Space::None => {}
            Space::Dims(dims) => named.extend(dims.iter().map(|&dim| (dim, WindowAxis::spanning(extents[dim]), None))),
            &Space::Scan(dim) => named.push((dim, WindowAxis::spanning(extents[dim]), None)),
            Space::Window(index) => {
                let window = &self.call.kernel.windows[*index];
                (numbers_taps, transposed) = (window.sliding_only, window.transposed);
                for (dim, axis, position) in &mut named {
                    *position = window.dims.iter().position(|own| own == dim);
                    *axis = position.map_or(*axis, |position| self.call.windows[*index][position]);
                }
                let channels = window.dims.iter().enumerate().filter(|(_, dim)| !self.pass.grid.contains(dim));
                named
                    .extend(channels.map(|(position, &dim)| (dim, WindowAxis::spanning(extents[dim]), Some(position))));
            }
        }
        let refined = named.into_iter().rev().map(|(dim, window, position)| {
            let runs = self.pass.accesses.iter().map(|access| self.runs(access, dim, position)).collect();
            let slides = position.filter(|_| self.pass.grid.contains(&dim));
            let mut axes = refine(window, (slides.filter(|_| numbers_taps), slides.and(transposed)), runs)?;
            let is_inner = self.pass.contraction.as_ref().is_some_and(|contraction| contraction.inner.contains(&dim));
            axes.iter_mut().for_each(|axis| axis.is_inner = is_inner);
            Ok(axes)
        });
        Ok(refined.collect::<Result<Vec<_>>>()?.concat())
    }

    /// If an access is to weights that have `Tap` for axis `position` of the pass's window, which of their axes that is.
    fn tap_axis(&self, access: &Access, position: Option<usize>) -> Option<usize> {
        let memory = self.pass.bindings[binding_of(access)?].memory;
        let (IndexedBy::Tap, Memory::Param(param), &Space::Window(window)) = (access.by, memory, &self.pass.space)
        else {
            return None;
        };
        let axes = self.call.tensor(param).axes;
        let own = self.call.kernel.windows[window].axis_of_weights(axes, position?);
        (axes[own] == tile_abi::Axis::Tap).then_some(own)
    }

    fn tap_axes(&self, access: usize, axes: &[Axis]) -> usize {
        let described = &self.pass.accesses[access];
        let is_channels = |axis: &Axis| axis.is_folded() && axis.window.is_spanning() && axis.strides[access] > 0;
        let by_tap = |axis: &Axis| {
            self.tap_axis(described, axis.numbered).is_some() || (described.by == IndexedBy::Tap && is_channels(axis))
        };
        axes.iter().enumerate().map(|(index, axis)| usize::from(by_tap(axis)) << index).sum()
    }

    /// How an access moves along a dimension, which is axis `position` of the pass's window.
    fn runs(&self, access: &Access, dim: usize, position: Option<usize>) -> Vec<Run> {
        let extents = &self.call.extents;
        let window = if let Space::Window(window) = self.pass.space { Some(&self.call.windows[window]) } else { None };
        let run = match (access.target, window.filter(|_| access.by == IndexedBy::Input)) {
            (Target::Coordinate(own), _) => (own == dim).then_some(Run { extent: extents[dim], stride: 1 }),
            (Target::Position, axes) => axes.zip(position).map(|(axes, position)| Run {
                extent: axes[position].extent,
                stride: axes[position + 1..].iter().map(|axis| axis.extent).product(),
            }),
            (Target::Binding(binding), through_window) => match self.pass.bindings[binding].memory {
                Memory::Temporary(index) => {
                    let Temporary { dims, words, .. } = &self.program.temporaries[index];
                    let stride =
                        |own: usize| dims[own + 1..].iter().fold(*words, |stride, &inner| stride * extents[inner]);
                    dims.iter().position(|&own| own == dim).map(|own| Run { extent: extents[dim], stride: stride(own) })
                }
                Memory::Param(param) => {
                    let tensor = self.call.tensor(param);
                    let named = tensor.axes.iter().position(|&axis| axis == tile_abi::Axis::Dim(dim));
                    let own =
                        if through_window.is_some() { position } else { self.tap_axis(access, position).or(named) };
                    return own.into_iter().flat_map(|axis| tensor.place.axis(axis)).collect();
                }
            },
        };
        run.into_iter().collect()
    }
}
