//! The methods of `Option`, and those of `bool` that make one.

use super::Method;
use crate::front::control::Scope;
use crate::front::value::Value;
use crate::front::{Evaluator, Flow, refuse};
use crate::ir::{Id, Unary};

const METHODS: &str =
    "is_some is_none is_some_and is_none_or unwrap_or unwrap_or_else map map_or and_then filter or copied cloned";

impl<'a> Evaluator<'a, '_> {
    pub(super) fn option_method(
        &mut self,
        set: Id,
        content: Option<&Value<'a>>,
        method: &Method<'a>,
    ) -> Flow<Value<'a>> {
        let (name, whole) = (method.name.as_str(), Value::Option(set, content.cloned().map(Box::new)));
        let (always, never) = (self.graph.boolean(true), self.graph.boolean(false));
        let otherwise = match name {
            "is_some" => return Ok(Value::Lane(set)),
            "is_none" => return Ok(Value::Lane(self.graph.unary(Unary::Not, set))),
            "copied" | "cloned" => return Ok(whole),
            "unwrap_or" | "or" => {
                let [(fallback, tokens)] = method.arguments("fallback")?;
                let own = if name == "or" { &whole } else { content.unwrap_or(fallback) };
                return Ok(self.choose(set, own, fallback, tokens)?);
            }
            "unwrap_or_else" => {
                let ([_], fallback) =
                    (method.arguments("|| ..")?, |this: &mut Self| this.invoke(method, 0, Vec::new()));
                let Some(content) = content else { return fallback(self) };
                return self.branch(set, method.ident, |_| Ok(content.clone()), fallback);
            }
            "map_or" => method.arguments::<2>("fallback, |value| ..")?[0].0.clone(),
            "is_some_and" | "is_none_or" => Value::Lane(if name == "is_none_or" { always } else { never }),
            "map" | "and_then" | "filter" => Value::Option(never, None),
            "unwrap" | "expect" => {
                return method.unknown("an `Option` in a kernel", "nothing panics there, so write `unwrap_or`");
            }
            _ => return method.misspelt("an `Option` in a kernel", METHODS.split(' '), "use `if let` or `match`"),
        };
        let function = if name == "map_or" { 1 } else { method.arguments::<1>("|value| ..").map(|_| 0)? };
        let Some(content) = content else { return Ok(otherwise) };
        let then = |this: &mut Self| {
            let result = this.invoke(method, function, vec![content.clone()])?;
            Ok(match name {
                "map" => Value::Option(always, Some(result.into())),
                "filter" => Value::Option(this.condition_of(&result, method)?, Some(content.clone().into())),
                _ => result,
            })
        };
        self.branch(set, method.ident, then, |_| Ok(otherwise))
    }

    /// `then` and `then_some`.
    pub(super) fn option_if(&mut self, condition: &Value<'a>, method: &Method<'a>) -> Flow<Value<'a>> {
        let (condition, [(value, _)]) = (self.condition_of(condition, method)?, method.arguments("..")?);
        if method.name == "then_some" {
            return Ok(Value::Option(condition, Some(value.clone().into())));
        }
        let (always, never) = (self.graph.boolean(true), self.graph.boolean(false));
        let then = |this: &mut Self| Ok(Value::Option(always, Some(this.invoke(method, 0, Vec::new())?.into())));
        self.branch(condition, method.ident, then, |_| Ok(Value::Option(never, None)))
    }

    /// `option?`.
    pub(in crate::front) fn content_or_return(&mut self, syntax: &'a syn::ExprTry) -> Flow<Value<'a>> {
        let token = &syntax.question_token;
        let Value::Option(set, content) = self.expression(&syntax.expr)? else {
            return refuse(token, "nothing fails inside a kernel, so `?` is only for an `Option`");
        };
        let none = Value::Option(self.graph.boolean(false), None);
        let leave = |this: &mut Self| this.leave(Scope::Function, none, token);
        match content {
            Some(content) => self.branch(set, token, |_| Ok(*content), leave),
            None => leave(self),
        }
    }

    pub(in crate::front) fn condition_of(&mut self, value: &Value<'a>, method: &Method<'a>) -> syn::Result<Id> {
        self.scalar_of_type(value, crate::ir::Type::Bool, method.ident)
    }
}
