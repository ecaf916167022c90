//! The numbers of one dispatch: its size, its bindings, and its uniforms, some of which its
//! pipeline is built for.

use super::mapping::{Mapping, Phase, step_counts};
use super::pieces::Ranges;
use super::problem::{Problem, binding_of};
use crate::Result;
use crate::call::Call;
use crate::gpu::Slice;
use crate::tensor::merged;
use tile_abi::{AxisUniforms, Header, Linear, Memory, Number, Scalar, Uniforms};

pub(crate) struct Numbers {
    pub groups: [u32; 3],
    pub slices: Vec<Slice>,
    /// The kernel's number parameters are 0 here.
    pub uniforms: Vec<Number>,
}

/// A piece of the grid, and a piece of its folds.
pub(super) struct Piece<'a> {
    pub outputs: &'a Ranges,
    pub taps: &'a Ranges,
    /// Which piece of the folds it is.
    pub index: usize,
    /// Where a split keeps its parts.
    pub parts: Option<Slice>,
}

impl Problem<'_> {
    pub(super) fn numbers(&self, call: &Call, mapping: &Mapping, phase: &Phase, piece: &Piece) -> Result<Numbers> {
        let slices = (0..self.operands.len())
            .map(|binding| self.slice(binding, piece.outputs, phase.walks.then_some(piece.taps)));
        let mut slices = slices.collect::<Result<Vec<_>>>()?;
        let start_in = |binding: usize| {
            let operand = &self.operands[binding];
            operand.placement.offset.wrapping_sub((slices[binding].offset / operand.dtype.size() as u64) as usize)
        };
        let scalar = |(_, scalar): &(_, Scalar)| {
            Number::varying(match *scalar {
                Scalar::Param(_) => 0,
                Scalar::Len(dim) => call.extents[dim],
                Scalar::Offset(param) => self
                    .pass
                    .bindings
                    .iter()
                    .position(|binding| binding.memory == Memory::Param(param))
                    .map_or(0, start_in),
                Scalar::Extent(param, axis) => call.tensor(param).place.shape()[axis],
                Scalar::Stride(param, axis) => {
                    merged(call.tensor(param).place.axis(axis)).first().map_or(0, |run| run.stride)
                }
            })
        };
        let row_axes = self.row_axes();
        let linear = |(index, access): (usize, &tile_abi::Access)| {
            let stride = |(position, axis): (usize, &super::axes::Axis)| {
                let stride = axis.strides[index];
                Number::fixed_if(
                    stride == 0 || (position, stride) == (0, 1) || (row_axes > 0 && position <= row_axes),
                    stride,
                )
            };
            let base = Number::varying(binding_of(access).map_or(0, start_in).wrapping_add(access.word));
            Linear { base, strides: self.axes.iter().enumerate().map(stride).collect() }
        };

        let (constants, axes) = (&phase.configuration.constants, self.axis_uniforms(mapping, phase, piece));
        let tiles: usize = axes.iter().map(|axis| axis.tiles.bits as usize).product();
        let steps: usize = axes.iter().map(|axis| axis.steps.bits as usize).product();
        let has_fixed_steps = axes.iter().all(|axis| axis.steps.fixed);
        let groups = tiles.div_ceil(phase.tiles_per_group);
        let rows = groups.div_ceil(self.capabilities.max_groups);
        let groups = [groups.div_ceil(rows), rows, if phase.walks { mapping.parts } else { 1 }];
        let folds = self.fold_pieces(&mapping.cut);
        let rounds = steps.div_ceil(constants.lanes * mapping.parts * constants.unroll);
        let header = Header {
            tiles: Number::varying(tiles),
            groups: if rows == 1 { Number::fixed_if(true, 0) } else { Number::varying(groups[0]) },
            steps: Number::fixed_if(has_fixed_steps, steps),
            rounds: if constants.single_round {
                Number::fixed_if(true, 1)
            } else {
                Number::fixed_if(has_fixed_steps, rounds)
            },
            filled: Number::fixed_if(true, self.axes.iter().all(|axis| axis.window.extent > 0).into()),
            first_part: Number::fixed_if(folds == 1, piece.index * mapping.parts),
            parts: Number::varying(folds * mapping.parts),
            outputs: Number::varying(piece.outputs.iter().map(|outputs| outputs.len()).product()),
        };
        let accesses = self.pass.accesses.iter().enumerate().map(linear).chain([numbering(piece.outputs)]).collect();
        let uniforms =
            Uniforms { scalars: self.pass.scalars.iter().map(scalar).collect(), header, axes, accesses }.numbers();
        slices.extend(piece.parts);
        Ok(Numbers { groups: groups.map(|count| count as u32), slices, uniforms })
    }

    fn axis_uniforms(&self, mapping: &Mapping, phase: &Phase, piece: &Piece) -> Vec<AxisUniforms> {
        let taps = std::array::from_fn(|index| piece.taps.get(index).map_or(1, |taps| taps.len()));
        let (steps, row_axes) = (step_counts(&taps, phase.configuration.constants.chunk), self.row_axes());
        let tiles = |index: usize| piece.outputs[index].len().div_ceil(phase.tile[index]);
        let (all_tiles, all_steps) = ((0..self.axes.len()).map(tiles).product(), steps.iter().product());
        let uniforms = |(index, axis): (usize, &super::axes::Axis)| {
            let (window, outputs) = (&axis.window, &piece.outputs[index]);
            let is_row = index < row_axes;
            let is_whole_row = is_row && mapping.cut.outputs[index] == window.outputs;
            let tiles = Number::fixed_if(is_whole_row, tiles(index));
            let steps = Number::fixed_if(self.has_fixed_steps(index, &mapping.cut), steps[index]);
            let [tiles_inverse, tiles_inverted] = inverse(tiles, all_tiles);
            let [steps_inverse, steps_inverted] = inverse(steps, all_steps);
            AxisUniforms {
                origin: Number::varying(outputs.start),
                end: Number::fixed_if(is_whole_row, outputs.end),
                tiles,
                tiles_inverse,
                tiles_inverted,
                outputs: Number::fixed_if(is_row, window.outputs),
                first_tap: Number::varying(piece.taps[index].start),
                steps,
                steps_inverse,
                steps_inverted,
                size: Number::fixed_if(axis.has_fixed_size(), window.size),
                extent: Number::fixed_if(
                    is_row || (window.is_spanning() && axis.is_folded() && axis.has_fixed_size()),
                    window.extent,
                ),
                stride: Number::fixed_if(true, window.stride),
                dilation: Number::fixed_if(true, window.dilation),
                pad: Number::fixed_if(true, window.pad_begin),
                padding: Number::fixed_if(true, window.pad_begin + window.pad_end),
            }
        };
        self.axes.iter().enumerate().map(uniforms).collect()
    }

    /// How many of the inner axes make up a row that a pipeline is built for. Only windows over
    /// several axes have one: their tensors are pictures, whose widths are few.
    fn row_axes(&self) -> usize {
        let slides = |axis: &super::axes::Axis| axis.is_folded() && !axis.window.is_spanning() && !axis.window.adaptive;
        let first =
            self.axes.iter().position(slides).filter(|_| self.axes.iter().filter(|axis| slides(axis)).count() > 1);
        first.filter(|&first| first < 2).map_or(0, |first| first + 1)
    }
}

/// The reciprocal of a radix that is not fixed, and whether it divides every number below `count` exactly.
fn inverse(radix: Number, count: usize) -> [Number; 2] {
    // Two roundings move `(n + 0.5) / radix` by less than `0.5 / radix` up to here.
    let is_used = !radix.fixed && count < 1 << 21;
    let bits = if is_used { (radix.bits.max(1) as f32).recip().to_bits() } else { 0 };
    [Number { bits, fixed: !is_used }, Number::fixed_if(true, is_used.into())]
}

/// Numbers the outputs of a piece from 0.
fn numbering(outputs: &Ranges) -> Linear {
    let (mut base, mut strides, mut stride) = (0usize, Vec::new(), 1);
    for range in outputs {
        strides.push(Number::fixed_if(strides.is_empty(), stride));
        base = base.wrapping_sub(range.start.wrapping_mul(stride));
        stride *= range.len();
    }
    Linear { base: Number::varying(base), strides }
}
