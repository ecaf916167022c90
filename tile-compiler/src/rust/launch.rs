//! A kernel's typed `launch`.

use super::element::element;
use crate::front::{Form, Generic, Input, Kind, Signature};
use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, format_ident, quote};
use syn::{Ident, ItemFn, Path};
use tile_abi::Role;

pub fn launch(signature: &Signature, item: &ItemFn, root: &Path) -> TokenStream {
    let (device, program, mut parts) = (hidden("device"), hidden("__tile_program"), Parts::new(signature, root));
    let (mut declared, mut passed) = (Vec::new(), Vec::new());
    for (input, syntax) in signature.inputs.iter().zip(crate::front::parameters(&item.sig)) {
        let (name, (ty, value)) = (&input.name, parts.add(input, &syntax.ty));
        declared.push(quote!(#name: #ty));
        passed.push(value);
    }
    let generics = signature.generics.iter().zip(&item.sig.generics.params);
    let type_params = generics.filter(|(generic, _)| !matches!(generic, Generic::Dim(_))).map(|(_, syntax)| syntax);
    let (type_names, constant_names) =
        (signature.types.iter().map(|param| &param.name), signature.constants.iter().map(|param| &param.ident));
    let (kernel, chosen) = (quote!(Self::kernel::<#(#constant_names),*>()), chosen_generics(signature, root));
    let ((prepared, arguments), visibility) = (parts.finish(&kernel), &item.vis);
    quote! {
        /// Checks the arguments, then queues the kernel on a GPU or runs it on the CPU.
        ///
        /// # Errors
        ///
        /// If the arguments do not fit the kernel or each other, or the device fails.
        #[allow(clippy::too_many_arguments)]
        #visibility fn launch<'tensors, #(#type_params),*>(#device: &#root::Device, #(#declared),*) -> #root::Result<()> {
            #prepared
            #kernel.launch(
                #device,
                &[#(<#type_names as #root::Element>::DTYPE),*],
                &#arguments,
                &|#program| Self::body::<#chosen>(#(#passed),*),
            )
        }
    }
}

/// Those of `body`.
pub fn chosen_generics(signature: &Signature, root: &Path) -> TokenStream {
    let chosen = signature.generics.iter().map(|generic| match *generic {
        Generic::Type(index) => signature.types[index].name.to_token_stream(),
        Generic::Constant(index) => signature.constants[index].ident.to_token_stream(),
        Generic::Dim(index) if signature.dims[index].whole => quote!(#root::__private::WholeDim<#index>),
        Generic::Dim(index) => quote!(#root::__private::GridDim<#index>),
    });
    quote!(#(#chosen),*)
}

pub fn hidden(name: &str) -> Ident {
    Ident::new(name, Span::mixed_site())
}

/// The methods add one of the author's parameters. They give its type in `launch`, and what the body gets for it.
pub struct Parts<'a> {
    signature: &'a Signature,
    root: &'a Path,
    /// The statements before the launch.
    prepared: Vec<TokenStream>,
    /// A call of a function of `Argument` for each of the descriptor's parameters.
    pub arguments: Vec<TokenStream>,
    /// The position of each optional input, and whether it was given.
    optional: Vec<TokenStream>,
}

impl<'a> Parts<'a> {
    pub fn new(signature: &'a Signature, root: &'a Path) -> Self {
        Self { signature, root, prepared: Vec::new(), arguments: Vec::new(), optional: Vec::new() }
    }

    pub fn add(&mut self, Input { name, form, .. }: &Input, ty: &syn::Type) -> (TokenStream, TokenStream) {
        match form {
            Form::Param(index) => self.param(*index, name),
            Form::Option(_, tensor) if let Form::Param(index) = **tensor => self.optional_input(index, name),
            form => self.value(form, name, ty),
        }
    }

    /// The statements before the launch of `kernel`, and the array of its arguments.
    pub fn finish(self, kernel: &TokenStream) -> (TokenStream, TokenStream) {
        let Self { root, prepared, arguments, optional, .. } = self;
        let mut arguments = quote!([#(#root::__private::Argument::#arguments),*]);
        if !optional.is_empty() {
            arguments = quote!(#root::__private::with_stand_ins(#kernel, #arguments, &[#(#optional),*]));
        }
        (TokenStream::from_iter(prepared), arguments)
    }

    fn param(&mut self, index: usize, name: &Ident) -> (TokenStream, TokenStream) {
        let (root, program) = (self.root, hidden("__tile_program"));
        let scalar = |ty: crate::ir::Type| format_ident!("{}", ty.name());
        let (ty, argument, value) = match &self.signature.params[index].kind {
            Kind::Tensor { role, dtype, .. } => {
                let element = element(self.signature, *dtype, root);
                let (view, argument, getter) = match role {
                    Role::In => (quote!(View), quote!(input), quote!(input)),
                    Role::Out => (quote!(ViewMut), quote!(output), quote!(output)),
                    Role::InOut => (quote!(ViewMut), quote!(output), quote!(in_out)),
                    Role::Scatter => (quote!(ViewMut), quote!(output), quote!(scatter)),
                };
                let ty = quote!(impl ::core::convert::Into<#root::#view<'tensors, #element>>);
                (ty, quote!(#argument(::core::convert::Into::into(#name))), quote!(#program.#getter(#index)))
            }
            Kind::Window(_) => {
                self.prepared.push(quote!(let #name: &#root::Geometry = ::core::borrow::Borrow::borrow(&#name);));
                let ty = quote!(impl ::core::borrow::Borrow<#root::Geometry>);
                (ty, quote!(geometry(#name)), quote!(#program.window(#index)))
            }
            Kind::Number(ty) => (scalar(*ty).into_token_stream(), quote!(number(#name)), quote!(#name)),
            Kind::Optional(ty) => {
                let ty = scalar(*ty);
                (quote!(::core::option::Option<#ty>), quote!(optional(#name)), quote!(#name))
            }
            Kind::Flag => (quote!(bool), quote!(flag(#name)), quote!(#name)),
            Kind::Nan => (quote!(#root::Nan), quote!(flag(#name == #root::Nan::Propagate)), quote!(#name)),
        };
        self.arguments.push(argument);
        (ty, value)
    }

    fn optional_input(&mut self, index: usize, name: &Ident) -> (TokenStream, TokenStream) {
        let Kind::Tensor { dtype, .. } = self.signature.params[index].kind else {
            unreachable!("nothing else is optional so")
        };
        let (root, element) = (self.root, element(self.signature, dtype, self.root));
        let [device, program, is_given] = ["device", "__tile_program", &format!("is_given_{index}")].map(hidden);
        self.prepared.push(quote! {
            let #name = #root::__private::OptionalInput::or_stand_in(#name, #device)?;
            let #is_given = #name.is_given();
        });
        self.arguments.extend([quote!(input(#name.view())), quote!(flag(#is_given))]);
        self.optional.push(quote!((#index, #is_given)));
        (
            quote!(impl #root::__private::OptionalInput<'tensors, #element>),
            quote!(#is_given.then(|| #program.input(#index))),
        )
    }

    fn value(&mut self, form: &Form, name: &Ident, ty: &syn::Type) -> (TokenStream, TokenStream) {
        let (root, words, mut count) = (self.root, hidden(&format!("words_{}", self.arguments.len())), 0);
        self.add_words(form, &words, &mut count);
        self.prepared.push(quote!(let #words: [u32; #count] = #root::__private::words(#name);));
        (ty.to_token_stream(), quote!(#name))
    }

    /// The order is that of `Lane::put_words`, and of the descriptor's parameters.
    fn add_words(&mut self, form: &Form, words: &Ident, count: &mut usize) {
        let mut next = || {
            let index = std::mem::replace(count, *count + 1);
            quote!(#words[#index])
        };
        let flag = |word: &TokenStream, bit: usize| quote!(flag(#word >> #bit & 1 == 1));
        let number = |word: TokenStream| quote!(number(#word));
        match form {
            Form::Array(parts) | Form::Tuple(parts) | Form::Struct(_, parts) => {
                parts.iter().for_each(|part| self.add_words(part, words, count));
            }
            Form::Enum { bits, .. } => {
                let word = next();
                self.arguments.extend((0..bits.len()).map(|bit| flag(&word, bit)));
            }
            Form::Param(index) if let Kind::Flag = self.signature.params[*index].kind => {
                self.arguments.push(flag(&next(), 0))
            }
            Form::Wide(_) => self.arguments.extend([next(), next()].map(number)),
            _ => self.arguments.push(number(next())),
        }
    }
}
