//! Types as the author writes them.

use quote::ToTokens;

/// Looks through what `macro_rules!` wraps a type in.
pub fn ungrouped(ty: &syn::Type) -> &syn::Type {
    if let syn::Type::Group(group) = ty { ungrouped(&group.elem) } else { ty }
}

pub fn last_name(path: &syn::Path) -> String {
    path.segments.last().map(|segment| segment.ident.to_string()).unwrap_or_default()
}

/// Those after its last name.
pub fn path_arguments(path: &syn::Path) -> impl Iterator<Item = &syn::GenericArgument> {
    let arguments = match path.segments.last().map(|segment| &segment.arguments) {
        Some(syn::PathArguments::AngleBracketed(arguments)) => Some(&arguments.args),
        _ => None,
    };
    arguments.into_iter().flatten()
}

fn generic_arguments(ty: &syn::Type) -> Vec<&syn::GenericArgument> {
    if let syn::Type::Path(ty) = ungrouped(ty) { path_arguments(&ty.path).collect() } else { Vec::new() }
}

/// A type that is one name and no more.
pub fn plain_name(ty: &syn::Type) -> Option<&syn::Ident> {
    if let syn::Type::Path(syn::TypePath { qself: None, path, .. }) = ungrouped(ty) { path.get_ident() } else { None }
}

/// Whether a path can be that of an alias, or of a type that derives `TileValue`.
pub fn may_be_defined(path: &syn::Path) -> bool {
    let name = last_name(path);
    name.starts_with(char::is_uppercase)
        && !matches!(name.as_str(), "Nan" | "Border" | "One" | "Tap" | "Self")
        && path.segments.iter().all(|segment| segment.arguments.is_empty())
}

/// Whether values of a type exist only outside the code that runs once a lane.
pub fn holds_tiles(ty: &syn::Type) -> bool {
    match (ungrouped(ty), head(ty)) {
        (syn::Type::Tuple(tuple), _) => tuple.elems.iter().any(holds_tiles),
        (syn::Type::Array(syn::TypeArray { elem, .. }) | syn::Type::Reference(syn::TypeReference { elem, .. }), _) => {
            holds_tiles(elem)
        }
        (_, (name, arguments)) if name == "Option" => arguments.into_iter().any(holds_tiles),
        (_, (name, _)) => matches!(name.as_str(), "Tile" | "Windows" | "Window" | "Out" | "InOut" | "Scatter"),
    }
}

pub fn show_shape(ty: &syn::Type) -> String {
    ty.to_token_stream().to_string().replace(' ', "").replace(',', ", ").replace(", )", ",)")
}

pub fn as_type(argument: &syn::GenericArgument) -> Option<&syn::Type> {
    if let syn::GenericArgument::Type(ty) = argument { Some(ty) } else { None }
}

/// The last name of a path, which is empty for any other type, and the types that it is given.
pub fn head(ty: &syn::Type) -> (String, Vec<&syn::Type>) {
    let name = if let syn::Type::Path(path) = ungrouped(ty) { last_name(&path.path) } else { String::new() };
    (name, generic_arguments(ty).into_iter().filter_map(as_type).collect())
}

/// The `N` of `Rank<N>`.
pub fn rank(ty: &syn::Type) -> Option<usize> {
    match generic_arguments(ty)[..] {
        [syn::GenericArgument::Const(rank)] if head(ty).0 == "Rank" => rank.to_token_stream().to_string().parse().ok(),
        _ => None,
    }
}
