//! Calls of closures, of `#[tile_fn]` helpers and of the language's functions and methods.

use super::Callee;
use super::control::Scope;
use super::operators::Operand;
use super::outside::UNSEEN_LENGTH;
use super::value::{Closure, Value};
use super::{Evaluator, Flow, LaneType, Rewrite, methods, refuse, spelling, types};
use crate::ir::{Op, Type};
use quote::ToTokens;
use syn::Expr;
use tile_abi::{Border, Scalar};

/// A method call whose receiver and arguments have been evaluated.
pub struct Method<'a> {
    pub name: String,
    pub ident: &'a syn::Ident,
    turbofish: Option<&'a syn::AngleBracketedGenericArguments>,
    values: Vec<Value<'a>>,
    syntax: Vec<&'a Expr>,
}

impl<'a> Method<'a> {
    /// `usage` is what goes between the parentheses.
    pub fn arguments<const N: usize>(&self, usage: &str) -> syn::Result<[Operand<'_, 'a>; N]> {
        self.all_arguments(N, usage).map(|all| std::array::from_fn(|index| all[index]))
    }

    pub fn all_arguments(&self, count: usize, usage: &str) -> syn::Result<Vec<Operand<'_, 'a>>> {
        if self.values.len() != count {
            let (name, plural) = (&self.name, if count == 1 { "" } else { "s" });
            return refuse(
                self.ident,
                format_args!("`{name}` takes {count} argument{plural} here: write `{name}({usage})`"),
            );
        }
        Ok(self.values.iter().zip(&self.syntax).map(|(value, &syntax)| (value, syntax as &dyn ToTokens)).collect())
    }

    pub fn type_argument(&self) -> Option<&'a syn::Type> {
        self.turbofish?.args.first().and_then(types::as_type)
    }

    pub fn has_several_type_arguments(&self) -> bool {
        self.turbofish.is_some_and(|turbofish| turbofish.args.len() > 1)
    }

    /// `example` shows the whole call.
    pub fn required_type(&self, what: &str, example: &str) -> syn::Result<&'a syn::Type> {
        match self.type_argument() {
            Some(ty) if !matches!(ty, syn::Type::Infer(_)) => Ok(ty),
            _ => refuse(self.ident, format_args!("`{}` needs {what}, as in `{example}`", self.name)),
        }
    }

    pub fn unknown<T>(&self, receiver: &str, known: &str) -> Flow<T> {
        refuse(self.ident, format_args!("there is no method `{}` for {receiver}: {known}", self.name))
    }

    /// Suggests the nearest of the receiver's methods, or else gives `fix`.
    pub fn misspelt<T>(&self, receiver: &str, known: impl IntoIterator<Item = &'static str>, fix: &str) -> Flow<T> {
        let suggestion = spelling::nearest(&self.name, known).map(|name| format!("did you mean `{name}`?"));
        self.unknown(receiver, suggestion.as_deref().unwrap_or(fix))
    }
}

impl<'a> Evaluator<'a, '_> {
    pub(super) fn method_call(&mut self, whole: &Expr, call: &'a syn::ExprMethodCall) -> Flow<Value<'a>> {
        if let (Expr::Paren(range), Some(Expr::Reference(item))) = (&*call.receiver, call.args.first())
            && let (Expr::Range(range), true) = (&*range.expr, call.method == "contains")
        {
            let (bounds, item) = (self.bounds_of(range)?, self.expression(&item.expr)?);
            return self.is_between(&item, &bounds, range).map(Value::Lane);
        }
        let receiver = self.expression(&call.receiver)?;
        let takes_function = call.method == "map" || call.method == "reduce";
        let value = |(index, argument)| match takes_function && index + 1 == call.args.len() {
            true => self.expecting(argument, None),
            false => self.expression(argument),
        };
        let (values, syntax) =
            (call.args.iter().enumerate().map(value).collect::<Flow<_>>()?, call.args.iter().collect());
        let method = Method {
            name: call.method.to_string(),
            ident: &call.method,
            turbofish: call.turbofish.as_ref(),
            values,
            syntax,
        };
        self.at(call.method.span());
        match &receiver {
            _ if method.name == "clone" => Ok(receiver),
            Value::Tensor(param) => self.tensor_method(*param, &method),
            Value::Tile(lanes, shape) => self.tile_method((&receiver, &call.receiver), lanes, shape, &method),
            Value::Windows(windows) => self.windows_method(windows, &method),
            Value::Array(items) => self.array_method(items.clone(), &method),
            Value::Option(set, content) => match method.name.as_str() {
                "is_some" => Ok(Value::Lane(*set)),
                "is_none" => Ok(Value::Lane(self.graph.unary(crate::ir::Unary::Not, *set))),
                "unwrap_or" => {
                    let [(fallback, tokens)] = method.arguments("fallback")?;
                    Ok(self.choose(*set, content.as_deref().unwrap_or(fallback), fallback, tokens)?)
                }
                _ => method
                    .unknown("an `Option` in a kernel", "use `if let`, `match`, `unwrap_or`, `is_some` or `is_none`"),
            },
            Value::Outside(array) if method.name == "len" => Ok(array.within(quote::quote!(#array.len()))),
            Value::Outside(_) if matches!(method.name.as_str(), "iter" | "into_iter") => {
                refuse(&call.receiver, UNSEEN_LENGTH)
            }
            Value::Lane(_) | Value::Literal(_) | Value::Narrow(..) | Value::Outside(_) => {
                let result = self.scalar_method((&receiver, &call.receiver), &method)?;
                if matches!(result, Value::Lane(id) if methods::is_replaced(&method.name, self.graph[id].ty)) {
                    self.rewrite(whole, Rewrite::Wrapping);
                }
                Ok(result)
            }
            Value::Weights(_) => {
                method.unknown("weights", "put them on the right of windows, as in `x.windows(w) * k.taps()`")
            }
            _ => refuse(&call.receiver, format_args!("cannot call `{}` on {}", method.name, self.describe(&receiver))),
        }
    }

    fn array_method(&mut self, items: Vec<Value<'a>>, method: &Method<'a>) -> Flow<Value<'a>> {
        Ok(Value::Array(match method.name.as_str() {
            "len" => return Ok(Value::index(items.len() as i128)),
            "into_iter" => items,
            "rev" => items.into_iter().rev().collect(),
            "enumerate" => {
                (0..).zip(items).map(|(index, item)| Value::Tuple(vec![Value::index(index), item])).collect()
            }
            "step_by" => {
                let [step] = method.arguments("step")?;
                items.into_iter().step_by(self.step(step)?).collect()
            }
            _ => {
                return method.unknown(
                    "an array or a range in a kernel",
                    "use `len`, `into_iter`, `enumerate`, `rev` or `step_by`",
                );
            }
        }))
    }

    pub(super) fn call(
        &mut self,
        whole: &Expr,
        call: &'a syn::ExprCall,
        expected: Option<LaneType>,
    ) -> Flow<Value<'a>> {
        let mut values = self.each(&call.args)?;
        if let Expr::Path(syn::ExprPath { path, .. }) = &*call.func
            && path.get_ident().is_none_or(|name| self.find_variable(name).is_none())
            && let Some(last) = path.segments.last()
            && self.is_built_in(path, values.len(), expected.is_some())
        {
            if last.ident == "len" || last.ident == "splat" {
                self.rewrite(&call.func, Rewrite::BuiltIn);
            }
            let turbofish = if let syn::PathArguments::AngleBracketed(arguments) = &last.arguments {
                Some(arguments)
            } else {
                None
            };
            let syntax = call.args.iter().collect();
            return self.built_in(&Method {
                name: last.ident.to_string(),
                ident: &last.ident,
                turbofish,
                values,
                syntax,
            });
        }
        let function = self.expecting(&call.func, None)?;
        if let Value::Function(path) = function {
            for (value, tokens) in values.iter().zip(&call.args) {
                if !value.is_scalar_code() {
                    let name = types::last_name(path);
                    return refuse(
                        tokens,
                        format_args!("a `#[tile_fn]` works on scalars: apply it to a tile with `.map({name})`"),
                    );
                }
            }
            let Some(result) = expected.or_else(|| self.lane_type(values.first()?)) else {
                return refuse(call, "the macro cannot see what this returns: say so, as in `let x: f32 = ..;`");
            };
            self.rewrite(whole, Rewrite::Call(result.clone()));
            return self.call_function(path, &values, &result, &call.func);
        } else if let (Value::Method(ty, ident), false) = (&function, values.is_empty()) {
            let (receiver, syntax) = (values.remove(0), call.args.iter().skip(1).collect());
            let method = Method { name: ident.to_string(), ident, turbofish: None, values, syntax };
            return self.associated_function(*ty, (&receiver, &call.args[0]), &method);
        }
        match function {
            Value::Closure(closure) => self.call_closure(&closure, values, call),
            other => refuse(&call.func, format_args!("cannot call {} with these arguments", self.describe(&other))),
        }
    }

    /// A `#[tile_fn]` may have the name of one of the language's functions, so the form of the call decides.
    fn is_built_in(&self, path: &syn::Path, arguments: usize, has_expected_type: bool) -> bool {
        let is_generic = path.segments.last().is_some_and(|last| !last.arguments.is_empty());
        match types::last_name(path).as_str() {
            "len" => is_generic || (arguments == 0 && !has_expected_type),
            "splat" => is_generic || (arguments == 1 && (!self.in_lane || path.segments.len() == 1)),
            name => matches!(name, "Some" | "Constant"),
        }
    }

    fn built_in(&mut self, call: &Method<'a>) -> Flow<Value<'a>> {
        if call.name == "len" {
            let [] = call.arguments("")?;
            let dim = self.signature.dim(call.required_type("a dimension", "len::<N>()")?)?;
            return Ok(Value::Lane(self.graph.add(Op::Uniform(Scalar::Len(dim)), Type::I32, &[])));
        }
        let [(value, tokens)] = call.arguments("value")?;
        let value = match call.type_argument() {
            Some(ty) => self.annotated(value.clone(), ty, tokens)?,
            None => value.clone(),
        };
        Ok(match call.name.as_str() {
            "Some" => Value::Option(self.graph.boolean(true), Some(Box::new(value))),
            "Constant" => Value::Border(Border::Zero, Some(Box::new(value))),
            _ if self.in_lane => {
                return refuse(call.ident, "this code runs once a lane, so it has no tiles: use the scalar itself");
            }
            _ => {
                self.expect_lane(&value, tokens)?;
                Value::Tile(Box::new(value), Vec::new())
            }
        })
    }

    /// Calls argument `index` of a method on the values of one lane. A `#[tile_fn]` is taken to
    /// give `result`.
    pub(super) fn apply(
        &mut self,
        method: &Method<'a>,
        index: usize,
        mut values: Vec<Value<'a>>,
        result: &LaneType,
    ) -> Flow<Value<'a>> {
        let tokens = method.syntax[index];
        let outer = std::mem::replace(&mut self.in_lane, true);
        let value = match &method.values[index] {
            Value::Closure(closure) => self.call_closure(closure, values, tokens),
            Value::Function(path) => {
                if values.len() == 1 {
                    self.rewrite(tokens, Rewrite::Mapper(result.clone()));
                }
                self.call_function(path, &values, result, tokens)
            }
            Value::Method(ty, ident) => {
                let (receiver, syntax) = (values.remove(0), vec![tokens; values.len()]);
                let method = Method { name: ident.to_string(), ident, turbofish: None, values, syntax };
                self.associated_function(*ty, (&receiver, tokens), &method)
            }
            other => {
                refuse(tokens, format_args!("expected a closure or a `#[tile_fn]`, found {}", self.describe(other)))
            }
        };
        self.in_lane = outer;
        self.at(method.ident.span());
        value
    }

    fn call_closure(
        &mut self,
        closure: &Closure<'a>,
        values: Vec<Value<'a>>,
        tokens: &dyn ToTokens,
    ) -> Flow<Value<'a>> {
        let syntax = closure.syntax;
        if syntax.inputs.len() != values.len() {
            let fix = if values.len() == 1 { ": take zipped lanes as one tuple, as in `|(a, b)|`" } else { "" };
            let (takes, given) = (syntax.inputs.len(), values.len());
            return refuse(tokens, format_args!("this closure takes {takes} arguments, but is given {given}{fix}"));
        }
        let variables = std::mem::replace(&mut self.state.variables, closure.captured.clone());
        self.count_copy_of_variables();
        let captured = std::mem::replace(&mut self.captured, closure.captured.len());
        let result = self.scope(Scope::Function, syntax.inputs_begin.span, |this| {
            syntax.inputs.iter().zip(values).try_for_each(|(pattern, value)| this.bind(pattern, value))?;
            // Another call may give the parameters their types.
            let parameters = &this.state.variables[this.captured..];
            parameters.iter().flat_map(|parameter| &parameter.value).for_each(Value::doubt_literals);
            this.coverage.note::<Expr>(&syntax.body);
            let expected = if let syn::ReturnType::Type(_, ty) = &syntax.output { this.lane_type_of(ty) } else { None };
            this.expecting(&syntax.body, expected)
        });
        (self.state.variables, self.captured) = (variables, captured);
        match &syntax.output {
            syn::ReturnType::Type(_, ty) => Ok(self.annotated(result?, ty, ty)?),
            syn::ReturnType::Default => result,
        }
    }

    fn call_function(
        &mut self,
        path: &syn::Path,
        values: &[Value<'a>],
        result: &LaneType,
        tokens: &dyn ToTokens,
    ) -> Flow<Value<'a>> {
        if path.is_ident(&self.signature.name) {
            return refuse(path, "a GPU has no recursion: use `for` over a constant range");
        } else if path.segments.iter().any(|segment| !segment.arguments.is_empty()) {
            return refuse(path, "only a `#[tile_fn]` can be called here, and it has no generic arguments");
        }
        let mut scalars = Vec::new();
        for value in values {
            let ty = self.expect_lane(value, tokens)?;
            if !value.literals().is_empty() {
                let fix = "give the integer literals that it takes a suffix, as in `3_i32`";
                return refuse(tokens, format_args!("the macro cannot see this function's signature: {fix}"));
            }
            scalars.extend(self.scalars_of_type(value, &ty, tokens)?);
        }
        let results = result.scalars();
        let arguments = scalars.iter().map(|&scalar| self.graph[scalar].ty).collect();
        let callee = Callee { path: path.clone(), arguments, result_words: results.iter().map(|ty| ty.words()).sum() };
        let key = |callee: &Callee| {
            (callee.path.to_token_stream().to_string(), callee.arguments.clone(), callee.result_words)
        };
        let functions = &mut self.interface.functions;
        let index = functions.iter().position(|other| key(other) == key(&callee)).unwrap_or_else(|| {
            functions.push(callee);
            functions.len() - 1
        });
        self.interface.calls.insert(path, index);
        self.at(syn::spanned::Spanned::span(path));
        let call = self.graph.add(Op::Call(index), Type::Several, &scalars);
        Ok(result
            .assemble(&self.graph.join_words(&results, |graph, word| graph.add(Op::Field(word), Type::U32, &[call]))))
    }
}
