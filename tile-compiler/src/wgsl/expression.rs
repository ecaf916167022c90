//! The WGSL of one operation. The functions that it names are in tile-abi's `scalar.wgsl` and `wide.wgsl`.

use crate::ir::{Binary, Op, Type, Unary};
use std::fmt::{self, Display};

#[derive(Clone)]
pub struct Expression {
    text: String,
    /// Whether it needs parentheses as an operand. Tint wants them on every mix of operators.
    is_compound: bool,
}

impl Display for Expression {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

impl Expression {
    /// A name, a call or an index.
    pub fn atom(text: impl Display) -> Self {
        Self { text: text.to_string(), is_compound: false }
    }

    pub fn call(function: impl Display, arguments: &[Self]) -> Self {
        let arguments: Vec<_> = arguments.iter().map(|argument| argument.text.as_str()).collect();
        Self::atom(format_args!("{function}({})", arguments.join(", ")))
    }

    fn compound(text: String) -> Self {
        Self { text, is_compound: true }
    }

    fn operand(&self) -> String {
        if self.is_compound { format!("({self})") } else { self.text.clone() }
    }

    pub fn is_long(&self) -> bool {
        self.text.len() > 72
    }
}

pub fn type_name(ty: Type) -> &'static str {
    if ty == Type::I64 { "I64" } else { ty.name() }
}

/// An operation that needs nothing but its operands, the first of which has type `from`.
pub fn pure(op: Op, ty: Type, from: Type, operands: &[Expression]) -> Option<Expression> {
    Some(match op {
        Op::Constant(value) => constant(ty, value),
        Op::Unary(op) => unary(op, from, operands),
        Op::Binary(op) => binary(op, from, operands),
        Op::Select => Expression::call("select", &[2, 1, 0].map(|index| operands[index].clone())),
        Op::Convert => convert(from, ty, operands),
        Op::Bitcast => Expression::call(format_args!("bitcast<{ty}>"), operands),
        _ => return None,
    })
}

fn constant(ty: Type, value: i64) -> Expression {
    let float = f32::from_bits(value as u32);
    let text = match ty {
        Type::Bool => (value == 1).to_string(),
        Type::F32 if value == 0 || (float.is_normal() && float.abs() < 1e38) => format!("{float:?}f"),
        Type::F32 => format!("float_of({value:#x}u)"),
        Type::I32 if value == i32::MIN.into() => format!("i32({value})"),
        Type::I32 => format!("{value}i"),
        Type::U32 if value > 0xffff => format!("{value:#x}u"),
        Type::U32 => format!("{value}u"),
        Type::I64 | Type::Several => format!("I64({}u, {}u)", value as u32, (value >> 32) as u32),
    };
    Expression { is_compound: text.starts_with('-'), text }
}

fn unary(op: Unary, ty: Type, operands: &[Expression]) -> Expression {
    let prefixed = |sign: char| Expression::compound(format!("{sign}{}", operands[0].operand()));
    let function = match (op, ty) {
        (Unary::Neg, Type::I64) => "neg_i64",
        (Unary::Abs, Type::I64) => "abs_i64",
        (Unary::Neg, _) => return prefixed('-'),
        (Unary::Not, Type::Bool) => return prefixed('!'),
        (Unary::Not, _) => return prefixed('~'),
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
    Expression::call(function, operands)
}

fn binary(op: Binary, ty: Type, operands: &[Expression]) -> Expression {
    let call = |function: &str| Expression::call(function, operands);
    let (name, symbol) = match (op, ty) {
        (Binary::Max, Type::F32) => return call("maximum"),
        (Binary::Min, Type::F32) => return call("minimum"),
        (Binary::MaxNumber, Type::F32) => return call("max_number"),
        (Binary::MinNumber, Type::F32) => return call("min_number"),
        (Binary::Max | Binary::MaxNumber, _) => return call(if ty == Type::I64 { "max_i64" } else { "max" }),
        (Binary::Min | Binary::MinNumber, _) => return call(if ty == Type::I64 { "min_i64" } else { "min" }),
        (Binary::Pow, _) => return call("powf"),
        (Binary::KeyOf, _) => return call("key_of"),
        (Binary::ValueOf, _) => return call("value_of"),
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
    let has_helper = matches!(
        (op, ty),
        (_, Type::I64) | (Binary::Eq | Binary::Lt | Binary::Le, Type::F32) | (Binary::Rem, Type::I32 | Type::F32)
    );
    match name.filter(|_| has_helper) {
        Some(name) => call(&format!("{name}_{ty}")),
        // Without parentheses of its own, `a < b` can be read as the start of a template list.
        None if matches!(op, Binary::Lt | Binary::Shl) => {
            Expression::atom(format_args!("({} {symbol} {})", operands[0].operand(), operands[1].operand()))
        }
        None => Expression::compound(format!("{} {symbol} {}", operands[0].operand(), operands[1].operand())),
    }
}

fn convert(from: Type, to: Type, operands: &[Expression]) -> Expression {
    match (from, to) {
        (Type::F32, _) | (Type::I64, Type::F32) | (Type::I32, Type::I64) => {
            Expression::call(format_args!("{to}_from_{from}"), operands)
        }
        (Type::I64, _) => Expression::atom(format_args!("{to}({}.x)", operands[0].operand())),
        (_, Type::I64) => Expression::atom(format_args!("I64(u32({}), 0u)", operands[0])),
        _ => Expression::call(to, operands),
    }
}
