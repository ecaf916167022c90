//! How wide each load and store can be.

use super::{Problem, banks, binding_of, halvings};
use crate::layout::{Access, Buffer};
use crate::numbers::{Alias, Format, ONE_HALF, Settings};
use tile_abi::{DType, IndexedBy, Usage};

pub const VECTOR_BYTES: usize = 16;
pub const WORD_BYTES: usize = 4;

/// Where along the inner axis the lines of one kind of access start.
#[derive(Clone, Copy)]
pub struct Lines {
    pub length: usize,
    /// The start of the first.
    pub first: i64,
    /// The others start a multiple of this from it. It is 0 if there are no others.
    pub spacing: usize,
}

impl Lines {
    /// How far into an aligned group of `width` every line starts, if they all agree.
    pub fn lead(self, width: usize) -> Option<usize> {
        self.spacing.is_multiple_of(width).then(|| self.first.rem_euclid(width as i64) as usize)
    }
}

/// The bytes that each element of a move adds to each of its vectors.
pub fn share(dtype: DType) -> usize {
    dtype.size() / dtype.vectors()
}

/// The most elements that the layout of an access's tensor lets one load or store move.
pub fn alignment(problem: &Problem, access: usize) -> usize {
    let (Some(operand), inner) = (problem.operand_of(access), &problem.axes[0]) else { return 1 };
    let is_input = problem.pass.accesses[access].by == IndexedBy::Input;
    let is_bordered = inner.is_padded() && problem.pass.accesses[access].usage.has_border();
    if inner.strides[access] != 1
        || (is_input && problem.tap_axes[access] != 0)
        || (is_bordered && operand.dtype.units().1 > 1)
    {
        return 1;
    }
    let (size, placement) = (operand.dtype.size(), operand.placement);
    let fits = |width: &usize| {
        let end = (placement.offset + operand.span).next_multiple_of(*width);
        placement.offset.is_multiple_of(*width)
            && problem.axes[1..].iter().all(|axis| axis.strides[access].is_multiple_of(*width))
            && (!is_input || !inner.is_padded() || inner.window.extent.is_multiple_of(*width))
            && end.max(*width) as u64 * size as u64 <= placement.bytes
    };
    halvings(VECTOR_BYTES / share(operand.dtype)).find(fits).unwrap_or(1)
}

/// A buffer whose moves have `width` elements.
pub fn buffer(dtype: DType, width: usize, as_halves: bool) -> Buffer {
    let bytes = width * share(dtype);
    let (halves, words) = (as_halves && bytes == 2, bytes.div_ceil(WORD_BYTES));
    let (vector, word, pack) = match halves {
        true => (ONE_HALF, Alias("u16"), 1),
        false => (Alias::vector(words), Alias("u32"), WORD_BYTES / dtype.units().0.size()),
    };
    Buffer {
        vector,
        word,
        width,
        pack,
        words,
        sharers: pack.div_ceil(width),
        halves,
        is_texture: false,
        format: Format(dtype),
    }
}

/// Sets the type of each buffer and the form of each access. An access that does not move along the inner axis
/// has one of the `given` widths. Returns whether stores must be atomic.
pub fn set<'a>(
    settings: &mut Settings<'a>,
    problem: &Problem<'a>,
    chunk: usize,
    [inputs, outputs]: [Lines; 2],
    given: &[Option<usize>],
    is_peeled: bool,
) -> bool {
    let (pass, inner) = (problem.pass, &problem.axes[0]);
    let lines = |access: usize| match pass.accesses[access].by {
        IndexedBy::Input => inputs,
        IndexedBy::Tap if problem.moves_by_tap(access, 0) && inner.transposed.is_some() => {
            Lines { length: 1, first: 0, spacing: 1 }
        }
        IndexedBy::Tap if problem.moves_by_tap(access, 0) => {
            let spacing = if inner.taps.len() > chunk { chunk } else { 0 };
            Lines { length: chunk, first: inner.taps.start as i64, spacing }
        }
        IndexedBy::Tap | IndexedBy::Output => outputs,
    };
    let widest = |access: usize| {
        let lines = lines(access);
        let fits = |&width: &usize| match pass.accesses[access].usage {
            Usage::Store => lines.lead(width) == Some(0) && lines.length.is_multiple_of(width),
            _ => lines.lead(width).is_some() && width <= lines.length.next_power_of_two(),
        };
        given.get(access).copied().flatten().or_else(|| halvings(alignment(problem, access)).find(fits)).unwrap_or(1)
    };
    let size = |binding: usize| share(problem.operands[binding].dtype);
    let width_of = |binding: usize| {
        let accesses = (0..pass.accesses.len()).filter(|&access| binding_of(&pass.accesses[access]) == Some(binding));
        let width = accesses.map(widest).min().filter(|_| !pass.bindings[binding].gathered).unwrap_or(1);
        if width * size(binding) < WORD_BYTES { 1 } else { width }
    };
    let widths: Vec<_> = (0..pass.bindings.len()).map(width_of).collect();

    let shares_words = |(binding, &width): (usize, &usize)| {
        let bytes = width * size(binding);
        pass.bindings[binding].written && bytes < WORD_BYTES && !(bytes == 2 && problem.limits.halves)
    };
    let atomics = is_peeled || widths.iter().enumerate().any(shares_words);
    for ((binding, operand), &width) in pass.bindings.iter().zip(&problem.operands).zip(&widths) {
        let as_halves = problem.limits.halves && !(atomics && binding.written);
        let numbers = Buffer { is_texture: operand.is_texture(), ..buffer(operand.dtype, width, as_halves) };
        settings.set_of(&binding.name, [numbers]);
    }
    for (index, access) in pass.accesses.iter().enumerate() {
        let (width, lines) = (binding_of(access).map_or(1, |binding| widths[binding]), lines(index));
        let end = if access.by == IndexedBy::Input { inner.window.extent } else { inner.window.outputs };
        let repeats = access.by == IndexedBy::Input && inner.strides[index] == 0 && inner.window.is_plain();
        let (length, lead) = (if repeats { 1 } else { lines.length }, lines.lead(width).unwrap_or(0));
        settings.set_of(&access.name, [Access { length, lead, partial: !end.is_multiple_of(width) }]);
    }
    banks::set(settings, pass, &problem.operands, &problem.limits);
    atomics
}
