//! A kernel's typed `backward`, and the kernels that it launches, which only it can name.

use super::descriptor::Constant;
use super::launch::{Parts, chosen_generics, hidden};
use super::{compiled, element, kernel, marker};
use crate::front::{Form, Generic, Kind, Signature};
use crate::gradient::{Gradient, Use, use_of};
use crate::ir::Type;
use proc_macro2::TokenStream;
use quote::quote;
use syn::ext::IdentExt;
use syn::{ItemFn, Path};
use tile_abi::Role;

pub fn backward(forward: &Signature, gradient: Gradient, item: &ItemFn, root: &Path) -> TokenStream {
    let Gradient { signature: described, interface, plan, kernels } = gradient;
    let Head { head, parts, gradients } = head(forward, &plan.inputs, item, root);
    let (name, visibility, private) = (&item.sig.ident, &item.vis, quote!(#root::__private));
    let [device, step, program, words] = ["device", "step", "__tile_program", "words"].map(hidden);
    let names = Vec::from_iter(kernels.iter().map(|(kernel, _)| kernel.signature.name.clone()));
    let bodies = Vec::from_iter(kernels.iter().map(|(kernel, _)| body(&kernel.signature, root)));
    let kernels = kernels.into_iter().flat_map(|(own, mut item)| [marker(&item), kernel(own, &mut item, root)]);

    let (constants, constant_names) = (&forward.constants, forward.constants.iter().map(|param| &param.ident));
    let (described, plan) = (compiled(forward, &described, &interface, root), plan.constant());
    let signature = quote!(__tile_signature::<#(#constant_names),*>());
    let (prepared, arguments) = parts.finish(&signature);
    let (types, numbers) = (forward.types.iter().map(|param| &param.name), 0..bodies.len());
    quote! {
        const _: () = {
            #[allow(unused_imports)]
            use #root::{Coord as _, Dot as _, TileAxes as _};

            #(#kernels)*

            fn __tile_signature<#(#constants),*>() -> &'static #root::Kernel { #described }

            #[allow(dead_code)]
            impl #name {
                /// The kernels that `backward` chooses from.
                #visibility fn backward_kernels() -> ::std::vec::Vec<&'static #root::Kernel> {
                    ::std::vec![#(#names::kernel()),*]
                }

                /// Checks the arguments, then overwrites each gradient that is `Some`, on a GPU or on the CPU.
                ///
                /// # Errors
                ///
                /// If the arguments do not fit the kernel or each other, or the device fails.
                #head {
                    static __TILE_PLAN: #private::abi::backward::Backward = {
                        use #private::abi::backward as abi;
                        use ::std::borrow::Cow::Borrowed;
                        #plan
                    };
                    #prepared
                    #private::Derived {
                        signature: #signature,
                        plan: &__TILE_PLAN,
                        kernels: &[#(#names::kernel()),*],
                        bodies: &|#step, #program, #words| match #step {
                            #(#numbers => #bodies,)*
                            _ => ::core::unreachable!(),
                        },
                    }
                    .launch(
                        #device,
                        &[#(<#types as #root::Element>::DTYPE),*],
                        &#arguments,
                        &[#(#gradients.map(#private::Argument::output)),*],
                    )
                }
            }
        };
    }
}

/// Lets the code that calls `backward` compile, where the kernel has a mistake.
pub fn backward_stub(forward: &Signature, inputs: &[usize], item: &ItemFn, root: &Path) -> TokenStream {
    let (name, visibility, head) = (&item.sig.ident, &item.vis, head(forward, inputs, item, root).head);
    quote! {
        #[allow(dead_code, missing_docs, unused_variables)]
        impl #name {
            #visibility fn backward_kernels() -> ::std::vec::Vec<&'static #root::Kernel> { ::core::unreachable!() }
            #head { ::core::unreachable!() }
        }
    }
}

struct Head<'a> {
    head: TokenStream,
    parts: Parts<'a>,
    /// The last parameters.
    gradients: Vec<syn::Ident>,
}

fn head<'a>(signature: &'a Signature, inputs: &[usize], item: &ItemFn, root: &'a Path) -> Head<'a> {
    let element_of = |param: usize| match signature.params[param].kind {
        Kind::Tensor { dtype, .. } => element(signature, dtype, root),
        _ => unreachable!("only a tensor has a gradient"),
    };
    let named = |param: usize, end: &str| hidden(&format!("{}_{end}", signature.params[param].name.unraw()));
    let (mut parts, mut declared, mut last) = (Parts::new(signature, root), Vec::new(), Vec::new());
    for (input, syntax) in signature.inputs.iter().zip(crate::front::parameters(&item.sig)) {
        let param = match input.form {
            Form::Param(param) if matches!(signature.params[param].kind, Kind::Tensor { .. }) => param,
            _ => {
                let (name, ty) = (&input.name, parts.add(input, &syntax.ty).0);
                declared.push(quote!(#name: #ty));
                continue;
            }
        };
        let mut view = |name: &syn::Ident| {
            let element = element_of(param);
            declared.push(quote!(#name: impl ::core::convert::Into<#root::View<'tensors, #element>>));
            quote!(input(::core::convert::Into::into(#name)))
        };
        parts.arguments.push(match use_of(&signature.params[param]) {
            Use::Dropped => quote!(flag(false)),
            Use::Replaced => view(&named(param, "gradient")),
            Use::Same | Use::Both => view(&input.name),
        });
        if use_of(&signature.params[param]) == Use::Both {
            last.push(view(&named(param, "output_gradient")));
        }
    }
    parts.arguments.extend(last);
    let (gradients, elements) =
        (Vec::from_iter(inputs.iter().map(|&it| named(it, "gradient"))), inputs.iter().copied().map(element_of));
    let generics = signature.generics.iter().filter_map(|generic| match *generic {
        Generic::Type(index) => Some(&signature.types[index].name).map(|name| quote!(#name: #root::Float)),
        Generic::Constant(index) => Some(&signature.constants[index]).map(|param| quote!(#param)),
        Generic::Dim(_) => None,
    });
    let (device, visibility) = (hidden("device"), &item.vis);
    let head = quote! {
        #[allow(clippy::too_many_arguments)]
        #visibility fn backward<'tensors, #(#generics),*>(
            #device: &#root::Device,
            #(#declared,)*
            #(#gradients: ::core::option::Option<#root::ViewMut<'tensors, #elements>>),*
        ) -> #root::Result<()>
    };
    Head { head, parts, gradients }
}

/// The call that runs one program of a derived kernel on the CPU.
fn body(signature: &Signature, root: &Path) -> TokenStream {
    let [program, words] = ["__tile_program", "words"].map(hidden);
    let arguments = signature.params.iter().enumerate().map(|(index, param)| match param.kind {
        Kind::Tensor { role: Role::In, .. } => quote!(#program.input(#index)),
        Kind::Tensor { role: Role::Scatter, .. } => quote!(#program.scatter(#index)),
        Kind::Tensor { .. } => quote!(#program.output(#index)),
        Kind::Window(_) => quote!(#program.window(#index)),
        Kind::Number(Type::F32) => quote!(f32::from_bits(#words[#index])),
        Kind::Number(Type::I32) => quote!(#words[#index].cast_signed()),
        Kind::Number(_) => quote!(#words[#index]),
        _ => quote!(#words[#index] == 1),
    });
    let (name, generics) = (&signature.name, chosen_generics(signature, root));
    quote!(#name::body::<#generics>(#(#arguments),*))
}
