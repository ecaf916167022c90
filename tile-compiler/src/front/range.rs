//! Ranges. They cost nothing for their length, until a constant one is made into an array.

use super::limits::check_length;
use super::literal::Literal;
use super::operators::Operand;
use super::outside::{Integer, Outside, Table};
use super::value::Value;
use super::{Evaluator, Flow, Rewrite, refuse};
use crate::ir::{Binary, Graph, Id, Type};
use proc_macro2::Span;
use quote::{ToTokens, quote};
use syn::Expr;
use syn::spanned::Spanned;

pub enum Items<'a> {
    Constant(Range),
    Varying(Steps<'a>),
}

/// Integers between ends that are known only at run time.
pub struct Steps<'a> {
    /// A scalar of their type.
    pub like: Value<'a>,
    pub first: Id,
    /// It has their type, and wraps.
    pub stride: Id,
    pub has_items: Id,
    /// The strides from the first to the last, if there is one. Unlike the count, that always fits a `u32`.
    strides: Id,
}

impl Steps<'_> {
    /// A `u32`, which saturates.
    pub fn count(&self, graph: &mut Graph) -> Id {
        let strides = graph.with_constant(Binary::Min, self.strides, i64::from(u32::MAX) - 1);
        let (count, none) = (graph.with_constant(Binary::Add, strides, 1), graph.constant(Type::U32, 0));
        graph.select(self.has_items, count, none)
    }

    /// `step` is a `u32` above 0.
    fn step_by(self, graph: &mut Graph, step: Id) -> Self {
        let (strides, step) =
            (graph.binary(Binary::Div, self.strides, step), graph.convert(step, graph[self.first].ty));
        Self { stride: graph.binary(Binary::Mul, self.stride, step), strides, ..self }
    }

    fn reversed(self, graph: &mut Graph) -> Self {
        let strides = graph.convert(self.strides, graph[self.first].ty);
        let distance = graph.binary(Binary::Mul, strides, self.stride);
        let stride = graph.with_constant(Binary::Mul, self.stride, -1);
        Self { first: graph.binary(Binary::Add, self.first, distance), stride, ..self }
    }
}

/// `count` integers, from `first` on.
pub struct Range {
    first: Integer,
    pub stride: i128,
    pub count: Integer,
    /// Of a bound that has one.
    ty: Option<Type>,
    family: Literal,
    /// If there is one, the integers are its indices, and a `for` takes its items.
    pub table: Option<Box<Table>>,
}

/// Whether an expression is a range as it stands, perhaps reversed or with a step.
pub fn is_range(expression: &Expr) -> bool {
    match expression {
        Expr::Paren(inner) => is_range(&inner.expr),
        Expr::MethodCall(call) => match (call.method.to_string().as_str(), call.args.len()) {
            ("rev" | "into_iter", 0) | ("step_by", 1) => is_range(&call.receiver),
            _ => false,
        },
        _ => matches!(expression, Expr::Range(_)),
    }
}

impl Range {
    pub fn over(table: Table, count: Integer) -> Self {
        let (first, ty, table) = (Integer::Known(0), Some(Type::U32), Some(Box::new(table)));
        Self { first, stride: 1, count, ty, family: Literal::new(0), table }
    }

    fn number(&self, index: &Integer) -> Integer {
        self.first.plus(&index.times(&Integer::Known(self.stride)))
    }

    fn last(&self) -> Integer {
        self.number(&self.count.plus(&Integer::Known(-1)))
    }

    fn step_by(self, step: i128) -> Self {
        let count = match &self.count {
            Integer::Known(count) => Integer::Known(count / step + i128::from(count % step > 0)),
            count => Integer::Outside(quote!((#count + #step - 1) / #step)),
        };
        Self { stride: self.stride.saturating_mul(step), count, ..self }
    }

    fn reversed(self) -> Self {
        Self { first: self.last(), stride: self.stride.saturating_neg(), ..self }
    }
}

impl<'a> Evaluator<'a, '_> {
    /// For an expression that [`is_range`].
    pub(super) fn range(&mut self, expression: &'a Expr) -> Flow<Items<'a>> {
        self.range_or_steps(expression, false)
    }

    /// It `varies` whatever its ends are, if a step does.
    fn range_or_steps(&mut self, expression: &'a Expr, varies: bool) -> Flow<Items<'a>> {
        let call = match expression {
            Expr::Range(syntax) => return self.bounds(syntax, varies),
            Expr::Paren(inner) => return self.range_or_steps(&inner.expr, varies),
            Expr::MethodCall(call) => call,
            _ => unreachable!("nothing else is a range"),
        };
        let Some(tokens) = call.args.first() else {
            return Ok(match self.range_or_steps(&call.receiver, varies)? {
                items if call.method != "rev" => items,
                Items::Constant(range) => Items::Constant(range.reversed()),
                Items::Varying(steps) => Items::Varying(steps.reversed(&mut self.graph)),
            });
        };
        // The step is evaluated first, unless the order shows. Then it must be constant.
        let acts = super::printing::acts(&mut expression.clone());
        let early = acts.then(|| self.range_or_steps(&call.receiver, varies)).transpose()?;
        let step = self.expression(tokens)?;
        let is_constant = acts || matches!(self.integer(&step), Some(Integer::Known(_)));
        let known = is_constant.then(|| self.step((&step, tokens))).transpose()?;
        let items = early.map_or_else(|| self.range_or_steps(&call.receiver, varies || !is_constant), Ok)?;
        let steps = match (items, known) {
            (Items::Constant(range), Some(step)) => return Ok(Items::Constant(range.step_by(step as i128))),
            (Items::Varying(steps), _) => steps,
            (Items::Constant(_), None) => unreachable!("it varies"),
        };
        step.literals().into_iter().for_each(Literal::use_as_usize);
        Ok(Items::Varying(match known.map(u32::try_from) {
            Some(Err(_)) => Steps { strides: self.graph.constant(Type::U32, 0), ..steps },
            _ => {
                if known.is_none() {
                    self.not_constant.extend(step.nodes());
                    self.rewrite(expression, Rewrite::Method);
                }
                let step = self.converted(&step, Type::U32, tokens)?;
                let step = self.graph.with_constant(Binary::Max, step, 1);
                steps.step_by(&mut self.graph, step)
            }
        }))
    }

    /// An end that is not constant is left in `not_constant`.
    fn bounds(&mut self, syntax: &'a syn::ExprRange, varies: bool) -> Flow<Items<'a>> {
        let (Some(start), Some(end)) = (&syntax.start, &syntax.end) else {
            return refuse(syntax, "a range in a kernel needs both ends");
        };
        let (mut ty, family) = (None, Literal::new(0));
        let mut bound = |expression: &'a Expr| -> Flow<_> {
            let value = self.expression(expression)?;
            match &value {
                Value::Lane(id) if self.graph[*id].ty.is_integer() => {
                    ty = Some(self.graph[*id].ty);
                    family.doubt();
                }
                Value::Literal(literal) => family.join(literal),
                Value::Outside(_) => family.make_foreign(),
                Value::Narrow(..) => {
                    return refuse(expression, "a range is of `i32` or `u32`: widen this with `as i32`");
                }
                other => {
                    let fix = match other {
                        Value::Tile(..) => "put the loop in a closure, as in `tile.map(|count| ..)`",
                        _ => "convert it with `as i32`",
                    };
                    return refuse(expression, format_args!("a range cannot end at {}: {fix}", self.describe(other)));
                }
            }
            Ok(value)
        };
        let (values, is_closed) = ([bound(start)?, bound(end)?], matches!(syntax.limits, syn::RangeLimits::Closed(_)));
        let ([Some(first), Some(end)], false) = (values.each_ref().map(|value| self.integer(value)), varies) else {
            return self.steps([(&values[0], start), (&values[1], end)], is_closed).map(Items::Varying);
        };
        let end = end.plus(&Integer::Known(is_closed.into()));
        let count = match (&first, &end) {
            (Integer::Known(first), Integer::Known(end)) => Integer::Known(end.saturating_sub(*first).max(0)),
            _ => Integer::Outside(quote!(__tile_rules::length(#first, #end))),
        };
        Ok(Items::Constant(Range { first, stride: 1, count, ty, family, table: None }))
    }

    fn steps(&mut self, [start, end]: [Operand<'_, 'a>; 2], is_closed: bool) -> Flow<Steps<'a>> {
        let ([first, last], like) = match (start.0, end.0) {
            (Value::Literal(a), Value::Literal(b)) => {
                let [first, last] = [a, b].map(|literal| self.guess_type(literal, end.1.span()));
                ([first, self.graph.convert(last, self.graph[first].ty)], start.0.clone())
            }
            _ => self.alike(start, end).map(|ends| (ends, Value::Lane(ends[0])))?,
        };
        if self.graph[first].ty == Type::I64 {
            return refuse(
                end.1,
                "a range whose ends are not constant is of `i32` or `u32`: convert them with `as i32`",
            );
        }
        let has_items = self.graph.binary(if is_closed { Binary::Le } else { Binary::Lt }, first, last);
        let distance = self.graph.binary(Binary::Sub, last, first);
        let distance = self.graph.convert(distance, Type::U32);
        let strides = self.graph.with_constant(Binary::Sub, distance, (!is_closed).into());
        Ok(Steps { like, first, stride: self.graph.constant(self.graph[first].ty, 1), has_items, strides })
    }

    /// Those of a range that is a pattern or is asked what it `contains`, and so need not be constant.
    pub(super) fn bounds_of(&mut self, range: &'a syn::ExprRange) -> Flow<[Option<Value<'a>>; 2]> {
        let mut bound = |bound: &'a Option<Box<Expr>>| bound.as_deref().map(|it| self.expression(it)).transpose();
        Ok([bound(&range.start)?, bound(&range.end)?])
    }

    pub(super) fn is_between(
        &mut self,
        value: &Value<'a>,
        bounds: &[Option<Value<'a>>; 2],
        range: &syn::ExprRange,
    ) -> Flow<Id> {
        let below_end = if matches!(range.limits, syn::RangeLimits::Closed(_)) { "le" } else { "lt" };
        let mut conditions = Vec::new();
        for ((bound, tokens), comparison) in bounds.iter().zip([&range.start, &range.end]).zip(["ge", below_end]) {
            let Some(bound) = bound else { continue };
            let operands = self.comparable((value, tokens), (bound, tokens))?;
            if !self.graph[operands[0]].ty.is_number() {
                return refuse(tokens, "a range is of numbers");
            }
            conditions.push(self.compare(comparison, operands));
        }
        Ok(self.graph.all(conditions))
    }

    /// The argument of `step_by`.
    pub(super) fn step(&mut self, (step, tokens): Operand<'_, 'a>) -> Flow<usize> {
        step.literals().into_iter().for_each(Literal::use_as_usize);
        match self.constant_integer(step).and_then(|step| usize::try_from(step).ok()) {
            Some(step @ 1..) => Ok(step),
            _ => refuse(tokens, "a step must be above 0, and constant unless its range is written in a `for`"),
        }
    }

    fn item(&mut self, range: &Range, number: i128) -> Value<'a> {
        match range.ty {
            Some(ty) => Value::Lane(self.graph.constant(ty, number as i64)),
            None => Value::Literal(range.family.sibling(number)),
        }
    }

    /// The first item and the last.
    pub(super) fn ends(&mut self, range: &Range, tokens: &dyn ToTokens) -> syn::Result<[Value<'a>; 2]> {
        let mut end = |number: Integer| match (number.known(), range.ty) {
            (Some(number), _) => Ok(self.item(range, number)),
            (None, Some(ty)) => {
                let typed = Outside::new(&number, &syn::Ident::new("bound", Span::call_site())).converted(ty.name());
                self.scalar_of_type(&typed, ty, tokens).map(Value::Lane)
            }
            (None, None) => {
                let word = self.rule("bound", &[&number], tokens)?;
                Ok(Value::Literal(range.family.with_node(self.read_words(&[word], Type::I32))))
            }
        };
        Ok([end(range.first.clone())?, end(range.last())?])
    }

    /// `count` is that of the range, where the macro knows it.
    pub(super) fn items(&mut self, range: &Range, count: i128) -> Vec<Value<'a>> {
        let numbers = (0..count).filter_map(|index| range.number(&Integer::Known(index)).known());
        numbers.map(|number| self.item(range, number)).collect()
    }

    /// Anywhere but in a `for`, a range is the array of its numbers.
    pub(super) fn range_as_array(&mut self, syntax: &'a syn::ExprRange) -> Flow<Value<'a>> {
        let Items::Constant(range) = self.bounds(syntax, false)? else {
            return refuse(
                syntax,
                "a range whose ends are not constant cannot be a value: write it in the `for` itself, or before `fold` or `sum::<f32>()`",
            );
        };
        let Some(count) = range.count.known() else {
            return refuse(syntax, "the macro cannot see how long this range is: write it in the `for` itself");
        };
        check_length(count, syntax)?;
        Ok(Value::Array(self.items(&range, count)))
    }
}
