//! The macros that carry [bundles](crate::front::Definitions), and the calls of them.
//!
//! Each takes the path of the next macro to call, in brackets, and hands on the rest of its input with its own bundle
//! added. A type's has the type's name. A function's is `source`, in a module of the function's name: as a macro,
//! that name could be one of std's, such as `line`.

use crate::front::{Wanted, name_of};
use proc_macro2::{Ident, Span, TokenStream};
use quote::{ToTokens, format_ident, quote, quote_spanned};
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::{Path, Visibility};
use tile_abi::fingerprint;

/// The most macros in one chain. Each expands inside the last, and rustc allows 128 levels.
const LONGEST_CHAIN: usize = 8;

/// A bundle with its key.
pub type Bundle = (u64, TokenStream);

/// The macro, and its name.
pub fn carrier((key, bundle): Bundle, visibility: &Visibility) -> (TokenStream, Ident) {
    let name = format_ident!("__tile_{key:016x}");
    let export = matches!(visibility, Visibility::Public(_)).then(|| quote!(#[macro_export]));
    let carrier = quote! {
        #[doc(hidden)]
        #[allow(non_local_definitions)]
        #export
        macro_rules! #name {
            ([$($next:tt)*] $($rest:tt)*) => { $($next)*! { $($rest)* { #bundle } } };
        }
    };
    (carrier, name)
}

/// Calls the macro `last` with `call` and the bundle of each path.
fn fetch(wanted: &[Wanted], last: &TokenStream, call: &dyn ToTokens, root: &Path) -> TokenStream {
    let macro_of =
        |Wanted { path, is_function }: &Wanted| if *is_function { quote!(#path::source) } else { quote!(#path) };
    let (mut macros, mut groups) = (Vec::from_iter(wanted.iter().map(macro_of)), TokenStream::new());
    // A part of a long chain ends in a macro that carries all its bundles. The parts expand side by side.
    let key = fingerprint(&format!("{} {:?}", call.to_token_stream(), Span::call_site()));
    let mut names = (0..).map(|index: usize| format_ident!("__tile_{key:016x}_{index}").into_token_stream());
    while macros.len() > LONGEST_CHAIN {
        let group = |(part, name): (&[TokenStream], TokenStream)| {
            groups.extend(chain(part, &quote!(#root::__private::group), &quote!(($) #name)));
            name
        };
        macros = macros.chunks(LONGEST_CHAIN).zip(&mut names).map(group).collect();
    }
    let chain = chain(&macros, last, call);
    quote!(#groups #chain)
}

fn chain(macros: &[TokenStream], last: &TokenStream, call: &dyn ToTokens) -> TokenStream {
    let mut macros = macros.iter().chain([last]);
    let first = macros.next();
    quote!(#first! { #([#macros])* #call })
}

/// [`fetch`], for the item `user`. Only rustc can then report a path that has no bundle, by a name that it cannot find.
/// So each is imported under a name that says what to do.
pub fn fetch_in_place(
    wanted: &[Wanted],
    user: &Ident,
    last: &TokenStream,
    call: &dyn ToTokens,
    root: &Path,
) -> TokenStream {
    let (mut imports, mut aliases) = (TokenStream::new(), Vec::new());
    for &Wanted { ref path, is_function } in wanted {
        let (name, user) = (name_of(path).replace("r#", "").replace(':', "_").replace('$', ""), user.unraw());
        let fix = match is_function {
            true => format!("mark_{name}_as_a_tile_fn_to_call_it_in_{user}"),
            false => format!("derive_TileValue_for_{name}_to_use_it_in_{user}"),
        };
        let alias = unlinted(&Ident::new(&fix, path.span()));
        imports.extend(quote!(use #path as #alias;));
        aliases.push(Wanted { path: alias.into(), is_function });
    }
    TokenStream::from_iter([imports, fetch(&aliases, last, call, root)])
}

/// [`fetch`], but a path that has no bundle gives an empty one: where its import finds no macro, that of the block
/// around it is meant. The paths are numbered from `first`.
pub fn fetch_in_blocks(
    wanted: &[Wanted],
    first: usize,
    last: &TokenStream,
    call: &dyn ToTokens,
    root: &Path,
) -> TokenStream {
    let (mut fallbacks, mut imports, mut aliases) = (TokenStream::new(), TokenStream::new(), Vec::new());
    for (index, Wanted { path, is_function }) in (first..).zip(wanted) {
        let alias = alias(index, path);
        fallbacks.extend(quote!(#[allow(unused_imports)] use #root::__private::undefined as #alias;));
        // The import of a misspelt name then finds something, and `report_missing` has rustc suggest the right one.
        if let Some(name) = path.get_ident().filter(|_| *is_function) {
            let name = unlinted(name);
            imports.extend(quote!(macro_rules! #name { () => {} }));
        }
        imports.extend(quote_spanned!(path.span()=> #[allow(unused_imports)] use #path as #alias;));
        aliases.push(Wanted { path: alias.into(), is_function: *is_function });
    }
    let fetch = fetch(&aliases, last, call, root);
    // The imports come last, so that their macros are not in scope where rustc looks for a misspelt name.
    quote!(const _: () = { #fallbacks const _: () = { const _: () = { #fetch }; #imports }; };)
}

/// The same name, which lints take for the macro's. An `allow` would clash with an author's `forbid`.
pub fn unlinted(name: &Ident) -> Ident {
    let mut name = name.clone();
    name.set_span(Span::call_site().located_at(name.span()));
    name
}

fn alias(index: usize, path: &Path) -> Ident {
    Ident::new(&format!("__TileItem{index}"), path.span())
}

/// One message for a function that gave no bundle, inside the blocks that asked for it.
pub fn report_missing(index: usize, Wanted { path, .. }: &Wanted, root: &Path) -> TokenStream {
    // If a longer path is misspelt, its import has said so.
    let function = path.get_ident().cloned().unwrap_or_else(|| alias(index, path));
    quote_spanned!(path.span()=> const _: () = #root::__private::unmarked(&#function);)
}
