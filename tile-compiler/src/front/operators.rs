//! Unary and binary operators, on scalars, tiles and windows.

use super::statement::refuse_action_in;
use super::value::Value;
use super::{Evaluator, Flow, Rewrite, outside, refuse};
use crate::ir::{Binary, Id, Op, Type, Unary};
use quote::ToTokens;
use syn::spanned::Spanned;
use syn::{BinOp, Expr, UnOp};

/// A value, and the tokens to blame for it.
pub type Operand<'v, 'a> = (&'v Value<'a>, &'v dyn ToTokens);

/// The operation, and whether it assigns.
fn arithmetic(op: &BinOp) -> Option<(Binary, bool)> {
    macro_rules! table {
        ($($plain:ident $assigning:ident $op:ident,)*) => {
            match op {
                $(BinOp::$plain(_) => Some((Binary::$op, false)), BinOp::$assigning(_) => Some((Binary::$op, true)),)*
                _ => None,
            }
        };
    }
    table! {
        Add AddAssign Add, Sub SubAssign Sub, Mul MulAssign Mul, Div DivAssign Div, Rem RemAssign Rem,
        BitAnd BitAndAssign And, BitOr BitOrAssign Or, BitXor BitXorAssign Xor, Shl ShlAssign Shl, Shr ShrAssign Shr,
    }
}

pub(super) fn assigns(op: &BinOp) -> bool {
    matches!(arithmetic(op), Some((_, true)))
}

impl<'a> Evaluator<'a, '_> {
    pub(super) fn unary(&mut self, whole: &Expr, syntax: &'a syn::ExprUnary) -> Flow<Value<'a>> {
        let op = match syntax.op {
            UnOp::Neg(_) => Unary::Neg,
            UnOp::Not(_) => Unary::Not,
            // A shared reference is the value itself.
            _ => return self.expression(&syntax.expr),
        };
        // The lowest integer has no positive form to negate.
        if let (Unary::Neg, Expr::Lit(syn::ExprLit { lit: syn::Lit::Int(integer), .. })) = (op, &*syntax.expr)
            && integer.suffix().starts_with('i')
            && !integer.base10_digits().starts_with('-')
        {
            let negative = format!("-{}{}", integer.base10_digits(), integer.suffix());
            return self.literal(&syn::Lit::Int(syn::LitInt::new(&negative, integer.span())));
        }
        let value = self.expression(&syntax.expr)?;
        self.at(syntax.op.span());
        let (lane, shape) = match &value {
            Value::Literal(literal) if let (Some(number), Unary::Neg) = (literal.known(), op) => {
                return Ok(Value::Literal(literal.sibling(number.saturating_neg())));
            }
            Value::Literal(literal) if let (Some(_), Unary::Neg) = (literal.varying(), op) => {
                self.rewrite(whole, Rewrite::Operator);
                return Ok(self.varying_arithmetic(Binary::Sub, &literal.sibling(0), literal, syntax.op.span()));
            }
            Value::Outside(outside) => {
                let symbol = syntax.op;
                return Ok(outside.within(quote::quote!(#symbol #outside)));
            }
            Value::Literal(_) if op == Unary::Not => {
                return refuse(&syntax.expr, "`!` depends on the integer's type: give it a suffix, as in `!0_u32`");
            }
            Value::Tile(lanes, shape) => (self.scalar(lanes, &syntax.expr)?, Some(shape.clone())),
            Value::Windows(_) => return refuse(syntax.op, "windows have no unary operators: use `map`"),
            _ => (self.operand_scalar(&value, &syntax.expr)?, None),
        };
        let ty = self.graph[lane].ty;
        if matches!((op, ty), (Unary::Neg, Type::Bool | Type::U32) | (Unary::Not, Type::F32)) {
            return refuse(syntax.op, format_args!("`{}` does not apply to `{ty}`", syntax.op.to_token_stream()));
        }
        let result = self.graph.unary(op, lane);
        if shape.is_none() && op == Unary::Neg && ty.is_integer() {
            self.rewrite(whole, Rewrite::Operator);
        }
        Ok(shape.map_or(Value::Lane(result), |shape| Value::tile(result, shape)))
    }

    pub(super) fn binary(&mut self, whole: &Expr, syntax: &'a syn::ExprBinary) -> Flow<Value<'a>> {
        let syn::ExprBinary { left, op: token, right, .. } = syntax;
        match token {
            BinOp::And(_) => {
                let first = self.boolean(left)?;
                return Ok(Value::Lane(self.and_then(first, right, &mut Vec::new())?));
            }
            BinOp::Or(_) => {
                let (first, always) = (self.boolean(left)?, Value::Lane(self.graph.boolean(true)));
                let second = |this: &mut Self| {
                    this.coverage.note::<Expr>(right);
                    this.boolean(right).map(Value::Lane)
                };
                return self.branch(first, token, |_| Ok(always), second);
            }
            _ => {}
        }
        // Rust evaluates the right side of `+=` first.
        let early = assigns(token).then(|| refuse_action_in(left).and_then(|()| self.expression(right))).transpose()?;
        let (a, b) = (self.expression(left)?, early.map_or_else(|| self.expression(right), Ok)?);
        self.at(token.span());
        let Some((op, assigns)) = arithmetic(token) else { return self.comparison(token, (&a, left), (&b, right)) };
        let result = match (&a, &b) {
            (Value::Windows(windows), _)
                if matches!(op, Binary::Add | Binary::Sub | Binary::Mul | Binary::Div) && !assigns =>
            {
                self.combine_taps(windows, (&b, right), |this, a, b| this.arithmetic(op, token, (a, left), (b, right)))?
            }
            (Value::Windows(_), _) => {
                return refuse(token, "windows have `+`, `-`, `*` and `/`: use `map` for anything else");
            }
            (_, Value::Windows(_) | Value::Weights(_)) | (Value::Weights(_), _) => {
                return refuse(
                    token,
                    "windows go on the left of an operator, and what they are combined with on the right",
                );
            }
            _ => self.by_lane(&[(&a, left), (&b, right)], |this, lanes| {
                this.arithmetic(op, token, (&lanes[0], left), (&lanes[1], right))
            })?,
        };
        if let (Value::Tile(..), Binary::Shl | Binary::Shr) = (&a, op) {
            // The amount has the type of the tile.
            b.doubt_literals();
        }
        let may_panic = match &result {
            Value::Lane(id) => self.graph[*id].ty.is_integer(),
            Value::Literal(literal) => literal.varying().is_some(),
            _ => false,
        };
        if may_panic && !matches!(op, Binary::And | Binary::Or | Binary::Xor) {
            self.rewrite(whole, Rewrite::Operator);
        }
        if assigns { self.assign(left, result).map(|()| Value::UNIT) } else { Ok(result) }
    }

    fn arithmetic(&mut self, op: Binary, token: &BinOp, a: Operand<'_, 'a>, b: Operand<'_, 'a>) -> Flow<Value<'a>> {
        let is_shift = matches!(op, Binary::Shl | Binary::Shr);
        if let (Value::Struct(layout, _), _) | (_, Value::Struct(layout, _)) = (a.0, b.0) {
            let (symbol, name) = (token.to_token_stream(), &layout.name);
            return refuse(
                token,
                format_args!("the macro cannot see `{symbol}` of a `{name}`: write it as a `#[tile_fn]`"),
            );
        } else if let Some(result) = outside::arithmetic(op, a.0, b.0) {
            return Ok(result);
        }
        if let (Value::Literal(a), Value::Literal(b)) = (a.0, b.0)
            && let (Some(first), Some(second)) = (a.known(), b.known())
        {
            return Ok(self.known_arithmetic((op, token), (a, first), (b, second))?);
        }
        let [a, b] = match (a.0, b.0) {
            (Value::Literal(a), Value::Literal(b)) if a.varying().or(b.varying()).is_some() => {
                return Ok(self.varying_arithmetic(op, a, b, token.span()));
            }
            (Value::Literal(_), _) if is_shift => {
                return refuse(a.1, "a shift depends on the integer's type: give it a suffix, as in `1_u32`");
            }
            (Value::Outside(outside), _) if is_shift => {
                [self.outside_of_type(outside, Type::U32)?, self.any_scalar(b.0, b.1)?]
            }
            (_, Value::Outside(_)) if is_shift => [self.scalar(a.0, a.1)?, self.converted(b.0, Type::U32, b.1)?],
            _ if is_shift => [self.scalar(a.0, a.1)?, self.any_scalar(b.0, b.1)?],
            _ => self.alike(a, b)?,
        };
        for ty in [self.graph[a].ty, self.graph[b].ty] {
            let fix = match op {
                Binary::And | Binary::Or | Binary::Xor if ty == Type::F32 => "take its bits with `to_bits()`",
                Binary::Shl | Binary::Shr if !ty.is_integer() => "convert it to an integer",
                Binary::Add | Binary::Sub | Binary::Mul | Binary::Div | Binary::Rem if ty == Type::Bool => {
                    "convert it to a number, or use `select`"
                }
                _ => continue,
            };
            return refuse(token, format_args!("`{}` does not apply to `{ty}`: {fix}", token.to_token_stream()));
        }
        Ok(Value::Lane(self.graph.binary(op, a, b)))
    }

    fn comparison(&mut self, token: &BinOp, a: Operand<'_, 'a>, b: Operand<'_, 'a>) -> Flow<Value<'a>> {
        let method = match token {
            BinOp::Eq(_) => "eq",
            BinOp::Ne(_) => "ne",
            BinOp::Lt(_) => "lt",
            BinOp::Le(_) => "le",
            BinOp::Gt(_) => "gt",
            BinOp::Ge(_) => "ge",
            _ => return refuse(token, "this operator cannot run on a GPU"),
        };
        let operands = match (a.0, b.0) {
            (Value::Tile(..) | Value::Windows(_), _) | (_, Value::Tile(..) | Value::Windows(_)) => {
                let symbol = token.to_token_stream();
                return refuse(
                    token,
                    format_args!(
                        "`{symbol}` gives one `bool` in Rust: compare tiles lane by lane with `a.{method}(b)`"
                    ),
                );
            }
            (Value::Nan(a), Value::Nan(b)) => [*a, *b],
            (Value::Tuple(_) | Value::Array(_) | Value::Option(..) | Value::Struct(..), _)
                if matches!(method, "eq" | "ne") =>
            {
                [self.are_equal(a, b)?, self.graph.boolean(true)]
            }
            _ => self.comparable(a, b)?,
        };
        Ok(Value::Lane(self.compare(method, operands)))
    }

    /// Part by part.
    fn are_equal(&mut self, a: Operand<'_, 'a>, b: Operand<'_, 'a>) -> Flow<Id> {
        match (a.0, b.0) {
            (Value::Tuple(left), Value::Tuple(right)) | (Value::Array(left), Value::Array(right)) => {
                let parts = left.iter().zip(right).map(|(left, right)| self.are_equal((left, a.1), (right, b.1)));
                let parts = parts.collect::<Flow<Vec<_>>>()?;
                Ok(self.graph.all(parts))
            }
            (Value::Option(set, left), Value::Option(other, right)) => {
                let (agree, always) = (self.graph.binary(Binary::Eq, *set, *other), self.graph.boolean(true));
                let (Some(left), Some(right)) = (left, right) else { return Ok(agree) };
                let contents = self.are_equal((left, a.1), (right, b.1))?;
                let contents = self.graph.select(*set, contents, always);
                Ok(self.graph.all([agree, contents]))
            }
            (Value::Struct(..), _) => refuse(a.1, "the macro cannot see `==` of a struct: compare its fields"),
            _ => Ok(self.comparable(a, b).map(|operands| self.compare("eq", operands))?),
        }
    }

    /// `method` is one of `eq`, `ne`, `lt`, `le`, `gt` and `ge`.
    pub(super) fn compare(&mut self, method: &str, mut operands: [Id; 2]) -> Id {
        if self.graph[operands[0]].ty == Type::Bool && !matches!(method, "eq" | "ne") {
            operands = operands.map(|operand| self.graph.convert(operand, Type::U32));
        }
        if matches!(method, "lt" | "le") && self.is_ordered_by_bits(operands) {
            operands = operands.map(|operand| self.graph.bitcast(operand, Type::U32));
        }
        let [a, b] = operands;
        let result = match method {
            "lt" => self.graph.binary(Binary::Lt, a, b),
            "le" => self.graph.binary(Binary::Le, a, b),
            "gt" => self.graph.binary(Binary::Lt, b, a),
            "ge" => self.graph.binary(Binary::Le, b, a),
            _ => self.graph.binary(Binary::Eq, a, b),
        };
        if method == "ne" { self.graph.unary(Unary::Not, result) } else { result }
    }

    /// Whether a sum of squares is compared with a bound above zero. The bits of a NaN are above the bound's, so comparing
    /// bits saves the test for one, in each turn of a fractal or of a search by distance.
    fn is_ordered_by_bits(&self, [value, bound]: [Id; 2]) -> bool {
        let graph = &self.graph;
        let is_positive = |bits: i64| f32::from_bits(bits as u32) >= f32::MIN_POSITIVE;
        let is_sum = |id: Id| graph[id].op == Op::Binary(Binary::Add);
        let is_square =
            |id: Id| graph[id].op == Op::Binary(Binary::Mul) && graph[id].operands[0] == graph[id].operands[1];
        graph[bound].ty == Type::F32
            && graph.as_constant(bound).is_some_and(is_positive)
            && graph.reachable_through(&[value], is_sum).into_iter().all(|id| is_sum(id) || is_square(id))
    }

    fn operand_scalar(&mut self, value: &Value<'a>, tokens: &dyn ToTokens) -> Flow<Id> {
        self.refuse_tensor((value, tokens))?;
        Ok(self.scalar(value, tokens)?)
    }

    pub(super) fn refuse_tensor(&self, (value, tokens): Operand<'_, 'a>) -> Flow<()> {
        let Value::Tensor(param) = value else { return Ok(()) };
        let name = &self.signature.params[*param].name;
        refuse(tokens, format_args!("`{name}` is a tensor, not a tile: write `{name}.load()`"))
    }
}
