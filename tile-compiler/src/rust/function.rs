//! What a `#[tile_fn]` becomes: its Rust copy, and a module of its name, which a `use` of the function imports too.

use super::bundle::{Bundle, carrier, unlinted};
use super::{alias_checks, body, loops, words};
use crate::compile::Function;
use crate::front::Alias;
use proc_macro2::TokenStream;
use quote::quote;
use syn::{ItemFn, Path, Visibility};

pub fn function(function: &Function, bundle: Bundle, item: &mut ItemFn, root: &Path) -> TokenStream {
    let backward = crate::front::backward_of(item).map(|backward| call_of_backward(item, backward));
    item.attrs.retain(|attribute| !crate::front::is_backward(attribute));
    let generics = Vec::from_iter(crate::front::open_type_params(&item.sig.generics).cloned());
    let is_generic = !generics.is_empty() && !function.interface.rewrites.is_empty();
    if is_generic {
        let bounds = generics.iter().map(|name| -> syn::WherePredicate { syn::parse_quote!(#name: 'static) });
        item.sig.generics.make_where_clause().predicates.extend(bounds);
    }
    body::rewrite(item, &function.interface, is_generic, root);
    loops::report(item, crate::front::is_on_tiles(&item.sig), root);
    let (name, module, words) = (&item.sig.ident, module(item, bundle), words(&function.interface.constants, root));
    let aliases = alias_checks(&Vec::from_iter(function.aliases.iter().map(Alias::of_f32)), root);
    quote! {
        #[allow(clippy::needless_range_loop, clippy::excessive_precision, clippy::unnecessary_cast)]
        #[allow(clippy::redundant_pattern, clippy::multiple_bound_locations)]
        #item
        #module
        #aliases
        #backward

        #[doc(hidden)]
        #[allow(dead_code)]
        impl #name::Constants {
            pub const WORDS: &'static [u32] = #words;
        }
    }
}

/// Has rustc check the parameters of a function's `backward`, and count it as used.
fn call_of_backward(item: &ItemFn, backward: &Path) -> TokenStream {
    let syn::ReturnType::Type(_, result) = &item.sig.output else { return TokenStream::new() };
    let types = Vec::from_iter(crate::front::parameters(&item.sig).map(|it| &it.ty).chain([result, result]));
    let names = Vec::from_iter((0..types.len()).map(|index| quote::format_ident!("argument_{index}")));
    let (generics, bounds) = (&item.sig.generics, &item.sig.generics.where_clause);
    quote! {
        const _: () = {
            #[allow(dead_code, clippy::too_many_arguments)]
            fn __tile_check #generics(#(#names: #types),*) #bounds {
                let _ = #backward(#(#names),*);
            }
        };
    }
}

pub fn function_stub(item: &ItemFn, bundle: Bundle) -> TokenStream {
    TokenStream::from_iter([plain_stub(item), module(item, bundle)])
}

pub fn plain_stub(item: &ItemFn) -> TokenStream {
    let (visibility, signature) = (&item.vis, &item.sig);
    quote!(#[allow(dead_code, missing_docs, unused_variables)] #visibility #signature { ::core::unreachable!() })
}

fn module(item: &ItemFn, bundle: Bundle) -> TokenStream {
    let (name, visibility) = (unlinted(&item.sig.ident), &item.vis);
    let (carrier, source) = carrier(bundle, visibility);
    let reach = if let Visibility::Public(_) = visibility { quote!(pub) } else { quote!(pub(crate)) };
    quote! {
        #carrier

        #[doc(hidden)]
        #[allow(dead_code, unused_imports, clippy::empty_enums)]
        #visibility mod #name {
            #reach use #source as source;

            #[derive(::core::fmt::Debug)]
            pub enum Constants {}
        }
    }
}
