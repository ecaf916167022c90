//! Type aliases. The macro cannot see what one stands for, so it takes each for `f32`, and has rustc check that.

use super::types;
use syn::visit_mut::{self, VisitMut};
use syn::{Expr, ItemFn, Path, Type};

/// The language's own types that start with a capital and take no arguments.
const OWN: &[&str] = &["Nan", "Border", "One", "Tap", "Self"];

/// The unknown names that stand where only a number's type can. The item stays as it is.
pub fn find_aliases(item: &mut ItemFn, is_kernel: bool) -> Vec<Path> {
    let generics = item.sig.generics.type_params().map(|param| param.ident.to_string());
    let mut found =
        Find { known: generics.chain(OWN.iter().map(|name| name.to_string())).collect(), aliases: Vec::new() };
    for input in &item.sig.inputs {
        let syn::FnArg::Typed(input) = input else { continue };
        match types::head(&input.ty) {
            (role, arguments) if matches!(role.as_str(), "In" | "Out" | "InOut") => {
                arguments.into_iter().take(1).for_each(|element| found.note(element));
            }
            _ if !is_kernel => found.note(&input.ty),
            _ => {}
        }
    }
    if let syn::ReturnType::Type(_, result) = &item.sig.output {
        found.note(result);
    }
    found.visit_block_mut(&mut item.block);
    found.aliases
}

pub fn replace_aliases(item: &mut ItemFn, aliases: &[Path]) {
    Replace(aliases).visit_item_fn_mut(item);
}

/// For a message that the guess may be behind.
pub fn with_aliases_noted(error: syn::Error, aliases: &[Path]) -> syn::Error {
    let Some(name) = aliases.first().map(types::last_name) else { return error };
    let note = format!(
        "note: the macro took `{name}` for an alias of `f32`: write any other number's type itself, and a tuple for a struct"
    );
    super::with_note(&error, &note)
}

struct Find {
    known: Vec<String>,
    aliases: Vec<Path>,
}

impl Find {
    fn note(&mut self, ty: &Type) {
        match types::ungrouped(ty) {
            Type::Tuple(tuple) => tuple.elems.iter().for_each(|field| self.note(field)),
            Type::Path(syn::TypePath { qself: None, path, .. }) => {
                let is_plain = |segment: &syn::PathSegment| {
                    segment.arguments.is_empty() && !self.known.iter().any(|name| segment.ident == name)
                };
                let is_new = !self.aliases.iter().any(|alias| rest_after(alias, path) == Some(0));
                if is_new
                    && types::last_name(path).starts_with(char::is_uppercase)
                    && path.segments.iter().all(is_plain)
                {
                    self.aliases.push(path.clone());
                }
            }
            _ => {}
        }
    }
}

impl VisitMut for Find {
    fn visit_expr_mut(&mut self, expression: &mut Expr) {
        match expression {
            Expr::Cast(cast) => self.note(&cast.ty),
            Expr::MethodCall(call) if call.method == "cast" => {
                let arguments = call.turbofish.iter().flat_map(|turbofish| &turbofish.args);
                arguments.filter_map(types::as_type).for_each(|ty| self.note(ty));
            }
            _ => {}
        }
        visit_mut::visit_expr_mut(self, expression);
    }
}

/// If `path` starts with `alias`, how many more segments it has.
fn rest_after(alias: &Path, path: &Path) -> Option<usize> {
    let is_start = alias.segments.iter().zip(&path.segments).all(|(own, other)| own.ident == other.ident);
    path.segments.len().checked_sub(alias.segments.len()).filter(|_| is_start)
}

struct Replace<'a>(&'a [Path]);

impl Replace<'_> {
    /// `rest` is 0 for a type, and 1 for an item of one, such as `Real::MAX`.
    fn replace(&self, path: &mut Path, rest: usize) {
        if self.0.iter().any(|alias| rest_after(alias, path) == Some(rest)) {
            let float = syn::Ident::new("f32", path.segments[0].ident.span());
            let item = path.segments.last().filter(|_| rest == 1).into_iter();
            *path = syn::parse_quote!(#float #(::#item)*);
        }
    }
}

impl VisitMut for Replace<'_> {
    fn visit_type_path_mut(&mut self, ty: &mut syn::TypePath) {
        if ty.qself.is_none() {
            self.replace(&mut ty.path, 0);
        }
        visit_mut::visit_type_path_mut(self, ty);
    }

    fn visit_expr_path_mut(&mut self, expression: &mut syn::ExprPath) {
        if expression.qself.is_none() {
            self.replace(&mut expression.path, 1);
        }
        visit_mut::visit_expr_path_mut(self, expression);
    }
}
