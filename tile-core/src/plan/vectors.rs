//! How wide each load and store can be.

use super::problem::{Problem, binding_of};
use tile_abi::{AccessMode, BufferKind, Configuration, Constants, IndexedBy, Usage};

const VECTOR_BYTES: usize = 16;

/// Where along the inner axis the strips of one kind of access start.
#[derive(Clone, Copy)]
pub(super) struct Strips {
    pub length: usize,
    /// The start of the first.
    pub first: i64,
    /// The others start a multiple of this from it. It is 0 if there are no others.
    pub spacing: usize,
}

impl Strips {
    /// How far into an aligned group of `width` every strip starts, if they all agree.
    pub fn lead(self, width: usize) -> Option<usize> {
        self.spacing.is_multiple_of(width).then(|| self.first.rem_euclid(width as i64) as usize)
    }
}

/// The powers of two from `widest` down to 1.
pub(super) fn widths(widest: usize) -> impl Iterator<Item = usize> {
    std::iter::successors(Some(widest), |width| (*width > 1).then_some(width / 2))
}

impl Problem<'_> {
    /// The most elements that the layout of an access's tensor lets one load or store move.
    pub(super) fn alignment(&self, access: usize) -> usize {
        let (Some(operand), inner) = (self.operand_of(access), &self.axes[0]) else { return 1 };
        let described = &self.pass.accesses[access];
        let is_clipped = described.by == IndexedBy::Input && inner.is_padded();
        if inner.strides[access] != 1 || (described.by == IndexedBy::Input && self.tap_axes[access] != 0) {
            return 1;
        }
        let (size, placement) = (operand.dtype.size(), operand.placement);
        let fits = |width: &usize| {
            let end = (placement.offset + operand.span).next_multiple_of(*width);
            placement.offset.is_multiple_of(*width)
                && self.axes[1..].iter().all(|axis| axis.strides[access].is_multiple_of(*width))
                && (!is_clipped || inner.window.extent.is_multiple_of(*width))
                && end.max(*width) as u64 * size as u64 <= placement.bytes
        };
        widths(VECTOR_BYTES / size).find(fits).unwrap_or(1)
    }

    /// Picks the type of each buffer and the form of each access.
    pub(super) fn configuration(
        &self,
        mut constants: Constants,
        staged: bool,
        inputs: Strips,
        outputs: Strips,
    ) -> Configuration {
        let pass = self.pass;
        let (inner, chunk) = (&self.axes[0], constants.chunk);
        let spacing = if inner.taps.len() > chunk { chunk } else { 0 };
        let strips = |access: usize| match pass.accesses[access].by {
            IndexedBy::Input => inputs,
            IndexedBy::Tap if self.tap_axes[access] & 1 == 1 => {
                Strips { length: chunk, first: inner.taps.start as i64, spacing }
            }
            IndexedBy::Tap | IndexedBy::Output => outputs,
        };
        let widest = |access: usize| {
            let strips = strips(access);
            let fits = |&width: &usize| match pass.accesses[access].usage {
                Usage::Store => strips.lead(width) == Some(0) && strips.length.is_multiple_of(width),
                _ => strips.lead(width).is_some() && width <= strips.length.next_power_of_two(),
            };
            widths(self.alignment(access)).find(fits).unwrap_or(1)
        };
        let width_of = |binding: usize| {
            let accesses =
                (0..pass.accesses.len()).filter(|&access| binding_of(&pass.accesses[access]) == Some(binding));
            let width = accesses.map(widest).min().filter(|_| !pass.bindings[binding].gathered).unwrap_or(1);
            if width * self.operands[binding].dtype.size() < 4 { 1 } else { width }
        };
        let binding_widths: Vec<_> = (0..pass.bindings.len()).map(width_of).collect();

        let buffer = |(binding, &width): (usize, &usize)| {
            let dtype = self.operands[binding].dtype;
            let kind = match width * dtype.size() {
                2 if self.capabilities.halves => BufferKind::Halves,
                1 | 2 if pass.bindings[binding].written => BufferKind::Atomic,
                bytes => BufferKind::Words(bytes.div_ceil(4)),
            };
            (dtype, kind)
        };
        let mode = |(index, access): (usize, &tile_abi::Access)| {
            let width = binding_of(access).map_or(1, |binding| binding_widths[binding]);
            let end = if access.by == IndexedBy::Input { inner.window.extent } else { inner.window.outputs };
            AccessMode {
                vector: width > 1,
                lead: strips(index).lead(width).unwrap_or(0),
                partial: access.usage == Usage::Store && !end.is_multiple_of(width),
                tap_axes: self.tap_axes[index],
            }
        };
        if inner.is_padded() {
            let shares = |&grain: &usize| inner.window.extent.is_multiple_of(grain) && inputs.lead(grain).is_some();
            constants.grain = widths(self.alignment(self.lead)).find(shares).unwrap_or(1);
            constants.grain_lead = inputs.lead(constants.grain).unwrap_or(0);
        }
        constants.exact_pack = self.capabilities.exact_pack;
        Configuration {
            staged,
            constants,
            buffers: binding_widths.iter().enumerate().map(buffer).collect(),
            accesses: pass.accesses.iter().enumerate().map(mode).collect(),
            flags: self.flags.clone(),
            roundings: self.roundings.clone(),
            fixed: Vec::new(),
        }
    }
}
