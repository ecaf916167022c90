//! The methods of scalars. Tiles have most of them too, lane by lane.

use super::calls::Method;
use super::narrow::Narrow;
use super::operators::Operand;
use super::value::Value;
use super::{Evaluator, Flow, methods, refuse, types};
use crate::ir::{Binary, Id, Op, Type, Unary};
use quote::ToTokens;
use tile_abi::{DType, TypeRef};

/// Those that scalars and tiles have, whatever their type.
const SHARED: &str = "abs clamp mul_add wrapping_add wrapping_sub wrapping_mul";

/// The methods of numbers, after some others.
pub fn names_after(own: &'static str) -> impl Iterator<Item = &'static str> {
    own.split(' ').chain(SHARED.split(' ')).chain(methods::names())
}

impl<'a> Evaluator<'a, '_> {
    pub(super) fn scalar_method(&mut self, receiver: Operand<'_, 'a>, method: &Method<'a>) -> Flow<Value<'a>> {
        let op = match method.name.as_str() {
            "max" => Binary::MaxNumber,
            "min" => Binary::MinNumber,
            "maximum" | "minimum" => return method.unknown("scalars", "they have `max` and `min`, which skip NaN"),
            "select" => return method.unknown("scalars", "choose with `if`"),
            "cast" | "into" | "try_into" => return method.unknown("scalars", "convert with `as`"),
            _ => {
                let unknown =
                    || method.misspelt("scalars in a kernel", names_after("max min"), "write it as a `#[tile_fn]`");
                return self.lane_method(receiver, method)?.map_or_else(unknown, Ok);
            }
        };
        let [other] = method.arguments("other")?;
        if let Some((ty, [a, b])) = self.narrow_pair(receiver, other)? {
            return Ok(Value::Narrow(ty, self.graph.binary(op, a, b)));
        }
        self.with_numbers(op, method, receiver, other)
    }

    /// Such as `f32::max(a, b)`.
    pub(super) fn associated_function(
        &mut self,
        ty: Type,
        first: Operand<'_, 'a>,
        method: &Method<'a>,
    ) -> Flow<Value<'a>> {
        if ty == Type::F32 && method.name == "from_bits" {
            let bits = self.scalar_of_type(first.0, Type::U32, first.1)?;
            return Ok(Value::Lane(self.graph.bitcast(bits, Type::F32)));
        } else if let "from_le_bytes" | "from_be_bytes" | "from_ne_bytes" = method.name.as_str() {
            return Ok(Value::Lane(self.join_bytes(first, ty, method.name == "from_be_bytes")?));
        } else if ty.is_number() && method.name == "from" {
            // rustc checks that nothing is lost.
            return Ok(Value::Lane(self.converted(first.0, ty, first.1)?));
        }
        let receiver = Value::Lane(self.scalar_of_type(first.0, ty, first.1)?);
        self.scalar_method((&receiver, first.1), method)
    }

    /// The methods that scalars and tiles share.
    pub(super) fn lane_method(&mut self, receiver: Operand<'_, 'a>, method: &Method<'a>) -> Flow<Option<Value<'a>>> {
        let mut with_other = |op| self.by_lane_with(op, method, receiver, method.arguments::<1>("other")?[0]);
        Ok(Some(match method.name.as_str() {
            "clamp" => {
                let [low, high] = method.arguments("low, high")?;
                let raised = self.by_lane_with(Binary::Max, method, receiver, low)?;
                let clamped = self.by_lane_with(Binary::Min, method, (&raised, receiver.1), high)?;
                self.by_lane(&[(&clamped, receiver.1)], |this, lanes| {
                    let clamped = this.scalar(&lanes[0], receiver.1)?;
                    Ok(Value::Lane(this.as_one_clamp(clamped).unwrap_or(clamped)))
                })?
            }
            "mul_add" => {
                let [factor, term] = method.arguments("factor, term")?;
                let product = self.by_lane_with(Binary::Mul, method, receiver, factor)?;
                self.by_lane_with(Binary::Add, method, (&product, receiver.1), term)?
            }
            "wrapping_add" => with_other(Binary::Add)?,
            "wrapping_sub" => with_other(Binary::Sub)?,
            "wrapping_mul" => with_other(Binary::Mul)?,
            "abs" => {
                let [] = method.arguments("")?;
                self.by_lane(&[receiver], |this, lanes| {
                    let lane = this.scalar(&lanes[0], receiver.1)?;
                    match this.graph[lane].ty {
                        Type::F32 | Type::I32 | Type::I64 => Ok(Value::Lane(this.graph.unary(Unary::Abs, lane))),
                        ty => refuse(method.ident, format_args!("`{ty}` has no sign, and so no `abs`")),
                    }
                })?
            }
            _ => return self.std_method(receiver, method),
        }))
    }

    /// A minimum of a maximum of floats. Between constants it is one instruction, with one test for NaN.
    fn as_one_clamp(&mut self, minimum: Id) -> Option<Id> {
        let operands =
            |id: Id, op| (self.graph[id].op == Op::Binary(op)).then(|| [0, 1].map(|at| self.graph[id].operands[at]));
        let [raised, high] = operands(minimum, Binary::Min).filter(|_| self.graph[minimum].ty == Type::F32)?;
        let [value, low] = operands(raised, Binary::Max)?;
        let [least, most] =
            [low, high].map(|bound| self.graph.as_constant(bound).map(|bits| f32::from_bits(bits as u32)));
        (least? <= most? && self.varies_by_lane(value)).then(|| {
            let (is_nan, clamped) =
                (self.graph.unary(Unary::IsNan, value), self.graph.named("clamp", &[value, low, high]));
            self.graph.select(is_nan, value, clamped)
        })
    }

    /// Only such a value is worth a function of WGSL's, which neither the macro nor a launch can compute.
    pub(super) fn varies_by_lane(&self, id: Id) -> bool {
        self.graph.dims(id).iter().next().is_some()
    }

    pub(super) fn by_lane_with(
        &mut self,
        op: Binary,
        method: &Method,
        a: Operand<'_, 'a>,
        b: Operand<'_, 'a>,
    ) -> Flow<Value<'a>> {
        if !matches!(a.0, Value::Tile(..)) {
            return self.with_numbers(op, method, a, b);
        }
        self.by_lane(&[a, b], |this, lanes| this.with_numbers(op, method, (&lanes[0], a.1), (&lanes[1], b.1)))
    }

    fn with_numbers(&mut self, op: Binary, method: &Method, a: Operand<'_, 'a>, b: Operand<'_, 'a>) -> Flow<Value<'a>> {
        let [a, b] = self.numbers(method, a, b)?;
        Ok(Value::Lane(self.graph.binary(op, a, b)))
    }

    pub(super) fn numbers(&mut self, method: &Method, a: Operand<'_, 'a>, b: Operand<'_, 'a>) -> Flow<[Id; 2]> {
        let [a, b] = self.alike(a, b)?;
        self.number(&Value::Lane(a), method)?;
        Ok([a, b])
    }

    pub(super) fn number(&mut self, lane: &Value<'a>, method: &Method) -> Flow<Id> {
        let id = self.scalar(lane, method.ident)?;
        match self.graph[id].ty {
            Type::Bool => refuse(
                method.ident,
                format_args!("`{}` needs numbers, not `bool`: convert with `.cast::<i32>()`", method.name),
            ),
            _ => Ok(id),
        }
    }

    /// `cast::<U>()` of one lane.
    pub(super) fn cast_lane(&mut self, lane: &Value<'a>, method: &Method<'a>) -> Flow<Value<'a>> {
        let [] = method.arguments("")?;
        let target = method.required_type("the type to convert to", "cast::<f32>()")?;
        if let (Value::Array(_), Some(ty)) = (lane, self.lane_type(lane)) {
            let fix = "take them apart, as in `.map(|pixel| pixel[0] as f32)`";
            return refuse(method.ident, format_args!("cannot cast lanes of `{ty}`: {fix}"));
        }
        let value = self.any_scalar(lane, method.ident)?;
        let (dtype, dtypes) = match (self.signature.dtype(target), self.scalar_type_of(target)) {
            (_, Some(ty)) if ty.is_number() => return Ok(Value::Lane(self.graph.convert(value, ty))),
            (Ok(dtype @ TypeRef::Param(param)), _) => (dtype, self.types[param].clone()),
            (Ok(dtype @ TypeRef::Fixed(fixed)), _) if DType::ALL.contains(&fixed) => (dtype, vec![fixed]),
            (_, Some(_)) => return refuse(target, "cannot cast to `bool`: compare, as in `.ne(0)`"),
            _ if matches!(types::ungrouped(target), syn::Type::Array(_)) => {
                return refuse(target, "cannot cast to an array: build one, as in `.map(|x| [x as u8; 4])`");
            }
            _ => {
                return refuse(
                    target,
                    format_args!(
                        "cannot cast to `{}`: cast to an element type, `i64` or `T::Acc`",
                        target.to_token_stream()
                    ),
                );
            }
        };
        let ty = self.lane_of(dtype);
        if let Some(narrow) = Narrow::from_name(dtypes[0].name()) {
            return Ok(Value::Lane(self.within(value, narrow, ty)));
        }
        let converted = self.graph.convert(value, ty);
        Ok(Value::Lane(match dtypes[..] {
            [DType::F32 | DType::I32 | DType::U32] => converted,
            _ => self.graph.add(Op::Round(dtype), Type::F32, &[converted]),
        }))
    }
}
