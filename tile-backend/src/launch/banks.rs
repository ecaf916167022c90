//! Tables that are gathered from, and are larger than a binding.
//!
//! A pass of a kernel's *banked* program has spare bindings of words, its banks, after its own. A launch deals them out
//! among such tables, a stretch of the table to each.

use super::vectors::{WORD_BYTES, share};
use super::{Limits, Operand, Placement};
use crate::numbers::{Settings, Uniform};
use std::ops::Range;
use tile_abi::{Binding, DType, Memory, Pass};

numbers! {
    /// For each table of a pass that has banks.
    pub(crate) struct Table {
        /// Whether it is read through them, and which is its first.
        banked: bool,
        first_bank: usize,
        /// The elements of each.
        bank_length: usize,
        /// How far into the first it starts.
        bank_lead: Uniform,
        unit_bits: usize,
    }
}

/// Which of some bindings are banks. Each repeats the memory of a table.
pub fn among(bindings: &[Binding]) -> Range<usize> {
    let repeats = |&index: &usize| bindings[..index].iter().any(|other| other.memory == bindings[index].memory);
    (0..bindings.len()).find(repeats).unwrap_or(bindings.len())..bindings.len()
}

/// Whether banks can stand in for a binding that is none itself.
pub fn is_table(binding: &Binding) -> bool {
    binding.gathered && !binding.written && matches!(binding.memory, Memory::Param(_))
}

/// How a table is cut into stretches that each start where a binding can. All numbers are of elements.
struct Stretches {
    length: usize,
    lead: usize,
    count: usize,
}

impl Stretches {
    fn of(table: &Operand, limits: &Limits) -> Self {
        let grain = limits.offset_alignment.max(16) as usize / share(table.dtype);
        let room = limits.binding_bytes.min(i32::MAX as u64) as usize / table.dtype.size();
        let (length, lead) = ((room / grain).max(1) * grain, table.placement.offset % grain);
        Self { length, lead, count: (lead + table.span).div_ceil(length) }
    }
}

/// The tables that no one binding holds, by position.
fn large_tables(pass: &Pass, operands: &[Operand], limits: &Limits) -> Vec<(usize, Stretches)> {
    let is_large = |&index: &usize| {
        let table = &operands[index];
        let Range { start, end } = table.bytes_around(0..table.span, limits);
        is_table(&pass.bindings[index]) && end - start > limits.binding_bytes
    };
    let own = 0..among(&pass.bindings).start;
    own.filter(is_large).map(|index| (index, Stretches::of(&operands[index], limits))).collect()
}

/// How many banks the tables of a pass take.
pub fn needed(pass: &Pass, operands: &[Operand], limits: &Limits) -> usize {
    large_tables(pass, operands, limits).iter().map(|(_, stretches)| stretches.count).sum()
}

/// Whether a binding's gathers go through the banks.
pub fn stand_in_for(binding: usize, pass: &Pass, operands: &[Operand], limits: &Limits) -> bool {
    !among(&pass.bindings).is_empty() && large_tables(pass, operands, limits).iter().any(|&(index, _)| index == binding)
}

/// Gives each bank its stretch. Those that are left over get none of their table.
pub fn deal(pass: &Pass, operands: &mut [Operand], limits: &Limits) {
    let words = |table: &Operand, elements: Range<usize>| {
        let [start, end] = [elements.start, elements.end].map(|at| (at * table.dtype.size()).div_ceil(WORD_BYTES));
        let placement = Placement { offset: start, ..table.placement };
        Operand { buffer: table.buffer, dtype: DType::U32, placement, span: end - start, elements: 0 }
    };
    let mut dealt = Vec::new();
    for (index, Stretches { length, lead, .. }) in large_tables(pass, operands, limits) {
        let table = &operands[index];
        let (first, end) = (table.placement.offset - lead, table.placement.offset + table.span);
        dealt.extend((first..end).step_by(length).map(|start| words(table, start..end.min(start + length))));
    }
    let mut dealt = dealt.into_iter();
    for bank in &mut operands[among(&pass.bindings)] {
        *bank = dealt.next().unwrap_or_else(|| words(bank, 0..0));
    }
}

pub(super) fn set<'a>(settings: &mut Settings<'a>, pass: &'a Pass, operands: &[Operand], limits: &Limits) {
    let (banks, mut first_bank) = (among(&pass.bindings), 0);
    if banks.is_empty() {
        return;
    }
    let large = large_tables(pass, operands, limits);
    for (index, (binding, table)) in pass.bindings.iter().zip(operands).enumerate().take(banks.start) {
        let Stretches { length, lead, count } = Stretches::of(table, limits);
        let (banked, unit_bits) = (large.iter().any(|&(other, _)| other == index), 8 * table.dtype.units().0.size());
        let numbers = Table { banked, first_bank, bank_length: length, bank_lead: Uniform(lead), unit_bits };
        settings.set_of(&binding.name, [numbers]);
        first_bank += if banked { count } else { 0 };
    }
}
