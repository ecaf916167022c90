//! Branches, and the ways out of loops and functions.

use super::value::Value;
use super::{Evaluator, Flow, LaneType, State, Stop, refuse};
use crate::ir::{Binary, Id, Type, Unary};
use proc_macro2::Span;
use quote::ToTokens;
use syn::Expr;

/// Loops and blocks have their labels. As the target of a jump, a loop without one is the nearest.
#[derive(Clone, Copy, PartialEq)]
pub enum Scope<'a> {
    Kernel,
    /// A closure or a `#[tile_fn]`.
    Function,
    Loop(Option<&'a syn::Ident>),
    Iteration(Option<&'a syn::Ident>),
    Block(&'a syn::Ident),
    /// Around a loop that is kept. It holds the exits to the scopes outside, which are taken after the loop.
    Kept,
}

impl Scope<'_> {
    fn is_left_by(self, jump: Self) -> bool {
        match (self, jump) {
            (Self::Loop(_), Self::Loop(None)) | (Self::Iteration(_), Self::Iteration(None)) => true,
            (Self::Block(own), Self::Loop(Some(label))) => own == label,
            _ => self == jump,
        }
    }
}

/// The early ways out of a scope that have been met so far.
pub struct Exits<'a> {
    scope: Scope<'a>,
    /// How many conditions and variables there were at its start.
    conditions: usize,
    variables: usize,
    taken: Vec<Exit<'a>>,
}

pub struct Exit<'a> {
    /// The scope that it leaves, by its depth.
    pub target: usize,
    pub condition: Id,
    pub outcome: Outcome<'a>,
}

pub struct Outcome<'a> {
    pub(super) state: State<'a>,
    pub value: Value<'a>,
}

impl<'a> Evaluator<'a, '_> {
    /// Runs `body`, and merges its early exits with its end. The earliest whose condition holds wins.
    pub(super) fn scope(
        &mut self,
        scope: Scope<'a>,
        end: Span,
        body: impl FnOnce(&mut Self) -> Flow<Value<'a>>,
    ) -> Flow<Value<'a>> {
        let (flow, taken) = self.with_exits(scope, body);
        if taken.is_empty() {
            return flow;
        }
        let last = self.outcome(flow)?;
        let outcome = self.merge_exits(taken, last, end)?;
        self.resume(outcome)
    }

    /// Runs `body`, and keeps the early exits that `scope` holds apart, merged into one for each target.
    pub(super) fn catch<T>(
        &mut self,
        scope: Scope<'a>,
        end: Span,
        body: impl FnOnce(&mut Self) -> syn::Result<T>,
    ) -> syn::Result<(T, Vec<Exit<'a>>)> {
        let (result, mut taken) = self.with_exits(scope, body);
        let (result, never, mut merged) = (result?, self.graph.boolean(false), Vec::new());
        while let Some(&Exit { target, .. }) = taken.first() {
            let own = Vec::from_iter(taken.extract_if(.., |exit| exit.target == target));
            let condition = own.iter().fold(never, |any, exit| self.graph.binary(Binary::Or, any, exit.condition));
            merged.extend(self.merge_exits(own, None, end)?.map(|outcome| Exit { target, condition, outcome }));
        }
        Ok((result, merged))
    }

    fn with_exits<T>(&mut self, scope: Scope<'a>, body: impl FnOnce(&mut Self) -> T) -> (T, Vec<Exit<'a>>) {
        let (conditions, variables) = (self.conditions.len(), self.state.variables.len());
        self.exits.push(Exits { scope, conditions, variables, taken: Vec::new() });
        (body(self), self.exits.pop().map(|exits| exits.taken).unwrap_or_default())
    }

    fn merge_exits(
        &mut self,
        taken: Vec<Exit<'a>>,
        last: Option<Outcome<'a>>,
        end: Span,
    ) -> syn::Result<Option<Outcome<'a>>> {
        let merge =
            |later, early: Exit<'a>| self.merge(early.condition, Some(early.outcome), later, &syn::token::Semi(end));
        taken.into_iter().rev().try_fold(last, merge)
    }

    /// Whether `return` leaves the scope at a depth.
    pub(super) fn is_function(&self, depth: usize) -> bool {
        matches!(self.exits[depth].scope, Scope::Kernel | Scope::Function)
    }

    /// Whether control gets here.
    pub(super) fn is_reached(&mut self) -> Id {
        let taken = self.exits.iter().flat_map(|exits| &exits.taken);
        let mut needed: Vec<_> = taken.map(|exit| self.graph.unary(Unary::Not, exit.condition)).collect();
        needed.extend(&self.conditions);
        self.graph.all(needed)
    }

    pub(super) fn is_in_kept_loop(&self) -> bool {
        self.exits.iter().any(|exits| exits.scope == Scope::Kept)
    }

    pub(super) fn leave(&mut self, jump: Scope<'a>, value: Value<'a>, token: &dyn ToTokens) -> Flow<Value<'a>> {
        let found = (0..self.exits.len()).rfind(|&it| self.exits[it].scope.is_left_by(jump) || self.is_function(it));
        match (found.filter(|&depth| jump == Scope::Function || !self.is_function(depth)), jump) {
            (Some(target), _) => self.leave_to(target, value, token),
            (None, Scope::Loop(Some(label)) | Scope::Iteration(Some(label))) => refuse(
                token,
                format_args!("no loop around this has the label `'{label}`: write `'{label}:` before one"),
            ),
            (None, _) => refuse(token, "this is not inside a loop"),
        }
    }

    pub(super) fn leave_to(&mut self, target: usize, value: Value<'a>, token: &dyn ToTokens) -> Flow<Value<'a>> {
        let scope = self.exits[target].scope;
        if scope == Scope::Kernel && !value.is_unit() {
            return refuse(token, "a kernel returns nothing: `store` the value to an output");
        } else if let (Scope::Kernel, Some(name)) = (scope, self.unstored()) {
            return refuse(
                token,
                format_args!("this returns before `{name}` is stored: every path stores each output once"),
            );
        }
        let holder = (target..self.exits.len()).rfind(|&it| self.exits[it].scope == Scope::Kept).unwrap_or(target);
        let Exits { conditions, variables, .. } = self.exits[holder];
        // Control comes here only if no jump to another place has skipped this one.
        let skips = self.exits[holder..].iter().flat_map(|inner| &inner.taken).filter(|exit| exit.target != target);
        let mut needed: Vec<_> = skips.map(|skip| self.graph.unary(Unary::Not, skip.condition)).collect();
        needed.extend(&self.conditions[conditions..]);
        let condition = self.graph.all(needed);
        self.count_copy_of_variables();
        let mut state = self.state.clone();
        state.variables.truncate(variables);
        self.exits[holder].taken.push(Exit { target, condition, outcome: Outcome { state, value } });
        Err(Stop::Left)
    }

    pub(super) fn outcome(&mut self, flow: Flow<Value<'a>>) -> syn::Result<Option<Outcome<'a>>> {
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
        let then = |this: &mut Self, bindings| this.with_bindings(bindings, |this| this.block(&syntax.then_branch));
        let otherwise = |this: &mut Self| match &syntax.else_branch {
            Some((_, otherwise)) => this.expression(otherwise),
            None => Ok(Value::UNIT),
        };
        let holds = self.graph.as_constant(condition).map(|bits| bits != 0);
        self.coverage.note_branch(syntax, holds);
        if let Some(holds) = holds.filter(|_| self.is_in_own_body() && self.choices.explores_branch(syntax)) {
            let (before, never) = (self.state.clone(), self.graph.boolean(false));
            _ = self.assuming(never, |this| if holds { otherwise(this) } else { then(this, bindings.clone()) });
            self.state = before;
        }
        self.branch(condition, &syntax.if_token, |this| then(this, bindings), otherwise)
    }

    pub(super) fn arms(&mut self, token: &dyn ToTokens, subject: &Value<'a>, arms: &'a [syn::Arm]) -> Flow<Value<'a>> {
        let [arm, rest @ ..] = arms else { return refuse(token, "this `match` needs an arm") };
        let mut bindings = Vec::new();
        let matches = self.test(&arm.pat, subject.clone(), &mut bindings)?;
        let body = |this: &mut Self| {
            this.coverage.note::<Expr>(&arm.body);
            this.with_bindings(bindings, |this| this.expression(&arm.body))
        };
        // rustc checks that the last arm takes whatever is left.
        if rest.is_empty() {
            body(self)
        } else {
            self.branch(matches, token, body, |this| this.nested(token, |this| this.arms(token, subject, rest)))
        }
    }
}
