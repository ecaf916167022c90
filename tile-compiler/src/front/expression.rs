//! Sorts expressions by kind, and evaluates the simple ones.

use super::arrays::Place;
use super::control::Scope;
use super::limits::check_length;
use super::literal::Literal;
use super::narrow::Narrow;
use super::outside::{Outside, UNSEEN_LENGTH};
use super::value::{Closure, Value};
use super::{Evaluator, Flow, LaneType, Rewrite, refuse, spelling, types};
use crate::ir::Type;
use quote::ToTokens;
use std::rc::Rc;
use syn::{Expr, Lit};

impl<'a> Evaluator<'a, '_> {
    pub(super) fn expression(&mut self, expression: &'a Expr) -> Flow<Value<'a>> {
        match self.expecting(expression, None)? {
            // Any name that is not a variable's was taken for a function's.
            Value::Function(path) => {
                let (name, known) = (types::last_name(path), self.state.variables.iter().map(|it| it.name.to_string()));
                let fix = match spelling::nearest(&name, known) {
                    Some(meant) => format!("did you mean `{meant}`?"),
                    None => "a kernel sees its parameters, its own variables, and constants whose names start with a capital".to_owned(),
                };
                refuse(path, format_args!("cannot find the variable `{name}`: {fix}"))
            }
            value => Ok(value),
        }
    }

    /// The value may be a function. `expected` is the result to assume of a call, where the context says so.
    pub(super) fn expecting(&mut self, expression: &'a Expr, expected: Option<LaneType>) -> Flow<Value<'a>> {
        self.nested(expression, |this| match expression {
            Expr::Paren(inner) => this.expecting(&inner.expr, expected),
            Expr::Block(block) if block.label.is_none() => this.block_expecting(&block.block, expected),
            Expr::Call(call) => this.call(expression, call, expected),
            Expr::MethodCall(call) => this.method_call(expression, call),
            Expr::Binary(binary) => this.binary(expression, binary),
            Expr::Unary(unary) => this.unary(expression, unary),
            _ => this.other(expression),
        })
    }

    fn other(&mut self, expression: &'a Expr) -> Flow<Value<'a>> {
        match expression {
            Expr::Lit(literal) => self.literal(&literal.lit),
            Expr::Path(path) => self.path(path),
            Expr::Tuple(tuple) => Ok(Value::Tuple(self.each(&tuple.elems)?)),
            Expr::Array(array) => self.array(array),
            Expr::Repeat(repeat) => self.repeat(repeat),
            Expr::Range(range) => self.range_as_array(range),
            Expr::Field(syn::ExprField { base, .. }) | Expr::Index(syn::ExprIndex { expr: base, .. }) => {
                let whole = self.expression(base)?;
                if let Value::Outside(whole) = &whole {
                    return self.outside_member(whole, expression);
                }
                let place = self.member(expression, &whole)?;
                let (Value::Tuple(items) | Value::Array(items) | Value::Struct(_, items)) = &whole else {
                    unreachable!("nothing else has members")
                };
                Ok(self.item_at(items, place, expression)?)
            }
            Expr::Cast(cast) => self.cast(expression, cast),
            Expr::Closure(syn::ExprClosure { asyncness: Some(token), .. }) => {
                refuse(token, "a kernel has no `async` code")
            }
            Expr::Closure(syntax) => {
                self.count_copy_of_variables();
                Ok(Value::Closure(Rc::new(Closure {
                    syntax,
                    captured: self.state.variables.clone(),
                    written_in: self.inlined.clone(),
                    is_stand_in: false,
                })))
            }
            Expr::Macro(call) => super::statement::macro_call(&call.mac),
            Expr::Assign(assign) => {
                let value = self.expression(&assign.right)?;
                self.assign(&assign.left, value).map(|()| Value::UNIT)
            }
            Expr::If(conditional) => self.conditional(conditional),
            Expr::Match(choice) => {
                let subject = self.expression(&choice.expr)?;
                self.arms(&choice.match_token, &subject, &choice.arms)
            }
            Expr::ForLoop(_) | Expr::While(_) | Expr::Loop(_) | Expr::Break(_) | Expr::Continue(_) | Expr::Block(_) => {
                self.loop_or_jump(expression)
            }
            Expr::Return(exit) => {
                let value = exit.expr.as_ref().map_or(Ok(Value::UNIT), |value| self.expression(value))?;
                self.leave(Scope::Function, value, &exit.return_token)
            }
            Expr::Reference(syn::ExprReference { mutability: Some(token), .. }) => refuse(
                token,
                "a kernel has no `&mut`: assign to the variable, or have the function return the new value",
            ),
            Expr::Reference(shared) => match self.expression(&shared.expr)? {
                Value::Tile(..) | Value::Windows(_) | Value::Tensor(_) => {
                    refuse(shared.and_token, "tiles and tensors are `Copy`, and go by value: remove the `&`")
                }
                value => Ok(value),
            },
            Expr::Struct(syntax) => self.struct_literal(syntax),
            Expr::Try(syntax) => self.content_or_return(syntax),
            Expr::Unsafe(syntax) => refuse(syntax.unsafe_token, "a kernel has no `unsafe` code"),
            _ => refuse(expression, "this kind of expression cannot run on a GPU"),
        }
    }

    pub(super) fn each(&mut self, expressions: impl IntoIterator<Item = &'a Expr>) -> Flow<Vec<Value<'a>>> {
        expressions.into_iter().map(|expression| self.expression(expression)).collect()
    }

    pub(super) fn literal(&mut self, literal: &Lit) -> Flow<Value<'a>> {
        let (digits, suffix) = match literal {
            Lit::Bool(flag) => return Ok(Value::Lane(self.graph.boolean(flag.value))),
            Lit::Byte(byte) => {
                return self.literal(&Lit::Int(syn::LitInt::new(&format!("{}u8", byte.value()), byte.span())));
            }
            Lit::Int(integer) => (integer.base10_digits(), integer.suffix()),
            Lit::Float(float) => {
                (float.base10_digits(), if float.suffix().is_empty() { "f32" } else { float.suffix() })
            }
            _ => return refuse(literal, "a kernel computes with numbers and `bool` only"),
        };
        match (Type::from_name(suffix), digits.parse::<f32>(), digits.parse::<i128>()) {
            (Some(Type::F32), Ok(float), _) if float.is_finite() => Ok(Value::Lane(self.graph.float(float))),
            (Some(Type::F32), ..) => {
                refuse(literal, "this is too large for an `f32`: write `f32::INFINITY` or `f32::MAX`")
            }
            (Some(ty), _, Ok(integer)) => Ok(Value::Lane(self.scalar_of_type(&Value::known(integer), ty, literal)?)),
            (None, _, Ok(integer)) if suffix.is_empty() => Ok(Value::known(integer)),
            (None, _, Ok(integer)) if suffix == "usize" => Ok(Value::index(integer)),
            (None, _, Ok(integer)) if let Some(ty) = Narrow::from_name(suffix) => {
                Ok(Value::Narrow(ty, self.narrow_of_type(&Value::known(integer), ty, literal)?))
            }
            _ if suffix.is_empty() => refuse(literal, "this integer is too large"),
            _ => refuse(
                literal,
                format_args!("a kernel cannot compute with `{suffix}`: use `f32`, `i32`, `u32` or `i64`"),
            ),
        }
    }

    /// Its items have one type, so one that has a type gives it to the rest.
    fn array(&mut self, array: &'a syn::ExprArray) -> Flow<Value<'a>> {
        let mut items = self.each(&array.elems)?;
        if let Some(ty) =
            items.iter().find_map(|item| if let Value::Lane(id) = item { Some(self.graph[*id].ty) } else { None })
        {
            for (item, tokens) in items.iter_mut().zip(&array.elems) {
                *item = Value::Lane(self.scalar_of_type(item, ty, tokens)?);
            }
        }
        if let Some(&Value::Narrow(ty, _)) = items.iter().find(|item| matches!(item, Value::Narrow(..))) {
            for (item, tokens) in items.iter_mut().zip(&array.elems) {
                *item = Value::Narrow(ty, self.narrow_of_type(item, ty, tokens)?);
            }
        }
        for pair in items.windows(2) {
            if let [Value::Literal(a), Value::Literal(b)] = pair {
                a.join(b);
            } else {
                pair.iter().for_each(Value::doubt_literals);
            }
        }
        Ok(Value::Array(items))
    }

    fn repeat(&mut self, repeat: &'a syn::ExprRepeat) -> Flow<Value<'a>> {
        let item = self.expression(&repeat.expr)?;
        let outer = std::mem::replace(&mut self.in_const, true);
        let length = self.expression(&repeat.len);
        self.in_const = outer;
        let length = length?;
        length.literals().into_iter().for_each(Literal::use_as_usize);
        let Some(length) = self.constant_integer(&length) else {
            return refuse(&repeat.len, "an array's length must be constant");
        };
        Ok(Value::Array(vec![item; check_length(length, &repeat.len)?]))
    }

    /// Which item of `whole` a field or index expression names.
    pub(super) fn member(&mut self, expression: &'a Expr, whole: &Value<'a>) -> Flow<Place> {
        match (expression, whole) {
            (Expr::Field(syn::ExprField { member: syn::Member::Unnamed(field), .. }), Value::Tuple(items)) => {
                match field.index as usize {
                    index if index < items.len() => Ok(Place::Known(index)),
                    index => refuse(field, format_args!("{index} is out of range, as there are {} items", items.len())),
                }
            }
            (Expr::Field(field), Value::Struct(layout, _)) => Ok(Place::Known(layout.position(&field.member)?)),
            (Expr::Index(syntax), Value::Array(_)) if matches!(*syntax.index, Expr::Range(_)) => {
                refuse(&syntax.index, "a kernel has no slices: write `.iter().skip(..).take(..)`")
            }
            (Expr::Index(syntax), Value::Array(items)) => self.place_in(items.len(), &syntax.index),
            (Expr::Field(_), Value::Outside(_)) => refuse(
                expression,
                "the macro cannot see this constant's fields: give the variable its type, which derives `TileValue`",
            ),
            (_, Value::Outside(_)) => refuse(expression, UNSEEN_LENGTH),
            (Expr::Field(field), Value::Tile(..)) => {
                refuse(&field.member, "a tile has no fields: take them in `map`, or `unzip()` a tile of tuples")
            }
            (Expr::Field(field), _) => {
                self.question_aliases(whole);
                refuse(&field.member, format_args!("{} has no such field", self.describe(whole)))
            }
            _ => {
                let fix = "a kernel works on whole tiles; `gather` reads at indices, and `around(..).at(..)` reads neighbours";
                refuse(expression, format_args!("cannot index {}: {fix}", self.describe(whole)))
            }
        }
    }

    fn cast(&mut self, whole: &Expr, cast: &'a syn::ExprCast) -> Flow<Value<'a>> {
        let value = self.expression(&cast.expr)?;
        let (name, _) = types::head(&cast.ty);
        self.at(cast.as_token.span);
        match (self.scalar_type_of(&cast.ty).filter(|ty| ty.is_number()), &value) {
            (_, Value::Tile(..) | Value::Windows(_)) => refuse(
                cast.as_token,
                format_args!("`as` converts scalars: write `.cast::<{}>()` for a tile", cast.ty.to_token_stream()),
            ),
            (Some(ty), _) => Ok(Value::Lane(self.converted(&value, ty, &cast.expr)?)),
            (_, Value::Outside(outside)) if let Some(ty) = Narrow::from_name(&name) => {
                Ok(Value::Narrow(ty, self.narrow_of_type(&outside.converted(ty.name), ty, &cast.expr)?))
            }
            (_, Value::Outside(outside)) if name == "usize" => Ok(outside.converted("usize")),
            _ if name == "usize"
                && let Some(integer) = self.outside_integer(&value) =>
            {
                Ok(Outside::new(&integer, &syn::Ident::new("index", cast.as_token.span)).converted("usize"))
            }
            _ if let Some(ty) = Narrow::from_name(&name) => {
                let scalar = self.any_scalar(&value, &cast.expr)?;
                Ok(self.narrowed(scalar, ty))
            }
            _ if name == "usize" => {
                let index = self.converted(&value, Type::U32, &cast.expr)?;
                let known = self.graph.as_constant(index);
                if known.is_none_or(|known| known > i32::MAX.into()) {
                    self.rewrite(whole, Rewrite::Index);
                }
                let index = known.map_or_else(|| Value::index(0).with_node(index), |known| Value::index(known.into()));
                Ok(match (index, &value) {
                    (index, Value::Literal(literal)) if !literal.wraps() => index,
                    (index, _) => index.wrapping(),
                })
            }
            _ => refuse(
                &cast.ty,
                "a scalar converts to `f32`, `i64` or an integer of up to 32 bits; a store rounds to the tensor's type",
            ),
        }
    }
}
