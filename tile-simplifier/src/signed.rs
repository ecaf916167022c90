//! Orders `u32`s as `i32`s with their top bits flipped, for FXC.
//!
//! It orders two sums of one `u32` by their constants, as if neither could wrap. And inside a branch it takes what the
//! condition said of a `u32` for true of the `i32` with the same bits, and the other way round.

use crate::program::{Id, Op, Program, Type};
use naga::BinaryOperator::{ExclusiveOr, Greater, GreaterEqual, Less, LessEqual};
use naga::Scalar;

impl Program<'_> {
    /// `None` for an operation that does not order `u32`s.
    pub fn in_signed_order(&mut self, op: Op, ty: Type, operands: &[Id]) -> Option<Id> {
        let compares = matches!(op, Op::Binary(Less | LessEqual | Greater | GreaterEqual));
        let unsigned = self[operands[0]].ty;
        if unsigned.scalar != Scalar::U32 || !(compares || matches!(op, Op::BuiltIn("min" | "max" | "clamp"))) {
            return None;
        }
        let (signed, top) = (Type { scalar: Scalar::I32, ..unsigned }, self.splat(unsigned, 1 << 31));
        let flipped = Vec::from_iter(operands.iter().map(|&operand| {
            let bits = self.add(Op::Binary(ExclusiveOr), unsigned, &[operand, top]);
            self.add(Op::Bitcast, signed, &[bits])
        }));
        if compares {
            return Some(self.add(op, ty, &flipped));
        }
        let chosen = self.add(op, signed, &flipped);
        let bits = self.add(Op::Bitcast, unsigned, &[chosen]);
        Some(self.add(Op::Binary(ExclusiveOr), unsigned, &[bits, top]))
    }
}
