//! Makes contractions of a sum of products over transposed windows that have a stride.
//!
//! Outputs that lie a whole number of strides apart meet the same weights, and their sources slide by one. So each
//! residue of the stride is a convolution of its own, with no tap that it does not need.

use super::transposed::{Form, Transposed, modular_inverse};
use super::{Axis, Problem, binding_of};
use crate::lowering::contraction;
use tile_abi::{Border, IndexedBy, WindowAxis};

/// Each is a dispatch.
const MAX_RESIDUES: usize = 256;

impl Problem<'_> {
    /// The problems that together do this one's work: one for each residue, where contractions are worthwhile or `wanted`.
    pub fn by_residues(self, wanted: bool) -> Vec<Self> {
        let is_better = |parts: &Vec<Self>| wanted || parts.iter().any(contraction::is_worthwhile);
        self.residues().filter(is_better).unwrap_or_else(|| vec![self])
    }

    fn residues(&self) -> Option<Vec<Self>> {
        self.pass.contraction.as_ref()?;
        let uneven = self.axes.iter().enumerate().filter_map(|(index, axis)| Some((index, *axis.uneven_transposed()?)));
        let uneven = Vec::from_iter(uneven);
        let count = |it: &Transposed| it.forward.stride.min(it.forward.extent);
        let total = uneven.iter().fold(1usize, |total, (_, it)| total.saturating_mul(count(it)));
        if uneven.is_empty() || total > MAX_RESIDUES || uneven.iter().any(|(_, it)| it.border != Border::Zero) {
            return None;
        }
        uneven.iter().try_fold(vec![self.clone()], |parts, &(index, transposed)| {
            let each = parts.iter().flat_map(|part| (0..count(&transposed)).map(move |residue| (part, residue)));
            each.map(|(part, residue)| part.residue(index, transposed, residue)).collect()
        })
    }

    /// `None` if some access cannot start further on.
    fn residue(&self, index: usize, transposed: Transposed, residue: usize) -> Option<Self> {
        let WindowAxis { extent, outputs: sources, size, stride, dilation, pad_begin, .. } = transposed.forward;
        let (place, spacing, apart) = (residue + pad_begin, transposed.spacing(), transposed.apart());
        let first_tap = place / (stride / spacing) % spacing * modular_inverse(apart, spacing) % spacing;
        let taps = if place % (stride / spacing) == 0 { size.saturating_sub(first_tap).div_ceil(spacing) } else { 0 };
        let last_source = (place as i64 - (first_tap * dilation) as i64) / stride as i64;
        let first_source = last_source - (taps.saturating_sub(1) * apart) as i64;
        let has_taps = taps > 0 && first_source < sources as i64;
        let [first_tap, skipped] = if has_taps { [first_tap, first_source.max(0) as usize] } else { [0; 2] };

        let (mut part, mut starts) = (self.clone(), vec![None; self.operands.len()]);
        let mut strides = self.axes[index].strides.clone();
        for (access, (described, own)) in self.pass.accesses.iter().zip(&mut strides).enumerate() {
            let (first, step) = match described.by {
                IndexedBy::Input => (skipped, 1),
                IndexedBy::Tap if self.moves_by_tap(access, index) => (first_tap, spacing),
                IndexedBy::Tap | IndexedBy::Output => (residue, stride),
            };
            let start = first * *own;
            *own *= step;
            match binding_of(described)
                .filter(|&it| !self.pass.bindings[it].gathered && !self.operands[it].is_texture())
            {
                Some(binding) if *starts[binding].get_or_insert(start) == start => {}
                None if start == 0 => {}
                _ => return None,
            }
        }
        for (operand, start) in part.operands.iter_mut().zip(starts) {
            operand.placement.offset += start.unwrap_or(0);
            operand.span = operand.span.saturating_sub(start.unwrap_or(0));
        }
        let alone = WindowAxis { outputs: (extent - residue).div_ceil(stride), ..WindowAxis::plain(sources - skipped) };
        let dilation = if taps > 1 { apart } else { 1 };
        let window = WindowAxis { size: taps, dilation, pad_begin: (-first_source).max(0) as usize, ..alone };
        part.axes[index] = Axis {
            numbered: self.axes[index].numbered,
            transposed: Some(Transposed { form: Form::Even, ..transposed }),
            taps: 0..if has_taps { taps } else { 0 },
            ..Axis::new(if has_taps { window } else { alone }, strides)
        };
        Some(part)
    }
}
