//! Structs and enums. A struct is its fields, whoever declared it, and rustc checks that those are right. An enum is its
//! discriminant, which takes its definition.

use super::definitions::{Definition, Definitions, Key, bare};
use super::value::Value;
use super::{Evaluator, Flow, Signature, refuse, types};
use crate::ir::{Id, Type};
use quote::ToTokens;
use std::rc::Rc;
use syn::ext::IdentExt;
use syn::{Item, Member, Path};

#[derive(PartialEq)]
pub struct Layout {
    pub name: String,
    /// In alphabetical order, since a literal may give them in any.
    pub fields: Vec<String>,
}

impl Layout {
    /// With what there is for each field, in its order.
    pub fn of<T>(name: String, mut fields: Vec<(Member, T)>) -> (Rc<Self>, Vec<T>) {
        fields.sort_by_cached_key(|(member, _)| field_name(member));
        let (fields, items) = fields.into_iter().map(|(member, item)| (field_name(&member), item)).unzip();
        (Rc::new(Self { name, fields }), items)
    }

    pub fn of_item(item: &syn::ItemStruct) -> (Rc<Self>, Vec<(Member, &syn::Type)>) {
        let fields =
            item.fields.members().zip(&item.fields).map(|(member, field)| (member.clone(), (member, &field.ty)));
        Self::of(item.ident.to_string(), fields.collect())
    }

    pub fn members(&self) -> impl Iterator<Item = Member> {
        self.fields.iter().map(|name| match name.parse::<usize>() {
            Ok(index) => index.into(),
            Err(_) => syn::Ident::new_raw(name, proc_macro2::Span::call_site()).into(),
        })
    }

    pub fn position(&self, member: &Member) -> syn::Result<usize> {
        let name = field_name(member);
        let missing = || super::error(member, format_args!("`{}` has no field `{name}`", self.name));
        self.fields.iter().position(|field| *field == name).ok_or_else(missing)
    }
}

fn field_name(member: &Member) -> String {
    match member {
        Member::Named(name) => name.unraw().to_string(),
        Member::Unnamed(field) => field.index.to_string(),
    }
}

/// Those of its variants, in their order.
pub fn discriminants(item: &syn::ItemEnum) -> syn::Result<Vec<i32>> {
    let mut numbers = Vec::new();
    for variant in &item.variants {
        if !matches!(variant.fields, syn::Fields::Unit) {
            return refuse(&variant.fields, "a variant cannot hold fields: put them in a struct, beside the enum");
        }
        let number = match &variant.discriminant {
            Some((_, value)) => value.to_token_stream().to_string().replace([' ', '_'], "").parse().ok(),
            None => numbers.last().map_or(Some(0), |last: &i32| last.checked_add(1)),
        };
        let Some(number) = number else {
            return refuse(variant, "write this variant's discriminant as a decimal number that fits an `i32`");
        };
        numbers.push(number);
    }
    Ok(numbers)
}

/// For `#[derive(TileValue)]`: such a type is one that a kernel can take.
pub fn check_value(item: &Item, definitions: &Rc<Definitions>) -> syn::Result<()> {
    match item {
        Item::Struct(syn::ItemStruct { generics, .. }) | Item::Enum(syn::ItemEnum { generics, .. })
            if !generics.params.is_empty() =>
        {
            refuse(generics, "a `TileValue` cannot be generic: write the types of its fields")
        }
        Item::Struct(syn::ItemStruct { ident, fields, .. }) => {
            let mut signature = Signature::new(&syn::parse_quote!(fn #ident() {}), true, definitions)?;
            fields.iter().try_for_each(|field| signature.lane_form(&field.ty, ident, None).map(drop))?;
            definitions.check_complete()
        }
        Item::Enum(item) if !item.variants.is_empty() => discriminants(item).map(drop),
        _ => refuse(quote::quote!(TileValue), "a `TileValue` is a struct, or an enum with at least one variant"),
    }
}

impl<'a> Evaluator<'a, '_> {
    /// The definition of a type. A kernel loses nothing by asking for one that is not there, but a function gets rustc's
    /// error, so it asks only where it `must_have` one.
    pub(super) fn type_definition(&self, path: &Path, must_have: bool) -> Option<&'a Definition> {
        let definitions = &self.signature.definitions;
        if self.inlined.is_none() && (must_have || self.signature.is_kernel) && !self.signature.is_generic(path) {
            definitions.want(path, false);
        }
        definitions.find(self.inlined_key(), path).filter(|found| !matches!(found.item, Item::Fn(_)))
    }

    /// For a value that is used as a struct or an enum and is none. It may stand for a function's parameter that is.
    pub(super) fn question_aliases(&self, value: &Value) {
        let nodes = self.graph.reachable(&value.nodes(), false);
        let is_source = |(id, _): &&(Id, &Path)| nodes.contains(id);
        let any_is_source = self.assumed.iter().any(|assumed| is_source(&assumed));
        for (_, path) in self.assumed.iter().filter(|assumed| !any_is_source || is_source(assumed)) {
            self.signature.definitions.want(path, false);
        }
    }

    pub(super) fn struct_literal(&mut self, syntax: &'a syn::ExprStruct) -> Flow<Value<'a>> {
        let values = self.each(syntax.fields.iter().map(|field| &field.expr))?;
        let fields = Vec::from_iter(syntax.fields.iter().map(|field| field.member.clone()).zip(values));
        let Some(rest) = &syntax.rest else { return self.make_struct(&syntax.path, fields) };
        let base = self.expression(rest)?;
        let Value::Struct(layout, mut values) = self.of_named_type(base.clone(), &syntax.path, true, rest)? else {
            self.question_aliases(&base);
            return refuse(
                rest,
                "the macro cannot see this value's fields: name each, or derive `TileValue` for its type",
            );
        };
        for (member, value) in fields {
            let index = layout.position(&member)?;
            values[index] = self.retyped(&value, &values[index], &member)?;
        }
        Ok(Value::Struct(layout, values))
    }

    pub(super) fn make_struct(&mut self, path: &Path, fields: Vec<(Member, Value<'a>)>) -> Flow<Value<'a>> {
        let (layout, values) = Layout::of(self.struct_name(path), fields);
        Ok(self.of_named_type(Value::Struct(layout, values), path, false, path)?)
    }

    /// Its own, where an import has renamed it and the macro can tell.
    fn struct_name(&self, path: &Path) -> String {
        match self.type_definition(path, false).map(|definition| &definition.item) {
            Some(Item::Struct(item)) => item.ident.to_string(),
            _ => types::last_name(path),
        }
    }

    /// Refuses the pattern of another struct, which can only be another variant of an enum.
    pub(super) fn check_struct_name(&self, path: &Path, layout: &Layout) -> syn::Result<()> {
        if self.struct_name(path) == layout.name {
            return Ok(());
        }
        refuse(path, format_args!("this value is a `{}`: an enum's variants cannot hold fields here", layout.name))
    }

    /// Gives the fields of a value their types, if `path` has a definition.
    pub(super) fn of_named_type(
        &mut self,
        value: Value<'a>,
        path: &Path,
        must_have: bool,
        tokens: &dyn ToTokens,
    ) -> syn::Result<Value<'a>> {
        let definition = self.type_definition(path, must_have && matches!(value, Value::Outside(_)));
        self.of_defined_type(value, definition, tokens)
    }

    fn of_defined_type(
        &mut self,
        value: Value<'a>,
        definition: Option<&'a Definition>,
        tokens: &dyn ToTokens,
    ) -> syn::Result<Value<'a>> {
        let (key, item) = match (definition.map(|definition| (definition.key, &definition.item)), &value) {
            (Some((_, Item::Enum(_))), _) => return self.discriminant(&value, tokens).map(Value::Enum),
            (Some((key, Item::Struct(item))), _) => (key, item),
            _ => {
                value.doubt_literals();
                return Ok(value);
            }
        };
        let (layout, fields) = Layout::of_item(item);
        let values = match value {
            Value::Struct(own, values) if own.fields == layout.fields => values,
            Value::Outside(whole) => fields.iter().map(|(member, _)| whole.field(member)).collect(),
            other => {
                self.question_aliases(&other);
                let (name, names, found) = (&layout.name, layout.fields.join("`, `"), self.describe(&other));
                return refuse(tokens, format_args!("expected a `{name}`, with the fields `{names}`, found {found}"));
            }
        };
        let typed = values.into_iter().zip(fields).map(|(value, (_, ty))| self.of_field_type(value, ty, key, tokens));
        Ok(Value::Struct(layout, typed.collect::<syn::Result<_>>()?))
    }

    /// The names in a field's type are those of its struct's definition.
    fn of_field_type(
        &mut self,
        value: Value<'a>,
        ty: &syn::Type,
        owner: Key,
        tokens: &dyn ToTokens,
    ) -> syn::Result<Value<'a>> {
        self.inside(owner, None, |this| this.annotated(value, ty, tokens))
    }

    /// `Kind::Variant`, if that is what a path is.
    pub(super) fn variant(&mut self, path: &Path) -> syn::Result<Option<Value<'a>>> {
        let (Some(owner), name) = (owner_of(path), types::last_name(path)) else { return Ok(None) };
        // A constant's name has no small letters, and a function's parameter shows that its type has a definition.
        let is_variant = name.contains(char::is_lowercase);
        let is_of_parameter = self.assumed.iter().any(|(_, ty)| types::last_name(ty) == types::last_name(&owner));
        let must_have = is_variant || (is_of_parameter && super::paths::float_constant(&name).is_none());
        match self.type_definition(&owner, must_have).map(|definition| &definition.item) {
            Some(Item::Enum(item)) if let Some(index) = item.variants.iter().position(|it| it.ident == name) => {
                Ok(Some(Value::Enum(self.graph.constant(Type::I32, discriminants(item)?[index].into()))))
            }
            None if is_variant => {
                let owner = types::last_name(&owner);
                refuse(
                    path,
                    format_args!("the macro cannot see the variants of `{owner}`: give it `#[derive(TileValue)]`"),
                )
            }
            _ => Ok(None),
        }
    }

    pub(super) fn discriminant(&mut self, value: &Value, tokens: &dyn ToTokens) -> syn::Result<Id> {
        match value {
            Value::Enum(id) => Ok(*id),
            Value::Outside(outside) => self.scalar_of_type(&outside.converted("i32"), Type::I32, tokens),
            _ => {
                self.question_aliases(value);
                refuse(tokens, format_args!("expected a variant of an enum, found {}", self.describe(value)))
            }
        }
    }

    /// The discriminants of two values, if either is a variant.
    pub(super) fn enum_pair(&mut self, a: &Value, b: &Value, tokens: &dyn ToTokens) -> syn::Result<Option<[Id; 2]>> {
        if !matches!((a, b), (Value::Enum(_), _) | (_, Value::Enum(_))) {
            return Ok(None);
        }
        Ok(Some([self.discriminant(a, tokens)?, self.discriminant(b, tokens)?]))
    }
}

/// All of a path but its last name, if that looks like a type.
pub fn owner_of(path: &Path) -> Option<Path> {
    let mut owner = bare(path);
    owner.segments = owner.segments.iter().take(path.segments.len() - 1).cloned().collect();
    types::last_name(&owner).starts_with(char::is_uppercase).then_some(owner)
}
