//! The numbers of one dispatch: its size, its bindings and its uniforms.

use super::mapping::{Mapping, Phase, step_counts};
use super::pieces::Ranges;
use super::problem::{Problem, binding_of};
use crate::Result;
use crate::gpu::Slice;
use crate::launch::Call;
use crate::tensor::merged;
use tile_abi::{AxisUniforms, Header, Linear, MAX_RANK, Memory, Scalar, Uniforms};

/// A [`Dispatch`](crate::gpu::Dispatch) without its pipeline.
#[derive(Clone)]
pub(crate) struct Numbers {
    pub groups: [u32; 3],
    pub slices: Vec<Slice>,
    pub uniforms: Vec<u32>,
    pub numbers: Vec<(usize, usize)>,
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
        let constants = &phase.configuration.constants;
        let slices = (0..self.operands.len())
            .map(|binding| self.slice(binding, piece.outputs, phase.walks.then_some(piece.taps)));
        let mut slices = slices.collect::<Result<Vec<_>>>()?;
        let start_in = |binding: usize| {
            let operand = &self.operands[binding];
            operand.placement.offset as i64 - (slices[binding].offset / operand.dtype.size() as u64) as i64
        };

        let steps = step_counts(
            &std::array::from_fn(|index| piece.taps.get(index).map_or(1, |taps| taps.len())),
            constants.chunk,
        );
        let axes = self.axes.iter().enumerate().map(|(index, axis)| AxisUniforms {
            origin: piece.outputs[index].start,
            end: piece.outputs[index].end,
            tiles: piece.outputs[index].len().div_ceil(phase.tile[index]),
            outputs: axis.window.outputs,
            first_tap: piece.taps[index].start,
            steps: steps[index],
            size: axis.window.size,
            extent: axis.window.extent,
            stride: axis.window.stride,
            dilation: axis.window.dilation,
            pad: axis.window.pad_begin,
            padded_end: axis.window.extent + axis.window.pad_end,
        });
        let axes: Vec<_> = axes.collect();
        let steps: usize = steps.iter().product();
        let header = Header {
            tiles: axes.iter().map(|axis| axis.tiles).product(),
            steps,
            rounds: steps.div_ceil(constants.lanes * mapping.parts * constants.unroll),
            filled: self.axes.iter().all(|axis| axis.window.extent > 0).into(),
            first_part: piece.index * mapping.parts,
            parts: self.fold_pieces(&mapping.cut) * mapping.parts,
            outputs: piece.outputs.iter().map(|outputs| outputs.len()).product(),
        };
        let linear = |(index, access): (usize, &tile_abi::Access)| Linear {
            base: binding_of(access).map_or(0, start_in) + access.word as i64,
            strides: self.per_axis(|axis| axis.strides[index]),
        };
        let accesses = self.pass.accesses.iter().enumerate().map(linear).chain([numbering(piece.outputs)]).collect();
        let mut uniforms = Uniforms { header, axes, accesses }.words();

        let mut numbers = Vec::new();
        for &scalar in self.pass.scalars.iter() {
            uniforms.push(match scalar {
                Scalar::Param(param) => {
                    numbers.push((uniforms.len(), param));
                    0
                }
                Scalar::Len(dim) => call.extents[dim] as u32,
                Scalar::Offset(param) => self
                    .pass
                    .bindings
                    .iter()
                    .position(|binding| binding.memory == Memory::Param(param))
                    .map_or(0, start_in) as u32,
                Scalar::Extent(param, axis) => call.tensor(param).place.shape()[axis] as u32,
                Scalar::Stride(param, axis) => {
                    merged(call.tensor(param).place.axis(axis)).first().map_or(0, |run| run.stride) as u32
                }
            });
        }
        uniforms.resize((uniforms.len() + 1).next_multiple_of(4), 0);

        let groups = header.tiles.div_ceil(phase.tiles_per_group);
        let rows = groups.div_ceil(self.capabilities.max_groups);
        let groups =
            [groups.div_ceil(rows), rows, if phase.walks { mapping.parts } else { 1 }].map(|count| count as u32);
        slices.extend(piece.parts);
        Ok(Numbers { groups, slices, uniforms, numbers })
    }
}

/// Numbers the outputs of a piece from 0.
fn numbering(outputs: &Ranges) -> Linear {
    let (mut linear, mut stride) = (Linear { base: 0, strides: [0; MAX_RANK] }, 1);
    for (index, range) in outputs.iter().enumerate() {
        linear.strides[index] = stride;
        linear.base -= (range.start * stride) as i64;
        stride *= range.len();
    }
    linear
}
