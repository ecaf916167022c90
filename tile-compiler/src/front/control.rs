//! Branches, loops, and the ways out of them.

use super::limits::check_length;
use super::literal::Literal;
use super::value::Value;
use super::{Evaluator, Flow, LaneType, State, Stop, refuse};
use crate::ir::{Id, Type, Unary};
use proc_macro2::Span;
use quote::ToTokens;
use syn::Expr;

#[derive(Clone, Copy, PartialEq)]
pub enum Scope {
    Kernel,
    /// A closure or a `#[tile_fn]`.
    Function,
    Loop,
    Iteration,
}

/// The early ways out of a scope that have been met so far.
pub struct Exits<'a> {
    scope: Scope,
    /// How many conditions and variables there were at its start.
    conditions: usize,
    variables: usize,
    taken: Vec<(Id, Outcome<'a>)>,
}

struct Outcome<'a> {
    state: State<'a>,
    value: Value<'a>,
}

impl<'a> Evaluator<'a, '_> {
    /// Runs `body`, and merges its early exits with its end. The earliest whose condition holds wins.
    pub(super) fn scope(
        &mut self,
        scope: Scope,
        end: Span,
        body: impl FnOnce(&mut Self) -> Flow<Value<'a>>,
    ) -> Flow<Value<'a>> {
        let (conditions, variables) = (self.conditions.len(), self.state.variables.len());
        self.exits.push(Exits { scope, conditions, variables, taken: Vec::new() });
        let flow = body(self);
        let taken = self.exits.pop().map(|exits| exits.taken).unwrap_or_default();
        if taken.is_empty() {
            return flow;
        }
        let mut outcome = self.outcome(flow)?;
        for (condition, early) in taken.into_iter().rev() {
            outcome = self.merge(condition, Some(early), outcome, &syn::token::Semi(end))?;
        }
        self.resume(outcome)
    }

    pub(super) fn leave(&mut self, target: Scope, value: Value<'a>, token: &dyn ToTokens) -> Flow<Value<'a>> {
        let is_function = |exits: &Exits| matches!(exits.scope, Scope::Kernel | Scope::Function);
        let found = self.exits.iter().rposition(|exits| exits.scope == target || is_function(exits));
        let Some(index) = found.filter(|&index| target == Scope::Function || !is_function(&self.exits[index])) else {
            return refuse(token, "this is not inside a `for` loop");
        };
        let Exits { scope, conditions, variables, .. } = self.exits[index];
        if scope == Scope::Kernel && !value.is_unit() {
            return refuse(token, "a kernel returns nothing: `store` the value to an output");
        } else if let (Scope::Kernel, Some(name)) = (scope, self.unstored()) {
            return refuse(
                token,
                format_args!("this returns before `{name}` is stored: every path stores each output once"),
            );
        }
        // Control comes here only if no `break` or `continue` before it has skipped this place.
        let skips = self.exits[index + 1..].iter().flat_map(|inner| &inner.taken);
        let mut needed: Vec<_> = skips.map(|&(skip, _)| self.graph.unary(Unary::Not, skip)).collect();
        needed.extend(&self.conditions[conditions..]);
        let condition = self.graph.all(needed);
        self.count_copy_of_variables();
        let mut state = self.state.clone();
        state.variables.truncate(variables);
        self.exits[index].taken.push((condition, Outcome { state, value }));
        Err(Stop::Left)
    }

    fn outcome(&mut self, flow: Flow<Value<'a>>) -> syn::Result<Option<Outcome<'a>>> {
        match flow {
            Ok(value) => Ok(Some(Outcome { state: self.state.clone(), value })),
            Err(Stop::Left) => Ok(None),
            Err(Stop::Error(error)) => Err(error),
        }
    }

    fn resume(&mut self, outcome: Option<Outcome<'a>>) -> Flow<Value<'a>> {
        let Outcome { state, value } = outcome.ok_or(Stop::Left)?;
        self.state = state;
        Ok(value)
    }

    fn merge(
        &mut self,
        condition: Id,
        then: Option<Outcome<'a>>,
        otherwise: Option<Outcome<'a>>,
        tokens: &dyn ToTokens,
    ) -> syn::Result<Option<Outcome<'a>>> {
        let (mut merged, otherwise) = match (then, otherwise) {
            (Some(then), Some(otherwise)) => (then, otherwise),
            (then, otherwise) => return Ok(then.or(otherwise)),
        };
        self.at(syn::spanned::Spanned::span(tokens));
        for (param, (stored, other)) in merged.state.stored.iter_mut().zip(otherwise.state.stored).enumerate() {
            match (stored, other) {
                (Some((value, _)), Some((other, _))) => *value = self.graph.select(condition, *value, other),
                (None, None) => {}
                _ => {
                    let name = &self.signature.params[param].name;
                    let fix = "store it in every branch, or choose the value and store once";
                    return refuse(tokens, format_args!("`{name}` is stored on only some paths through this: {fix}"));
                }
            }
        }
        for (variable, other) in merged.state.variables.iter_mut().zip(otherwise.state.variables) {
            variable.value = match (&variable.value, &other.value) {
                (Some(a), Some(b)) => Some(self.choose(condition, a, b, tokens)?),
                _ => None,
            };
        }
        merged.value = self.choose(condition, &merged.value, &otherwise.value, tokens)?;
        Ok(Some(merged))
    }

    /// Runs both sides, unless `condition` is a constant.
    pub(super) fn branch(
        &mut self,
        condition: Id,
        tokens: &dyn ToTokens,
        then: impl FnOnce(&mut Self) -> Flow<Value<'a>>,
        otherwise: impl FnOnce(&mut Self) -> Flow<Value<'a>>,
    ) -> Flow<Value<'a>> {
        match self.graph.as_constant(condition) {
            Some(0) => return otherwise(self),
            Some(_) => return then(self),
            None => {}
        }
        self.count_copy_of_variables();
        let before = self.state.clone();
        let first = self.assuming(condition, then)?;
        self.state = before;
        let negated = self.graph.unary(Unary::Not, condition);
        let second = self.assuming(negated, otherwise)?;
        let merged = self.merge(condition, first, second, tokens)?;
        self.resume(merged)
    }

    fn assuming(
        &mut self,
        condition: Id,
        run: impl FnOnce(&mut Self) -> Flow<Value<'a>>,
    ) -> syn::Result<Option<Outcome<'a>>> {
        self.conditions.push(condition);
        let flow = run(self);
        self.conditions.pop();
        self.outcome(flow)
    }

    pub(super) fn boolean(&mut self, expression: &'a Expr) -> Flow<Id> {
        match self.expecting(expression, Some(LaneType::Scalar(Type::Bool)))? {
            Value::Tile(..) => refuse(
                expression,
                "this tile has a condition for each lane: choose with `condition.select(a, b)`, and combine with `&` and `|`",
            ),
            value => Ok(self.scalar_of_type(&value, Type::Bool, expression)?),
        }
    }

    pub(super) fn conditional(&mut self, syntax: &'a syn::ExprIf) -> Flow<Value<'a>> {
        let mut bindings = Vec::new();
        let condition = self.condition(&syntax.cond, &mut bindings)?;
        let then = |this: &mut Self| this.with_bindings(bindings, |this| this.block(&syntax.then_branch));
        self.branch(condition, &syntax.if_token, then, |this| match &syntax.else_branch {
            Some((_, otherwise)) => this.expression(otherwise),
            None => Ok(Value::UNIT),
        })
    }

    pub(super) fn arms(&mut self, token: &dyn ToTokens, subject: &Value<'a>, arms: &'a [syn::Arm]) -> Flow<Value<'a>> {
        let [arm, rest @ ..] = arms else { return refuse(token, "this `match` needs an arm") };
        let mut bindings = Vec::new();
        let matches = self.test(&arm.pat, subject.clone(), &mut bindings)?;
        let body = |this: &mut Self| this.with_bindings(bindings, |this| this.expression(&arm.body));
        // rustc checks that the last arm takes whatever is left.
        if rest.is_empty() {
            body(self)
        } else {
            self.branch(matches, token, body, |this| this.nested(token, |this| this.arms(token, subject, rest)))
        }
    }

    pub(super) fn for_loop(&mut self, syntax: &'a syn::ExprForLoop) -> Flow<Value<'a>> {
        let items = match self.expression(&syntax.expr)? {
            Value::Array(items) => items,
            other => {
                let what = self.describe(&other);
                return refuse(
                    &syntax.expr,
                    format_args!(
                        "cannot loop over {what}: use `map` or a reduction; `for` takes a constant range or an array"
                    ),
                );
            }
        };
        let end = syntax.for_token.span;
        self.scope(Scope::Loop, end, |this| {
            for item in items {
                this.scope(Scope::Iteration, end, |this| {
                    this.with_own_variables(|this| {
                        this.bind(&syntax.pat, item)?;
                        this.block(&syntax.body).map(|_| Value::UNIT)
                    })
                })?;
            }
            Ok(Value::UNIT)
        })
    }

    /// A range is the array of its numbers.
    pub(super) fn range(&mut self, syntax: &'a syn::ExprRange) -> Flow<Value<'a>> {
        let (Some(start), Some(end)) = (&syntax.start, &syntax.end) else {
            return refuse(syntax, "a range in a kernel needs both ends");
        };
        let (mut ty, family) = (None, Literal::new(0));
        let mut bound = |expression: &'a Expr| -> Flow<i128> {
            let value = self.expression(expression)?;
            match &value {
                Value::Lane(id) => ty = Some(self.graph[*id].ty),
                Value::Literal(literal) => family.join(literal),
                _ => {}
            }
            let fix = "use a literal or a `const` inside the kernel, or reduce along a `Whole` dimension";
            self.as_known(&value)
                .map_or_else(|| refuse(expression, format_args!("a loop's range must be constant: {fix}")), Ok)
        };
        let first = bound(start)?;
        let last = bound(end)?.saturating_add(matches!(syntax.limits, syn::RangeLimits::Closed(_)).into());
        check_length(last.saturating_sub(first), syntax)?;
        let number = |number| match ty {
            Some(ty) => Value::Lane(self.graph.constant(ty, number as i64)),
            None => Value::Literal(family.sibling(number)),
        };
        Ok(Value::Array((first..last).map(number).collect()))
    }
}
