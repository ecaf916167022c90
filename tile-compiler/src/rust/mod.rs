//! The Rust that the macros expand to. A kernel becomes a type with no values, whose associated
//! functions are `launch`, `kernel` and the body itself.

mod backward;
mod body;
mod bundle;
mod descriptor;
mod element;
mod function;
mod launch;
mod loops;
mod rewrites;
mod value;

pub use backward::{backward, backward_stub};
pub use bundle::{fetch_in_blocks, fetch_in_place, report_missing};
pub use element::element;
pub use function::{function, function_stub, plain_stub};
pub use value::{value, value_stub};

use crate::compile::Kernel;
use crate::front::{Alias, Interface, Signature, Word};
use launch::launch;
use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{ItemFn, Path};
use tile_abi::Descriptor;

pub fn kernel(kernel: Kernel, item: &mut ItemFn, root: &Path) -> TokenStream {
    let Kernel { signature, descriptor, interface } = kernel;
    body::rewrite(item, &interface, false, root);
    loops::report(item, true, root);
    // They go before other items, though the author may have written them inside the body.
    item.attrs.iter_mut().for_each(|attribute| attribute.style = syn::AttrStyle::Outer);
    let (name, visibility) = (&item.sig.ident, &item.vis);
    let (generics, inputs, block) = (&item.sig.generics, &item.sig.inputs, &item.block);
    let lints = item.attrs.iter().filter(|attribute| !is_for_marker(attribute));
    let (constants, compiled) = (&signature.constants, compiled(&signature, &descriptor, &interface, root));
    let launch = launch(&signature, item, root);
    let numbered = signature.dims.iter().enumerate().map(|(index, dim)| {
        let name = &dim.name;
        quote!(#name: #root::__private::Numbered<Number = #root::__private::Nth<#index>>)
    });
    quote! {
        #[allow(dead_code)]
        impl #name {
            /// The compiled kernel, with its instances and its WGSL.
            #visibility fn kernel<#(#constants),*>() -> &'static #root::Kernel { #compiled }

            #launch

            #[allow(clippy::too_many_arguments, clippy::type_complexity, clippy::needless_range_loop)]
            #[allow(clippy::extra_unused_type_parameters, clippy::excessive_precision, clippy::unnecessary_cast)]
            #[allow(clippy::redundant_pattern, clippy::multiple_bound_locations)]
            #(#lints)*
            fn body #generics(#inputs) where #(#numbered),* #block
        }
    }
}

/// The body of `kernel()`. Its own names have a prefix, since the author's paths are resolved among them.
fn compiled(signature: &Signature, descriptor: &Descriptor, interface: &Interface, root: &Path) -> TokenStream {
    let (params, names) = (&signature.constants, Vec::from_iter(signature.constants.iter().map(|param| &param.ident)));
    let words = words(&interface.constants, root);
    // This keeps the author's expressions out of the `unsafe` block, and away from the descriptor's imports.
    let (evaluate, words) = match interface.constants.is_empty() {
        true => (quote!(), words),
        false => (
            quote!(const fn __tile_constants<#(#params),*>() -> &'static [u32] { #words }),
            quote!(__tile_constants::<#(#names),*>()),
        ),
    };
    let descriptor = descriptor::with_constants(descriptor, &words);
    let imports = quote!(use #root::__private::abi; use ::std::borrow::Cow::Borrowed;);
    // SAFETY: the compiler made this descriptor, so its shaders have only counted loops.
    let kernel = quote!(unsafe { #root::Kernel::new({ #imports #descriptor }) });
    // A `static` cannot be generic.
    match params.is_empty() {
        true => quote!(#evaluate static __TILE_KERNEL: #root::Kernel = #kernel; &__TILE_KERNEL),
        false => quote!(#evaluate const { &#kernel }),
    }
}

fn words(words: &[Word], root: &Path) -> TokenStream {
    if words.is_empty() {
        return quote!(&[]);
    }
    let values = words.iter().map(|word| &word.value);
    quote!({
        use #root::__private::constants as __tile_rules;
        #[allow(clippy::all, clippy::pedantic)]
        let __tile_words: &[u32] = const { &[#(#values),*] };
        __tile_words
    })
}

fn is_for_marker(attribute: &syn::Attribute) -> bool {
    ["doc", "deprecated"].iter().any(|name| attribute.path().is_ident(name))
}

/// The type that bears a kernel's name.
pub fn marker(item: &ItemFn) -> TokenStream {
    let (name, visibility) = (&item.sig.ident, &item.vis);
    let outer = |attribute: &syn::Attribute| syn::Attribute { style: syn::AttrStyle::Outer, ..attribute.clone() };
    let docs = Vec::from_iter(item.attrs.iter().filter(|attribute| is_for_marker(attribute)).map(outer));
    let fallback = docs.is_empty().then(|| quote!(#[doc = "A kernel: `launch` runs it."]));
    quote! {
        #(#docs)* #fallback
        #[allow(non_camel_case_types, dead_code, clippy::empty_enums)]
        #[derive(::core::fmt::Debug)]
        #visibility enum #name {}
    }
}

/// Has rustc check that each alias is what the macro took it for.
pub fn alias_checks(aliases: &[Alias], root: &Path) -> TokenStream {
    let check =
        |Alias { path, meaning, .. }: &Alias| quote!(const _: () = #root::__private::alias::<#path, #meaning>(););
    aliases.iter().map(check).collect()
}

/// A macro cannot tell that it is inside an `impl`, where rustc would refuse each of its items. As one item, they get one
/// message, which says to move it to a module.
pub fn outside_impls(items: &TokenStream, root: &Path) -> TokenStream {
    quote!(#[#root::__private::replaced_by(#items)] impl () {})
}

/// A deprecation is the only warning that a macro can give.
pub fn late_macro_warning(attribute: &Path) -> TokenStream {
    let note = "it changes only what the CPU runs: put it first, so that an adapter runs the same code";
    let name = attribute.segments.last().map(|segment| &segment.ident);
    let used = quote_spanned!(attribute.span()=> late_attribute::#name);
    quote! {
        const _: () = {
            #[allow(non_camel_case_types)]
            enum late_attribute { #[deprecated = #note] #name }
            let _ = #used;
        };
    }
}

pub fn kernel_stub(item: &ItemFn, root: &Path) -> TokenStream {
    let (name, visibility) = (&item.sig.ident, &item.vis);
    let arguments = item.sig.inputs.iter().map(|_| quote!(_: impl ::core::marker::Sized));
    quote! {
        #[allow(dead_code, missing_docs, clippy::too_many_arguments)]
        impl #name {
            #visibility fn kernel() -> &'static #root::Kernel { ::core::unreachable!() }
            #visibility fn launch(_: &#root::Device, #(#arguments),*) -> #root::Result<()> { ::core::unreachable!() }
        }
    }
}
