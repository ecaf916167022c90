//! Blocks, `let`, `const` and assignment.

use super::value::Value;
use super::{Evaluator, Flow, LaneType, Stop, Variable, printing, refuse, types};
use syn::ext::IdentExt;
use syn::{Expr, Item, Pat, Stmt};

impl<'a> Evaluator<'a, '_> {
    pub(super) fn block(&mut self, block: &'a syn::Block) -> Flow<Value<'a>> {
        self.block_expecting(block, None)
    }

    pub(super) fn block_expecting(&mut self, block: &'a syn::Block, expected: Option<LaneType>) -> Flow<Value<'a>> {
        self.with_own_variables(|this| {
            this.declare_items(block)?;
            let mut result = Value::UNIT;
            for (index, statement) in block.stmts.iter().enumerate() {
                this.coverage.note(statement);
                result = match statement {
                    Stmt::Expr(last, None) if index + 1 == block.stmts.len() && expected.is_some() => {
                        return this.expecting(last, expected);
                    }
                    _ => this.statement(statement)?,
                };
            }
            Ok(result)
        })
    }

    pub(super) fn with_own_variables<R>(&mut self, run: impl FnOnce(&mut Self) -> R) -> R {
        let outer = self.state.variables.len();
        let result = run(self);
        self.state.variables.truncate(outer);
        result
    }

    /// Items are visible in the whole of their block, to each other too.
    fn declare_items(&mut self, block: &'a syn::Block) -> Flow<()> {
        let constant = |statement: &'a Stmt| match statement {
            Stmt::Item(Item::Const(item)) => Some(Ok(item)),
            Stmt::Item(Item::Fn(item)) => {
                Some(refuse(&item.sig, "write this as a closure, or move it out and mark it `#[tile_fn]`"))
            }
            Stmt::Item(Item::Use(item)) if super::prepare::imported(item).is_some() => None,
            Stmt::Item(item) => Some(refuse(
                item,
                "a body can hold `const` items, and a `use` that names constants or types: move this out",
            )),
            _ => None,
        };
        let items = block.stmts.iter().filter_map(constant).collect::<Flow<Vec<_>>>()?;
        let (start, end) = (self.state.variables.len(), self.state.variables.len() + items.len());
        for item in items {
            self.state
                .variables
                .push(Variable { constant: Some((item, end)), ..Variable::new(&item.ident, None, false) });
        }
        (start..end).try_for_each(|index| self.evaluate_constant(index))
    }

    /// Gives a variable its value, if it is a `const` that has none yet.
    fn evaluate_constant(&mut self, index: usize) -> Flow<()> {
        let Variable { value: None, constant: Some((item, visible)), .. } = self.state.variables[index] else {
            return Ok(());
        };
        // Meanwhile it is a plain variable without a value, so that a cycle ends in an error.
        self.state.variables[index].constant = None;
        let hidden = self.state.variables.split_off(visible);
        let outer = std::mem::replace(&mut self.in_const, true);
        let value = self.expression(&item.expr);
        self.in_const = outer;
        self.state.variables.extend(hidden);
        let value = self.annotated(value?, &item.ty, &item.expr)?;
        let variable = &mut self.state.variables[index];
        (variable.value, variable.constant) = (Some(value), Some((item, visible)));
        Ok(())
    }

    fn statement(&mut self, statement: &'a Stmt) -> Flow<Value<'a>> {
        match statement {
            Stmt::Local(local) => self.local(local)?,
            Stmt::Item(_) => {}
            Stmt::Expr(expression, semicolon) => {
                let value = self.expression(expression)?;
                return Ok(if semicolon.is_some() { Value::UNIT } else { value });
            }
            Stmt::Macro(call) => return macro_call(&call.mac),
        }
        Ok(Value::UNIT)
    }

    fn local(&mut self, local: &'a syn::Local) -> Flow<()> {
        let Some(init) = &local.init else {
            let Pat::Ident(name) = &local.pat else { return refuse(&local.pat, "give this variable a value here") };
            self.state.variables.push(Variable::new(&name.ident, None, true));
            return Ok(());
        };
        let expected = if let Pat::Type(typed) = &local.pat { self.lane_type_of(&typed.ty) } else { None };
        let value = self.expecting(&init.expr, expected)?;
        let Some((else_token, otherwise)) = &init.diverge else { return self.bind(&local.pat, value) };
        let mut bindings = Vec::new();
        let matches = self.test(&local.pat, value, &mut bindings)?;
        self.branch(
            matches,
            else_token,
            |_| Ok(Value::UNIT),
            |this| {
                this.expression(otherwise)?;
                refuse(otherwise, "this `else` must leave, with `return`, `break` or `continue`")
            },
        )?;
        self.state.variables.extend(bindings);
        Ok(())
    }

    pub(super) fn find_variable(&self, name: &syn::Ident) -> Option<usize> {
        let name = name.unraw();
        self.state.variables.iter().rposition(|variable| variable.name.unraw() == name)
    }

    /// A variable that `macro_rules!` declares does not shadow its caller's, nor the reverse. No stable
    /// interface says which of them a name means, so a name that may mean two is refused.
    fn refuse_ambiguity(&self, name: &syn::Ident) -> syn::Result<()> {
        let context = |name: &syn::Ident| {
            format!("{:?}", name.span()).split_once(" bytes(").map(|(context, _)| context.to_owned())
        };
        let same_name = self.state.variables.iter().rev().map(|variable| variable.name).filter(|other| *other == name);
        match Vec::from_iter(same_name)[..] {
            [latest, ref earlier @ ..] if !earlier.is_empty() && context(latest) != context(name) => {
                match earlier.iter().any(|other| context(other) == context(name)) {
                    true => refuse(latest, format_args!("both a macro and its caller declare `{name}`: rename one")),
                    false => Ok(()),
                }
            }
            _ => Ok(()),
        }
    }

    pub(super) fn variable(&mut self, name: &syn::Ident) -> Flow<Value<'a>> {
        self.refuse_ambiguity(name)?;
        let index = self.find_variable(name);
        if let Some(index) = index {
            self.evaluate_constant(index)?;
        }
        match index.map(|index| &self.state.variables[index].value) {
            Some(Some(input @ Value::Tensor(param))) if self.tensor(*param).0 == tile_abi::Role::In => {
                Ok(input.clone())
            }
            Some(Some(Value::Tensor(_))) if self.in_lane => refuse(
                name,
                format_args!(
                    "this closure runs once a lane, so it cannot use the tensor `{name}`: load before it, and store what it returns"
                ),
            ),
            Some(Some(value)) if self.in_lane && !value.is_scalar_code() => refuse(
                name,
                format_args!(
                    "this closure runs once a lane, so it cannot capture {}: `zip` a tile in, and take a tuple",
                    self.describe(value)
                ),
            ),
            Some(Some(value)) => Ok(value.clone()),
            Some(None) => refuse(name, format_args!("`{name}` may have no value yet")),
            None => refuse(name, format_args!("cannot find `{name}` in this kernel")),
        }
    }

    pub(super) fn assign(&mut self, place: &'a Expr, value: Value<'a>) -> Flow<()> {
        match (place, value) {
            (Expr::Paren(inner), value) => self.assign(&inner.expr, value),
            (Expr::Infer(_), _) => Ok(()),
            (Expr::Tuple(syn::ExprTuple { elems, .. }), Value::Tuple(values))
            | (Expr::Array(syn::ExprArray { elems, .. }), Value::Array(values))
                if elems.len() == values.len() =>
            {
                elems.iter().zip(values).try_for_each(|(place, value)| self.assign(place, value))
            }
            (Expr::Field(syn::ExprField { base, .. }) | Expr::Index(syn::ExprIndex { expr: base, .. }), value) => {
                refuse_action_in(base)?;
                let mut whole = self.expression(base)?;
                let at = self.member(place, &whole)?;
                if let Value::Tuple(items) | Value::Array(items) | Value::Struct(_, items) = &mut whole {
                    self.set_item(items, at, (&value, place))?;
                }
                self.assign(base, whole)
            }
            (Expr::Path(path), value) if let Some(name) = path.path.get_ident() => self.assign_variable(name, value),
            _ => refuse(place, "cannot assign to this: a kernel changes variables, and writes tensors with `store`"),
        }
    }

    fn assign_variable(&mut self, name: &syn::Ident, mut value: Value<'a>) -> Flow<()> {
        let Some(index) = self.find_variable(name) else { return self.variable(name).map(drop) };
        self.refuse_ambiguity(name)?;
        let Variable { value: old, mutable, .. } = self.state.variables[index].clone();
        if matches!(old, Some(Value::Tensor(_))) {
            return refuse(name, format_args!("cannot assign to a tensor: write `{name}.store(..)`"));
        } else if index < self.captured {
            return refuse(
                name,
                format_args!("a closure cannot change `{name}`: return the value, and combine lanes with `reduce`"),
            );
        } else if !mutable {
            return refuse(name, format_args!("cannot assign twice to `{name}`: declare it with `let mut`"));
        }
        if let Some(old) = old {
            value = self.retyped(&value, &old, name).map_err(|_| {
                let (old, new) = (self.describe(&old), self.describe(&value));
                Stop::from(super::error(
                    name,
                    format_args!("`{name}` is {old}, so it cannot become {new}: shadow it with `let`"),
                ))
            })?;
        }
        self.name_value(&value, name);
        self.state.variables[index].value = Some(value);
        Ok(())
    }

    /// Lets the WGSL call a value what the author does.
    pub(super) fn name_value(&mut self, value: &Value, name: &syn::Ident) {
        match value {
            Value::Lane(id) | Value::Narrow(_, id) => self.graph.set_name(*id, &name.to_string()),
            Value::Literal(literal) if let Some(id) = literal.varying() => self.graph.set_name(id, &name.to_string()),
            Value::Tile(lanes, _) => self.name_value(lanes, name),
            Value::Struct(layout, fields) => {
                for (field, value) in layout.fields.iter().zip(fields) {
                    self.name_value(value, &quote::format_ident!("{}_{field}", name));
                }
            }
            Value::Windows(windows) => self.name_value(&windows.taps, name),
            _ => {}
        }
    }
}

/// Printing happens on the CPU, and is left out on a GPU. `prepare` has moved out whatever else it does.
pub(super) fn macro_call<'a>(call: &syn::Macro) -> Flow<Value<'a>> {
    if printing::is_printing(call) {
        return Ok(Value::UNIT);
    }
    let name = types::last_name(&call.path);
    let fix = match name.as_str() {
        "panic" | "unreachable" | "unimplemented" | "todo" => "nothing panics there, so give a value in its place",
        _ if name.contains("assert") => "nothing panics there, so check before the launch",
        _ => "write it out, or as a `#[tile_fn]`; only `cfg!`, `matches!`, `dbg!` and the printing macros can",
    };
    refuse(&call.path, format_args!("`{name}!` cannot run on a GPU: {fix}"))
}

/// The parts of a place that is read and then written are evaluated both times.
pub(super) fn refuse_action_in(place: &Expr) -> Flow<()> {
    if printing::acts(&mut place.clone()) {
        return refuse(place, "this index does more than give a number: compute it first, with `let`");
    }
    Ok(())
}
