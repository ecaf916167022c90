//! Constant ranges, which cost nothing for their length until they are made into arrays.

use super::limits::check_length;
use super::literal::Literal;
use super::operators::Operand;
use super::outside::{Integer, Outside};
use super::value::Value;
use super::{Evaluator, Flow, refuse};
use crate::ir::{Id, Type};
use proc_macro2::Span;
use quote::{ToTokens, quote};
use syn::Expr;

/// `count` integers, from `first` on.
pub struct Range {
    first: Integer,
    pub stride: i128,
    pub count: Integer,
    /// Of a bound that has one.
    ty: Option<Type>,
    family: Literal,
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
    fn number(&self, index: &Integer) -> Integer {
        self.first.plus(&index.times(&Integer::Known(self.stride)))
    }

    fn last(&self) -> Integer {
        self.number(&self.count.plus(&Integer::Known(-1)))
    }
}

impl<'a> Evaluator<'a, '_> {
    /// For an expression that [`is_range`].
    pub(super) fn range(&mut self, expression: &'a Expr) -> Flow<Range> {
        let call = match expression {
            Expr::Range(syntax) => return self.bounds(syntax),
            Expr::Paren(inner) => return self.range(&inner.expr),
            Expr::MethodCall(call) => call,
            _ => unreachable!("nothing else is a range"),
        };
        let range = self.range(&call.receiver)?;
        Ok(if let Some(step) = call.args.first() {
            let value = self.expression(step)?;
            let step = self.step((&value, step))? as i128;
            let count = match &range.count {
                Integer::Known(count) => Integer::Known(count / step + i128::from(count % step > 0)),
                count => Integer::Outside(quote!((#count + #step - 1) / #step)),
            };
            Range { stride: range.stride.saturating_mul(step), count, ..range }
        } else if call.method == "rev" {
            Range { first: range.last(), stride: range.stride.saturating_neg(), ..range }
        } else {
            range
        })
    }

    fn bounds(&mut self, syntax: &'a syn::ExprRange) -> Flow<Range> {
        let (Some(start), Some(end)) = (&syntax.start, &syntax.end) else {
            return refuse(syntax, "a range in a kernel needs both ends");
        };
        let (mut ty, family) = (None, Literal::new(0));
        let mut bound = |expression: &'a Expr| -> Flow<Integer> {
            let value = self.expression(expression)?;
            match &value {
                Value::Lane(id) => {
                    ty = Some(self.graph[*id].ty);
                    family.doubt();
                }
                Value::Literal(literal) => family.join(literal),
                Value::Outside(_) => family.make_foreign(),
                Value::Narrow(..) => {
                    return refuse(expression, "a range is of `i32` or `u32`: widen this with `as i32`");
                }
                _ => {}
            }
            let fix = "use a literal or a `const`, or reduce along a `Whole` dimension";
            self.integer(&value)
                .map_or_else(|| refuse(expression, format_args!("a loop's range must be constant: {fix}")), Ok)
        };
        let first = bound(start)?;
        let end = bound(end)?.plus(&Integer::Known(matches!(syntax.limits, syn::RangeLimits::Closed(_)).into()));
        let count = match (&first, &end) {
            (Integer::Known(first), Integer::Known(end)) => Integer::Known(end.saturating_sub(*first).max(0)),
            _ => Integer::Outside(quote!(__tile_rules::length(#first, #end))),
        };
        Ok(Range { first, stride: 1, count, ty, family })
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
            _ => refuse(tokens, "a step must be a constant above 0"),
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
        let range = self.bounds(syntax)?;
        let Some(count) = range.count.known() else {
            return refuse(syntax, "the macro cannot see how long this range is: write it in the `for` itself");
        };
        check_length(count, syntax)?;
        Ok(Value::Array(self.items(&range, count)))
    }
}
