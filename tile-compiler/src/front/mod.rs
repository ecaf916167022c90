//! Checks a body and builds its IR, by running it on symbols. Types only flow forward. Closures are
//! inlined, and both sides of a branch are run and then merged with selects.

mod aliases;
mod attempts;
mod attributes;
mod calls;
mod carry;
mod conditions;
mod control;
mod coverage;
mod dot;
mod elements;
mod expression;
mod gather;
mod lanes;
mod limits;
mod literal;
mod loops;
mod methods;
mod narrow;
mod operators;
mod outside;
mod paths;
mod pattern;
mod prepare;
mod printing;
mod range;
mod shape;
mod signature;
mod spelling;
mod statement;
mod tensors;
mod tiles;
mod types;
mod value;
mod windows;

pub use aliases::{find_aliases, replace_aliases, with_aliases_noted};
pub use attributes::check_attributes;
pub use carry::assigned_by;
pub use conditions::{configure, split_at_commas};
pub use limits::check_height;
pub use outside::Word;
pub use prepare::prepare;
pub use printing::is_printing;
pub use signature::{Generic, Kind, Param, Signature};
pub use types::LaneType;

use crate::ir::{Function, Graph, Id, Op, Program, Store, Type};
use control::{Exits, Scope};
use proc_macro2::Span;
use std::collections::{HashMap, HashSet};
use std::fmt::Display;
use syn::spanned::Spanned;
use tile_abi::{DType, Memory, Role, Scalar};
use value::Value;

/// What a body needs from outside. The variants of a kernel share it.
#[derive(Clone, Default)]
pub struct Interface {
    pub windows: Vec<tile_abi::Window>,
    pub functions: Vec<Callee>,
    pub constants: Vec<Word>,
    /// What must change in the Rust copy of the body, by the address of the expression.
    pub rewrites: HashMap<*const syn::Expr, Rewrite>,
    /// Which of the functions each path in the body names, by its address.
    pub calls: HashMap<*const syn::Path, usize>,
    /// The names in patterns that were taken for new variables, by their addresses.
    pub bindings: HashSet<*const syn::PatIdent>,
}

/// A `#[tile_fn]`, with the types that its use implies. Tuples are flattened.
#[derive(Clone)]
pub struct Callee {
    pub path: syn::Path,
    pub arguments: Vec<Type>,
    pub result_words: usize,
}

#[derive(Clone)]
pub enum Rewrite {
    /// Scalar arithmetic that could panic, or a method that std lacks.
    Wrapping,
    /// A call, whose result rustc must check to be of the type that was assumed.
    Call(LaneType),
    /// The same for a function that is given to `map`.
    Mapper(LaneType),
    /// A path that was taken for the language's function of its last name, which rustc must check.
    BuiltIn,
}

/// Why evaluation did not reach the end of an expression.
enum Stop {
    Error(syn::Error),
    /// `return`, `break` or `continue` took it elsewhere.
    Left,
}

impl From<syn::Error> for Stop {
    fn from(error: syn::Error) -> Self {
        Self::Error(error)
    }
}

type Flow<T> = Result<T, Stop>;

fn error(tokens: impl quote::ToTokens, message: impl Display) -> syn::Error {
    syn::Error::new_spanned(tokens, message)
}

fn with_note(error: &syn::Error, note: &str) -> syn::Error {
    // These tokens have the error's own first and last spans.
    syn::Error::new_spanned(error.to_compile_error(), format_args!("{error}\n{note}"))
}

fn refuse<T, E: From<syn::Error>>(tokens: impl quote::ToTokens, message: impl Display) -> Result<T, E> {
    Err(error(tokens, message).into())
}

#[derive(Clone)]
struct Variable<'a> {
    name: &'a syn::Ident,
    /// `None` until `let x;` is given a value.
    value: Option<Value<'a>>,
    mutable: bool,
    /// For a `const`: its item, and how many of the variables that can see.
    constant: Option<(&'a syn::ItemConst, usize)>,
}

impl<'a> Variable<'a> {
    fn new(name: &'a syn::Ident, value: Option<Value<'a>>, mutable: bool) -> Self {
        Self { name, value, mutable, constant: None }
    }
}

/// What differs between the branches of an `if`.
#[derive(Clone, Default)]
struct State<'a> {
    /// Later ones shadow earlier ones.
    variables: Vec<Variable<'a>>,
    /// For each parameter, what has been stored to it and on which line.
    stored: Vec<Option<(Id, usize)>>,
}

struct Evaluator<'a, 'b> {
    signature: &'a Signature,
    /// The element types that each type parameter may be in this variant. They have one lane type.
    types: &'b [Vec<DType>],
    interface: &'b mut Interface,
    graph: Graph,
    state: State<'a>,
    /// The conditions of the branches that evaluation is in.
    conditions: Vec<Id>,
    exits: Vec<Exits<'a>>,
    /// How many of the variables the current closure has captured.
    captured: usize,
    /// Whether this code runs once a lane, where there are only scalars.
    in_lane: bool,
    /// Whether rustc computes this code, so that it must stay as it is.
    in_const: bool,
    /// The results of arithmetic on literals, each with its operator.
    computed: Vec<(literal::Literal, Span)>,
    guesses: Vec<literal::Guess>,
    coverage: coverage::Coverage,
    choices: attempts::Choices,
    nest: loops::Nest,
    /// The loops that were not unrolled.
    kept: Vec<loops::Kept>,
    /// What had to be constant and was not, if that ended the evaluation.
    not_constant: Vec<Id>,
    /// Whether that is a constant from outside.
    needs_outside: bool,
    spent: limits::Spent,
}

impl<'a, 'b> Evaluator<'a, 'b> {
    fn new(
        signature: &'a Signature,
        types: &'b [Vec<DType>],
        interface: &'b mut Interface,
        choices: attempts::Choices,
    ) -> Self {
        let state = State { variables: Vec::new(), stored: vec![None; signature.params.len()] };
        let (graph, conditions, exits, captured, in_lane, in_const, computed, spent) = Default::default();
        let (guesses, coverage, nest, kept, not_constant, needs_outside) = Default::default();
        Self {
            signature,
            types,
            interface,
            graph,
            state,
            conditions,
            exits,
            captured,
            in_lane,
            in_const,
            computed,
            guesses,
            coverage,
            choices,
            nest,
            kept,
            not_constant,
            needs_outside,
            spent,
        }
    }

    /// Attributes the nodes that follow to a token's line.
    fn at(&mut self, span: Span) {
        self.graph.line = span.start().line;
    }

    fn rewrite(&mut self, expression: &syn::Expr, rewrite: Rewrite) {
        if !self.in_const {
            self.interface.rewrites.insert(expression, rewrite);
        }
    }

    fn parameter(&mut self, param: usize) -> Value<'a> {
        let number = |graph: &mut Graph, ty| Value::Lane(graph.add(Op::Uniform(Scalar::Param(param)), ty, &[]));
        let flag = |graph: &mut Graph| graph.add(Op::Flag(param), Type::Bool, &[]);
        match self.signature.params[param].kind {
            Kind::Tensor { .. } => Value::Tensor(param),
            Kind::Window(_) => Value::Window(param),
            Kind::Number(ty) => number(&mut self.graph, ty),
            Kind::Optional(ty) => Value::Option(flag(&mut self.graph), Some(Box::new(number(&mut self.graph, ty)))),
            Kind::Flag => Value::Lane(flag(&mut self.graph)),
            Kind::Nan => Value::Nan(flag(&mut self.graph)),
        }
    }

    /// The first output that has not been stored yet.
    fn unstored(&self) -> Option<&'a syn::Ident> {
        let is_missing = |(param, stored): &(&signature::Param, &Option<_>)| {
            matches!(param.kind, Kind::Tensor { role: Role::Out | Role::InOut, .. }) && stored.is_none()
        };
        self.signature.params.iter().zip(&self.state.stored).find(is_missing).map(|(param, _)| &param.name)
    }
}

fn finished<T>(flow: Flow<T>) -> syn::Result<T> {
    flow.map_err(|stop| match stop {
        Stop::Error(error) => error,
        Stop::Left => {
            syn::Error::new(Span::call_site(), "control leaves this function in a way that tile cannot follow")
        }
    })
}

/// The program for one choice of types. A mistake that only some choices make says which this is.
pub fn evaluate_kernel(
    signature: &Signature,
    types: &[Vec<DType>],
    body: &syn::Block,
    interface: &mut Interface,
) -> syn::Result<Program> {
    evaluate_variant(signature, types, body, interface).map_err(|error| {
        let place = |error: &syn::Error| (error.span().start(), error.span().end());
        let fails_there = |types: &Vec<_>| {
            let other = evaluate_variant(signature, types, body, &mut Interface::default());
            other.is_err_and(|other| place(&other) == place(&error))
        };
        if signature.variants().iter().all(fails_there) {
            return error;
        }
        let choices =
            signature.types.iter().zip(types).map(|(param, types)| format!("`{}` is `{}`", param.name, types[0]));
        let (choices, name) = (Vec::from_iter(choices).join(" and "), &signature.types[0].name);
        let note = format!(
            "note: that is where {choices}; to suit every listed type, convert a tile with `.cast::<f32>()`, \
             or make a constant with `splat(2).cast::<{name}>()`"
        );
        with_note(&error, &note)
    })
}

fn evaluate_variant(
    signature: &Signature,
    types: &[Vec<DType>],
    body: &syn::Block,
    interface: &mut Interface,
) -> syn::Result<Program> {
    let (graph, stores) = attempts::evaluate(signature, types, interface, body, |evaluator| stores(evaluator, body))?;
    Ok(Program { graph, stores })
}

fn stores<'a>(evaluator: &mut Evaluator<'a, '_>, body: &'a syn::Block) -> syn::Result<Vec<Store>> {
    let signature = evaluator.signature;
    for syn::ConstParam { ident, ty, .. } in &signature.constants {
        let value = evaluator.annotated(Value::Outside(outside::Outside::new(ident, ident)), ty, ident)?;
        evaluator.state.variables.push(Variable::new(ident, Some(value), false));
    }
    for (index, param) in signature.params.iter().enumerate() {
        let value = Some(evaluator.parameter(index));
        evaluator.state.variables.push(Variable::new(&param.name, value, param.mutable));
    }
    finished(evaluator.scope(Scope::Kernel, body.brace_token.span.close(), |evaluator| {
        let result = evaluator.block(body)?;
        if let (Some(last), false) = (body.stmts.last(), result.is_unit()) {
            return refuse(last, "a kernel returns nothing: `store` this value to an output");
        }
        match evaluator.unstored() {
            Some(name) => refuse(name, format_args!("`{name}` is never stored: call `{name}.store(..)` once")),
            None => Ok(result),
        }
    }))?;
    let store = |(param, stored): (usize, &Option<(Id, usize)>)| {
        let (value, line) = (*stored)?;
        Some(Store { memory: Memory::Param(param), dims: shape::dims(signature.axes(param)), value, line })
    };
    Ok(evaluator.state.stored.iter().enumerate().filter_map(store).collect())
}

pub fn evaluate_function(item: &syn::ItemFn, interface: &mut Interface) -> syn::Result<Function> {
    signature::check_plain_function(&item.sig)?;
    if let Some(generic) = item.sig.generics.params.first() {
        return refuse(generic, "a `#[tile_fn]` cannot be generic: write it for `f32`, which every float loads as");
    }
    let syn::ReturnType::Type(_, result) = &item.sig.output else {
        return refuse(&item.sig.ident, "a `#[tile_fn]` has no effects, so it must return a value");
    };
    let signature = Signature::of_function(item.sig.ident.clone());
    let (mut graph, [arguments, results]) =
        attempts::evaluate(&signature, &[], interface, &item.block, |evaluator| call(evaluator, item, result))?;
    let result_words = graph.split_into_words(&results);
    Ok(Function { graph, arguments, result_words })
}

/// The scalars of a `#[tile_fn]`'s arguments, and those of its result.
fn call<'a>(evaluator: &mut Evaluator<'a, '_>, item: &'a syn::ItemFn, result: &syn::Type) -> syn::Result<[Vec<Id>; 2]> {
    evaluator.in_lane = true;
    let lane_type = |evaluator: &Evaluator, ty: &syn::Type| {
        let message = "a `#[tile_fn]` takes and returns `f32`, `i32`, `u32`, `i64`, `bool` and tuples of them; \
                       apply it to a tile with `map`";
        evaluator.lane_type_of(ty).ok_or_else(|| error(ty, message))
    };
    let mut arguments = Vec::new();
    for input in &item.sig.inputs {
        let syn::FnArg::Typed(input) = input else { return refuse(input, "a `#[tile_fn]` cannot take `self`") };
        let ty = lane_type(evaluator, &input.ty)?;
        let first = arguments.len();
        let argument = |(index, ty)| evaluator.graph.add(Op::Argument(first + index), ty, &[]);
        arguments.extend(ty.scalars().into_iter().enumerate().map(argument));
        finished(evaluator.bind(&input.pat, ty.assemble(&arguments[first..])))?;
    }
    let result_type = lane_type(evaluator, result)?;
    let body = |evaluator: &mut Evaluator<'a, '_>| evaluator.block_expecting(&item.block, Some(result_type.clone()));
    let value = finished(evaluator.scope(Scope::Function, result.span(), body))?;
    Ok([arguments, evaluator.scalars_of_type(&value, &result_type, result)?])
}
