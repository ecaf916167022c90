//! Folds constants, and applies the identities of integers and booleans.

use crate::program::{Id, Node, Op, Program, Type};
use naga::BinaryOperator::{self, *};
use naga::{Scalar, ScalarKind, UnaryOperator};

impl Program<'_> {
    pub fn literal(&mut self, scalar: Scalar, bits: u32) -> Id {
        let bits = if scalar.width == 2 { bits & 0xffff } else { bits };
        self.shared(Node { op: Op::Literal(bits), ty: Type::of(scalar), operands: Vec::new() })
    }

    pub fn zero(&mut self, ty: Type) -> Id {
        if ty.matrix.is_some() {
            return self.shared(Node { op: Op::ZeroMatrix, ty, operands: Vec::new() });
        }
        self.splat(ty, 0)
    }

    pub fn splat(&mut self, ty: Type, bits: u32) -> Id {
        let lane = self.literal(ty.scalar, bits);
        if ty.lanes == 1 { lane } else { self.add(Op::Compose, ty, &vec![lane; ty.lanes.into()]) }
    }

    pub fn bits(&self, id: Id) -> Option<u32> {
        if let Op::Literal(bits) = self[id].op { Some(bits) } else { None }
    }

    pub fn not(&mut self, condition: Id) -> Id {
        self.add(Op::Unary(UnaryOperator::LogicalNot), Type::BOOL, &[condition])
    }

    pub fn extract(&mut self, vector: Id, lane: u8) -> Id {
        self.add(Op::Extract(lane), Type::of(self[vector].ty.scalar), &[vector])
    }

    /// A pure operation, in its simplest form.
    pub fn add(&mut self, op: Op, ty: Type, operands: &[Id]) -> Id {
        self.simpler(op, ty, operands)
            .or_else(|| if self.is_for_fxc { self.in_signed_order(op, ty, operands) } else { None })
            .unwrap_or_else(|| self.shared(Node { op, ty, operands: operands.to_vec() }))
    }

    fn simpler(&mut self, op: Op, ty: Type, operands: &[Id]) -> Option<Id> {
        let first = operands[0];
        let from = self[first].ty;
        match op {
            Op::Extract(lane) if self[first].op == Op::Compose => Some(self[first].operands[usize::from(lane)]),
            Op::Select => self.simpler_select(ty, operands[2], operands[1], first),
            Op::Convert | Op::Bitcast if from == ty => Some(first),
            Op::BuiltIn("pack2x16float") if self[first].op == Op::Compose => {
                self.unpacked_from(self[first].operands[0], self[first].operands[1])
            }
            _ if ty.lanes > 1 || from.lanes > 1 => None,
            Op::Convert if from.is_word() && ty.is_word() => Some(self.add(Op::Bitcast, ty, operands)),
            Op::Bitcast if self[first].op == Op::Bitcast => Some(self.add(op, ty, &[self[first].operands[0]])),
            Op::Bitcast => self.bits(first).map(|bits| self.literal(ty.scalar, bits)),
            _ if from.scalar.kind == ScalarKind::Float => None,
            Op::Binary(operator) => self.simpler_binary(operator, ty, first, operands[1]),
            Op::Unary(_) if self[first].op == op => Some(self[first].operands[0]),
            _ => {
                let values = operands.iter().map(|&id| self.integer(id)).collect::<Option<Vec<_>>>()?;
                let value = match (op, &values[..]) {
                    (Op::Convert, &[a]) if ty.scalar.kind == ScalarKind::Float => (a as f32).to_bits().into(),
                    (Op::Convert, &[a]) if ty == Type::BOOL => (a != 0).into(),
                    (Op::Convert, &[a]) => a,
                    (Op::Unary(UnaryOperator::Negate), &[a]) => -a,
                    (Op::Unary(UnaryOperator::LogicalNot), &[a]) => 1 - a,
                    (Op::Unary(UnaryOperator::BitwiseNot), &[a]) => !a,
                    (Op::BuiltIn("abs"), &[a]) => a.abs(),
                    (Op::BuiltIn("min"), &[a, b]) => a.min(b),
                    (Op::BuiltIn("max"), &[a, b]) => a.max(b),
                    (Op::BuiltIn("firstTrailingBit"), &[a]) if a != 0 => a.trailing_zeros().into(),
                    _ => return None,
                };
                Some(self.literal(ty.scalar, value as u32))
            }
        }
    }

    /// The word whose halves two floats are, if they have only been moved or masked since it was unpacked.
    fn unpacked_from(&mut self, low: Id, high: Id) -> Option<Id> {
        let (low, high) = (self[low].clone(), self[high].clone());
        match (low.op, high.op, &low.operands[..], &high.operands[..]) {
            (Op::Literal(0), Op::Literal(0), ..) => Some(self.literal(Scalar::U32, 0)),
            (Op::Bitcast, Op::Bitcast, &[low], &[high]) => self.unpacked_from(low, high),
            (Op::Extract(0), Op::Extract(1), &[pair], &[other]) if pair == other => {
                (self[pair].op == Op::BuiltIn("unpack2x16float")).then(|| self[pair].operands[0])
            }
            (Op::Select, Op::Select, &[a, b, condition], &[c, d, other]) if condition == other => {
                let words = [self.unpacked_from(a, c)?, self.unpacked_from(b, d)?, condition];
                Some(self.add(Op::Select, Type::of(Scalar::U32), &words))
            }
            _ => None,
        }
    }

    /// The value of a literal that is no float.
    pub fn integer(&self, id: Id) -> Option<i64> {
        let is_signed = self[id].ty.scalar.kind == ScalarKind::Sint;
        self.bits(id).map(|bits| if is_signed { (bits as i32).into() } else { bits.into() })
    }

    fn simpler_select(&mut self, ty: Type, condition: Id, accept: Id, reject: Id) -> Option<Id> {
        if let Some(holds) = self.bits(condition) {
            return Some(if holds == 1 { accept } else { reject });
        } else if accept == reject {
            return Some(accept);
        } else if ty != Type::BOOL {
            return None;
        }
        let (operator, negated, other) = match (self.bits(accept), self.bits(reject)) {
            (_, Some(0)) => (And, false, accept),
            (Some(1), _) => (InclusiveOr, false, reject),
            (Some(_), _) => (And, true, reject),
            (_, Some(_)) => (InclusiveOr, true, accept),
            _ => return None,
        };
        let condition = if negated { self.not(condition) } else { condition };
        Some(self.add(Op::Binary(operator), ty, &[condition, other]))
    }

    fn simpler_binary(&mut self, operator: BinaryOperator, ty: Type, a: Id, b: Id) -> Option<Id> {
        let all = if ty == Type::BOOL { 1 } else { u32::MAX };
        let again = |this: &mut Self, operator, a, bits: u32| {
            let b = this.literal(this[b].ty.scalar, bits);
            Some(this.add(Op::Binary(operator), ty, &[a, b]))
        };
        // The constant that `a` adds to something, and that thing.
        let sum = (self[a].op == Op::Binary(Add)).then(|| (self[a].operands[0], self[a].operands[1]));
        match (operator, self.bits(a), self.bits(b)) {
            (_, Some(_), Some(_)) => {
                let value = compute(operator, self.integer(a)?, self.integer(b)?);
                Some(self.literal(ty.scalar, value as u32))
            }
            // A driver takes `&&` for a branch.
            (LogicalAnd, ..) => Some(self.add(Op::Binary(And), ty, &[a, b])),
            (LogicalOr, ..) => Some(self.add(Op::Binary(InclusiveOr), ty, &[a, b])),
            (Add | Multiply | And | InclusiveOr | ExclusiveOr, Some(_), _) => {
                Some(self.add(Op::Binary(operator), ty, &[b, a]))
            }
            (Add | InclusiveOr | ExclusiveOr | ShiftLeft | ShiftRight | Divide, _, Some(0))
            | (Multiply | Divide, _, Some(1))
            | (ShiftLeft | ShiftRight | Divide | Modulo, Some(0), _) => Some(a),
            (Multiply | And, _, Some(0)) | (Modulo, _, Some(0 | 1)) => Some(self.zero(ty)),
            (And, _, Some(bits)) if bits == all => Some(a),
            (InclusiveOr, _, Some(bits)) if bits == all => Some(b),
            (ShiftLeft | ShiftRight, _, Some(bits @ 32..)) => again(self, operator, a, bits % 32),
            // The elements of one vector come to one index, and each to a constant place in it.
            (And, _, Some(mask)) => {
                let is_masked_out = |id| self.low_zeros(id) + mask.leading_zeros() >= u32::BITS;
                match sum {
                    _ if is_masked_out(a) => Some(self.zero(ty)),
                    Some((base, offset)) if is_masked_out(base) => again(self, And, offset, mask),
                    _ => None,
                }
            }
            (ShiftRight, _, Some(bits)) => {
                let ((base, offset), low) = (sum?, (1 << bits) - 1);
                let offset = self.bits(offset).filter(|offset| offset & low != 0)?;
                (self.low_zeros(base) >= bits).then(|| {
                    let offset = self.literal(ty.scalar, offset & !low);
                    let first = self.add(Op::Binary(Add), ty, &[base, offset]);
                    self.add(Op::Binary(ShiftRight), ty, &[first, b])
                })
            }
            (Subtract, _, Some(bits)) => again(self, Add, a, bits.wrapping_neg()),
            (Add, _, Some(bits)) => {
                let (base, earlier) = sum?;
                again(self, Add, base, self.bits(earlier)?.wrapping_add(bits))
            }
            // A constant goes last, where a load takes it as an offset, and the sum before it can be shared.
            (Add, ..) => {
                let offset = |id: Id| {
                    (self[id].op == Op::Binary(Add))
                        .then(|| (self[id].operands[0], self[id].operands[1]))
                        .filter(|&(_, it)| self.bits(it).is_some())
                };
                let (operands, constant) = offset(a)
                    .map(|(a, constant)| ([a, b], constant))
                    .or_else(|| offset(b).map(|(b, constant)| ([a, b], constant)))?;
                let sum = self.add(Op::Binary(Add), ty, &operands);
                Some(self.add(Op::Binary(Add), ty, &[sum, constant]))
            }
            (Multiply, _, Some(bits)) => {
                let (base, offset) = sum?;
                let offset = self.literal(ty.scalar, self.bits(offset)?.wrapping_mul(bits));
                let product = again(self, Multiply, base, bits)?;
                Some(self.add(Op::Binary(Add), ty, &[product, offset]))
            }
            (And | InclusiveOr, ..) if a == b => Some(a),
            (Subtract, ..) if a == b => Some(self.zero(ty)),
            (Subtract, ..) => sum.filter(|&(base, _)| base == b).map(|(_, added)| added),
            _ => None,
        }
    }
}

/// As WGSL has it at run time. The caller wraps the result.
fn compute(operator: BinaryOperator, a: i64, b: i64) -> i64 {
    match operator {
        Add => a + b,
        Subtract => a - b,
        Multiply => a.wrapping_mul(b),
        Divide => a.checked_div(b).unwrap_or(a),
        Modulo => a.checked_rem(b).unwrap_or(0),
        Equal => (a == b).into(),
        NotEqual => (a != b).into(),
        Less => (a < b).into(),
        LessEqual => (a <= b).into(),
        Greater => (a > b).into(),
        GreaterEqual => (a >= b).into(),
        And | LogicalAnd => a & b,
        InclusiveOr | LogicalOr => a | b,
        ExclusiveOr => a ^ b,
        ShiftLeft => a << (b % 32),
        ShiftRight => a >> (b % 32),
    }
}
