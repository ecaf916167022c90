//! Values as 32-bit words, the form in which they pass between threads and dispatches.

use super::{Binary, Graph, Id, Op, Type};

impl Type {
    pub fn words(self) -> usize {
        match self {
            Self::I64 => 2,
            Self::Units(count) => count,
            _ => 1,
        }
    }
}

impl Graph {
    pub fn split_into_words(&mut self, values: &[Id]) -> Vec<Id> {
        let mut words = Vec::new();
        for &value in values {
            let ty = self[value].ty;
            if let Type::Units(count) = ty {
                words.extend((0..count).map(|unit| self.add(Op::Unit(unit), Type::U32, &[value])));
                continue;
            }
            words.push(if ty == Type::F32 { self.bitcast(value, Type::U32) } else { self.convert(value, Type::U32) });
            if ty == Type::I64 {
                let high = self.with_constant(Binary::Shr, value, 32);
                words.push(self.convert(high, Type::U32));
            }
        }
        words
    }

    /// Values of `types`, from the words that `word` gives by number.
    pub fn join_words(&mut self, types: &[Type], mut word: impl FnMut(&mut Self, usize) -> Id) -> Vec<Id> {
        let mut taken = 0;
        let mut join = |&ty: &Type| {
            let first = word(self, taken);
            taken += ty.words();
            match ty {
                Type::Bool => self.with_constant(Binary::Eq, first, 1),
                Type::F32 => self.bitcast(first, ty),
                Type::I64 => {
                    let second = word(self, taken - 1);
                    let (low, high) = (self.convert(first, ty), self.convert(second, ty));
                    let high = self.with_constant(Binary::Shl, high, 32);
                    self.binary(Binary::Or, low, high)
                }
                Type::Units(count) => {
                    let units = Vec::from_iter((taken - count..taken).map(|index| word(self, index)));
                    self.add(Op::Units, ty, &units)
                }
                _ => self.convert(first, ty),
            }
        };
        types.iter().map(&mut join).collect()
    }
}
