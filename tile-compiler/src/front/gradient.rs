//! What evaluation notes when a body is to be differentiated, and the functions that have a derivative of their own.

use super::function::{is_on_tiles, parameters};
use super::value::Value;
use super::{Evaluator, Flow, Stop, refuse, types, with_note};
use crate::ir::{Dims, Id, Op, Type};
use proc_macro2::{Span, TokenStream};
use quote::ToTokens;
use syn::parse::{ParseStream, Parser};
use syn::{ItemFn, Path};
use tile_abi::Memory;

/// These two name nodes that have the value of their first operand. The others tell a `CUSTOM` from any other, and give it its dimensions.
pub const STOP: &str = "stop_gradient";
pub const CUSTOM: &str = "custom_gradient";

#[derive(Clone, Default)]
pub struct Notes {
    /// A node's line is a position here, counted from 1.
    pub spans: Vec<Span>,
    pub calls: Vec<CustomCall>,
}

/// A call of a function that has a `backward`.
#[derive(Clone)]
pub struct CustomCall {
    /// Each float of its result, and what stands for the gradient of that.
    pub results: Vec<(Id, Id)>,
    pub arguments: Vec<CustomArgument>,
    pub is_on_tiles: bool,
}

/// One float among the arguments.
#[derive(Clone)]
pub struct CustomArgument {
    pub value: Id,
    /// With the dimensions of its tile. A function on tiles gives none for a scalar.
    pub gradient: Option<(Id, Dims)>,
}

/// Makes `backward = path` an attribute of the function, so that its bundle has it.
pub fn note_backward(attribute: TokenStream, item: &mut ItemFn) -> syn::Result<()> {
    if attribute.is_empty() {
        return Ok(());
    }
    let path = |input: ParseStream| match input.parse::<syn::Ident>()? {
        word if word == "backward" => input.parse::<syn::Token![=]>().and_then(|_| Path::parse_mod_style(input)),
        word => refuse(word, ""),
    };
    let Ok(path) = path.parse2(attribute.clone()) else {
        return refuse(attribute, "`#[tile_fn]` takes no arguments but `backward = path` and `crate = path`");
    };
    item.attrs.retain(|attribute| !is_backward(attribute));
    item.attrs.push(syn::parse_quote!(#[__tile_backward = #path]));
    Ok(())
}

pub fn is_backward(attribute: &syn::Attribute) -> bool {
    attribute.path().is_ident("__tile_backward")
}

pub fn backward_of(item: &ItemFn) -> Option<&Path> {
    let attribute = item.attrs.iter().find(|attribute| is_backward(attribute))?;
    let mut value = &attribute.meta.require_name_value().ok()?.value;
    while let syn::Expr::Group(group) = value {
        value = &group.expr;
    }
    if let syn::Expr::Path(value) = value { Some(&value.path) } else { None }
}

impl<'a> Evaluator<'a, '_> {
    /// The result of a function, with the gradients of its arguments noted if it has a `backward`. A function that is being
    /// checked evaluates that too, for its mistakes and its constants.
    pub(super) fn with_backward(
        &mut self,
        item: &'a ItemFn,
        arguments: Vec<Value<'a>>,
        result: Value<'a>,
    ) -> Flow<Value<'a>> {
        let is_wanted = self.graph.is_for_gradient || !self.signature.is_kernel;
        let Some(path) = backward_of(item).filter(|_| is_wanted) else { return Ok(result) };
        let (is_on_tiles, number) = (is_on_tiles(&item.sig), self.spent.unique());
        let (mut floats, mut everything) = (Vec::new(), Vec::new());
        for (value, parameter) in arguments.iter().zip(parameters(&item.sig)) {
            let Ok(scalars) = value.scalars(self.batch) else {
                let what = self.describe(value);
                return refuse(
                    parameter,
                    format_args!("a function with a `backward` takes lanes and tiles, not {what}"),
                );
            };
            everything.extend(scalars.iter().flat_map(|(scalar, _)| scalar.nodes()));
            let has_gradient = !is_on_tiles || types::holds_tiles(&parameter.ty);
            floats.extend(self.floats(value).into_iter().map(|(id, dims)| (id, has_gradient.then_some(dims))));
        }
        let scalars = result.scalars(self.batch).unwrap_or_default();
        let (mut marked, mut seeds, mut results) = (Vec::new(), Vec::new(), Vec::new());
        for (index, (scalar, dims)) in scalars.into_iter().enumerate() {
            let (value, seed) = match scalar {
                Value::Lane(id) if self.graph[id].ty == Type::F32 => {
                    let coordinates = dims.iter().map(|dim| self.graph.add(Op::Coordinate(dim), Type::I32, &[]));
                    let varies_with = if is_on_tiles { coordinates.collect() } else { everything.clone() };
                    let [call, index] = [number, index].map(|it| self.graph.constant(Type::I64, it as i64));
                    let marker = self.graph.named(CUSTOM, &[&[id, call, index], &varies_with[..]].concat());
                    let load = Op::Load(Memory::Temporary(self.spent.unique()), self.graph.dims(marker));
                    let seed = self.graph.add(load, Type::F32, &[]);
                    results.push((marker, seed));
                    (Value::Lane(marker), Value::Lane(seed))
                }
                other => (other.clone(), other),
            };
            marked.push(value);
            seeds.push(seed);
        }
        if results.is_empty() {
            return refuse(path, "only a function that gives floats can have a `backward`");
        }
        let [marked, seed] = [marked, seeds].map(|scalars| result.with_scalars(&mut scalars.into_iter()));
        let operands = arguments.iter().chain([&result, &seed]).map(|value| (value, path as &dyn ToTokens));
        let usage = "note: a `backward` takes the function's arguments, then its result, and then the gradient of that";
        let gradients = self.call_function(path, &Vec::from_iter(operands), None, None).map_err(|stop| match stop {
            Stop::Error(error) if self.inlined.is_none() => Stop::Error(with_note(&error, usage)),
            other => other,
        })?;
        self.signature.definitions.check_complete()?;

        let (gradients, mut noted) = (self.floats(&gradients), Vec::new());
        let mut given = gradients.iter();
        let fits = |own: Dims, given: Option<&(Id, Dims)>| given.filter(|(_, dims)| *dims == own).copied();
        for (value, dims) in floats {
            match dims.map(|dims| fits(dims, given.next())) {
                Some(None) => return refuse(path, GRADIENTS),
                gradient => noted.push(CustomArgument { value, gradient: gradient.flatten() }),
            }
        }
        if given.next().is_some() {
            return refuse(path, GRADIENTS);
        }
        let Some(notes) = &mut self.interface.gradient else { return Ok(result) };
        notes.calls.push(CustomCall { results, arguments: noted, is_on_tiles });
        Ok(marked)
    }

    fn floats(&self, value: &Value<'a>) -> Vec<(Id, Dims)> {
        let float = |(scalar, dims)| match scalar {
            Value::Lane(id) if self.graph[id].ty == Type::F32 => Some((id, dims)),
            _ => None,
        };
        value.scalars(self.batch).unwrap_or_default().into_iter().filter_map(float).collect()
    }
}

const GRADIENTS: &str = "this must give a gradient for each parameter that holds floats, of its type and in a tuple if there \
                         are several. For a function on tiles, those are only the tiles";
