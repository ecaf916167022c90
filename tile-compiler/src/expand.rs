//! The macros: they find `tile-core`, have rustc decide the item's `cfg` conditions, and then compile it.

use crate::{Function, Kernel, front, rust};
use proc_macro2::{Span, TokenStream, TokenTree};
use quote::{ToTokens, quote};
use syn::parse::{ParseStream, Parser};

/// What `#[tile_kernel(attribute)] item` becomes. `core` is the path of `tile-core`, unless the attribute has one.
pub fn expand_kernel(attribute: TokenStream, item: TokenStream, core: &str) -> TokenStream {
    expand(Call::new(true, attribute, item, core))
}

/// What `#[tile_fn(attribute)] item` becomes.
pub fn expand_function(attribute: TokenStream, item: TokenStream, core: &str) -> TokenStream {
    expand(Call::new(false, attribute, item, core))
}

/// What `configured! { call }` becomes. Only the other two macros write that.
pub fn expand_configured(call: TokenStream) -> TokenStream {
    expand(Call::parse.parse2(call))
}

fn expand(call: syn::Result<Call>) -> TokenStream {
    call.and_then(Call::expand).unwrap_or_else(syn::Error::into_compile_error)
}

struct Call {
    is_kernel: bool,
    root: syn::Path,
    /// Whether each of the item's first conditions holds.
    answers: Vec<bool>,
    attribute: TokenStream,
    item: TokenStream,
}

impl Call {
    /// Takes `crate = path` out of the attribute.
    fn new(is_kernel: bool, attribute: TokenStream, item: TokenStream, core: &str) -> syn::Result<Self> {
        let is_root = |part: &TokenStream| matches!(part.clone().into_iter().next(), Some(TokenTree::Ident(word)) if word == "crate");
        let path = |input: ParseStream| {
            input.parse::<syn::Token![crate]>()?;
            input.parse::<syn::Token![=]>()?;
            input.parse()
        };
        let mut parts = front::split_at_commas(attribute.clone());
        let Some(index) = parts.iter().position(is_root) else {
            return Ok(Self { is_kernel, root: syn::parse_str(core)?, answers: Vec::new(), attribute, item });
        };
        let usage = "expected the path of `tile-core`, as in `crate = facade::tile`";
        let root = path.parse2(parts.remove(index)).map_err(|error| syn::Error::new(error.span(), usage))?;
        Ok(Self { is_kernel, root, answers: Vec::new(), attribute: quote!(#(#parts),*), item })
    }

    /// Reads what `with_answer` writes.
    fn parse(input: ParseStream) -> syn::Result<Self> {
        let (root, is_kernel) = (input.parse()?, input.parse::<syn::LitBool>()?.value);
        let mut answers = Vec::new();
        while input.peek(syn::LitBool) {
            answers.push(input.parse::<syn::LitBool>()?.value);
        }
        let [attribute, item] = [input.parse::<proc_macro2::Group>()?, input.parse()?].map(|group| group.stream());
        Ok(Self { is_kernel, root, answers, attribute, item })
    }

    fn with_answer(&self, answer: bool) -> TokenStream {
        let Self { is_kernel, root, answers, attribute, item } = self;
        quote!(#root::__private::configured! { #root #is_kernel #(#answers)* #answer (#attribute) { #item } })
    }

    fn expand(self) -> syn::Result<TokenStream> {
        front::check_height(&self.item)?;
        let mut item = match syn::parse2(self.item.clone())? {
            syn::Item::Fn(item) => item,
            other => {
                let error = syn::Error::new(Span::call_site(), "this attribute goes on a function");
                return Ok(TokenStream::from_iter([error.into_compile_error(), other.into_token_stream()]));
            }
        };
        if let Some(receiver) = item.sig.receiver() {
            // The stub of a faulty item is a type, which an `impl` cannot hold either.
            let message = "code for the GPU stands outside any `impl` or `trait`: move it to the module, and call it from this method";
            let (error, signature) = (syn::Error::new_spanned(receiver, message).into_compile_error(), &item.sig);
            let visibility = &item.vis;
            return Ok(
                quote!(#error #[allow(dead_code, missing_docs, unused_variables)] #visibility #signature { ::core::unreachable!() }),
            );
        }
        let compiled = match front::configure(&mut item, &self.answers) {
            // rustc expands only the side that it keeps, so each condition costs one more call.
            Ok(Some(condition)) => {
                let [holds, fails] = [true, false].map(|answer| self.with_answer(answer));
                return Ok(quote!(#[cfg(#condition)] #holds #[cfg(not(#condition))] #fails));
            }
            Ok(None) => self.compile(&mut item),
            Err(error) => Err(error),
        };
        let stub = if self.is_kernel { rust::kernel_stub } else { rust::function_stub };
        Ok(compiled.unwrap_or_else(|error| stub(&item, &error, &self.root)))
    }

    fn compile(&self, item: &mut syn::ItemFn) -> syn::Result<TokenStream> {
        let mut tokens = TokenStream::from_iter(front::check_attributes(item)?.iter().map(rust::late_macro_warning));
        let aliases = front::find_aliases(item, self.is_kernel);
        // A body that compiles as it is has its aliases only in code that never runs, where they may be of any type.
        tokens.extend(match self.translate(item) {
            Err(_) if !aliases.is_empty() => {
                front::replace_aliases(item, &aliases);
                let checks = aliases.iter().map(|alias| rust::alias_check(alias, &self.root));
                let compiled = self.translate(item).map_err(|error| front::with_aliases_noted(error, &aliases))?;
                quote!(#compiled #(#checks)*)
            }
            compiled => compiled?,
        });
        Ok(tokens)
    }

    fn translate(&self, item: &mut syn::ItemFn) -> syn::Result<TokenStream> {
        Ok(match self.is_kernel {
            true => rust::kernel(Kernel::compile(self.attribute.clone(), item)?, item, &self.root),
            false => rust::function(Function::compile(self.attribute.clone(), item)?, item, &self.root),
        })
    }
}
