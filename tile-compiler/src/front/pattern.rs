//! Patterns. Each is a condition and some new variables.

use super::outside::UNSEEN_LENGTH;
use super::value::Value;
use super::{Evaluator, Flow, Variable, refuse, types};
use crate::ir::{Binary, Id, Unary};
use quote::ToTokens;
use syn::{Expr, Pat};

impl<'a> Evaluator<'a, '_> {
    /// For a pattern that always matches, which rustc checks.
    pub(super) fn bind(&mut self, pattern: &'a Pat, value: Value<'a>) -> Flow<()> {
        let mut bindings = Vec::new();
        self.test(pattern, value, &mut bindings)?;
        self.state.variables.extend(bindings);
        Ok(())
    }

    pub(super) fn with_bindings<R>(&mut self, bindings: Vec<Variable<'a>>, run: impl FnOnce(&mut Self) -> R) -> R {
        self.with_own_variables(|this| {
            this.state.variables.extend(bindings);
            run(this)
        })
    }

    /// The condition of an `if` or a guard, which may have `let` in it.
    pub(super) fn condition(&mut self, expression: &'a Expr, bindings: &mut Vec<Variable<'a>>) -> Flow<Id> {
        fn has_let(expression: &Expr) -> bool {
            match expression {
                Expr::Binary(chain) if matches!(chain.op, syn::BinOp::And(_)) => {
                    has_let(&chain.left) || has_let(&chain.right)
                }
                _ => matches!(expression, Expr::Let(_)),
            }
        }
        match expression {
            Expr::Let(test) => {
                let value = self.with_bindings(bindings.clone(), |this| this.expression(&test.expr))?;
                self.test(&test.pat, value, bindings)
            }
            Expr::Binary(chain) if has_let(expression) => {
                let first = self.condition(&chain.left, bindings)?;
                self.and_then(first, &chain.right, bindings)
            }
            _ => self.with_bindings(bindings.clone(), |this| this.boolean(expression)),
        }
    }

    /// `first && second`.
    pub(super) fn and_then(&mut self, first: Id, second: &'a Expr, bindings: &mut Vec<Variable<'a>>) -> Flow<Id> {
        let mut both = first;
        let evaluate = |this: &mut Self| {
            this.coverage.note(second);
            let second = this.condition(second, bindings)?;
            both = this.graph.binary(Binary::And, first, second);
            Ok(Value::UNIT)
        };
        self.branch(first, second, evaluate, |_| Ok(Value::UNIT))?;
        Ok(both)
    }

    /// Whether `value` matches.
    pub(super) fn test(&mut self, pattern: &'a Pat, value: Value<'a>, bindings: &mut Vec<Variable<'a>>) -> Flow<Id> {
        let always = self.graph.boolean(true);
        match (pattern, value) {
            (Pat::Wild(_), _) => Ok(always),
            (
                Pat::Paren(syn::PatParen { pat, .. }) | Pat::Reference(syn::PatReference { pat, mutability: None, .. }),
                value,
            ) => self.test(pat, value, bindings),
            (Pat::Type(typed), value) => {
                let value = self.annotated(value, &typed.ty, &typed.ty)?;
                self.test(&typed.pat, value, bindings)
            }
            (Pat::Guard(guarded), value) => {
                let matches = self.test(&guarded.pat, value, bindings)?;
                self.and_then(matches, &guarded.guard, bindings)
            }
            (Pat::Ident(name), Value::Option(set, _)) if name.ident == "None" => Ok(self.graph.unary(Unary::Not, set)),
            (Pat::Ident(name), value) if self.is_constant(&name.ident) => {
                let constant = self.named_constant(&name.ident)?;
                self.equals(&value, &constant, pattern)
            }
            (Pat::Ident(name), value) if name.by_ref.is_none() => {
                self.name_value(&value, &name.ident);
                self.interface.bindings.insert(name);
                bindings.push(Variable::new(&name.ident, Some(value.clone()), name.mutability.is_some()));
                name.subpat.as_ref().map_or(Ok(always), |(_, inner)| self.test(inner, value, bindings))
            }
            (Pat::Tuple(syn::PatTuple { elems, .. }), Value::Tuple(values))
            | (Pat::Slice(syn::PatSlice { elems, .. }), Value::Array(values)) => {
                self.test_each(pattern, &Vec::from_iter(elems), values, bindings)
            }
            (
                Pat::Tuple(syn::PatTuple { elems, .. }) | Pat::Slice(syn::PatSlice { elems, .. }),
                Value::Outside(whole),
            ) => {
                if elems.iter().any(|item| matches!(item, Pat::Rest(_))) {
                    return refuse(pattern, UNSEEN_LENGTH);
                }
                let values =
                    if let Pat::Tuple(_) = pattern { whole.fields(elems.len()) } else { whole.items(elems.len()) };
                self.test_each(pattern, &Vec::from_iter(elems), values, bindings)
            }
            (Pat::TupleStruct(some), Value::Option(set, content)) if types::last_name(&some.path) == "Some" => {
                let Some(content) = content else { return Ok(set) };
                let matches = self.test_each(pattern, &Vec::from_iter(&some.elems), vec![*content], bindings)?;
                Ok(self.graph.binary(Binary::And, set, matches))
            }
            (Pat::Struct(syn::PatStruct { path, fields, .. }), value) => {
                let fields = fields.iter().map(|field| (field.member.clone(), &*field.pat));
                self.test_fields(path, fields.collect(), &value, bindings)
            }
            (Pat::TupleStruct(syn::PatTupleStruct { path, elems, .. }), value) if types::last_name(path) != "Some" => {
                let fields = (0_usize..).map(syn::Member::from).zip(elems);
                self.test_fields(path, fields.collect(), &value, bindings)
            }
            (Pat::Lit(literal), value) => {
                let constant = self.literal(&literal.lit)?;
                self.equals(&value, &constant, pattern)
            }
            (Pat::Path(path), value) => {
                let constant = self.path(path)?;
                self.equals(&value, &constant, pattern)
            }
            (Pat::Range(range), value) => {
                let bounds = self.bounds_of(range)?;
                self.is_between(&value, &bounds, range)
            }
            (Pat::Or(choices), value) => {
                let (mut any, before) = (self.graph.boolean(false), bindings.len());
                for choice in &choices.cases {
                    let matches = self.test(choice, value.clone(), bindings)?;
                    any = self.graph.binary(Binary::Or, any, matches);
                }
                if bindings.len() > before {
                    refuse(pattern, "a pattern with `|` cannot bind variables here: write an arm for each")
                } else {
                    Ok(any)
                }
            }
            (Pat::Tuple(_), Value::Tile(..)) => {
                refuse(pattern, "a pattern cannot take a tile apart: call `.unzip()` on it first")
            }
            (_, value) => refuse(pattern, format_args!("this pattern cannot match {}", self.describe(&value))),
        }
    }

    /// Rust takes a name in a pattern for a constant if there is one, and the macro cannot see those outside.
    fn is_constant(&self, name: &syn::Ident) -> bool {
        name.to_string().starts_with(char::is_uppercase)
            || self.find_variable(name).is_some_and(|index| self.state.variables[index].constant.is_some())
    }

    fn test_each(
        &mut self,
        whole: &Pat,
        patterns: &[&'a Pat],
        mut values: Vec<Value<'a>>,
        bindings: &mut Vec<Variable<'a>>,
    ) -> Flow<Id> {
        let mut patterns = patterns.to_vec();
        if let Some(rest) = patterns.iter().position(|pattern| matches!(pattern, Pat::Rest(_))) {
            patterns.remove(rest);
            if let Some(skipped) = values.len().checked_sub(patterns.len()) {
                values.drain(rest..rest + skipped);
            }
        }
        if patterns.len() != values.len() {
            return refuse(
                whole,
                format_args!("this pattern has {} fields, but the value has {}", patterns.len(), values.len()),
            );
        }
        let conditions = patterns.into_iter().zip(values).map(|(pattern, value)| self.test(pattern, value, bindings));
        let conditions = conditions.collect::<Flow<Vec<_>>>()?;
        Ok(self.graph.all(conditions))
    }

    fn test_fields(
        &mut self,
        path: &syn::Path,
        fields: Vec<(syn::Member, &'a Pat)>,
        value: &Value<'a>,
        bindings: &mut Vec<Variable<'a>>,
    ) -> Flow<Id> {
        let mut conditions = Vec::new();
        match value {
            Value::Struct(layout, _) => self.check_struct_name(path, layout)?,
            Value::Outside(_) => {}
            _ => {
                self.question_aliases(value);
                return refuse(path, format_args!("this pattern cannot match {}", self.describe(value)));
            }
        }
        for (member, pattern) in fields {
            let field = match value {
                _ if matches!(pattern, Pat::Rest(_)) => {
                    return refuse(pattern, "write `_` for each field that is left out");
                }
                Value::Struct(layout, values) => values[layout.position(&member)?].clone(),
                Value::Outside(whole) => whole.field(&member),
                _ => unreachable!("nothing else has fields"),
            };
            conditions.push(self.test(pattern, field, bindings)?);
        }
        Ok(self.graph.all(conditions))
    }

    pub(super) fn equals(&mut self, value: &Value<'a>, constant: &Value<'a>, tokens: &dyn ToTokens) -> Flow<Id> {
        let [a, b] = match (value, constant) {
            (Value::Nan(a), Value::Nan(b)) | (Value::Option(a, _), Value::Option(b, None)) => [*a, *b],
            (Value::Tile(..), _) => {
                return refuse(tokens, "cannot match on a tile: use `select`, or `match` inside `map`");
            }
            _ => self.comparable((value, tokens), (constant, tokens))?,
        };
        Ok(self.graph.binary(Binary::Eq, a, b))
    }
}
