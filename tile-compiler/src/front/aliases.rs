//! Type aliases. The macro cannot see what one stands for, so it takes each for `f32`, and has rustc check that.

use super::definitions::Definitions;
use super::{lanes, structs, types};
use syn::visit_mut::{self, VisitMut};
use syn::{Expr, ItemFn, Path, Type};

/// The unknown names that stand where only a number's type can. The item stays as it is.
pub fn find_aliases(item: &mut ItemFn, is_kernel: bool, definitions: &Definitions) -> Vec<Path> {
    let generics = item.sig.generics.type_params().map(|param| param.ident.clone()).collect();
    let mut found = Find { generics, definitions, aliases: Vec::new() };
    for input in &item.sig.inputs {
        let syn::FnArg::Typed(input) = input else { continue };
        match types::head(&input.ty) {
            (role, arguments) if matches!(role.as_str(), "In" | "Out" | "InOut") => {
                arguments.into_iter().take(1).for_each(|element| found.note(element));
            }
            _ if is_kernel => found.note(&input.ty),
            _ => {}
        }
    }
    found.visit_block_mut(&mut item.block);
    found.aliases
}

/// Whether a path names an item of one of the aliases.
pub fn is_of_alias(path: &Path, aliases: &[Path]) -> bool {
    aliases.iter().any(|alias| rest_after(alias, path) == Some(1))
}

pub fn replace_aliases(item: &mut ItemFn, aliases: &[Path]) {
    Replace(aliases).visit_item_fn_mut(item);
}

/// For a message that the guess may be behind.
pub fn with_aliases_noted(error: syn::Error, aliases: &[Path]) -> syn::Error {
    let Some(name) = aliases.first().map(types::last_name) else { return error };
    let note = format!(
        "note: the macro took `{name}` for an alias of `f32`: write any other number's type itself, and derive `TileValue` for a struct or an enum"
    );
    super::with_note(&error, &note)
}

struct Find<'d> {
    generics: Vec<syn::Ident>,
    definitions: &'d Definitions,
    aliases: Vec<Path>,
}

impl Find<'_> {
    fn note(&mut self, ty: &Type) {
        match types::ungrouped(ty) {
            Type::Tuple(tuple) => tuple.elems.iter().for_each(|field| self.note(field)),
            Type::Array(array) => self.note(&array.elem),
            _ if let ("Option", [inner]) = (types::head(ty).0.as_str(), &types::head(ty).1[..]) => self.note(inner),
            Type::Path(syn::TypePath { qself: None, path, .. }) => self.note_path(path),
            _ => {}
        }
    }

    fn note_path(&mut self, path: &Path) {
        let is_new = !self.aliases.iter().any(|alias| rest_after(alias, path) == Some(0));
        let is_generic = self.generics.contains(&path.segments[0].ident);
        if is_new && !is_generic && types::may_be_defined(path) && self.definitions.find(None, path).is_none() {
            self.aliases.push(path.clone());
        }
    }
}

impl VisitMut for Find<'_> {
    fn visit_expr_mut(&mut self, expression: &mut Expr) {
        match expression {
            Expr::Cast(cast) => self.note(&cast.ty),
            Expr::MethodCall(call) if call.method == "cast" => {
                let arguments = call.turbofish.iter().flat_map(|turbofish| &turbofish.args);
                arguments.filter_map(types::as_type).for_each(|ty| self.note(ty));
            }
            Expr::Path(syn::ExprPath { path, .. })
                if let Some(owner) = structs::owner_of(path)
                    && lanes::names_after("max min from_bits").any(|method| method == types::last_name(path)) =>
            {
                self.note_path(&owner);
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
