//! Totals in workgroup memory, or in a buffer of a launch's own. A cell is a vector that holds the same word of several, and is moved whole.

use super::{Level, Writer};
use crate::loops::{Builder, Expr, Type};

#[derive(Clone, Copy)]
pub struct Cells<'a> {
    w: Writer<'a>,
    level: &'a Level,
    memory: Expr,
    /// The alias of a cell's type, and its entries.
    vector: Expr,
    entries: Expr,
    /// The cells for each word of the totals.
    capacity: Expr,
}

impl<'a> Cells<'a> {
    pub fn new(b: &mut Builder, w: Writer<'a>, level: &'a Level, [vector, entries, capacity]: [Expr; 3]) -> Self {
        let memory = b.workgroup("stage", Type::Alias(vector), entries, capacity * Expr::count(level.words()));
        Self { w, level, memory, vector, entries, capacity }
    }

    /// In the binding that follows the pass's.
    pub fn in_buffer(b: &mut Builder, w: Writer<'a>, level: &'a Level, [vector, entries, capacity]: [Expr; 3]) -> Self {
        let memory = b.storage("saved", w.resources.bindings.len() + 1, Type::Alias(vector), true);
        Self { w, level, memory, vector, entries, capacity }
    }

    fn cell(&self, word: usize, index: Expr) -> Expr {
        self.memory.at(index + Expr::count(word) * self.capacity)
    }

    /// Writes a cell, whose entry `e` is `total(e)`.
    pub fn put(&self, b: &mut Builder, index: Expr, total: impl FnOnce(&mut Builder, Expr) -> Vec<Expr>) {
        let blank = |_| b.var("entries", Type::U32.array(self.entries).zero());
        let arrays: Vec<_> = (0..self.level.words()).map(blank).collect();
        b.each("e", self.entries, |b, e| {
            let total = total(b, e);
            let words = self.level.pack(b, self.w, &total);
            arrays.iter().zip(words).for_each(|(entries, word)| b.assign(entries.at(e), word));
        });
        let cell = b.declare("whole", Type::Alias(self.vector));
        for (word, entries) in arrays.into_iter().enumerate() {
            b.fill(cell, self.entries, |e| entries.at(e));
            b.assign(self.cell(word, index), cell);
        }
    }

    /// Reads a cell, and hands on each of its entries.
    pub fn get(&self, b: &mut Builder, index: Expr, take: impl FnOnce(&mut Builder, Expr, Vec<Expr>)) {
        let cells: Vec<_> = (0..self.level.words()).map(|word| b.var("cell", self.cell(word, index))).collect();
        b.each("e", self.entries, |b, e| {
            let total = self.level.unpack(b, self.w, &Vec::from_iter(cells.iter().map(|cell| cell.at(e))));
            take(b, e, total);
        });
    }
}
