//! Sorts calls by what they call, and makes those of closures and of the language's functions.

mod options;

use super::control::Scope;
use super::operators::Operand;
use super::outside::UNSEEN_LENGTH;
use super::value::{Closure, Value};
use super::{Evaluator, Flow, LaneType, Rewrite, methods, refuse, spelling, types};
use crate::ir::{Op, Type};
use quote::ToTokens;
use std::rc::Rc;
use syn::Expr;
use tile_abi::{Border, Scalar};

/// The methods whose last argument may name a function.
const TAKE_FUNCTIONS: &str = "map map_or and_then is_some_and is_none_or reduce fold any all position \
    scan scan_exclusive scan_reverse scan_reverse_exclusive";

/// A method call whose receiver and arguments have been evaluated.
pub struct Method<'a> {
    pub name: String,
    pub ident: &'a syn::Ident,
    /// The whole call, if it is written as a method's.
    pub whole: Option<&'a Expr>,
    turbofish: Option<&'a syn::AngleBracketedGenericArguments>,
    values: Vec<Value<'a>>,
    pub syntax: Vec<&'a Expr>,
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

    pub fn count(&self) -> usize {
        self.values.len()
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
    pub(super) fn method_call(&mut self, whole: &'a Expr, call: &'a syn::ExprMethodCall) -> Flow<Value<'a>> {
        if let (Expr::Paren(range), Some(Expr::Reference(item))) = (&*call.receiver, call.args.first())
            && let (Expr::Range(range), true) = (&*range.expr, call.method == "contains")
        {
            let (bounds, item) = (self.bounds_of(range)?, self.expression(&item.expr)?);
            return self.is_between(&item, &bounds, range).map(Value::Lane);
        }
        let receiver = self.expression(&call.receiver)?;
        let takes_function = TAKE_FUNCTIONS.split(' ').any(|name| call.method == name);
        let value = |(index, argument): (usize, &'a Expr)| match argument {
            // These items may differ in type.
            Expr::Array(indices) if call.method == "gather" => self.each(&indices.elems).map(Value::Array),
            _ if takes_function && index + 1 == call.args.len() => self.expecting(argument, None),
            _ => self.expression(argument),
        };
        let (values, syntax) =
            (call.args.iter().enumerate().map(value).collect::<Flow<_>>()?, call.args.iter().collect());
        let method = Method {
            name: call.method.to_string(),
            ident: &call.method,
            whole: Some(whole),
            turbofish: call.turbofish.as_ref(),
            values,
            syntax,
        };
        self.at(call.method.span());
        match &receiver {
            _ if method.name == "clone" => Ok(receiver),
            Value::Tensor(param) if self.in_lane && method.name != "gather" => {
                let (name, fix) = (&self.signature.params[*param].name, "load before it, or `gather`");
                refuse(&call.receiver, format_args!("this code runs once a lane, so it has no tile of `{name}`: {fix}"))
            }
            Value::Tensor(param) => self.tensor_method(*param, &method),
            Value::Tile(lanes, shape) => self
                .tile_method((&receiver, &call.receiver), lanes, shape, &method)
                .inspect(|it| self.note_dot(&method, it)),
            Value::Windows(windows) => self.windows_method(windows, &method).inspect(|it| self.note_dot(&method, it)),
            Value::Array(items) => self.array_method(&call.receiver, items.clone(), &method),
            Value::Struct(..) | Value::Enum(_) => refuse(
                method.ident,
                format_args!(
                    "the macro cannot see a type's methods: write `{}` as a `#[tile_fn]` of the module",
                    method.name
                ),
            ),
            Value::Literal(index) if index.is_usize() && index.known().is_none() => {
                self.index_method((&receiver, &call.receiver), &method)
            }
            Value::Option(set, content) => self.option_method(*set, content.as_deref(), &method),
            Value::Lane(_) | Value::Outside(_) if method.name == "then" || method.name == "then_some" => {
                self.option_if(&receiver, &method)
            }
            Value::Outside(array) if method.name == "len" => Ok(array.within(quote::quote!(#array.len()))),
            Value::Outside(_) if matches!(method.name.as_str(), "iter" | "into_iter") => {
                refuse(&call.receiver, UNSEEN_LENGTH)
            }
            Value::Lane(_) | Value::Literal(_) | Value::Narrow(..) | Value::Outside(_) => {
                let result = self.scalar_method((&receiver, &call.receiver), &method)?;
                let ty = if let Value::Lane(id) = result { self.graph[id].ty } else { Type::I32 };
                if methods::is_replaced(&method.name, ty) {
                    self.rewrite_method(&method, Rewrite::Method);
                }
                Ok(result)
            }
            Value::Weights(_) => {
                method.unknown("weights", "put them on the right of windows, as in `x.windows(w) * k.taps()`")
            }
            _ => refuse(&call.receiver, format_args!("cannot call `{}` on {}", method.name, self.describe(&receiver))),
        }
    }

    pub(super) fn rewrite_method(&mut self, method: &Method, rewrite: Rewrite) {
        if let Some(whole) = method.whole {
            self.rewrite(whole, rewrite);
        }
    }

    fn note_dot(&mut self, method: &Method, result: &Value) {
        if let (Value::Tile(_, shape), "dot", false) = (result, method.name.as_str(), self.signature.is_kernel) {
            self.rewrite_method(method, Rewrite::Dot(self.signature.show(shape)));
        }
    }

    /// A `usize` has only the methods that mean the same for 32 bits as for the CPU's 64.
    fn index_method(&mut self, index: Operand<'_, 'a>, method: &Method<'a>) -> Flow<Value<'a>> {
        if !matches!(method.name.as_str(), "min" | "max" | "clamp" | "saturating_sub" | "abs_diff") {
            return method.unknown("a `usize` in a kernel", "convert it with `as u32`");
        } else if method.name == "clamp" {
            self.rewrite_method(method, Rewrite::Method);
        }
        let mut numbers = Vec::new();
        for (value, tokens) in [index].into_iter().chain(method.all_arguments(method.values.len(), "")?) {
            value.literals().into_iter().for_each(super::literal::Literal::use_as_usize);
            numbers.push(Value::Lane(self.converted(value, Type::U32, tokens)?));
        }
        let (receiver, (name, syntax)) = (numbers.remove(0), (method.name.clone(), method.syntax.clone()));
        let result = self.scalar_method((&receiver, index.1), &Method { name, syntax, values: numbers, ..*method })?;
        Ok(index.0.with_node(self.scalar(&result, index.1)?))
    }

    pub(super) fn call(
        &mut self,
        whole: &Expr,
        call: &'a syn::ExprCall,
        expected: Option<LaneType>,
    ) -> Flow<Value<'a>> {
        let path = match &*call.func {
            Expr::Path(syn::ExprPath { qself: None, path, .. }) => Some(path),
            _ => None,
        };
        let path = path.filter(|path| path.get_ident().is_none_or(|name| self.find_variable(name).is_none()));
        let is_from_fn = path.is_some_and(|path| is_from_fn(path, expected.as_ref()));
        let argument = |argument| if is_from_fn { self.expecting(argument, None) } else { self.expression(argument) };
        let mut values = call.args.iter().map(argument).collect::<Flow<Vec<_>>>()?;
        if let Some(path) = path
            && let Some(last) = path.segments.last()
            && (is_from_fn || self.is_built_in(path, values.len(), expected.is_some()))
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
            let method =
                Method { name: last.ident.to_string(), ident: &last.ident, whole: None, turbofish, values, syntax };
            return match expected {
                Some(LaneType::Array(_, length)) if is_from_fn => self.array_from_fn(Some(length as i128), &method),
                _ if is_from_fn => self.array_from_fn(None, &method),
                _ => self.built_in(&method),
            };
        } else if let Some(path) = path.filter(|path| is_of_std(path)) {
            return match &path.segments.iter().map(|segment| &segment.ident).collect::<Vec<_>>()[..] {
                [_, module, name] if *module == "cmp" && (*name == "min" || *name == "max") && values.len() == 2 => {
                    let (first, syntax) = (values.remove(0), vec![&call.args[1]]);
                    let method =
                        Method { name: name.to_string(), ident: name, whole: None, turbofish: None, values, syntax };
                    self.scalar_method((&first, &call.args[0]), &method)
                }
                _ => refuse(path, "a GPU cannot call this function of std's: write out what it does"),
            };
        } else if let Some(path) = path.filter(|path| types::may_be_defined(path)) {
            return self.make_struct(path, (0_usize..).map(syn::Member::from).zip(values).collect());
        }
        let function = self.expecting(&call.func, None)?;
        let syntax = Vec::from_iter(&call.args);
        match function {
            Value::Function(path) => {
                let operands = values.iter().zip(syntax).map(|(value, tokens)| (value, tokens as &dyn ToTokens));
                self.call_function(path, &Vec::from_iter(operands), Some(whole), expected)
            }
            Value::Method(ty, ident) if !values.is_empty() => self.call_method(ty, ident, values, syntax),
            Value::Closure(closure) => self.call_closure(&closure, values, call),
            Value::Method(..) => refuse(call, "a GPU cannot call this function of std's: write out its value"),
            other => {
                let fix = "a parameter that is a closure has the type `impl Fn(..) -> ..`";
                refuse(&call.func, format_args!("cannot call {}: {fix}", self.describe(&other)))
            }
        }
    }

    /// Such as `f32::max`, with the receiver as its first argument.
    fn call_method(
        &mut self,
        ty: Type,
        ident: &'a syn::Ident,
        mut values: Vec<Value<'a>>,
        mut syntax: Vec<&'a Expr>,
    ) -> Flow<Value<'a>> {
        let (receiver, tokens) = (values.remove(0), syntax.remove(0));
        let method = Method { name: ident.to_string(), ident, whole: None, turbofish: None, values, syntax };
        self.associated_function(ty, (&receiver, tokens), &method)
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

    /// Calls argument `index` of a method on the values of one lane.
    pub(super) fn apply(&mut self, method: &Method<'a>, index: usize, values: Vec<Value<'a>>) -> Flow<Value<'a>> {
        let outer = std::mem::replace(&mut self.in_lane, true);
        let value = self.invoke(method, index, values);
        self.in_lane = outer;
        value
    }

    /// Calls argument `index` of a method.
    pub(super) fn invoke(&mut self, method: &Method<'a>, index: usize, values: Vec<Value<'a>>) -> Flow<Value<'a>> {
        let tokens = method.syntax[index];
        let value = match &method.values[index] {
            Value::Closure(closure) => self.call_closure(closure, values, tokens),
            Value::Function(path) => self.call_function(
                path,
                &Vec::from_iter(values.iter().map(|value| (value, tokens as &dyn ToTokens))),
                None,
                method.type_argument().filter(|_| method.name == "map").and_then(|ty| self.lane_type_of(ty)),
            ),
            Value::Method(ty, ident) => {
                let syntax = vec![tokens; values.len()];
                self.call_method(*ty, ident, values, syntax)
            }
            other => {
                refuse(tokens, format_args!("expected a closure or a `#[tile_fn]`, found {}", self.describe(other)))
            }
        };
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
        let caller = std::mem::replace(&mut self.inlined, closure.written_in.clone());
        // What a callee runs of its caller's code says nothing of how much of its own has run.
        let is_passed = caller.as_ref().map(Rc::as_ptr) != self.inlined.as_ref().map(Rc::as_ptr);
        let coverage = is_passed.then(|| std::mem::take(&mut self.coverage));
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
        let result = match &syntax.output {
            syn::ReturnType::Type(_, ty) => result.and_then(|result| Ok(self.annotated(result, ty, ty)?)),
            syn::ReturnType::Default if closure.is_stand_in => {
                result.and_then(|result| Ok(self.expect_lane(&result, tokens)?)).map(|ty| self.unknown_of(&ty))
            }
            syn::ReturnType::Default => result,
        };
        self.inlined = caller;
        if let Some(coverage) = coverage {
            self.coverage = coverage;
        }
        result
    }
}

fn is_of_std(path: &syn::Path) -> bool {
    path.segments.len() > 1 && ["std", "core", "Default"].iter().any(|name| path.segments[0].ident == name)
}

/// A `#[tile_fn]` may have that name too, but std's is found through its module or gives an array.
fn is_from_fn(path: &syn::Path, expected: Option<&LaneType>) -> bool {
    let is_of_array = path.segments.iter().nth_back(1).is_some_and(|module| module.ident == "array");
    types::last_name(path) == "from_fn" && (is_of_array || matches!(expected, Some(LaneType::Array(..))))
}
