//! One pass of one launch, in terms of memory: what every schedule for it starts from.

use super::Request;
use super::axes::{Axis, arrange, refine};
use crate::call::Call;
use crate::geometry::WindowAxis;
use crate::gpu::Capabilities;
use crate::tensor::{MAX_ELEMENTS, Run};
use crate::{DType, Error, Result};
use tile_abi::{Access, IndexedBy, MAX_RANK, Memory, Pass, Sharing, Space, Target, Temporary, Usage};

/// Where a tensor argument lies in its buffer.
#[derive(Clone, Copy)]
pub(crate) struct Placement {
    /// In elements.
    pub offset: usize,
    /// The size of the buffer.
    pub bytes: u64,
}

/// What one of the pass's bindings is given.
pub(crate) struct Operand {
    /// Among the plan's buffers.
    pub buffer: usize,
    pub dtype: DType,
    pub placement: Placement,
    /// From its first element to one past its last.
    pub span: usize,
    pub elements: usize,
}

pub(crate) struct Problem<'a> {
    pub pass: &'static Pass,
    pub capabilities: &'a Capabilities,
    /// There is at least one, and none lacks outputs.
    pub axes: Vec<Axis>,
    pub operands: Vec<Operand>,
    /// The access that moves the most, and whose order in memory the axes have.
    pub lead: usize,
    /// For each access, the axes along which it moves with the tap alone.
    pub tap_axes: Vec<usize>,
    pub flags: Vec<bool>,
    pub roundings: Vec<DType>,
}

impl<'a> Problem<'a> {
    /// The passes that have anything to do.
    pub fn all(
        request: Request,
        call: &Call,
        placements: &[Placement],
        capabilities: &'a Capabilities,
    ) -> Result<Vec<Self>> {
        let temporaries = temporary_lengths(request, call)?;
        let operand = |binding: &tile_abi::Binding| match binding.memory {
            Memory::Param(param) => {
                let (tensor, buffer) = (call.tensor(param), call.tensors_before(param));
                let (span, elements) = (tensor.place.end() - tensor.place.offset, tensor.place.elements());
                Operand { buffer, dtype: tensor.dtype, placement: placements[buffer], span, elements }
            }
            Memory::Temporary(index) => {
                let (elements, buffer) = (temporaries[index], placements.len() + index);
                let placement = Placement { offset: 0, bytes: scratch_bytes(elements) };
                Operand { buffer, dtype: DType::U32, placement, span: elements, elements }
            }
        };
        let has_points = |pass: &&Pass| pass.grid.iter().all(|&dim| call.extents[dim] > 0);
        let problem = |pass: &'static Pass| {
            let operands: Vec<_> = pass.bindings.iter().map(operand).collect();
            let priority = priority(pass, &operands);
            let dimensions = Dimensions { request, call, pass };
            let mut axes = arrange(dimensions.axes()?, &priority);
            Error::check_limit("the number of axes that cannot be merged", axes.len() as u128, MAX_RANK as u64)?;
            // A staged tile has three axes.
            let rank = axes.len().max(if pass.sharing == Sharing::Totals { 3 } else { 1 });
            axes.resize(rank, Axis::new(WindowAxis::plain(1), vec![0; pass.accesses.len()]));
            if pass.skips_outside {
                axes.iter_mut().for_each(Axis::trim);
            }
            let flags = pass.flags.iter().map(|&(_, param)| request.is_set(param)).collect();
            let roundings = pass.roundings.iter().map(|(_, dtype)| dtype.resolve(request.types)).collect();
            let tap_axes = pass.accesses.iter().map(|access| dimensions.tap_axes(access, &axes)).collect();
            let problem = Self { pass, capabilities, axes, operands, lead: priority[0], tap_axes, flags, roundings };
            Ok(problem.with_short_fold_as_window())
        };
        request.variant.passes.iter().filter(has_points).map(problem).collect()
    }

    pub fn operand_of(&self, access: usize) -> Option<&Operand> {
        binding_of(&self.pass.accesses[access]).map(|binding| &self.operands[binding])
    }

    pub fn outputs(&self) -> usize {
        self.axes.iter().map(|axis| axis.window.outputs).product()
    }

    /// In one fold.
    pub fn taps(&self) -> usize {
        if self.pass.levels.is_empty() { 1 } else { self.axes.iter().map(|axis| axis.taps.len()).product() }
    }

    /// Read and written, once each.
    pub fn bytes(&self) -> u64 {
        self.operands.iter().map(|operand| operand.elements as u64 * operand.dtype.size() as u64).sum()
    }

    /// Whether it stores along the folded dimensions, as softmax does.
    pub fn stores_elements(&self) -> bool {
        self.pass.accesses.iter().any(|access| (access.usage, access.by) == (Usage::Store, IndexedBy::Input))
    }

    /// How often a thread goes over the fold's space.
    pub fn walks(&self) -> usize {
        self.pass.levels.len() + usize::from(self.stores_elements())
    }

    /// Whether an input is read through a border that moves its taps.
    pub fn has_border(&self) -> bool {
        self.pass.accesses.iter().any(|access| access.usage.has_border())
    }

    /// In the totals of all levels.
    pub fn words(&self) -> usize {
        self.pass.levels.iter().sum()
    }
}

pub(super) fn binding_of(access: &Access) -> Option<usize> {
    if let Target::Binding(binding) = access.target { Some(binding) } else { None }
}

pub(super) fn scratch_bytes(words: usize) -> u64 {
    (4 * words.max(1) as u64).next_multiple_of(16)
}

pub(super) fn temporary_lengths(request: Request, call: &Call) -> Result<Vec<usize>> {
    let length = |Temporary { dims, words }: &Temporary| {
        let points = dims.iter().fold(*words as u128, |points, &dim| points.saturating_mul(call.extents[dim] as u128));
        Error::check_limit("the number of elements in an intermediate result", points, MAX_ELEMENTS as u64)?;
        Ok(points as usize)
    };
    request.variant.temporaries.iter().map(length).collect()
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
    request: Request<'a>,
    call: &'a Call<'a>,
    pass: &'static Pass,
}

impl Dimensions<'_> {
    fn axes(&self) -> Result<Vec<Axis>> {
        let extents = &self.call.extents;
        let mut named: Vec<_> =
            self.pass.grid.iter().map(|&dim| (dim, WindowAxis::plain(extents[dim]), None)).collect();
        let mut numbers_taps = false;
        match &self.pass.space {
            Space::None => {}
            Space::Dims(dims) => named.extend(dims.iter().map(|&dim| (dim, WindowAxis::spanning(extents[dim]), None))),
            Space::Window(index) => {
                let window = &self.call.kernel.windows[*index];
                numbers_taps = window.sliding_only;
                for (dim, axis, position) in &mut named {
                    *position = window.dims.iter().position(|own| own == dim);
                    *axis = position.map_or(*axis, |position| self.call.windows[*index][position]);
                }
            }
        }
        let refined = named.into_iter().rev().map(|(dim, window, position)| {
            let runs = self.pass.accesses.iter().map(|access| self.runs(access, dim, position)).collect();
            refine(window, position.filter(|_| numbers_taps), runs)
        });
        Ok(refined.collect::<Result<Vec<_>>>()?.concat())
    }

    /// Whether an access is to weights that have `Tap` at axis `position` of the pass's window.
    fn follows_taps(&self, access: &Access, position: Option<usize>) -> bool {
        let memory = binding_of(access).map(|binding| self.pass.bindings[binding].memory);
        let (IndexedBy::Tap, Some(Memory::Param(param)), Some(position)) = (access.by, memory, position) else {
            return false;
        };
        self.call.tensor(param).axes[position] == tile_abi::Axis::Tap
    }

    fn tap_axes(&self, access: &Access, axes: &[Axis]) -> usize {
        axes.iter()
            .enumerate()
            .map(|(index, axis)| usize::from(self.follows_taps(access, axis.numbered)) << index)
            .sum()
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
                    let Temporary { dims, words } = &self.request.variant.temporaries[index];
                    let stride =
                        |own: usize| dims[own + 1..].iter().fold(*words, |stride, &inner| stride * extents[inner]);
                    dims.iter().position(|&own| own == dim).map(|own| Run { extent: extents[dim], stride: stride(own) })
                }
                Memory::Param(param) => {
                    let tensor = self.call.tensor(param);
                    let named = tensor.axes.iter().position(|&axis| axis == tile_abi::Axis::Dim(dim));
                    let is_by_position = through_window.is_some() || self.follows_taps(access, position);
                    let own = if is_by_position { position } else { named };
                    return own.into_iter().flat_map(|axis| tensor.place.axis(axis)).collect();
                }
            },
        };
        run.into_iter().collect()
    }
}
