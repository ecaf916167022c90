//! How wide each load and store can be.

use super::{Operand, Placement, Problem, binding_of, halvings};
use crate::layout::{Access, Buffer};
use crate::numbers::{Alias, Format, ONE_HALF, Settings};
use tile_abi::{Binding, DType, IndexedBy, Memory, Scalar, Text, Usage, gcd};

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
    widest_move(operand, |width| {
        problem.axes[1..].iter().all(|axis| axis.strides[access].is_multiple_of(width))
            && (!is_input || !inner.is_padded() || inner.window.extent.is_multiple_of(width))
    })
}

/// Whether one element of each output can be stored without atomics.
pub fn stores_singly(problem: &Problem) -> bool {
    let mut bindings = problem.pass.bindings.iter().zip(&problem.operands);
    bindings.all(|(binding, operand)| !binding.written || needs_no_atomics(share(operand.dtype), problem))
}

fn needs_no_atomics(bytes: usize, problem: &Problem) -> bool {
    bytes >= WORD_BYTES || (bytes == 2 && problem.limits.halves)
}

/// The widest that `fits`, at which a tensor starts and which its buffer holds to the end.
fn widest_move(operand: &Operand, fits: impl Fn(usize) -> bool) -> usize {
    let Placement { offset, bytes } = operand.placement;
    let is_whole = |width: usize| {
        let end = (offset + operand.span).next_multiple_of(width);
        offset.is_multiple_of(width) && end.max(width) as u64 * operand.dtype.size() as u64 <= bytes
    };
    halvings(VECTOR_BYTES / share(operand.dtype)).find(|&width| is_whole(width) && fits(width)).unwrap_or(1)
}

/// The steps by which innermost loops go through a binding that is only read, each with its dimension.
pub fn steps<'a>(binding: &'a Binding, scalars: &'a [(Text, Scalar)]) -> impl Iterator<Item = (Scalar, usize)> + 'a {
    scalars.iter().filter_map(move |&(_, scalar)| match scalar {
        Scalar::Step(param, _, dim) if binding.memory == Memory::Param(param) && !binding.written => {
            Some((scalar, dim))
        }
        _ => None,
    })
}

/// The most elements of a gathered binding that one load can give to a round of an innermost loop.
fn gathered_width(problem: &Problem, binding: usize) -> usize {
    let (pass, operand) = (problem.pass, &problem.operands[binding]);
    let value = |wanted| problem.scalars().find(|&(scalar, _)| scalar == wanted).map_or(1, |(_, it)| it.bits as usize);
    let is_adjacent = |&(step, _): &(Scalar, usize)| value(step) == 1 && operand.dtype.units().1 == 1;
    let Some((step, dim)) = steps(&pass.bindings[binding], &pass.scalars).find(is_adjacent) else { return 1 };
    let is_its = |param| pass.bindings[binding].memory == Memory::Param(param);
    let other_strides = problem.scalars().filter_map(|(scalar, number)| match scalar {
        Scalar::Stride(param, _) | Scalar::Step(param, ..) if is_its(param) && scalar != step => Some(number.bits),
        _ => None,
    });
    let grain = other_strides.fold(value(Scalar::Unroll(dim)), |grain, stride| gcd(grain, stride as usize));
    widest_move(operand, |width| grain.is_multiple_of(width))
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
        let gathered = pass.bindings[binding].gathered.then(|| gathered_width(problem, binding));
        let width = accesses.map(widest).chain(gathered).min().unwrap_or(1);
        if width * size(binding) < WORD_BYTES { 1 } else { width }
    };
    let widths: Vec<_> = (0..pass.bindings.len()).map(width_of).collect();

    let shares_words = |(binding, &width): (usize, &usize)| {
        pass.bindings[binding].written && !needs_no_atomics(width * size(binding), problem)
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
    atomics
}
