//! Integers of 8 and 16 bits. Code converts and compares them, and widens them for anything else.

use super::operators::Operand;
use super::value::Value;
use super::{Evaluator, refuse};
use crate::ir::{Binary, Id, Op, Type, Unary};
use quote::ToTokens;

/// A value of one of these is an `i32` node within its range.
#[derive(Clone, Copy, PartialEq)]
pub struct Narrow {
    pub name: &'static str,
    least: i64,
    most: i64,
}

const BYTE: Narrow = Narrow { name: "u8", least: 0, most: 255 };

impl Narrow {
    pub fn from_name(name: &str) -> Option<Self> {
        let others = [("i8", -128, 127), ("u16", 0, 65_535), ("i16", -32_768, 32_767)];
        let others = others.map(|(name, least, most)| Self { name, least, most });
        others.into_iter().chain([BYTE]).find(|narrow| narrow.name == name)
    }
}

impl<'a> Evaluator<'a, '_> {
    /// Rust's `as`: a float saturates, and an integer wraps.
    pub(super) fn narrowed(&mut self, scalar: Id, to: Narrow) -> Value<'a> {
        Value::Narrow(to, self.within(scalar, to, Type::I32))
    }

    /// The same, in an integer type that holds all of `to`.
    pub(super) fn within(&mut self, scalar: Id, to: Narrow, ty: Type) -> Id {
        let (from, wide) = (self.graph[scalar].ty, self.graph.convert(scalar, ty));
        if from == Type::F32 && self.varies_by_lane(scalar) {
            return self.saturated(scalar, to, ty);
        }
        let steps = match from {
            Type::F32 => vec![(Binary::Max, to.least), (Binary::Min, to.most)],
            _ => vec![(Binary::Sub, to.least), (Binary::And, to.most - to.least), (Binary::Add, to.least)],
        };
        steps.into_iter().fold(wide, |value, (op, by)| self.graph.with_constant(op, value, by))
    }

    /// A float that is brought into range first needs none of the tests of a conversion to 32 bits.
    fn saturated(&mut self, float: Id, to: Narrow, ty: Type) -> Id {
        let [least, most] = [to.least, to.most].map(|bound| self.graph.float(bound as f32));
        let (gives_zero, whole) = if to.least == 0 {
            // The bits of a negative number and of NaN are above those of infinity.
            let infinity = self.graph.constant(Type::U32, f32::INFINITY.to_bits().into());
            let bits = self.graph.bitcast(float, Type::U32);
            let within = self.graph.named("min", &[float, most]);
            let whole = self.graph.add(Op::Named("whole_in_low_bits"), Type::U32, &[within]);
            let whole = self.graph.with_constant(Binary::And, whole, to.most);
            (self.graph.binary(Binary::Lt, infinity, bits), self.graph.convert(whole, ty))
        } else {
            let within = self.graph.named("clamp", &[float, least, most]);
            (self.graph.unary(Unary::IsNan, float), self.graph.add(Op::Named(ty.name()), ty, &[within]))
        };
        let zero = self.graph.constant(ty, 0);
        self.graph.select(gives_zero, zero, whole)
    }

    pub(super) fn narrow_of_type(&mut self, value: &Value, ty: Narrow, tokens: &dyn ToTokens) -> syn::Result<Id> {
        match value {
            Value::Narrow(own, id) if *own == ty => Ok(*id),
            Value::Outside(outside) => self.outside_of_narrow_type(outside, ty),
            Value::Literal(literal) if literal.is_within(ty.least, ty.most) => {
                literal.make_foreign();
                let wide = self.any_scalar(value, tokens)?;
                Ok(self.graph.convert(wide, Type::I32))
            }
            _ => {
                let (name, found) = (ty.name, self.describe(value));
                refuse(tokens, format_args!("expected `{name}`, found {found}: convert it with `as {name}`"))
            }
        }
    }

    /// Two scalars of one narrow type, if either has one.
    pub(super) fn narrow_pair(&mut self, a: Operand, b: Operand) -> syn::Result<Option<(Narrow, [Id; 2])>> {
        let ((&Value::Narrow(ty, _), _) | (_, &Value::Narrow(ty, _))) = (a.0, b.0) else { return Ok(None) };
        Ok(Some((ty, [self.narrow_of_type(a.0, ty, a.1)?, self.narrow_of_type(b.0, ty, b.1)?])))
    }

    pub(super) fn bytes_of(&mut self, scalar: Id, is_big_endian: bool) -> Value<'a> {
        let word = self.graph.split_into_words(&[scalar])[0];
        let byte = |shift| {
            let shifted = self.graph.with_constant(Binary::Shr, word, shift);
            self.narrowed(shifted, BYTE)
        };
        Value::Array(shifts(is_big_endian).map(byte).into())
    }

    /// `from_le_bytes` and `from_be_bytes`.
    pub(super) fn join_bytes(&mut self, (bytes, tokens): Operand, ty: Type, is_big_endian: bool) -> syn::Result<Id> {
        let (Value::Array(bytes), Type::F32 | Type::I32 | Type::U32) = (bytes, ty) else {
            return refuse(tokens, "expected the four `u8` of an `f32`, an `i32` or a `u32`");
        };
        let mut word = self.graph.constant(Type::I32, 0);
        for (byte, shift) in bytes.iter().zip(shifts(is_big_endian)) {
            let byte = self.narrow_of_type(byte, BYTE, tokens)?;
            let shifted = self.graph.with_constant(Binary::Shl, byte, shift);
            word = self.graph.binary(Binary::Add, word, shifted);
        }
        Ok(self.graph.join_words(&[ty], |graph, _| graph.convert(word, Type::U32))[0])
    }
}

fn shifts(is_big_endian: bool) -> [i64; 4] {
    if is_big_endian { [24, 16, 8, 0] } else { [0, 8, 16, 24] }
}
