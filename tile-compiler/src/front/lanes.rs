//! The methods of scalars. Tiles have most of them too, lane by lane.

use super::calls::Method;
use super::operators::Operand;
use super::value::Value;
use super::{Evaluator, Flow, refuse};
use crate::ir::{Binary, Id, Op, Type, Unary};
use quote::ToTokens;
use tile_abi::{DType, TypeRef};

pub const MATHS: &str =
    "`sqrt`, `recip`, `exp`, `exp2`, `ln`, `log2`, `sin`, `cos`, `tanh`, `floor`, `ceil`, `round`, `trunc` and `powf`";

fn float_function(name: &str) -> Option<Unary> {
    Some(match name {
        "sqrt" => Unary::Sqrt,
        "exp" => Unary::Exp,
        "exp2" => Unary::Exp2,
        "ln" => Unary::Ln,
        "log2" => Unary::Log2,
        "sin" => Unary::Sin,
        "cos" => Unary::Cos,
        "tanh" => Unary::Tanh,
        "floor" => Unary::Floor,
        "ceil" => Unary::Ceil,
        "round" => Unary::Round,
        "trunc" => Unary::Trunc,
        "is_nan" => Unary::IsNan,
        "is_finite" => Unary::IsFinite,
        _ => return None,
    })
}

impl<'a> Evaluator<'a, '_> {
    pub(super) fn scalar_method(&mut self, receiver: Operand<'_, 'a>, method: &Method<'a>) -> Flow<Value<'a>> {
        let op = match method.name.as_str() {
            "max" => Binary::MaxNumber,
            "min" => Binary::MinNumber,
            "wrapping_add" => Binary::Add,
            "wrapping_sub" => Binary::Sub,
            "wrapping_mul" => Binary::Mul,
            "mul_add" => {
                let [factor, term] = method.arguments("factor, term")?;
                let product = self.with_numbers(Binary::Mul, method, receiver, factor)?;
                return self.with_numbers(Binary::Add, method, (&product, receiver.1), term);
            }
            "maximum" | "minimum" => return method.unknown("scalars", "they have `max` and `min`, which skip NaN"),
            "select" => return method.unknown("scalars", "choose with `if`"),
            "cast" => return method.unknown("scalars", "convert with `as`"),
            _ => {
                let known = format!("they have `max`, `min`, `clamp`, `abs`, `mul_add`, {MATHS}");
                return self
                    .lane_method(receiver, method)?
                    .map_or_else(|| method.unknown("scalars in a kernel", &known), Ok);
            }
        };
        let [other] = method.arguments("other")?;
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
        } else if ty.is_number() && method.name == "from" {
            // rustc checks that nothing is lost.
            let value = self.any_scalar(first.0, first.1)?;
            return Ok(Value::Lane(self.graph.convert(value, ty)));
        }
        let receiver = Value::Lane(self.scalar_of_type(first.0, ty, first.1)?);
        self.scalar_method((&receiver, first.1), method)
    }

    /// The methods that scalars and tiles share.
    pub(super) fn lane_method(&mut self, receiver: Operand<'_, 'a>, method: &Method<'a>) -> Flow<Option<Value<'a>>> {
        let name = method.name.as_str();
        Ok(Some(match name {
            "clamp" => {
                let [low, high] = method.arguments("low, high")?;
                let raised = self.by_lane_with(Binary::Max, method, receiver, low)?;
                self.by_lane_with(Binary::Min, method, (&raised, receiver.1), high)?
            }
            "powf" => {
                let [exponent] = method.arguments("exponent")?;
                self.by_lane_with(Binary::Pow, method, receiver, exponent)?
            }
            _ if matches!(name, "abs" | "recip" | "to_bits") || float_function(name).is_some() => {
                let [] = method.arguments("")?;
                self.by_lane(&[receiver], |this, lanes| {
                    let lane = this.scalar(&lanes[0], receiver.1)?;
                    this.function_of(lane, method).map(Value::Lane)
                })?
            }
            _ => return Ok(None),
        }))
    }

    fn function_of(&mut self, lane: Id, method: &Method) -> Flow<Id> {
        let (name, ty) = (method.name.as_str(), self.graph[lane].ty);
        match (name, ty) {
            ("abs", Type::F32 | Type::I32 | Type::I64) => Ok(self.graph.unary(Unary::Abs, lane)),
            ("abs", _) => refuse(method.ident, format_args!("`{ty}` has no sign, and so no `abs`")),
            ("to_bits", Type::F32) => Ok(self.graph.bitcast(lane, Type::U32)),
            (_, Type::F32) => Ok(match float_function(name) {
                Some(op) => self.graph.unary(op, lane),
                None => {
                    let one = self.graph.float(1.0);
                    self.graph.binary(Binary::Div, one, lane)
                }
            }),
            _ => needs_float(method, ty),
        }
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
        match self.graph[a].ty {
            ty if op == Binary::Pow && ty != Type::F32 => needs_float(method, ty),
            _ => Ok(Value::Lane(self.graph.binary(op, a, b))),
        }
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
        let value = self.any_scalar(lane, method.ident)?;
        let dtypes = match (self.signature.dtype(target), self.scalar_type_of(target)) {
            (_, Some(ty)) if ty.is_number() => return Ok(Value::Lane(self.graph.convert(value, ty))),
            (Ok(dtype @ TypeRef::Param(param)), _) => (dtype, self.types[param].clone()),
            (Ok(dtype @ TypeRef::Fixed(fixed)), _) => (dtype, vec![fixed]),
            (_, Some(_)) => return refuse(target, "cannot cast to `bool`: compare, as in `.ne(0)`"),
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
        let (from_float, converted) =
            (self.graph[value].ty == Type::F32, self.graph.convert(value, self.lane_of(dtypes.0)));
        Ok(Value::Lane(match dtypes.1[..] {
            [DType::U8] => self.graph.with_constant(if from_float { Binary::Min } else { Binary::And }, converted, 255),
            [DType::F32 | DType::I32 | DType::U32] => converted,
            _ => self.graph.add(Op::Round(dtypes.0), Type::F32, &[converted]),
        }))
    }
}

fn needs_float<T>(method: &Method, ty: Type) -> Flow<T> {
    let fix = "convert a tile with `.cast::<f32>()` and a scalar with `as f32`";
    refuse(method.ident, format_args!("`{}` needs `f32`, not `{ty}`: {fix}", method.name))
}
