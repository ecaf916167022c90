//! Rows of a narrow output that start inside a word. Each is *peeled*: its threads start from the word's first element, so
//! that they own whole words, and only those at the row's two ends are shared.

use super::vectors::{VECTOR_BYTES, WORD_BYTES, alignment, share};
use super::{Axis, Draft, Problem, binding_of};
use crate::numbers::Settings;
use tile_abi::{Access, IndexedBy, Pass, Usage, gcd};

numbers! {
    pub struct Peeling {
        /// The elements of a word, or 1 if rows are not peeled.
        peel: usize,
    }
}

numbers! {
    /// For each binding.
    pub struct Peeled {
        /// The elements that one atomic load or store moves.
        atomic_width: usize,
    }
}

/// The store whose rows are peeled: the first along the fold, or else the first.
pub fn leading_store(accesses: &[Access]) -> Option<usize> {
    let stores = (0..accesses.len()).filter(|&access| accesses[access].usage == Usage::Store);
    stores.min_by_key(|&access| accesses[access].by != IndexedBy::Input)
}

/// The elements of a word, if the problem's rows can be peeled and gain by it, and else 1.
pub fn word(problem: &Problem) -> usize {
    let (pass, inner) = (problem.pass, &problem.axes[0]);
    let Some((store, operand)) = leading_store(&pass.accesses).and_then(|it| Some((it, problem.operand_of(it)?)))
    else {
        return 1;
    };
    let word = (WORD_BYTES / operand.dtype.size()).max(1);
    let is_along = match problem.stores_elements() {
        true => inner.window.is_spanning() && inner.is_folded() && !problem.axes[1..].iter().any(Axis::is_folded),
        false => !inner.window.adaptive && inner.window.outputs > word,
    };
    // Weights have no guard, and must not be loaded from before their buffer.
    let is_shifted_weight = |access: usize| {
        pass.accesses[access].by == IndexedBy::Tap && inner.strides[access] > 0 && !problem.moves_by_tap(access, 0)
    };
    let gains = is_along
        && operand.dtype.units().1 == 1
        && inner.strides[store] == 1
        && alignment(problem, store) < word
        && (alignment(problem, problem.lead) < word || !problem.limits.halves)
        && problem.axes.iter().all(|axis| axis.transposed.is_none())
        && !(0..pass.accesses.len()).any(is_shifted_weight)
        && problem.operands.iter().all(|it| !it.is_texture() && problem.is_bound_whole(it.placement.bytes));
    if gains { word } else { 1 }
}

impl Draft<'_> {
    /// Peels the rows, if a thread takes whole words of them.
    pub fn peel(&mut self, problem: &Problem) {
        let (word, is_fold) = (word(problem), problem.stores_elements());
        if word == 1 || !(if is_fold { self.chunk } else { self.outputs.length }).is_multiple_of(word) {
            return;
        }
        (self.peel, self.tail) = (word, true);
        if is_fold {
            (self.spare_taps, self.inputs.spacing) = (word - 1, 1);
        } else {
            (self.spare_outputs, self.outputs.spacing) = (word - 1, 1);
            self.inputs.spacing = gcd(self.inputs.spacing, problem.window(0).stride);
        }
    }
}

/// Sets the numbers, and gives the width of each access whose rows start where the leading store's do.
pub fn set<'a>(settings: &mut Settings<'a>, problem: &Problem<'a>, peel: usize) -> Vec<Option<usize>> {
    set_none(settings, problem.pass);
    let accesses = &problem.pass.accesses;
    let Some(store) = leading_store(accesses).filter(|_| peel > 1) else { return Vec::new() };
    let phase = |access: usize| {
        let strides = problem.axes[1..].iter().map(|axis| axis.strides[access]);
        let phases = strides.chain([problem.operand_of(access)?.placement.offset]).map(|elements| elements % peel);
        Some((accesses[access].by, problem.axes[0].strides[access], Vec::from_iter(phases)))
    };
    settings.set(Peeling { peel });
    let width = |access: usize| {
        let (binding, operand) = binding_of(&accesses[access]).zip(problem.operand_of(access))?;
        let (bytes, described) = (peel * operand.dtype.size(), &problem.pass.bindings[binding]);
        let end = (operand.placement.offset + operand.span).next_multiple_of(peel) * operand.dtype.size();
        let fits = phase(access) == phase(store)
            && end as u64 <= operand.placement.bytes
            && peel * share(operand.dtype) <= VECTOR_BYTES
            && (!described.written || bytes == WORD_BYTES);
        if fits && described.written {
            settings.set_of(&described.name, [Peeled { atomic_width: peel }]);
        }
        fits.then_some(peel)
    };
    (0..accesses.len()).map(width).collect()
}

pub fn set_none<'a>(settings: &mut Settings<'a>, pass: &'a Pass) {
    settings.set(Peeling { peel: 1 });
    pass.bindings.iter().for_each(|binding| settings.set_of(&binding.name, [Peeled { atomic_width: 1 }]));
}
