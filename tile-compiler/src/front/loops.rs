//! `for`, `while` and `loop`. A loop is [kept](keep) unless it goes over an array, is short, or made an earlier
//! [attempt](super::attempts) fail while it was kept. Then it is unrolled.

mod keep;

use super::control::Scope;
use super::limits::{MAX_LENGTH, check_turns};
use super::outside::{Integer, UNSEEN_LENGTH};
use super::range::{Items, Range, is_range};
use super::value::Value;
use super::{Evaluator, Flow, Stop, refuse};
use crate::ir::{Id, Region};
use proc_macro2::Span;
use quote::ToTokens;
use syn::spanned::Spanned;
use syn::{Expr, ExprForLoop};

/// The turns of a loop that is unrolled for being short, and of a nest of those.
const SHORT: i128 = 8;
const SHORT_NEST: i128 = 64;

/// The loops that evaluation is in.
#[derive(Clone)]
pub struct Nest {
    /// The product of the counts that are constant, and that of the short ones alone.
    turns: Integer,
    short_turns: i128,
    has_kept_loop: bool,
}

impl Default for Nest {
    fn default() -> Self {
        Self { turns: Integer::Known(1), short_turns: 1, has_kept_loop: false }
    }
}

/// What is known of a loop's count.
#[derive(Clone, Copy, PartialEq)]
pub enum Length {
    /// It is a constant, and small enough for the loop to be unrolled.
    Moderate,
    Long,
    /// Only rustc knows it.
    Outside,
    /// That of a `while` or a `loop` may turn out to be constant once it is unrolled.
    Untried,
    RunTime,
}

pub struct Kept {
    pub syntax: *const Expr,
    pub keyword: Span,
    pub region: Region,
    /// One for each shape that it carries.
    pub nodes: Vec<Id>,
    pub length: Length,
    /// Whether unrolling it is sure to make its counter constant.
    pub can_unroll: bool,
    /// Whether evaluation is still inside it.
    pub is_open: bool,
    /// Whether it is better unrolled, if the limits allow that.
    pub wastes_memory: bool,
}

/// What the three kinds of loop have in common.
#[derive(Clone, Copy)]
struct Syntax<'a> {
    whole: &'a Expr,
    keyword: &'a dyn ToTokens,
    /// The range of a `for`, and else the keyword.
    head: &'a dyn ToTokens,
    label: Option<&'a syn::Ident>,
    body: &'a syn::Block,
}

impl<'a> Evaluator<'a, '_> {
    /// A loop, a way out of one, or a block with a label.
    pub(super) fn loop_or_jump(&mut self, whole: &'a Expr) -> Flow<Value<'a>> {
        let name = |label: &'a Option<syn::Lifetime>| label.as_ref().map(|label| &label.ident);
        let (keyword, head, label, body): (&dyn ToTokens, &dyn ToTokens, _, _) = match whole {
            Expr::ForLoop(it) => (&it.for_token, &it.expr, &it.label, &it.body),
            Expr::While(it) => (&it.while_token, &it.while_token, &it.label, &it.body),
            Expr::Loop(it) => (&it.loop_token, &it.loop_token, &it.label, &it.body),
            Expr::Block(syn::ExprBlock { label: Some(label), block, .. }) => {
                return self.scope(Scope::Block(&label.name.ident), label.name.span(), |this| this.block(block));
            }
            Expr::Break(exit) => {
                let value = exit.expr.as_ref().map_or(Ok(Value::UNIT), |value| self.expression(value))?;
                return self.leave(Scope::Loop(name(&exit.label)), value, whole);
            }
            Expr::Continue(exit) => return self.leave(Scope::Iteration(name(&exit.label)), Value::UNIT, whole),
            _ => return refuse(whole, "this kind of expression cannot run on a GPU"),
        };
        let syntax = Syntax { whole, keyword, head, label: label.as_ref().map(|label| &label.name.ident), body };
        let outer = self.nest.clone();
        let flow = match whole {
            Expr::ForLoop(ExprForLoop { expr, .. }) if is_range(expr) => self.loop_over_range(syntax, expr),
            Expr::ForLoop(ExprForLoop { expr, .. }) => self.loop_over_array(syntax, expr),
            _ => self.loop_until_left(syntax),
        };
        self.nest = outer;
        flow
    }

    fn loop_over_array(&mut self, syntax: Syntax<'a>, array: &'a Expr) -> Flow<Value<'a>> {
        if let Some((table, count)) = self.table(array)? {
            return self.keep(syntax, Some(&Items::Constant(Range::over(table, count))), Length::Outside);
        }
        match self.expression(array)? {
            Value::Array(items) => self.unroll(syntax, items),
            Value::Outside(_) => refuse(array, UNSEEN_LENGTH),
            other => {
                let fix = "use `map` or a reduction; `for` takes a range or an array";
                refuse(array, format_args!("cannot loop over {}: {fix}", self.describe(&other)))
            }
        }
    }

    fn loop_over_range(&mut self, syntax: Syntax<'a>, range: &'a Expr) -> Flow<Value<'a>> {
        let items = self.range(range)?;
        let Items::Constant(range) = &items else {
            if !self.choices.allows_varying() {
                return refuse(range, "this range may be constant once the loops around it are unrolled");
            }
            (self.not_constant, self.needs_outside) = Default::default();
            return self.keep(syntax, Some(&items), Length::RunTime);
        };
        let count = range.count.known().unwrap_or(i128::MAX);
        let length = match range.count.known() {
            Some(count) if count <= MAX_LENGTH as i128 => Length::Moderate,
            Some(_) => Length::Long,
            None => Length::Outside,
        };
        if count <= SHORT && count * self.nest.short_turns <= SHORT_NEST {
            self.nest.short_turns *= count;
        } else if !(length == Length::Moderate && self.choices.unrolls_range(syntax.whole)) {
            return self.keep(syntax, Some(&items), length);
        }
        let items = self.items(range, count);
        self.spent.copied += items.len();
        self.unroll(syntax, items)
    }

    /// A `while` or a `loop`.
    fn loop_until_left(&mut self, syntax: Syntax<'a>) -> Flow<Value<'a>> {
        if let Some(length) = self.choices.length_if_kept(syntax.whole) {
            return self.keep(syntax, None, length);
        }
        self.scope(Scope::Loop(syntax.label), syntax.keyword.span(), |this| {
            match (0..=MAX_LENGTH).try_for_each(|_| this.turn(syntax, None).map(drop)) {
                Err(Stop::Left) => Err(Stop::Left),
                Err(error) if !this.is_exhausted() => Err(error),
                _ => {
                    this.choices.give_up_unrolling(syntax.whole);
                    refuse(syntax.keyword, "this loop does not end after a constant number of turns")
                }
            }
        })
    }

    fn enter(&mut self, syntax: Syntax<'a>, count: &Integer) -> syn::Result<()> {
        self.nest.turns = self.nest.turns.times(count);
        match self.nest.turns.clone() {
            _ if !self.nest.has_kept_loop => Ok(()),
            Integer::Known(turns) => check_turns(turns, syntax.head),
            turns => self.rule("turns", &[&turns], syntax.head).map(drop),
        }
    }

    fn unroll(&mut self, syntax: Syntax<'a>, items: Vec<Value<'a>>) -> Flow<Value<'a>> {
        self.enter(syntax, &Integer::Known(items.len() as i128))?;
        self.scope(Scope::Loop(syntax.label), syntax.keyword.span(), |this| {
            items.into_iter().try_fold(Value::UNIT, |_, item| this.turn(syntax, Some(item)))
        })
    }

    /// Only a `for` has an item.
    fn turn(&mut self, syntax: Syntax<'a>, item: Option<Value<'a>>) -> Flow<Value<'a>> {
        let body = |this: &mut Self| this.block(syntax.body).map(|_| Value::UNIT);
        self.scope(Scope::Iteration(syntax.label), syntax.keyword.span(), |this| match (syntax.whole, item) {
            (Expr::ForLoop(ExprForLoop { pat, .. }), Some(item)) => {
                this.with_own_variables(|this| this.bind(pat, item).and_then(|()| body(this)))
            }
            (Expr::While(syn::ExprWhile { cond, .. }), _) => {
                let mut bindings = Vec::new();
                let holds = this.condition(cond, &mut bindings)?;
                let leave = |this: &mut Self| this.leave(Scope::Loop(None), Value::UNIT, syntax.keyword);
                this.branch(holds, syntax.keyword, |this| this.with_bindings(bindings, body), leave)
            }
            _ => body(this),
        })
    }
}
