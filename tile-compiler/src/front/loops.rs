//! `for`. A loop over a range is kept: its body is evaluated once, on values that stand for those of any turn.
//! It is unrolled if it is short, or if an earlier [attempt](super::attempts) failed with it kept.

use super::carry::{Scalar, assigned_in};
use super::control::{Outcome, Scope};
use super::limits::{MAX_LENGTH, check_turns};
use super::outside::{Integer, UNSEEN_LENGTH};
use super::range::{Range, is_range};
use super::value::Value;
use super::{Evaluator, Flow, State, refuse, shape};
use crate::ir::{Binary, Dims, Id, Op, Region, Turn, Type};
use syn::{Expr, ExprForLoop};

/// The turns of a loop that is unrolled for being short, and of a nest of those.
const SHORT: i128 = 8;
const SHORT_NEST: i128 = 64;
/// The turns of a loop that is unrolled to keep a tile out of memory, as the tile can then be computed again.
const AFFORDABLE: i128 = 32;

/// The loops that evaluation is in.
#[derive(Clone)]
pub struct Nest {
    /// The product of their counts, and that of the short ones alone.
    turns: Integer,
    short_turns: i128,
    has_kept_loop: bool,
}

impl Default for Nest {
    fn default() -> Self {
        Self { turns: Integer::Known(1), short_turns: 1, has_kept_loop: false }
    }
}

pub struct Kept {
    pub syntax: *const ExprForLoop,
    pub region: Region,
    pub can_unroll: bool,
    /// Whether only rustc knows its count.
    pub is_outside: bool,
    /// Whether evaluation is still inside it.
    pub is_open: bool,
    /// Whether it is better unrolled, if the limits allow that.
    pub wastes_memory: bool,
}

/// A loop while it is being made. Each of its turns hands on what it was given, until that is changed.
struct Loop {
    region: Region,
    turns: Vec<Turn>,
}

/// The ways out of one turn. The last two have the conditions under which they are taken.
struct Endings<'a> {
    goes_on: Option<Outcome<'a>>,
    breaks: Option<(Id, Outcome<'a>)>,
    returns: Option<(Id, Outcome<'a>)>,
}

impl<'a> Evaluator<'a, '_> {
    /// A loop, a way out of one, or a block with a label.
    pub(super) fn loop_or_jump(&mut self, expression: &'a Expr) -> Flow<Value<'a>> {
        let loops = "a kernel has only loops that are sure to end: use `for` over a constant range, or a reduction";
        match expression {
            Expr::Block(syn::ExprBlock { label: Some(label), .. })
            | Expr::ForLoop(ExprForLoop { label: Some(label), .. }) => {
                refuse(label, "a kernel has no labels: `break` and `continue` apply to the nearest loop")
            }
            Expr::ForLoop(for_loop) => self.for_loop(for_loop),
            Expr::Break(syn::ExprBreak { label: None, expr: None, .. }) => {
                self.leave(Scope::Loop, Value::UNIT, expression)
            }
            Expr::Continue(syn::ExprContinue { label: None, .. }) => {
                self.leave(Scope::Iteration, Value::UNIT, expression)
            }
            Expr::While(syntax) => refuse(syntax.while_token, loops),
            Expr::Loop(syntax) => refuse(syntax.loop_token, loops),
            _ => refuse(expression, "this kind of expression cannot run on a GPU"),
        }
    }

    fn for_loop(&mut self, syntax: &'a ExprForLoop) -> Flow<Value<'a>> {
        let outer = self.nest.clone();
        let flow = if is_range(&syntax.expr) { self.loop_over_range(syntax) } else { self.loop_over_array(syntax) };
        self.nest = outer;
        flow
    }

    fn loop_over_array(&mut self, syntax: &'a ExprForLoop) -> Flow<Value<'a>> {
        match self.expression(&syntax.expr)? {
            Value::Array(items) => self.unroll(syntax, items),
            Value::Outside(_) => refuse(&syntax.expr, UNSEEN_LENGTH),
            other => {
                let fix = "use `map` or a reduction; `for` takes a constant range or an array";
                refuse(&syntax.expr, format_args!("cannot loop over {}: {fix}", self.describe(&other)))
            }
        }
    }

    fn loop_over_range(&mut self, syntax: &'a ExprForLoop) -> Flow<Value<'a>> {
        let range = self.range(&syntax.expr)?;
        let (count, is_outside) = (range.count.known().unwrap_or(i128::MAX), range.count.known().is_none());
        let can_unroll = count <= MAX_LENGTH as i128;
        if count <= SHORT && count * self.nest.short_turns <= SHORT_NEST {
            self.nest.short_turns *= count;
        } else if !(can_unroll && self.choices.unrolls(syntax)) {
            let (region, index) = (self.graph.open_loop(), self.kept.len());
            self.kept.push(Kept { syntax, region, can_unroll, is_outside, is_open: true, wastes_memory: false });
            self.nest.has_kept_loop = true;
            self.enter(syntax, &range.count)?;
            let returns = self.keep(syntax, &range, region)?;
            self.kept[index].is_open = false;
            let Some((has_returned, value)) = returns else { return Ok(Value::UNIT) };
            let leave = |this: &mut Self| this.leave(Scope::Function, value, &syntax.for_token);
            return self.branch(has_returned, &syntax.for_token, leave, |_| Ok(Value::UNIT));
        }
        let items = self.items(&range, count);
        self.spent.copied += items.len();
        self.unroll(syntax, items)
    }

    fn enter(&mut self, syntax: &ExprForLoop, count: &Integer) -> syn::Result<()> {
        self.nest.turns = self.nest.turns.times(count);
        match self.nest.turns.clone() {
            _ if !self.nest.has_kept_loop => Ok(()),
            Integer::Known(turns) => check_turns(turns, &syntax.expr),
            turns => self.rule("turns", &[&turns], &syntax.expr).map(drop),
        }
    }

    fn unroll(&mut self, syntax: &'a ExprForLoop, items: Vec<Value<'a>>) -> Flow<Value<'a>> {
        self.enter(syntax, &Integer::Known(items.len() as i128))?;
        self.scope(Scope::Loop, syntax.for_token.span, |this| {
            items.into_iter().try_fold(Value::UNIT, |_, item| this.turn(syntax, item))
        })
    }

    fn turn(&mut self, syntax: &'a ExprForLoop, item: Value<'a>) -> Flow<Value<'a>> {
        self.scope(Scope::Iteration, syntax.for_token.span, |this| {
            this.with_own_variables(|this| {
                this.bind(&syntax.pat, item)?;
                this.block(&syntax.body).map(|_| Value::UNIT)
            })
        })
    }

    /// Makes the loop. If it has a `return`, this gives whether that was taken, and with what value.
    fn keep(&mut self, syntax: &'a ExprForLoop, range: &Range, region: Region) -> Flow<Option<(Id, Value<'a>)>> {
        let changed = self.changed_variables(&syntax.body);
        let values = |state: &State<'a>| {
            Value::Tuple(changed.iter().filter_map(|&index| state.variables[index].value.clone()).collect())
        };
        self.count_copy_of_variables();
        let (before, mut initial) = (self.state.clone(), values(&self.state));
        let (mut made, carried, counter, endings) = loop {
            let (mut made, folds) = (Loop { region, turns: Vec::new() }, self.graph.folds);
            let carried = self.carry(&mut made, &initial, syntax)?;
            self.set_variables(&changed, carried.clone());
            let (counter, item) = self.counter(region, range, syntax)?;
            let endings = self.endings(syntax, item)?;
            self.state = before.clone();
            // A turn may show what an `Option` holds that began as `None`. It must then be carried too.
            for outcome in endings.goes_on.iter().chain(endings.breaks.iter().map(|(_, outcome)| outcome)) {
                let (always, blank) = (self.graph.boolean(true), self.blank(&values(&outcome.state), syntax)?);
                initial = self.choose(always, &initial, &blank, &syntax.for_token)?;
            }
            if self.scalars_to_carry(&initial, syntax)?.len() == made.turns.len() {
                break (made, carried, counter, endings);
            }
            self.graph.folds = folds;
        };

        let Endings { goes_on, breaks, returns } = endings;
        let mut stops = self.graph.boolean(false);
        if let Some(outcome) = goes_on {
            self.hand_on(&mut made.turns, &values(&outcome.state), syntax, |turn| &mut turn.next)?;
        }
        if let Some((condition, outcome)) = breaks {
            stops = condition;
            self.hand_on(&mut made.turns, &values(&outcome.state), syntax, |turn| &mut turn.stopped)?;
        }
        let mut results = vec![carried];
        if let Some((condition, Outcome { value, .. })) = returns {
            stops = self.graph.binary(Binary::Or, stops, condition);
            let (returned, first) = (Value::Tuple(vec![Value::Lane(condition), value]), made.turns.len());
            let blank = self.blank(&returned, syntax)?;
            results.push(self.carry(&mut made, &blank, syntax)?);
            self.graph.set_name(made.turns[first].carried, "returned");
            self.hand_on(&mut made.turns[first..], &returned, syntax, |turn| &mut turn.stopped)?;
        }

        let mut scalars = self.close(made, counter, &range.count, stops, syntax)?.into_iter();
        let mut after = |this: &mut Self, carried: &Value<'a>| {
            let own = this.scalars_to_carry(carried, syntax)?.into_iter().zip(&mut scalars);
            syn::Result::Ok(carried.with_scalars(&mut own.map(|((like, _), id)| this.settled(like.with_node(id)))))
        };
        let variables = after(self, &results[0])?;
        self.set_variables(&changed, variables);
        Ok(match &results.get(1).map(|returned| after(self, returned)).transpose()? {
            Some(Value::Tuple(fields)) if let [Value::Lane(flag), value] = &fields[..] => Some((*flag, value.clone())),
            _ => None,
        })
    }

    /// Those outside a body that it may assign, by their places in the state.
    fn changed_variables(&self, body: &syn::Block) -> Vec<usize> {
        let mut changed = Vec::from_iter(assigned_in(body).iter().filter_map(|name| self.find_variable(name)));
        changed.retain(|&index| {
            let variable = &self.state.variables[index];
            index >= self.captured && variable.mutable && !matches!(variable.value, None | Some(Value::Tensor(_)))
        });
        changed.sort_unstable();
        changed.dedup();
        changed
    }

    fn set_variables(&mut self, indices: &[usize], values: Value<'a>) {
        let Value::Tuple(values) = values else { unreachable!("the variables are carried as one tuple") };
        for (&index, value) in indices.iter().zip(values) {
            let name = self.state.variables[index].name.to_string();
            let scalars = value.scalars().unwrap_or_default();
            scalars.iter().flat_map(|(scalar, _)| scalar.nodes()).for_each(|id| self.graph.set_name(id, &name));
            self.state.variables[index].value = Some(value);
        }
    }

    fn scalars_to_carry(&self, value: &Value<'a>, syntax: &ExprForLoop) -> syn::Result<Vec<Scalar<'a>>> {
        value.scalars().or_else(|part| {
            let (what, fix) = (self.describe(part), "change only tiles and scalars in it");
            refuse(syntax.for_token, format_args!("a loop this long cannot carry {what} from turn to turn: {fix}"))
        })
    }

    fn node_of(&mut self, scalar: &Value<'a>, syntax: &ExprForLoop) -> syn::Result<Id> {
        match scalar {
            Value::Literal(literal) => Ok(self.guess_type(literal, syntax.for_token.span)),
            _ => self.any_scalar(scalar, &syntax.for_token),
        }
    }

    /// Zeros of the type of a value.
    fn blank(&mut self, value: &Value<'a>, syntax: &ExprForLoop) -> syn::Result<Value<'a>> {
        let scalars = self.scalars_to_carry(value, syntax)?;
        Ok(value.with_scalars(&mut scalars.into_iter().map(|(scalar, _)| match scalar {
            Value::Literal(literal) => Value::Literal(literal.sibling(0)),
            Value::Lane(id) | Value::Narrow(_, id) => scalar.with_node(self.graph.constant(self.graph[id].ty, 0)),
            other => other,
        })))
    }

    /// Has a loop carry a value, and gives what stands for that at the start of a turn.
    fn carry(&mut self, made: &mut Loop, initial: &Value<'a>, syntax: &ExprForLoop) -> syn::Result<Value<'a>> {
        self.at(syntax.for_token.span);
        let scalars = self.scalars_to_carry(initial, syntax)?;
        let carry = |(scalar, dims): Scalar<'a>| {
            let initial = self.node_of(&scalar, syntax)?;
            let carried = self.graph.carried(made.region, made.turns.len() + 1, self.graph[initial].ty, dims);
            made.turns.push(Turn { carried, initial, stopped: carried, next: carried });
            Ok(scalar.with_node(carried))
        };
        Ok(initial.with_scalars(&mut scalars.into_iter().map(carry).collect::<syn::Result<Vec<_>>>()?.into_iter()))
    }

    /// The scalar that steps through the range, which is field 0 of its loop, and the item that it is.
    fn counter(&mut self, region: Region, range: &Range, syntax: &ExprForLoop) -> syn::Result<(Turn, Value<'a>)> {
        let [item, last] = self.ends(range, &syntax.expr)?;
        // Both must fit the type.
        let (initial, _) = (self.node_of(&item, syntax)?, self.node_of(&last, syntax)?);
        let carried = self.graph.carried(region, 0, self.graph[initial].ty, Dims::default());
        let next = self.graph.with_constant(Binary::Add, carried, range.stride as i64);
        Ok((Turn { carried, initial, stopped: carried, next }, item.with_node(carried)))
    }

    fn endings(&mut self, syntax: &'a ExprForLoop, item: Value<'a>) -> syn::Result<Endings<'a>> {
        let (end, stored) = (syntax.for_token.span, self.state.stored.clone());
        let ((goes_on, breaks), returns) = self.catch(self.function_scope(), end, |this| {
            this.catch(Scope::Loop, end, |this| {
                let flow = this.turn(syntax, item);
                this.outcome(flow)
            })
        })?;
        for outcome in goes_on.iter().chain(breaks.iter().chain(&returns).map(|(_, outcome)| outcome)) {
            if let Some(param) = (0..stored.len()).find(|&param| outcome.state.stored[param] != stored[param]) {
                let (name, fix) = (&self.signature.params[param].name, "compute the final value, and store it after");
                return refuse(syntax.for_token, format_args!("`{name}` is stored inside this loop: {fix}"));
            }
        }
        Ok(Endings { goes_on, breaks, returns })
    }

    /// Sets one part of each turn to a scalar of `value`.
    fn hand_on(
        &mut self,
        turns: &mut [Turn],
        value: &Value<'a>,
        syntax: &ExprForLoop,
        part: fn(&mut Turn) -> &mut Id,
    ) -> syn::Result<()> {
        for (turn, (scalar, _)) in turns.iter_mut().zip(self.scalars_to_carry(value, syntax)?) {
            // The types differ only after a wrong guess, and then this attempt is not the last.
            let (id, ty) = (self.node_of(&scalar, syntax)?, self.graph[turn.carried].ty);
            *part(turn) = self.graph.convert(id, ty);
        }
        Ok(())
    }

    fn close(
        &mut self,
        mut made: Loop,
        counter: Turn,
        count: &Integer,
        stops: Id,
        syntax: &ExprForLoop,
    ) -> syn::Result<Vec<Id>> {
        let ends = Vec::from_iter(made.turns.iter().flat_map(|turn| [turn.stopped, turn.next]).chain([stops]));
        if self.graph.reachable(&ends, true).contains(&counter.carried) {
            made.turns.push(counter);
        }
        self.at(syntax.for_token.span);
        let most = match count {
            Integer::Known(count) => self.graph.constant(Type::U32, *count as i64),
            _ => {
                let word = self.rule("turns", &[count], &syntax.expr)?;
                self.graph.add(Op::Uniform(tile_abi::Scalar::Constant(word)), Type::I32, &[])
            }
        };
        let results = self.graph.close_loop(made.region, most, stops, &made.turns);
        if count.known().is_some_and(|count| count <= AFFORDABLE)
            && results.iter().any(|&result| self.may_outgrow_tensors(result))
        {
            self.kept.iter_mut().for_each(|kept| kept.wastes_memory |= kept.region == made.region);
        }
        Ok(results)
    }

    /// Whether a result of a loop is in memory between turns, with dimensions that no parameter has all of.
    fn may_outgrow_tensors(&self, result: Id) -> bool {
        let covers = |param| shape::dims(self.signature.axes(param)).includes(self.graph.dims(result));
        self.graph.holds_folds(self.graph[result].operands[0]) && !(0..self.signature.params.len()).any(covers)
    }
}
