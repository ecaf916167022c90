//! One pass of one launch, in terms of memory: what every schedule for it starts from.

use super::{Axis, PerAxis, floor_power, h100};
use crate::layout::Rounding;
use crate::numbers::{Format, Number, Settings};
use std::ops::Range;
use tile_abi::{Access, DType, Pass, Scalar, Target, WindowAxis};

/// What may be asked of a device.
#[derive(Clone, Copy, Debug)]
pub struct Limits {
    /// In a one-dimensional workgroup.
    pub max_threads: usize,
    pub workgroup_bytes: usize,
    /// Along each dimension of a dispatch.
    pub max_groups: usize,
    pub storage_buffers: usize,
    pub binding_bytes: u64,
    pub buffer_bytes: u64,
    pub offset_alignment: u64,
    /// The length of a buffer that holds zeros between dispatches.
    pub zeroed_words: usize,
    /// The size of a subgroup, or 0 if they are missing, narrow or of varying size.
    pub subgroup: usize,
    /// The side of the matrices of halves that a subgroup can multiply, or 0.
    pub fragment: usize,
    /// Whether a subgroup's barrier may count as the workgroup's, as in lavapipe.
    pub joins_barriers: bool,
    /// Whether buffers can hold 16-bit integers.
    pub halves: bool,
    /// Whether floats in buffers can be added to atomically.
    pub float_atomics: bool,
    /// Whether `pack2x16float` is known to handle overflow, infinities and NaN.
    pub exact_pack: bool,
    /// Whether FXC may compile the shaders, so that they must keep clear of its faults.
    pub may_use_fxc: bool,
    /// Whether modules may be simplified before the driver gets them.
    pub simplifies: bool,
}

impl Limits {
    /// The most words in which the dispatches of one piece may hand on its parts.
    pub(crate) fn scratch_words(&self) -> usize {
        self.binding_bytes.min(self.buffer_bytes).min(1 << 28) as usize / 4
    }
}

/// Where a tensor argument lies in its buffer.
#[derive(Clone, Copy)]
pub struct Placement {
    /// In elements.
    pub offset: usize,
    /// The size of the buffer, which is 0 for a texture alone.
    pub bytes: u64,
}

/// What one of the pass's bindings is given.
#[derive(Clone)]
pub struct Operand {
    /// Among the plan's buffers.
    pub buffer: usize,
    pub dtype: DType,
    pub placement: Placement,
    /// From its first element to one past its last.
    pub span: usize,
    pub elements: usize,
}

impl Operand {
    pub(crate) fn is_texture(&self) -> bool {
        self.placement.bytes == 0
    }

    /// The bytes of its buffer that a binding needs for some of its elements. It starts and ends on a move.
    pub fn bytes_around(&self, elements: Range<usize>, limits: &Limits) -> Range<u64> {
        let (Placement { offset, bytes }, vectors) = (self.placement, self.dtype.vectors() as u64);
        let (size, alignment) = (self.dtype.size() as u64, limits.offset_alignment.max(16) * vectors);
        if bytes <= limits.binding_bytes {
            // Bound from its start, a view has a tensor's uniforms. Launches share those, and find them in cache.
            return (offset as u64 * size).min(bytes.saturating_sub(16)) / alignment * alignment..bytes;
        }
        let end = ((offset + elements.end.max(1)) as u64 * size).next_multiple_of(16 * vectors).min(bytes);
        ((offset + elements.start) as u64 * size).min(end - 4) / alignment * alignment..end
    }
}

/// A value for each item of the pass's lists of the same names.
#[derive(Clone)]
pub struct Arguments {
    pub scalars: Vec<Number>,
    pub flags: Vec<bool>,
    pub roundings: Vec<DType>,
    /// Whether the pass is a contraction whose factors are all exact as halves.
    pub has_halves: bool,
}

impl Arguments {
    pub(crate) fn settings<'a>(&self, pass: &'a Pass) -> Settings<'a> {
        let mut settings = Settings::default();
        pass.scalars.iter().zip(&self.scalars).for_each(|((name, _), &value)| settings.set_named(name, value));
        pass.flags.iter().zip(&self.flags).for_each(|((name, _), &value)| settings.set_named(name, value));
        for ((name, _), &dtype) in pass.roundings.iter().zip(&self.roundings) {
            settings.set_of(name, [Rounding { rounding: Format(dtype) }]);
        }
        settings.set(crate::control::Checking::INITIAL);
        settings
    }
}

#[derive(Clone)]
pub struct Problem<'a> {
    pub pass: &'a Pass,
    pub limits: Limits,
    /// There is at least one, and none lacks outputs.
    pub axes: Vec<Axis>,
    pub operands: Vec<Operand>,
    /// The access that moves the most, and whose order in memory the axes have.
    pub lead: usize,
    /// For each access, a bit for each axis along which it moves with the tap alone.
    pub tap_axes: Vec<usize>,
    pub arguments: Arguments,
}

impl Problem<'_> {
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

    pub fn is_bound_whole(&self, bytes: u64) -> bool {
        bytes <= self.limits.binding_bytes
    }

    /// The threads of a workgroup that had best have `wanted`, which is a power of two.
    pub(crate) fn threads(&self, wanted: usize) -> usize {
        wanted.min(floor_power(self.limits.max_threads))
    }

    /// In the totals of all levels.
    pub fn words(&self) -> usize {
        self.pass.levels.iter().sum()
    }

    pub(crate) fn scalars(&self) -> impl Iterator<Item = (Scalar, Number)> {
        self.pass.scalars.iter().map(|&(_, scalar)| scalar).zip(self.arguments.scalars.iter().copied())
    }

    /// Whether it has inner folds, all of lengths that a pipeline is built for, and no checked loop.
    pub(crate) fn has_short_inner_folds(&self) -> bool {
        let mut counts = self.scalars().filter(|(it, _)| matches!(it, Scalar::Turns(_) | Scalar::Rounds(_))).peekable();
        counts.peek().is_some() && counts.all(|(_, count)| count.is_fixed) && !self.pass.checks_turns
    }

    pub(crate) fn moves_by_tap(&self, access: usize, axis: usize) -> bool {
        self.tap_axes[access] >> axis & 1 == 1
    }

    /// Makes an axis the first, and keeps the order of the others.
    pub(crate) fn move_inward(&mut self, axis: usize) {
        self.axes[..=axis].rotate_right(1);
        let before = (1 << axis) - 1;
        for bits in &mut self.tap_axes {
            *bits = (*bits & !(before << 1 | 1)) | (*bits & before) << 1 | (*bits >> axis & 1);
        }
    }

    pub(crate) fn window(&self, axis: usize) -> WindowAxis {
        self.axes[axis].window
    }

    /// Whether an axis has padding that adds nothing to the folds.
    pub(crate) fn skips_padding(&self, axis: usize) -> bool {
        self.pass.skips_outside && self.axes[axis].is_padded()
    }

    /// The lines under some outputs' windows, counted from the start of the padding. Of a padding that is skipped, the
    /// line next to the input stands for all, if they reach that one.
    pub(crate) fn lines_under(&self, axis: usize, outputs: &Range<usize>) -> Range<usize> {
        let window = self.window(axis);
        let all = outputs.start * window.stride..window.reach(outputs.end);
        let near = all.start.max(window.pad_begin.saturating_sub(1))..all.end.min(window.pad_begin + window.extent + 1);
        if self.skips_padding(axis) && !near.is_empty() { near } else { all }
    }

    pub(crate) fn per_axis(&self, value: impl Fn(&Axis) -> usize) -> PerAxis {
        std::array::from_fn(|index| self.axes.get(index).map_or(1, &value))
    }

    /// Read and written, once each.
    pub(crate) fn bytes(&self) -> u64 {
        self.operands.iter().map(|operand| operand.elements as u64 * operand.dtype.size() as u64).sum()
    }

    pub(crate) fn is_large(&self) -> bool {
        self.bytes() >= h100::LARGE_BYTES
    }

    /// Those of an element of the lead access.
    pub(crate) fn lead_bytes(&self) -> usize {
        self.operand_of(self.lead).map_or(4, |operand| operand.dtype.size())
    }

    /// The same, or of one unit of an array.
    pub(crate) fn element_bytes(&self) -> usize {
        self.operand_of(self.lead).map_or(4, |operand| operand.dtype.units().0.size())
    }

    /// Whether the lead access is to a texture. Its loads then cost more than its bytes do.
    pub(crate) fn leads_with_texture(&self) -> bool {
        self.operand_of(self.lead).is_some_and(Operand::is_texture)
    }

    /// How often a thread goes over the fold's space.
    pub(crate) fn walks(&self) -> usize {
        self.pass.levels.len() + usize::from(self.pass.stores_elements())
    }

    /// Whether an input is read through a border that moves its taps.
    pub(crate) fn has_border(&self) -> bool {
        self.pass.accesses.iter().any(|access| access.usage.has_border())
    }

    /// Whether the inner axis is the channels of a picture. A program meets few counts of those, so pipelines are built
    /// for them, though never for a picture's width or height.
    pub(crate) fn has_fixed_channels(&self) -> bool {
        let slides = |axis: &Axis| axis.is_folded() && !axis.window.is_spanning() && !axis.window.adaptive;
        self.axes.iter().position(slides) == Some(1) && self.axes.iter().filter(|axis| slides(axis)).count() > 1
    }
}

pub fn binding_of(access: &Access) -> Option<usize> {
    if let Target::Binding(binding) = access.target { Some(binding) } else { None }
}
