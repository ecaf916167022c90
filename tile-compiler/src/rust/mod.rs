//! The Rust that the macros expand to. A kernel becomes a type with no values, whose associated
//! functions are `launch`, `kernel` and the body itself.

mod body;
mod descriptor;
mod element;
mod loops;

use crate::compile::{Function, Kernel};
use crate::front::{Callee, Generic, Interface, Kind, Signature, Word};
use descriptor::Constant;
use element::element;
use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, format_ident, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Ident, ItemFn, Path};
use tile_abi::{Descriptor, Role};
use tile_backend::write::Written;

pub fn kernel(kernel: Kernel, item: &mut ItemFn, root: &Path) -> TokenStream {
    let Kernel { signature, descriptor, interface } = kernel;
    body::rewrite(&mut item.block, &interface, root);
    loops::report(&mut item.block, root);
    // They go before other items, though the author may have written them inside the body.
    item.attrs.iter_mut().for_each(|attribute| attribute.style = syn::AttrStyle::Outer);
    let (name, visibility) = (&item.sig.ident, &item.vis);
    let (generics, inputs, block) = (&item.sig.generics, &item.sig.inputs, &item.block);
    let marker = marker(item, "/// A kernel: `launch` runs it.");
    let lints = item.attrs.iter().filter(|attribute| !is_for_marker(attribute));
    let (constants, compiled) = (&signature.constants, compiled(&signature, &descriptor, &interface, root));
    let launch = launch(&signature, item, root);
    let numbered = signature.dims.iter().enumerate().map(|(index, dim)| {
        let name = &dim.name;
        quote!(#name: #root::__private::Numbered<Number = #root::__private::Nth<#index>>)
    });
    quote! {
        #marker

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
    let (functions, words) = (functions(&interface.functions, root), words(&interface.constants, root));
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
    let kernel = quote!(unsafe { #root::Kernel::new({ #imports #descriptor }, const { #functions }) });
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

/// The type that bears the item's name.
fn marker(item: &ItemFn, fallback_doc: &str) -> TokenStream {
    let (name, visibility) = (&item.sig.ident, &item.vis);
    let docs: Vec<_> = item.attrs.iter().filter(|attribute| is_for_marker(attribute)).collect();
    let fallback = docs.is_empty().then(|| fallback_doc.parse::<TokenStream>().ok());
    quote! {
        #(#docs)* #fallback
        #[allow(non_camel_case_types, dead_code, clippy::empty_enums)]
        #[derive(::core::fmt::Debug)]
        #visibility enum #name {}
    }
}

/// `use` imports a function and the type of its name alike. Without such a type the outer `__TileFn`
/// is meant, and its lack of the trait gives a message of ours.
fn functions(callees: &[Callee], root: &Path) -> TokenStream {
    let constants = callees.iter().map(|Callee { path, .. }| {
        let helper = Ident::new("__TileFn", path.span());
        let import = body::import(path, &helper);
        quote!({
            #[allow(dead_code)]
            type __TileFn = ();
            {
                #import
                #root::Kernel::function::<#helper>()
            }
        })
    });
    quote!(&[#(#constants),*])
}

fn launch(signature: &Signature, item: &ItemFn, root: &Path) -> TokenStream {
    let hidden = |name: &str| Ident::new(name, Span::mixed_site());
    let (device, program, lifetime) = (hidden("device"), hidden("__tile_program"), quote!('tensors));
    let private = quote!(#root::__private);
    let (mut declared, mut prepared, mut arguments, mut passed) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
    for (index, param) in signature.params.iter().enumerate() {
        let name = &param.name;
        let scalar = |ty: crate::ir::Type| format_ident!("{}", ty.name());
        let (ty, argument, value) = match &param.kind {
            Kind::Tensor { role, dtype, .. } => {
                let element = element(signature, *dtype, root);
                let (view, argument, getter) = match role {
                    Role::In => (quote!(View), quote!(input), quote!(input)),
                    Role::Out => (quote!(ViewMut), quote!(output), quote!(output)),
                    Role::InOut => (quote!(ViewMut), quote!(output), quote!(in_out)),
                };
                let ty = quote!(impl ::core::convert::Into<#root::#view<#lifetime, #element>>);
                (ty, quote!(#argument(::core::convert::Into::into(#name))), quote!(#program.#getter(#index)))
            }
            Kind::Window(_) => {
                prepared.push(quote!(let #name: &#root::Geometry = ::core::borrow::Borrow::borrow(&#name);));
                (
                    quote!(impl ::core::borrow::Borrow<#root::Geometry>),
                    quote!(geometry(#name)),
                    quote!(#program.window(#index)),
                )
            }
            Kind::Number(ty) => (scalar(*ty).into_token_stream(), quote!(number(#name)), quote!(#name)),
            Kind::Optional(ty) => {
                let ty = scalar(*ty);
                (quote!(::core::option::Option<#ty>), quote!(optional(#name)), quote!(#name))
            }
            Kind::Flag => (quote!(bool), quote!(flag(#name)), quote!(#name)),
            Kind::Nan => (quote!(#root::Nan), quote!(flag(#name == #root::Nan::Propagate)), quote!(#name)),
        };
        declared.push(quote!(#name: #ty));
        arguments.push(quote!(#private::Argument::#argument));
        passed.push(value);
    }
    let generics = signature.generics.iter().zip(&item.sig.generics.params);
    let type_params = generics.filter(|(generic, _)| !matches!(generic, Generic::Dim(_))).map(|(_, syntax)| syntax);
    let type_names = signature.types.iter().map(|param| &param.name);
    let constant_names = signature.constants.iter().map(|param| &param.ident);
    let chosen = signature.generics.iter().map(|generic| match *generic {
        Generic::Type(index) => signature.types[index].name.to_token_stream(),
        Generic::Constant(index) => signature.constants[index].ident.to_token_stream(),
        Generic::Dim(index) if signature.dims[index].whole => quote!(#private::WholeDim<#index>),
        Generic::Dim(index) => quote!(#private::GridDim<#index>),
    });
    let visibility = &item.vis;
    quote! {
        /// Checks the arguments, then queues the kernel on a GPU or runs it on the CPU.
        ///
        /// # Errors
        ///
        /// If the arguments do not fit the kernel or each other, or the device fails.
        #[allow(clippy::too_many_arguments)]
        #visibility fn launch<#lifetime, #(#type_params),*>(#device: &#root::Device, #(#declared),*) -> #root::Result<()> {
            #(#prepared)*
            Self::kernel::<#(#constant_names),*>().launch(
                #device,
                &[#(<#type_names as #root::Element>::DTYPE),*],
                &[#(#arguments),*],
                &|#program| Self::body::<#(#chosen),*>(#(#passed),*),
            )
        }
    }
}

/// Has rustc check that an alias is what the macro took it for.
pub fn alias_check(alias: &Path, root: &Path) -> TokenStream {
    quote!(const _: () = #root::__private::alias::<#alias>();)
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

/// Lets the code that uses a faulty kernel compile, so that one mistake gives one message.
pub fn kernel_stub(item: &ItemFn, error: &syn::Error, root: &Path) -> TokenStream {
    let (name, visibility, error) = (&item.sig.ident, &item.vis, error.to_compile_error());
    let marker = marker(item, "/// A kernel that did not compile.");
    let arguments = item.sig.inputs.iter().map(|_| quote!(_: impl ::core::marker::Sized));
    quote! {
        #error
        #marker

        #[allow(dead_code, missing_docs, clippy::too_many_arguments)]
        impl #name {
            #visibility fn kernel() -> &'static #root::Kernel { ::core::unreachable!() }
            #visibility fn launch(_: &#root::Device, #(#arguments),*) -> #root::Result<()> { ::core::unreachable!() }
        }
    }
}

pub fn function(function: Function, item: &mut ItemFn, root: &Path) -> TokenStream {
    body::rewrite(&mut item.block, &function.interface, root);
    let companion = companion(item, &function.written, &function.interface, root);
    quote! {
        #[allow(clippy::needless_range_loop, clippy::excessive_precision, clippy::unnecessary_cast)]
        #[allow(clippy::redundant_pattern)]
        #item
        #companion
    }
}

pub fn function_stub(item: &ItemFn, error: &syn::Error, root: &Path) -> TokenStream {
    let (visibility, signature, error) = (&item.vis, &item.sig, error.to_compile_error());
    let companion = companion(item, &Written::default(), &Interface::default(), root);
    quote! {
        #error
        #[allow(dead_code, missing_docs, unused_variables)]
        #visibility #signature { ::core::unreachable!() }
        #companion
    }
}

/// A type of the function's name, which a `use` of the function imports too.
fn companion(item: &ItemFn, written: &Written, interface: &Interface, root: &Path) -> TokenStream {
    let (name, visibility) = (&item.sig.ident, &item.vis);
    let (calls, words) = (functions(&interface.functions, root), words(&interface.constants, root));
    let (Written { wgsl, fingerprint, .. }, cost) = (written, written.cost.constant());
    let cost = quote!({
        use #root::__private::abi;
        use ::std::borrow::Cow::Borrowed;
        #cost
    });
    quote! {
        #[doc(hidden)]
        #[allow(non_camel_case_types, dead_code, clippy::empty_enums)]
        #[derive(::core::fmt::Debug)]
        #visibility enum #name {}

        // SAFETY: the compiler made this text, and the functions that it calls.
        #[diagnostic::do_not_recommend]
        unsafe impl #root::__private::TileFn for #name {
            const FUNCTION: &'static #root::__private::abi::Function =
                &#root::__private::abi::Function {
                    wgsl: #wgsl, cost: #cost, fingerprint: #fingerprint, calls: #calls, constants: #words
                };
        }
    }
}
