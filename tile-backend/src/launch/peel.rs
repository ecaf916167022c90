//! Rows that start inside a word or a vector. Each is *peeled*: its threads start from that one's first element.
//!
//! In a narrow output they then own whole words, and only those at the row's two ends are shared. A fold over narrow
//! rows that stores nothing along them loads whole vectors, and leaves out what lies beyond the ends.

use super::vectors::{VECTOR_BYTES, WORD_BYTES, alignment, share, stores_singly};
use super::{Axis, Draft, Problem, binding_of, h100, halvings};
use crate::numbers::Settings;
use tile_abi::{Access, Border, IndexedBy, Pass, Usage, gcd};

numbers! {
    pub struct Peeling {
        /// The elements of that word or vector, or 1 if rows are not peeled.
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

/// The access whose rows a module can peel. With `atomics` that is the first store along the fold, or else the first
/// store. Without, it is a fold's first load.
pub fn leader(accesses: &[Access], atomics: bool) -> Option<usize> {
    let find = |usage, by| accesses.iter().position(|access| (access.usage, access.by) == (usage, by));
    match find(Usage::Store, IndexedBy::Input) {
        along if atomics => along.or(find(Usage::Store, IndexedBy::Output)),
        Some(_) => None,
        None => find(Usage::Load(Border::Zero), IndexedBy::Input),
    }
}

fn can_be_shifted(problem: &Problem) -> bool {
    problem.axes.iter().all(|axis| axis.transposed.is_none())
        && problem.operands.iter().all(|it| !it.is_texture() && problem.is_bound_whole(it.placement.bytes))
}

/// The elements of a word, if the problem's rows can be peeled and gain by it, and else 1.
pub fn word(problem: &Problem) -> usize {
    let (pass, inner) = (problem.pass, &problem.axes[0]);
    let Some((store, operand)) = leader(&pass.accesses, true).and_then(|it| Some((it, problem.operand_of(it)?))) else {
        return 1;
    };
    let word = (WORD_BYTES / operand.dtype.size()).max(1);
    let is_along = match problem.pass.stores_elements() {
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
        && !(0..pass.accesses.len()).any(is_shifted_weight)
        && can_be_shifted(problem);
    if gains { word } else { 1 }
}

/// The elements of the widest vector that the rows of the problem's fold can be peeled to and gain by, or 1.
pub fn vector(problem: &Problem) -> usize {
    let (pass, inner) = (problem.pass, &problem.axes[0]);
    let Some((load, operand)) = leader(&pass.accesses, false).and_then(|it| Some((it, problem.operand_of(it)?))) else {
        return 1;
    };
    let can = inner.window.is_spanning()
        && inner.strides[load] == 1
        && operand.dtype.size() < WORD_BYTES
        && operand.dtype.units().1 == 1
        && inner.numbered.is_none()
        && !pass.has_loops
        && !problem.has_border()
        && problem.tap_axes.iter().all(|&axes| axes == 0)
        && pass.accesses.iter().all(|access| access.by != IndexedBy::Tap)
        && stores_singly(problem)
        && can_be_shifted(problem);
    let widest = (VECTOR_BYTES / operand.dtype.size()).min(h100::WIDEST_MOVE);
    let gains = |&width: &usize| width > alignment(problem, load) && inner.taps.len() >= h100::PEELED_VECTORS * width;
    halvings(widest).find(gains).filter(|_| can).unwrap_or(1)
}

#[derive(Clone, Copy)]
pub struct Peel {
    pub elements: usize,
    pub leader: usize,
}

impl Draft<'_> {
    /// Peels the rows that are stored, if a thread takes whole words of them.
    pub fn peel_stores(&mut self, problem: &Problem) {
        let (elements, is_fold) = (word(problem), problem.pass.stores_elements());
        let length = if is_fold { self.chunk } else { self.outputs.length };
        let Some(leader) = leader(&problem.pass.accesses, true) else { return };
        if elements == 1 || !length.is_multiple_of(elements) {
            return;
        }
        (self.peel, self.tail) = (Some(Peel { elements, leader }), true);
        if is_fold {
            (self.spare_taps, self.inputs.spacing) = (elements - 1, 1);
        } else {
            (self.spare_outputs[0], self.outputs.spacing) = (elements - 1, 1);
            self.inputs.spacing = gcd(self.inputs.spacing, problem.window(0).stride);
        }
    }

    /// Peels the rows that a fold loads, if that gives a step wider vectors.
    pub fn peel_loads(&mut self, problem: &Problem) {
        let Some(leader) = leader(&problem.pass.accesses, false) else { return };
        let elements = gcd(vector(problem), self.chunk);
        if elements > alignment(problem, leader) && elements * problem.element_bytes() >= WORD_BYTES {
            (self.peel, self.tail) = (Some(Peel { elements, leader }), true);
            (self.spare_taps, self.inputs.spacing) = (elements - 1, 1);
        }
    }
}

/// Sets the numbers, and gives the width of each access whose rows start where the leader's do.
pub fn set<'a>(settings: &mut Settings<'a>, problem: &Problem<'a>, peel: Option<Peel>) -> Vec<Option<usize>> {
    set_none(settings, problem.pass);
    let accesses = &problem.pass.accesses;
    let Some(Peel { elements: peel, leader }) = peel else { return Vec::new() };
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
        let fits = phase(access) == phase(leader)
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
