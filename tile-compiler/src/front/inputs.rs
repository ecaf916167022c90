//! The author's parameters, as those of a descriptor. A struct or an array is one of those for each of its scalars.

use super::definitions::Key;
use super::narrow::Narrow;
use super::shape::{self, Shape};
use super::signature::{Kind, Param, Signature};
use super::structs::{Layout, discriminants};
use super::value::{Closure, Value};
use super::{Evaluator, Variable, refuse, types};
use crate::ir::{Id, Op, Type};
use quote::{ToTokens, format_ident};
use std::rc::Rc;
use syn::{Ident, Item};
use tile_abi::{Axis, DType, Role, Scalar, TypeRef, WindowSource};

/// The scalars in the parameters of a kernel, and in those of a function.
const MAX_UNIFORMS: usize = 256;
const MAX_ARGUMENTS: usize = 4096;
/// What a function's const parameter is taken for, while the function is checked alone.
pub const SOME_LENGTH: usize = 4;

pub struct Input {
    pub name: Ident,
    pub mutable: bool,
    pub form: Form,
}

/// How a value is made of parameters, which are given by position.
pub enum Form {
    Param(usize),
    Narrow(Narrow, usize),
    /// An `i64`, as two words.
    Wide([usize; 2]),
    /// A flag for each bit of the variant's position, so that each variant has its own pipeline.
    Enum {
        bits: Vec<usize>,
        discriminants: Vec<i32>,
    },
    Array(Vec<Form>),
    Tuple(Vec<Form>),
    Struct(Rc<Layout>, Vec<Form>),
    /// With a flag for `Some`.
    Option(usize, Box<Form>),
    /// Only a function has these five.
    Index(usize),
    /// An `impl Fn`. Its stand-in ignores its arguments, and gives the captured variable `name`.
    Closure {
        syntax: Box<syn::ExprClosure>,
        name: Ident,
        result: Box<Form>,
    },
    Tile(Box<Form>, Shape),
    Windows {
        taps: Box<Form>,
        tensor: usize,
        window: usize,
    },
    /// A type whose definition has not been needed, and which is taken for an alias of `f32`.
    Assumed(syn::Path, usize),
}

impl Signature {
    pub(super) fn add_param(&mut self, name: &Ident, kind: Kind) -> syn::Result<usize> {
        let most = if self.is_kernel { MAX_UNIFORMS } else { MAX_ARGUMENTS };
        if self.params.len() == most {
            return refuse(name, format_args!("these parameters are more than {most} numbers: pass a tensor"));
        }
        self.params.push(Param { name: name.clone(), kind });
        Ok(self.params.len() - 1)
    }

    pub(super) fn form_of(&mut self, ty: &syn::Type, name: &Ident) -> syn::Result<Form> {
        if let Some(kind) = self.kind_of(ty, name)? {
            return self.add_param(name, kind).map(Form::Param);
        }
        let (head, arguments) = types::head(ty);
        match (head.as_str(), &arguments[..]) {
            ("Option", [inner]) if self.is_kernel => self.optional_input(inner, name),
            _ if self.is_kernel => self.lane_form(ty, name, None),
            ("Option", [inner]) => {
                Ok(Form::Option(self.add_param(name, Kind::Flag)?, self.form_of(inner, name)?.into()))
            }
            ("Tile", [lane, shape]) => {
                Ok(Form::Tile(self.lane_form(lane, name, None)?.into(), self.tile_shape(shape)?))
            }
            ("Windows", [lane, shape]) => self.windows_form(lane, shape, name),
            ("usize", []) => self.add_param(name, Kind::Number(Type::U32)).map(Form::Index),
            _ => match types::ungrouped(ty) {
                syn::Type::Reference(shared) if shared.mutability.is_none() => self.form_of(&shared.elem, name),
                syn::Type::ImplTrait(bounds) => self.closure_form(bounds, name),
                syn::Type::Slice(_) => {
                    refuse(ty, "a kernel has no slices: take an array, whose length may be a const parameter")
                }
                _ => self.compound_form(ty, name, None, Self::form_within),
            },
        }
    }

    fn form_within(&mut self, ty: &syn::Type, name: &Ident, within: Option<Key>) -> syn::Result<Form> {
        if within.is_some() { self.lane_form(ty, name, within) } else { self.form_of(ty, name) }
    }

    fn closure_form(&mut self, ty: &syn::TypeImplTrait, name: &Ident) -> syn::Result<Form> {
        let signature = ty.bounds.iter().find_map(|bound| match bound {
            syn::TypeParamBound::Trait(bound) => bound.path.segments.last().filter(|last| last.ident == "Fn"),
            _ => None,
        });
        let Some(syn::PathArguments::Parenthesized(syn::ParenthesizedGenericArguments {
            inputs,
            output: syn::ReturnType::Type(_, result),
            ..
        })) = signature.map(|signature| &signature.arguments)
        else {
            return refuse(ty, "an `impl` parameter is a closure that gives a lane, as in `impl Fn(f32) -> f32`");
        };
        let (inputs, result) = (inputs.iter().map(|input| &input.ty), self.lane_form(result, name, None)?.into());
        Ok(Form::Closure { syntax: syn::parse_quote!(|#(_: #inputs),*| #name), name: name.clone(), result })
    }

    fn optional_input(&mut self, ty: &syn::Type, name: &Ident) -> syn::Result<Form> {
        match self.kind_of(ty, name)? {
            Some(Kind::Tensor { role: Role::In, dtype, axes }) if shape::is_tile_shape(&axes) => {
                let tensor = Form::Param(self.add_param(name, Kind::Tensor { role: Role::In, dtype, axes })?);
                let flag = format_ident!("has_{}", name, span = name.span());
                Ok(Form::Option(self.add_param(&flag, Kind::Flag)?, tensor.into()))
            }
            _ => refuse(ty, "an optional parameter is an `f32`, an `i32`, a `u32`, or an `In` with named axes"),
        }
    }

    fn windows_form(&mut self, lane: &syn::Type, shape: &syn::Type, name: &Ident) -> syn::Result<Form> {
        let (taps, axes) = (self.lane_form(lane, name, None)?, self.tile_shape(shape)?);
        if axes.is_empty() || axes.contains(&Axis::One) {
            return refuse(shape, "windows have a name for each axis");
        }
        let dtype = match taps {
            Form::Param(param) if let Kind::Number(ty) = self.params[param].kind => DType::from_name(ty.name()),
            _ => None,
        };
        let (dtype, free) = (TypeRef::Fixed(dtype.unwrap_or(DType::F32)), vec![Axis::Free; axes.len()]);
        let tensor = self.add_param(name, Kind::Tensor { role: Role::In, dtype, axes: free })?;
        Ok(Form::Windows { taps: taps.into(), tensor, window: self.add_param(name, Kind::Window(axes))? })
    }

    /// For a type that a lane can hold. Its names are those of the definition `within`, or else of the item at hand.
    pub(super) fn lane_form(&mut self, ty: &syn::Type, name: &Ident, within: Option<Key>) -> syn::Result<Form> {
        self.compound_form(ty, name, within, Self::lane_form)
    }

    /// The same, but `part` is for the parts of a tuple or an array.
    fn compound_form(
        &mut self,
        ty: &syn::Type,
        name: &Ident,
        within: Option<Key>,
        part: fn(&mut Self, &syn::Type, &Ident, Option<Key>) -> syn::Result<Form>,
    ) -> syn::Result<Form> {
        let parts = |this: &mut Self, types: Vec<&syn::Type>| -> syn::Result<Vec<_>> {
            let name_of = |index: usize| format_ident!("{}_{index}", name, span = name.span());
            types.into_iter().enumerate().map(|(index, ty)| part(this, ty, &name_of(index), within)).collect()
        };
        match types::ungrouped(ty) {
            syn::Type::Tuple(tuple) if (2..=4).contains(&tuple.elems.len()) => {
                parts(self, tuple.elems.iter().collect()).map(Form::Tuple)
            }
            syn::Type::Array(array) => {
                let length = self.length_of(&array.len)?;
                parts(self, vec![&*array.elem; length]).map(Form::Array)
            }
            syn::Type::Path(syn::TypePath { qself: None, path, .. }) => self.named_form(path, name, within),
            _ => self.refuse_type(ty),
        }
    }

    fn length_of(&self, length: &syn::Expr) -> syn::Result<usize> {
        let text = length.to_token_stream().to_string();
        match text.parse() {
            Ok(known) => super::limits::check_length(known, length),
            _ if !self.is_kernel && self.constants.iter().any(|param| param.ident == text) => Ok(SOME_LENGTH),
            _ => refuse(length, "the macro needs this length itself, and cannot see a constant: write the number"),
        }
    }

    fn named_form(&mut self, path: &syn::Path, name: &Ident, within: Option<Key>) -> syn::Result<Form> {
        let last = types::last_name(path);
        let generic = self.stand_in_for(path).filter(|_| within.is_none());
        let mut number = |ty| self.add_param(name, Kind::Number(ty));
        match generic.or(Type::from_name(&last)) {
            Some(Type::Bool) => return self.add_param(name, Kind::Flag).map(Form::Param),
            Some(Type::I64) => return Ok(Form::Wide([number(Type::U32)?, number(Type::U32)?])),
            Some(ty) => return number(ty).map(Form::Param),
            None if let Some(narrow) = Narrow::from_name(&last) => return Ok(Form::Narrow(narrow, number(Type::I32)?)),
            None if !types::may_be_defined(path) || self.is_generic(path) => return self.refuse_type(path),
            None => {}
        }
        let definitions = self.definitions.clone();
        match definitions.find(within, path).map(|definition| (definition.key, &definition.item)) {
            Some((key, Item::Struct(item))) => {
                let (layout, fields) = Layout::of_item(item);
                let field = |(field, (_, ty))| {
                    self.lane_form(ty, &format_ident!("{}_{field}", name, span = name.span()), Some(key))
                };
                let forms = layout.fields.iter().zip(fields).map(field).collect::<syn::Result<_>>()?;
                Ok(Form::Struct(layout, forms))
            }
            Some((_, Item::Enum(item))) => {
                let discriminants = discriminants(item)?;
                let bit = |bit: u32| self.add_param(&format_ident!("{}_{bit}", name, span = name.span()), Kind::Flag);
                let bits = (0..discriminants.len().next_power_of_two().ilog2()).map(bit).collect::<syn::Result<_>>()?;
                Ok(Form::Enum { bits, discriminants })
            }
            _ if self.is_kernel && definitions.has_asked_for(path) => self.refuse_type(path),
            _ => {
                if self.is_kernel {
                    definitions.want(path, false);
                }
                Ok(Form::Assumed(path.clone(), self.add_param(name, Kind::Number(Type::F32))?))
            }
        }
    }

    fn refuse_type<T>(&self, ty: impl ToTokens) -> syn::Result<T> {
        let values = "`f32`, `i32`, `u32`, `bool`, a type that derives `TileValue`, or an array or a tuple of those";
        match self.is_kernel {
            true => refuse(
                ty,
                format_args!("a GPU cannot take this type: a tensor is an `In` or an `Out`, and a value is {values}"),
            ),
            false => refuse(ty, format_args!("a GPU cannot hold this type: use {values}")),
        }
    }
}

impl<'a> Evaluator<'a, '_> {
    pub(super) fn input(&mut self, form: &'a Form) -> Value<'a> {
        let mut each = |forms: &'a [Form]| Vec::from_iter(forms.iter().map(|form| self.input(form)));
        match form {
            Form::Array(items) => Value::Array(each(items)),
            Form::Tuple(fields) => Value::Tuple(each(fields)),
            Form::Struct(layout, fields) => Value::Struct(layout.clone(), each(fields)),
            Form::Param(param) => self.parameter(*param),
            Form::Narrow(ty, param) => Value::Narrow(*ty, self.number_param(*param, Type::I32)),
            Form::Wide(params) => {
                let words = params.map(|param| self.number_param(param, Type::U32));
                Value::Lane(self.graph.join_words(&[Type::I64], |_, index| words[index])[0])
            }
            Form::Enum { bits, discriminants } => Value::Enum(self.chosen_variant(bits, discriminants)),
            Form::Option(flag, inner) => Value::Option(self.flag_param(*flag), Some(self.input(inner).into())),
            Form::Index(param) => {
                let index = self.number_param(*param, Type::U32);
                Value::index(0).with_node(index)
            }
            Form::Closure { syntax, name, result } => {
                let captured = vec![Variable::new(name, Some(self.input(result)), false)];
                Value::Closure(Rc::new(Closure { syntax, captured, written_in: None, is_stand_in: true }))
            }
            Form::Tile(lane, shape) => Value::Tile(self.input(lane).into(), shape.clone()),
            Form::Windows { taps, tensor, window } => {
                let mut value = self.open_windows(*tensor, WindowSource::Param(*window), self.signature.axes(*window));
                if let Value::Windows(windows) = &mut value {
                    windows.taps = self.input(taps);
                }
                value
            }
            Form::Assumed(path, param) => {
                let id = self.number_param(*param, Type::F32);
                self.assumed.push((id, path));
                Value::Lane(id)
            }
        }
    }

    fn chosen_variant(&mut self, bits: &[usize], discriminants: &[i32]) -> Id {
        let Some((&highest, lower)) = bits.split_last() else {
            return self.graph.constant(Type::I32, discriminants.first().map_or(0, |&only| only.into()));
        };
        let (clear, set) = discriminants.split_at(discriminants.len().min(1 << lower.len()));
        let [set, clear] = [set, clear].map(|half| self.chosen_variant(lower, half));
        let flag = self.flag_param(highest);
        self.graph.select(flag, set, clear)
    }

    fn number_param(&mut self, param: usize, ty: Type) -> Id {
        self.graph.add(Op::Uniform(Scalar::Param(param)), ty, &[])
    }

    fn flag_param(&mut self, param: usize) -> Id {
        self.graph.add(Op::Flag(param), Type::Bool, &[])
    }

    fn parameter(&mut self, param: usize) -> Value<'a> {
        match self.signature.params[param].kind {
            Kind::Tensor { .. } => Value::Tensor(param),
            Kind::Window(_) => Value::Window(param),
            Kind::Number(ty) => Value::Lane(self.number_param(param, ty)),
            Kind::Optional(ty) => {
                Value::Option(self.flag_param(param), Some(Box::new(Value::Lane(self.number_param(param, ty)))))
            }
            Kind::Flag => Value::Lane(self.flag_param(param)),
            Kind::Nan => Value::Nan(self.flag_param(param)),
        }
    }
}
