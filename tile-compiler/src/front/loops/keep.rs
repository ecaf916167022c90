//! A loop that stays one. Its body is evaluated once, on values that stand for those of any turn.

use super::{Kept, Length, Syntax};
use crate::front::carry::{Scalar, assigned_in};
use crate::front::control::{Exit, Outcome, Scope};
use crate::front::outside::Integer;
use crate::front::range::{Items, Range};
use crate::front::value::Value;
use crate::front::{Evaluator, Flow, State, refuse, shape};
use crate::ir::{Binary, Dims, Id, Op, Region, Turn, Type};
use syn::spanned::Spanned;
use tile_abi::MAX_TURNS;

/// The turns of a loop that is unrolled to keep a tile out of memory, as the tile can then be computed again.
const AFFORDABLE: i128 = 32;

/// A loop while it is being made. Each of its turns hands on what it was given, until that is changed.
struct Loop {
    region: Region,
    turns: Vec<Turn>,
}

/// The ways out of one turn.
struct Endings<'a> {
    goes_on: Option<Outcome<'a>>,
    breaks: Option<Exit<'a>>,
    /// One for each scope around the loop that the turn may leave.
    escapes: Vec<Exit<'a>>,
}

/// What comes of a loop, beside its variables.
struct Results<'a> {
    /// `None` if it is only ever left for a scope around it.
    value: Option<Value<'a>>,
    /// Each such scope, whether the loop was left for it, and with what value.
    escapes: Vec<(usize, Id, Value<'a>)>,
}

impl<'a> Evaluator<'a, '_> {
    /// Only a `for` has items.
    pub(super) fn keep(&mut self, syntax: Syntax<'a>, items: Option<&Items<'a>>, length: Length) -> Flow<Value<'a>> {
        let (region, index, keyword) = (self.graph.open_loop(), self.kept.len(), syntax.keyword.span());
        let (nodes, can_unroll) = (Vec::new(), length == Length::Moderate);
        self.kept.push(Kept {
            syntax: syntax.whole,
            keyword,
            region,
            nodes,
            length,
            can_unroll,
            is_open: true,
            wastes_memory: false,
        });
        self.nest.has_kept_loop = true;
        if let Some(Items::Constant(range)) = items {
            self.enter(syntax, &range.count)?;
        }
        let Results { value, mut escapes } = self.make(syntax, items, region)?;
        self.kept[index].is_open = false;

        // A loop that has no end of its own is left in the last way if in no other.
        let last = escapes.pop_if(|_| value.is_none());
        for (target, is_taken, value) in escapes {
            let leave = |this: &mut Self| this.leave_to(target, value, syntax.keyword);
            self.branch(is_taken, syntax.keyword, leave, |_| Ok(Value::UNIT))?;
        }
        match (value, last) {
            (Some(value), _) => Ok(value),
            (None, Some((target, _, value))) => self.leave_to(target, value, syntax.keyword),
            (None, None) => refuse(syntax.keyword, "this loop never ends: leave it with `break` or `return`"),
        }
    }

    fn make(&mut self, syntax: Syntax<'a>, items: Option<&Items<'a>>, region: Region) -> Flow<Results<'a>> {
        let changed = self.changed_variables(syntax);
        let values = |state: &State<'a>| {
            Value::Tuple(changed.iter().filter_map(|&index| state.variables[index].value.clone()).collect())
        };
        self.count_copy_of_variables();
        let (before, mut initial) = (self.state.clone(), values(&self.state));
        let (mut made, carried, counter, endings) = loop {
            let (mut made, folds, kept) = (Loop { region, turns: Vec::new() }, self.graph.folds, self.kept.len());
            let carried = self.carry(&mut made, &initial, syntax)?;
            self.set_variables(&changed, carried.clone());
            let (counter, item) = items.map(|items| self.counter(region, items, syntax)).transpose()?.unzip();
            let endings = self.endings(syntax, items, item)?;
            self.state = before.clone();
            // A turn may show what an `Option` holds that began as `None`. It must then be carried too.
            for outcome in endings.goes_on.iter().chain(self.jumps(&endings).into_iter().map(|exit| &exit.outcome)) {
                let (always, blank) = (self.graph.boolean(true), self.blank(&values(&outcome.state), syntax)?);
                initial = self.choose(always, &initial, &blank, syntax.keyword)?;
            }
            if self.scalars_to_carry(&initial, syntax)?.len() == made.turns.len() {
                break (made, carried, counter, endings);
            }
            self.graph.folds = folds;
            self.kept.truncate(kept);
        };

        if let Some(outcome) = &endings.goes_on {
            self.hand_on(&mut made.turns, &values(&outcome.state), syntax, |turn| &mut turn.next)?;
        }
        if let [first, others @ ..] = &self.jumps(&endings)[..] {
            let stopped = others.iter().try_fold(values(&first.outcome.state), |otherwise, exit| {
                self.choose(exit.condition, &values(&exit.outcome.state), &otherwise, syntax.keyword)
            })?;
            self.hand_on(&mut made.turns, &stopped, syntax, |turn| &mut turn.stopped)?;
        }
        let Endings { breaks, escapes, .. } = endings;
        let mut stops = breaks.as_ref().map_or(self.graph.boolean(false), |exit| exit.condition);
        let value = breaks.map(|exit| exit.outcome.value).or(items.map(|_| Value::UNIT));
        let value = value.map(|value| self.carry_out(&mut made, &value, syntax)).transpose()?;
        let mut ways_out = Vec::new();
        for Exit { target, condition, outcome } in escapes {
            stops = self.graph.binary(Binary::Or, stops, condition);
            let (both, first) = (Value::Tuple(vec![Value::Lane(condition), outcome.value]), made.turns.len());
            ways_out.push((target, self.carry_out(&mut made, &both, syntax)?));
            self.graph.set_name(made.turns[first].carried, if self.is_function(target) { "returned" } else { "left" });
        }

        let mut scalars = self.close(made, counter, items, stops, syntax)?.into_iter();
        let mut after = |this: &mut Self, carried: &Value<'a>| {
            let own = this.scalars_to_carry(carried, syntax)?.into_iter().zip(&mut scalars);
            syn::Result::Ok(carried.with_scalars(&mut own.map(|((like, _), id)| this.settled(like.with_node(id)))))
        };
        let variables = after(self, &carried)?;
        self.set_variables(&changed, variables);
        let value = value.map(|value| after(self, &value)).transpose()?;
        let escape = |(target, both)| match &after(self, &both)? {
            Value::Tuple(fields) if let [Value::Lane(flag), value] = &fields[..] => Ok((target, *flag, value.clone())),
            _ => unreachable!("a way out is a flag and a value"),
        };
        Ok(Results { value, escapes: ways_out.into_iter().map(escape).collect::<syn::Result<_>>()? })
    }

    /// The ways out after which the variables live on: all but `return`.
    fn jumps<'e>(&self, endings: &'e Endings<'a>) -> Vec<&'e Exit<'a>> {
        endings.breaks.iter().chain(endings.escapes.iter().filter(|exit| !self.is_function(exit.target))).collect()
    }

    /// Those outside a loop that it may assign, by their places in the state.
    fn changed_variables(&self, syntax: Syntax<'a>) -> Vec<usize> {
        let mut turn = syntax.body.clone();
        if let syn::Expr::While(syntax) = syntax.whole {
            turn.stmts.push(syn::Stmt::Expr((*syntax.cond).clone(), None));
        }
        let mut changed = Vec::from_iter(assigned_in(&turn).iter().filter_map(|name| self.find_variable(name)));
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
            let scalars = value.scalars(self.batch).unwrap_or_default();
            scalars.iter().flat_map(|(scalar, _)| scalar.nodes()).for_each(|id| self.graph.set_name(id, &name));
            self.state.variables[index].value = Some(value);
        }
    }

    fn scalars_to_carry(&self, value: &Value<'a>, syntax: Syntax<'a>) -> syn::Result<Vec<Scalar<'a>>> {
        value.scalars(self.batch).or_else(|part| {
            let (what, fix) = (self.describe(part), "change only tiles and scalars in it");
            refuse(syntax.keyword, format_args!("this loop cannot carry {what} from turn to turn: {fix}"))
        })
    }

    fn node_of(&mut self, scalar: &Value<'a>, syntax: Syntax<'a>) -> syn::Result<Id> {
        match scalar {
            Value::Literal(literal) => Ok(self.guess_type(literal, syntax.keyword.span())),
            _ => self.any_scalar(scalar, syntax.keyword),
        }
    }

    /// Zeros of the type of a value.
    fn blank(&mut self, value: &Value<'a>, syntax: Syntax<'a>) -> syn::Result<Value<'a>> {
        let scalars = self.scalars_to_carry(value, syntax)?;
        Ok(value.with_scalars(&mut scalars.into_iter().map(|(scalar, _)| match scalar {
            Value::Literal(literal) => Value::Literal(literal.sibling(0)),
            Value::Lane(id) | Value::Narrow(_, id) | Value::Enum(id) => {
                scalar.with_node(self.graph.constant(self.graph[id].ty, 0))
            }
            other => other,
        })))
    }

    /// Has a loop carry a value, and gives what stands for that at the start of a turn.
    fn carry(&mut self, made: &mut Loop, initial: &Value<'a>, syntax: Syntax<'a>) -> syn::Result<Value<'a>> {
        self.at(syntax.keyword.span());
        let scalars = self.scalars_to_carry(initial, syntax)?;
        let carry = |(scalar, dims): Scalar<'a>| {
            let initial = self.node_of(&scalar, syntax)?;
            let carried = self.graph.carried(made.region, made.turns.len() + 1, self.graph[initial].ty, dims);
            made.turns.push(Turn { carried, initial, stopped: carried, next: carried });
            Ok(scalar.with_node(carried))
        };
        Ok(initial.with_scalars(&mut scalars.into_iter().map(carry).collect::<syn::Result<Vec<_>>>()?.into_iter()))
    }

    /// Has a loop carry zeros, and `value` once it stops.
    fn carry_out(&mut self, made: &mut Loop, value: &Value<'a>, syntax: Syntax<'a>) -> syn::Result<Value<'a>> {
        let (first, blank) = (made.turns.len(), self.blank(value, syntax)?);
        let carried = self.carry(made, &blank, syntax)?;
        self.hand_on(&mut made.turns[first..], value, syntax, |turn| &mut turn.stopped).map(|()| carried)
    }

    /// The scalar that steps through a range, which is field 0 of its loop, and the item that it is.
    fn counter(&mut self, region: Region, items: &Items<'a>, syntax: Syntax<'a>) -> syn::Result<(Turn, Value<'a>)> {
        let (item, initial, stride) = match items {
            Items::Constant(range) => {
                let [item, last] = self.ends(range, syntax.head)?;
                // Both must fit the type.
                let (initial, _) = (self.node_of(&item, syntax)?, self.node_of(&last, syntax)?);
                (item, initial, self.graph.constant(self.graph[initial].ty, range.stride as i64))
            }
            Items::Varying(steps) => (steps.like.clone(), steps.first, steps.stride),
        };
        let carried = self.graph.carried(region, 0, self.graph[initial].ty, Dims::default());
        let next = self.graph.binary(Binary::Add, carried, stride);
        let item = match items {
            Items::Constant(Range { table: Some(table), .. }) => self.item_of_table(table, carried)?,
            _ => item.with_node(carried),
        };
        Ok((Turn { carried, initial, stopped: carried, next }, item))
    }

    fn endings(
        &mut self,
        syntax: Syntax<'a>,
        items: Option<&Items<'a>>,
        item: Option<Value<'a>>,
    ) -> syn::Result<Endings<'a>> {
        let (end, stored, depth) = (syntax.keyword.span(), self.state.stored.clone(), self.conditions.len());
        // What is the same in every turn is computed before the first, even if there is none.
        if let Some(Items::Varying(steps)) = items {
            self.conditions.push(steps.has_items);
        }
        let ((goes_on, mut breaks), escapes) = self.catch(Scope::Kept, end, |this| {
            this.catch(Scope::Loop(syntax.label), end, |this| {
                let flow = this.turn(syntax, item);
                this.outcome(flow)
            })
        })?;
        self.conditions.truncate(depth);
        for outcome in goes_on.iter().chain(breaks.iter().chain(&escapes).map(|exit| &exit.outcome)) {
            if let Some(param) = (0..stored.len()).find(|&param| outcome.state.stored[param] != stored[param]) {
                let (name, fix) = (&self.signature.params[param].name, "compute the final value, and store it after");
                return refuse(syntax.keyword, format_args!("`{name}` is stored inside this loop: {fix}"));
            }
        }
        Ok(Endings { goes_on, breaks: breaks.pop(), escapes })
    }

    /// Sets one part of each turn to a scalar of `value`.
    fn hand_on(
        &mut self,
        turns: &mut [Turn],
        value: &Value<'a>,
        syntax: Syntax<'a>,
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
        counter: Option<Turn>,
        items: Option<&Items<'a>>,
        mut stops: Id,
        syntax: Syntax<'a>,
    ) -> syn::Result<Vec<Id>> {
        let ends = Vec::from_iter(made.turns.iter().flat_map(|turn| [turn.stopped, turn.next]).chain([stops]));
        made.turns.extend(counter.filter(|counter| self.graph.reachable(&ends, true).contains(&counter.carried)));
        self.at(syntax.keyword.span());
        let count = match items {
            Some(Items::Constant(range)) => self.constant_count(&range.count, syntax)?,
            Some(Items::Varying(steps)) => {
                let count = steps.count(&mut self.graph);
                self.where_reached(count)
            }
            None => {
                let endless = (self.graph.constant(Type::U32, u32::MAX.into()), stops);
                let count;
                (count, stops) = self.graph.count_from_test(made.region, stops, &made.turns).unwrap_or(endless);
                self.where_reached(count)
            }
        };
        let results = self.graph.close_loop(made.region, count, stops, &made.turns);
        let is_affordable =
            matches!(items, Some(Items::Constant(range)) if range.count.known().is_some_and(|it| it <= AFFORDABLE));
        let wastes_memory = is_affordable && results.iter().any(|&result| self.may_outgrow_tensors(result));
        for kept in self.kept.iter_mut().filter(|kept| kept.region == made.region) {
            kept.nodes = results.iter().map(|&result| self.graph[result].operands[0]).collect();
            kept.nodes.dedup();
            kept.wastes_memory = wastes_memory;
        }
        Ok(results)
    }

    fn constant_count(&mut self, count: &Integer, syntax: Syntax<'a>) -> syn::Result<Id> {
        if let Integer::Known(count) = count {
            return Ok(self.graph.constant(Type::U32, *count as i64));
        }
        let word = self.rule("turns", &[count], syntax.head)?;
        Ok(self.graph.add(Op::Uniform(tile_abi::Scalar::Constant(word)), Type::I32, &[]))
    }

    /// A count that is 0 wherever control does not get here, unless it is sure to be within the limit.
    fn where_reached(&mut self, count: Id) -> Id {
        if self.graph.as_constant(count).is_some_and(|count| count <= MAX_TURNS as i64) {
            return count;
        }
        let (is_reached, none) = (self.is_reached(), self.graph.constant(Type::U32, 0));
        self.graph.select(is_reached, count, none)
    }

    /// Whether a result of a loop is in memory between turns, with dimensions that no parameter has all of.
    fn may_outgrow_tensors(&self, result: Id) -> bool {
        let covers = |param| shape::dims(self.signature.axes(param)).includes(self.graph.dims(result));
        self.graph.holds_folds(self.graph[result].operands[0]) && !(0..self.signature.params.len()).any(covers)
    }
}
