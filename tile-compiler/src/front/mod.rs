//! Checks a body and builds its IR, by running it on symbols. Types only flow forward. Closures and functions are
//! inlined, and both sides of a branch are run and then merged with selects.

mod aliases;
mod arrays;
mod attempts;
mod attributes;
mod batch;
mod calls;
mod carry;
mod conditions;
mod control;
mod coverage;
mod definitions;
mod dot;
mod elements;
mod expression;
mod function;
mod gather;
mod generics;
mod gradient;
mod inline;
mod inputs;
mod lane_type;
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
mod scatter;
mod shape;
mod signature;
mod spelling;
mod statement;
mod structs;
mod tensors;
mod tiles;
mod types;
mod value;
mod windows;

pub use aliases::{Alias, Replace, aliases_in_fields, aliases_in_signature, find_aliases, with_aliases_noted};
pub use attributes::check_attributes;
pub use carry::assigned_by;
pub use conditions::{configure, split_at_commas};
pub use definitions::{Definitions, Wanted, faulty, fingerprint, name_of, repeated};
pub use function::{check_function, is_on_tiles, parameters};
pub use gradient::{CUSTOM, CustomCall, Notes, STOP, backward_of, is_backward, note_backward};
pub use inputs::{Form, Input};
use lane_type::LaneType;
pub use limits::check_height;
pub use outside::Word;
pub use prepare::prepare;
pub use printing::is_printing;
pub use signature::{Generic, Kind, Param, Signature, open_type_params};
pub use structs::{Layout, check_value};

use crate::ir::{Dims, Graph, Id, Program, Store, Type};
use control::{Exits, Scope};
use proc_macro2::Span;
use std::collections::{HashMap, HashSet};
use std::fmt::Display;
use std::rc::Rc;
use tile_abi::{DType, Memory, Role};
use value::Value;

/// What a body needs from outside. The variants of a kernel share it.
#[derive(Clone, Default)]
pub struct Interface {
    pub windows: Vec<tile_abi::Window>,
    pub constants: Vec<Word>,
    /// What must change in the Rust copy of the body, by the address of the expression.
    pub rewrites: HashMap<*const syn::Expr, Rewrite>,
    /// The indices that are known only at run time, and so may be out of range.
    pub indices: HashSet<*const syn::Expr>,
    /// The names in patterns that were taken for new variables, by their addresses.
    pub bindings: HashSet<*const syn::PatIdent>,
    /// If the body is evaluated to be differentiated.
    pub gradient: Option<Notes>,
}

/// Shapes are written as the author would write them.
#[derive(Clone)]
pub enum Rewrite {
    /// Scalar arithmetic that could panic.
    Operator,
    /// A method that could panic, or that std lacks.
    Method,
    /// The `sum` or the `product` of some integers.
    Total(Type),
    /// A `swap` whose indices may be out of range.
    Swap,
    /// `as usize`, which gives 32 bits.
    Index,
    /// A path that was taken for the language's function of its last name, which rustc must check.
    BuiltIn,
    /// A call of a function of scalars, with whether each argument is a tile.
    ByLane(Vec<bool>),
    /// A call with batch dimensions: the shape of each argument that has some, without them, and those of the results.
    Batched { shapes: Vec<Option<String>>, results: Vec<String>, is_tuple: bool },
    /// A `dot` in a function, where rustc cannot tell dimensions apart, and the shape that it gives.
    Dot(String),
    /// A `gather` whose indices are not all `i32` tiles of one shape, and the shape of the result if that is a tile.
    Gather { rank: usize, shape: Option<String> },
    /// The same for a method of `Scatter`, with the shape of its lanes.
    Scatter { rank: usize, shape: String },
}

impl Rewrite {
    /// Whether rustc may refuse the expression as it is written.
    fn changes_types(&self) -> bool {
        matches!(
            self,
            Self::ByLane(_) | Self::Batched { .. } | Self::Dot(_) | Self::Gather { .. } | Self::Scatter { .. }
        )
    }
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

pub fn refuse<T, E: From<syn::Error>>(tokens: impl quote::ToTokens, message: impl Display) -> Result<T, E> {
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
    /// Each call of a method of a `Scatter`.
    scatters: Vec<Store>,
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
    inlined: Option<Rc<inline::Inlined>>,
    /// The dimensions that the tiles of an inlined function have beside those of their shapes.
    batch: Dims,
    /// The parameters of a function that were taken for `f32`, each with its type.
    assumed: Vec<(Id, &'a syn::Path)>,
}

impl<'a, 'b> Evaluator<'a, 'b> {
    fn new(
        signature: &'a Signature,
        types: &'b [Vec<DType>],
        interface: &'b mut Interface,
        choices: attempts::Choices,
    ) -> Self {
        let state = State { variables: Vec::new(), stored: vec![None; signature.params.len()] };
        let mut graph = Graph::default();
        graph.is_for_gradient = interface.gradient.is_some();
        let (conditions, exits, captured, in_lane, in_const, computed, spent) = Default::default();
        let (guesses, coverage, nest, kept, not_constant, needs_outside) = Default::default();
        Self {
            signature,
            types,
            interface,
            graph,
            state,
            scatters: Vec::new(),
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
            inlined: None,
            batch: Dims::default(),
            assumed: Vec::new(),
        }
    }

    /// Attributes the nodes that follow to a token's line. Those of a function belong to its call.
    fn at(&mut self, span: Span) {
        self.graph.line = match &mut self.interface.gradient {
            _ if self.inlined.is_some() => return,
            Some(Notes { spans, .. }) => {
                spans.push(span);
                spans.len()
            }
            None => span.start().line,
        };
    }

    /// Whether the CPU runs the syntax at hand as part of this item. A callee rewrites its own, and rustc evaluates a `const`.
    fn is_in_own_body(&self) -> bool {
        !self.in_const && self.inlined.is_none()
    }

    fn rewrite(&mut self, expression: &syn::Expr, rewrite: Rewrite) {
        if self.is_in_own_body() {
            self.interface.rewrites.insert(expression, rewrite);
        }
    }

    fn clamp_index(&mut self, index: &syn::Expr) {
        if self.is_in_own_body() {
            self.interface.indices.insert(index);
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
    signature.definitions.check_complete().map(|()| Program { graph, stores })
}

fn stores<'a>(evaluator: &mut Evaluator<'a, '_>, body: &'a syn::Block) -> syn::Result<Vec<Store>> {
    let signature = evaluator.signature;
    for syn::ConstParam { ident, ty, .. } in &signature.constants {
        let value = evaluator.annotated(Value::Outside(outside::Outside::new(ident, ident)), ty, ident)?;
        evaluator.state.variables.push(Variable::new(ident, Some(value), false));
    }
    for input in &signature.inputs {
        let value = Some(evaluator.input(&input.form));
        evaluator.state.variables.push(Variable::new(&input.name, value, input.mutable));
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
    let is_unused = |&(index, param): &(usize, &Param)| {
        matches!(param.kind, Kind::Tensor { role: Role::Scatter, .. })
            && evaluator.scatters.iter().all(|store| store.memory != Memory::Param(index))
    };
    if let Some((_, Param { name, .. })) = signature.params.iter().enumerate().find(is_unused) {
        return refuse(
            name,
            format_args!("`{name}` is never scattered to: call `{name}.add([i], values)`, `min` or `max`"),
        );
    }
    let store = |(param, stored): (usize, &Option<(Id, usize)>)| {
        let (value, line) = (*stored)?;
        Some(Store { memory: Memory::Param(param), dims: shape::dims(signature.axes(param)), value, line })
    };
    Ok(evaluator.state.stored.iter().enumerate().filter_map(store).chain(evaluator.scatters.iter().copied()).collect())
}
