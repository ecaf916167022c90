//! What the generic parameters of a `#[tile_fn]` are in one call.

use super::shape::Shape;
use super::signature::bound_of;
use super::value::Value;
use super::{Evaluator, Flow, Variable, refuse, types};
use quote::{ToTokens, format_ident};
use std::collections::BTreeMap;
use syn::visit_mut::{self, VisitMut};
use syn::{GenericArgument, GenericParam, Ident, ItemFn};
use tile_abi::{Axis, TypeRef};

pub struct Generics<'a> {
    declared: &'a syn::Generics,
    /// The caller's name for each dimension, and for each type that is a number's.
    names: BTreeMap<Ident, Ident>,
    constants: BTreeMap<&'a Ident, Value<'a>>,
}

impl<'a> Generics<'a> {
    pub fn new(declared: &'a syn::Generics) -> Self {
        Self { declared, names: BTreeMap::new(), constants: BTreeMap::new() }
    }

    fn type_param(&self, ty: &syn::Type) -> Option<&'a syn::TypeParam> {
        let name = types::plain_name(ty)?;
        self.declared.type_params().find(|param| param.ident == *name)
    }

    /// Whether one of the caller's dimensions stands for a parameter.
    pub fn has(&self, dim: &Ident) -> bool {
        self.names.values().any(|name| name == dim)
    }

    /// Tells this choice from others.
    pub fn describe(&self) -> String {
        String::from_iter(self.names.iter().map(|(param, name)| format!(" {param}={name}")))
    }

    pub fn apply_to(&self, item: &ItemFn) -> ItemFn {
        let mut instance = item.clone();
        Rename(&self.names).visit_item_fn_mut(&mut instance);
        instance
    }

    pub fn variables(self) -> Vec<Variable<'a>> {
        self.constants.into_iter().map(|(name, value)| Variable::new(name, Some(value), false)).collect()
    }

    /// Refuses a call that leaves a dimension or a length open, or gives two dimensions one name.
    pub fn check(&self, tokens: &dyn ToTokens) -> syn::Result<()> {
        let dims = self.declared.type_params().filter(|param| matches!(bound_of(param).as_str(), "Grid" | "Whole"));
        let dims = Vec::from_iter(dims.map(|param| &param.ident));
        let constants = self.declared.const_params().map(|param| &param.ident);
        let mut open = (dims.iter().copied().filter(|name| !self.names.contains_key(*name)))
            .chain(constants.filter(|name| !self.constants.contains_key(name)));
        if let Some(name) = open.next() {
            return refuse(
                tokens,
                format_args!("no argument says what `{name}` is: give it after the name, in `::<..>`"),
            );
        }
        for (index, second) in dims.iter().enumerate() {
            if let Some(first) = dims[..index].iter().find(|first| self.names[**first] == self.names[*second]) {
                let name = &self.names[*second];
                return refuse(
                    tokens,
                    format_args!("this function's `{first}` and `{second}` cannot both be `{name}`"),
                );
            }
        }
        Ok(())
    }
}

struct Rename<'n>(&'n BTreeMap<Ident, Ident>);

impl VisitMut for Rename<'_> {
    fn visit_type_path_mut(&mut self, ty: &mut syn::TypePath) {
        if let Some(first) = ty.path.segments.first_mut()
            && let Some(name) = self.0.get(&first.ident)
        {
            first.ident = name.clone();
        }
        visit_mut::visit_type_path_mut(self, ty);
    }
}

impl<'a> Evaluator<'a, '_> {
    /// Those after `::<`.
    pub(super) fn give_generics(&mut self, generics: &mut Generics<'a>, path: &'a syn::Path) -> Flow<()> {
        let given = types::path_arguments(path).filter(|argument| !matches!(argument, GenericArgument::Lifetime(_)));
        let declared = generics.declared.params.iter().filter(|param| !matches!(param, GenericParam::Lifetime(_)));
        for (param, argument) in declared.zip(given) {
            let name = types::as_type(argument).and_then(types::plain_name);
            match (param, argument, name) {
                (GenericParam::Type(param), GenericArgument::Type(ty), Some(name)) => {
                    if matches!(bound_of(param).as_str(), "Grid" | "Whole") {
                        self.signature.dim(ty)?;
                    } else if self.signature.dtype(ty).is_err() && self.scalar_type_of(ty).is_none() {
                        continue;
                    }
                    generics.names.insert(param.ident.clone(), name.clone());
                }
                (GenericParam::Const(param), ..) => {
                    let value = match (argument, name) {
                        (GenericArgument::Const(value), _) => self.expression(value)?,
                        (_, Some(name)) => self.named_constant(name)?,
                        _ => continue,
                    };
                    generics.constants.insert(&param.ident, self.annotated(value, &param.ty, argument)?);
                }
                _ => {}
            }
        }
        Ok(())
    }

    /// Learns what it can from one argument. For a tile, it gives the entries of its shape before those that `ty` has.
    pub(super) fn infer_generics(
        &self,
        generics: &mut Generics<'a>,
        ty: &'a syn::Type,
        value: &Value<'a>,
        tokens: &dyn ToTokens,
    ) -> syn::Result<Shape> {
        let (head, arguments) = types::head(ty);
        let (parts, shapes): (Vec<(&syn::Type, &Value)>, _) = match (types::ungrouped(ty), &arguments[..], value) {
            (syn::Type::Reference(shared), ..) => (vec![(&*shared.elem, value)], None),
            (syn::Type::Tuple(tuple), _, Value::Tuple(fields)) => (tuple.elems.iter().zip(fields).collect(), None),
            (syn::Type::Array(array), _, Value::Array(items)) => {
                let length = array.len.to_token_stream().to_string();
                if let Some(param) = generics.declared.const_params().find(|param| param.ident == length) {
                    generics.constants.insert(&param.ident, Value::index(items.len() as i128));
                }
                (items.iter().map(|item| (&*array.elem, item)).collect(), None)
            }
            (_, &[inner], Value::Option(_, Some(content))) => (vec![(inner, &**content)], None),
            (_, &[lane, shape], Value::Tile(lanes, own)) if head == "Tile" => {
                (vec![(lane, &**lanes)], Some((shape, &own[..])))
            }
            (_, &[lane, shape], Value::Windows(windows)) if head == "Windows" => {
                (vec![(lane, &windows.taps)], Some((shape, &windows.shape[..])))
            }
            (_, &[element, shape], &Value::Tensor(param)) => {
                let name = match self.tensor(param).1 {
                    TypeRef::Param(index) => Some(self.signature.types[index].name.clone()),
                    TypeRef::Fixed(dtype) => syn::parse_str(dtype.name()).ok(),
                };
                generics.names.extend(generics.type_param(element).map(|param| param.ident.clone()).zip(name));
                (Vec::new(), Some((shape, self.signature.axes(param))))
            }
            (_, &[shape], &Value::Window(param)) => (Vec::new(), Some((shape, self.signature.axes(param)))),
            _ if matches!(head.as_str(), "Tile" | "Windows" | "In" | "Out" | "InOut" | "Scatter" | "Window") => {
                self.refuse_tensor((value, tokens)).or_else(|stop| super::finished(Err(stop)))?;
                let fix = if head == "Tile" && value.is_scalar_code() { ": make one with `splat(..)`" } else { "" };
                return refuse(tokens, format_args!("expected a `{head}`, found {}{fix}", self.describe(value)));
            }
            (_, _, Value::Tile(lanes, _)) => (vec![(ty, &**lanes)], None),
            (_, _, &Value::Lane(id)) if let Some(param) = generics.type_param(ty) => {
                generics.names.entry(param.ident.clone()).or_insert(format_ident!("{}", self.graph[id].ty.name()));
                (Vec::new(), None)
            }
            _ => (Vec::new(), None),
        };
        for (part, value) in parts {
            if !self.infer_generics(generics, part, value, tokens)?.is_empty() {
                return refuse(
                    tokens,
                    "a tile inside another value must have just the shape that the function gives it",
                );
            }
        }
        let Some((declared, own)) = shapes else { return Ok(Shape::new()) };
        match self.match_shape(generics, declared, own) {
            Some(before) if before.is_empty() || head == "Tile" => Ok(before.to_vec()),
            _ => {
                let (declared, own) = (types::show_shape(declared), self.signature.show(own));
                let fix = if head == "Tile" {
                    ": rearrange it with `.to::<(..)>()`, so that its shape ends in that"
                } else {
                    ""
                };
                refuse(tokens, format_args!("the function takes shape `{declared}` here, but this has `{own}`{fix}"))
            }
        }
    }

    /// What comes before the end of `own` that fits `declared`.
    fn match_shape<'s>(&self, generics: &mut Generics, declared: &syn::Type, own: &'s [Axis]) -> Option<&'s [Axis]> {
        let syn::Type::Tuple(declared) = types::ungrouped(declared) else {
            return (types::rank(declared) == Some(own.len())).then_some(&[]);
        };
        let (before, end) = own.split_at(own.len().checked_sub(declared.elems.len())?);
        let fits = |(entry, axis): (&syn::Type, &Axis)| match (generics.type_param(entry), *axis) {
            (Some(param), Axis::Dim(dim)) => {
                let name = &self.signature.dims[dim].name;
                generics.names.entry(param.ident.clone()).or_insert_with(|| name.clone()) == name
            }
            (param, axis) => param.is_none() && types::head(entry).0 == format!("{axis:?}"),
        };
        declared.elems.iter().zip(end).all(fits).then_some(before)
    }
}
