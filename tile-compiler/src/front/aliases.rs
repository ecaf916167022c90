//! Type aliases. The macro cannot see what one stands for, so it guesses, and has rustc check that. It goes by the
//! alias's declaration if it finds one, and takes any other for `f32`.

mod declared;

use super::definitions::Definitions;
use super::{lanes, structs, types};
use syn::spanned::Spanned;
use syn::visit_mut::{self, VisitMut};
use syn::{Expr, Item, ItemFn, Path, Type};

pub struct Alias {
    pub path: Path,
    pub meaning: Type,
    is_declared: bool,
}

impl Alias {
    pub fn of_f32(path: &Path) -> Self {
        Self { path: path.clone(), meaning: syn::parse_quote_spanned!(path.span()=> f32), is_declared: false }
    }

    /// Whether a path that evaluation lacked is not to be asked for. A kernel loses nothing by asking for a type.
    pub fn explains(&self, path: &Path, is_kernel: bool) -> bool {
        rest_after(&self.path, path).is_some_and(|rest| rest == 1 || (rest == 0 && self.is_declared && !is_kernel))
    }
}

/// The names in a struct that are declared as aliases.
pub fn aliases_in_fields(item: &mut Item, definitions: &Definitions, root: &Path) -> Vec<Alias> {
    let mut found = Find { generics: Vec::new(), definitions, root, aliases: Vec::new() };
    found.visit_item_mut(item);
    found.aliases
}

/// Those in a function's signature.
pub fn aliases_in_signature(item: &mut ItemFn, definitions: &Definitions, root: &Path) -> Vec<Alias> {
    let mut found = Find { generics: generic_names(item), definitions, root, aliases: Vec::new() };
    found.visit_signature_mut(&mut item.sig);
    found.aliases
}

/// Those in its body, and the unknown names that stand where only a number's type can. The item stays as it is.
pub fn find_aliases(item: &mut ItemFn, is_kernel: bool, definitions: &Definitions, root: &Path) -> Vec<Alias> {
    let mut found = Find { generics: generic_names(item), definitions, root, aliases: Vec::new() };
    for input in &item.sig.inputs {
        let syn::FnArg::Typed(input) = input else { continue };
        match types::head(&input.ty) {
            (role, arguments) if matches!(role.as_str(), "In" | "Out" | "InOut" | "Scatter") => {
                arguments.into_iter().take(1).for_each(|element| found.note(element));
            }
            _ if is_kernel => found.note(&input.ty),
            _ => {}
        }
    }
    found.visit_block_mut(&mut item.block);
    found.aliases
}

fn generic_names(item: &ItemFn) -> Vec<syn::Ident> {
    let generics = &item.sig.generics;
    generics
        .type_params()
        .map(|it| it.ident.clone())
        .chain(generics.const_params().map(|it| it.ident.clone()))
        .collect()
}

/// For a message that a guess may be behind.
pub fn with_aliases_noted(error: syn::Error, aliases: &[Alias]) -> syn::Error {
    let Some(alias) = aliases.iter().find(|alias| !alias.is_declared) else { return error };
    let note = format!(
        "note: the macro found no `type {} = ..;` of numbers in this crate, and took it for `f32`: write the type itself, \
         or derive `TileValue` for a struct or an enum",
        types::last_name(&alias.path)
    );
    super::with_note(&error, &note)
}

struct Find<'d> {
    generics: Vec<syn::Ident>,
    definitions: &'d Definitions,
    root: &'d Path,
    aliases: Vec<Alias>,
}

impl Find<'_> {
    fn note(&mut self, ty: &Type) {
        match types::ungrouped(ty) {
            Type::Tuple(tuple) => tuple.elems.iter().for_each(|field| self.note(field)),
            Type::Array(array) => self.note(&array.elem),
            _ if let ("Option", [inner]) = (types::head(ty).0.as_str(), &types::head(ty).1[..]) => self.note(inner),
            Type::Path(syn::TypePath { qself: None, path, .. }) => self.note_path(path, true),
            _ => {}
        }
    }

    fn note_path(&mut self, path: &Path, is_number: bool) {
        let is_new = !self.aliases.iter().any(|alias| rest_after(&alias.path, path) == Some(0));
        let is_generic = self.generics.contains(&path.segments[0].ident);
        if is_new && !is_generic && types::may_be_defined(path) && self.definitions.find(None, path).is_none() {
            let name = path.segments.last().filter(|_| structs::owner_of(path).is_none());
            let meaning = name.and_then(|name| declared::meaning_of(&name.ident, self.root));
            let declared = meaning.map(|meaning| Alias { path: path.clone(), meaning, is_declared: true });
            self.aliases.extend(declared.or_else(|| is_number.then(|| Alias::of_f32(path))));
        }
    }
}

impl VisitMut for Find<'_> {
    fn visit_type_path_mut(&mut self, ty: &mut syn::TypePath) {
        if ty.qself.is_none() {
            self.note_path(&ty.path, false);
        }
        visit_mut::visit_type_path_mut(self, ty);
    }

    fn visit_expr_mut(&mut self, expression: &mut Expr) {
        match expression {
            Expr::Cast(cast) => self.note(&cast.ty),
            Expr::MethodCall(call) if call.method == "cast" => {
                let arguments = call.turbofish.iter().flat_map(|turbofish| &turbofish.args);
                arguments.filter_map(types::as_type).for_each(|ty| self.note(ty));
            }
            Expr::Path(syn::ExprPath { qself: None, path, .. }) if let Some(owner) = structs::owner_of(path) => {
                let is_number = lanes::names_after("max min from_bits").any(|method| method == types::last_name(path));
                self.note_path(&owner, is_number);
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

/// Puts their meanings in place of aliases.
pub struct Replace<'a>(pub &'a [Alias]);

impl Replace<'_> {
    /// `rest` is 0 for a type, and 1 for an item of one, such as `Real::MAX`. The meaning has the path's place.
    fn meaning(&self, path: &Path, rest: usize) -> Option<Type> {
        let mut meaning = self.0.iter().find(|alias| rest_after(&alias.path, path) == Some(rest))?.meaning.clone();
        if let Type::Path(number) = &mut meaning {
            number.path.segments.last_mut()?.ident.set_span(path.segments[0].ident.span());
        }
        Some(meaning)
    }
}

impl VisitMut for Replace<'_> {
    fn visit_type_mut(&mut self, ty: &mut Type) {
        match ty {
            Type::Path(syn::TypePath { qself: None, path, .. }) if let Some(meaning) = self.meaning(path, 0) => {
                *ty = meaning
            }
            _ => visit_mut::visit_type_mut(self, ty),
        }
    }

    fn visit_expr_path_mut(&mut self, expression: &mut syn::ExprPath) {
        if let (None, Some(Type::Path(number))) = (&expression.qself, self.meaning(&expression.path, 1)) {
            let item = expression.path.segments.last();
            expression.path = syn::parse_quote!(#number::#item);
        }
        visit_mut::visit_expr_path_mut(self, expression);
    }
}
