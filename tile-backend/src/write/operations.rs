//! The loop IR of one operation of the tile IR. The functions that it names are WGSL's or the library's.

use crate::ir::{Binary, Op, Type, Unary};
use crate::loops::{self, Builder, Expr, call, select};
use crate::numbers::Class;

pub fn loop_type(ty: Type) -> loops::Type {
    loops::Type::Named(match ty.words() {
        1 => ty.name(),
        2 => "vec2u",
        3 => "vec3u",
        _ => "vec4u",
    })
}

/// An operation that needs nothing but its operands, the first of which has type `from`.
pub fn pure(op: Op, ty: Type, from: Type, operands: &[Expr]) -> Option<Expr> {
    Some(match op {
        Op::Constant(value) => constant(ty, value),
        Op::Unary(op) => unary(op, from, operands[0]),
        Op::Binary(op) => binary(op, from, [operands[0], operands[1]]),
        Op::Named(function) => call(function, operands.to_vec()),
        Op::Select => select(operands[0], operands[1], operands[2]),
        Op::Convert => convert(from, ty, operands[0]),
        Op::Bitcast => bitcast(ty, operands[0]),
        Op::Unit(unit) => operands[0].at(Expr::count(unit)),
        Op::Units => loop_type(ty).of(operands.to_vec()),
        _ => return None,
    })
}

pub fn bitcast(to: Type, value: Expr) -> Expr {
    call(format!("bitcast<{to}>"), [value])
}

/// A word that rustc evaluated. As an `i32` it is a loop's count, which the module's cost is derived from. As a `u32` it
/// is a value, and a `let` hides it from the shader compiler, which refuses a constant division by zero.
pub fn header_word(b: &mut Builder, name: &str, ty: Type) -> Expr {
    let word = Expr::number(name, Class::Constant);
    if ty == Type::I32 { word } else { bitcast(ty, b.snapshot("word", word)) }
}

pub fn constant(ty: Type, value: i64) -> Expr {
    let float = f32::from_bits(value as u32);
    Expr::literal(match ty {
        Type::Bool => (value == 1).to_string(),
        Type::F32 if value == 0 || (float.is_normal() && float.abs() < 1e38) => format!("{float:?}f"),
        Type::F32 => return call("float_of", [constant(Type::U32, value)]),
        Type::I32 if value == i32::MIN.into() => format!("i32({value})"),
        Type::I32 => format!("{value}i"),
        Type::U32 if value > 0xffff => format!("{value:#x}u"),
        Type::U32 => format!("{value}u"),
        Type::I64 => format!("vec2({}u, {}u)", value as u32, (value >> 32) as u32),
        Type::Units(_) | Type::Several => unreachable!("a constant is a scalar"),
    })
}

fn unary(op: Unary, ty: Type, operand: Expr) -> Expr {
    let function = match (op, ty) {
        (Unary::Neg, Type::I64) => "neg_i64",
        (Unary::Abs, Type::I64) => "abs_i64",
        (Unary::Neg, _) => return operand.prefixed("-"),
        (Unary::Not, Type::Bool) => return !operand,
        (Unary::Not, _) => return operand.prefixed("~"),
        (Unary::Abs, _) => "abs",
        (Unary::Sqrt, _) => "sqrt",
        (Unary::Exp, _) => "exp",
        (Unary::Exp2, _) => "exp2",
        (Unary::Ln, _) => "log",
        (Unary::Log2, _) => "log2",
        (Unary::Sin, _) => "sin",
        (Unary::Cos, _) => "cos",
        (Unary::Tanh, _) => "safe_tanh",
        (Unary::Floor, _) => "floor",
        (Unary::Ceil, _) => "ceil",
        (Unary::Round, _) => "round_away",
        (Unary::Trunc, _) => "trunc",
        (Unary::IsNan, _) => "is_nan",
        (Unary::IsFinite, _) => "is_finite",
    };
    call(function, [operand])
}

fn binary(op: Binary, ty: Type, operands @ [a, b]: [Expr; 2]) -> Expr {
    let (name, symbol) = match (op, ty) {
        (Binary::Max, Type::F32) => return call("maximum", operands),
        (Binary::Min, Type::F32) => return call("minimum", operands),
        (Binary::MaxNumber, Type::F32) => return call("max_number", operands),
        (Binary::MinNumber, Type::F32) => return call("min_number", operands),
        (Binary::Max | Binary::MaxNumber, _) => return call(if ty == Type::I64 { "max_i64" } else { "max" }, operands),
        (Binary::Min | Binary::MinNumber, _) => return call(if ty == Type::I64 { "min_i64" } else { "min" }, operands),
        (Binary::Pow, _) => return call("powf", operands),
        (Binary::KeyOf, _) => return call("key_of", operands),
        (Binary::ValueOf, _) => return call("value_of", operands),
        (Binary::Xor, Type::Bool) => (None, "!="),
        (Binary::And, _) => (None, "&"),
        (Binary::Or, _) => (None, "|"),
        (Binary::Xor, _) => (None, "^"),
        (Binary::Add, _) => (Some("add"), "+"),
        (Binary::Sub, _) => (Some("sub"), "-"),
        (Binary::Mul, _) => (Some("mul"), "*"),
        (Binary::Div, _) => (Some("div"), "/"),
        (Binary::Rem, _) => (Some("rem"), "%"),
        (Binary::Shl, _) => (Some("shl"), "<<"),
        (Binary::Shr, _) => (Some("shr"), ">>"),
        (Binary::Eq, _) => (Some("eq"), "=="),
        (Binary::Lt, _) => (Some("lt"), "<"),
        (Binary::Le, _) => (Some("le"), "<="),
    };
    let has_function = matches!(
        (op, ty),
        (_, Type::I64) | (Binary::Eq | Binary::Lt | Binary::Le, Type::F32) | (Binary::Rem, Type::I32 | Type::F32)
    );
    name.filter(|_| has_function).map_or_else(|| a.binary(symbol, b), |name| call(format!("{name}_{ty}"), operands))
}

fn convert(from: Type, to: Type, value: Expr) -> Expr {
    match (from, to) {
        (Type::F32, _) | (Type::I64, Type::F32) | (Type::I32, Type::I64) => call(format!("{to}_from_{from}"), [value]),
        (Type::I64, _) => loop_type(to).of([value.member("x")]),
        (_, Type::I64) => loop_type(to).of([loops::Type::U32.of([value]), Expr::literal("0u")]),
        _ => loop_type(to).of([value]),
    }
}
