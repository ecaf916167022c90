//! The macros. They find `tile-core`, have rustc decide the item's `cfg` conditions and fetch the
//! [definitions](front::Definitions) that it names, and then compile it. Each question takes one more expansion.

use crate::front::{Definitions, Wanted};
use crate::gradient::{self, Request};
use crate::{Function, Kernel, front, rust};
use proc_macro2::{Delimiter, Group, Span, TokenStream, TokenTree};
use quote::{ToTokens, quote};
use std::rc::Rc;
use syn::parse::{ParseStream, Parser};
use syn::visit_mut::VisitMut;
use syn::{Item, ItemFn};

/// What `#[tile_kernel(attribute)] item` becomes. `core` is the path of `tile-core`, unless the attribute has one.
pub fn expand_kernel(attribute: TokenStream, item: TokenStream, core: &str) -> TokenStream {
    expand(Call::new(Macro::Kernel, attribute, item, core))
}

/// What `#[tile_fn(attribute)] item` becomes.
pub fn expand_function(attribute: TokenStream, item: TokenStream, core: &str) -> TokenStream {
    expand(Call::new(Macro::Function, attribute, item, core))
}

/// What `#[derive(TileValue)]` adds to an item.
pub fn expand_value(item: TokenStream, core: &str) -> TokenStream {
    expand(Call::new(Macro::Value, TokenStream::new(), item, core))
}

/// What `configured! { call }` becomes. Only the other macros write that.
pub fn expand_configured(call: TokenStream) -> TokenStream {
    // syn would copy every token of the bundles, which come last.
    let mut tokens = Vec::from_iter(call);
    let is_bundle =
        |token: &TokenTree| matches!(token, TokenTree::Group(group) if group.delimiter() == Delimiter::Brace);
    let bundles = tokens.split_off(tokens.iter().rposition(|token| !is_bundle(token)).map_or(0, |last| last + 1));
    let bundles =
        bundles.iter().filter_map(|it| if let TokenTree::Group(group) = it { Some(group.stream()) } else { None });
    expand(Call::parse.parse2(tokens.into_iter().collect()).map(|call| Call { bundles: bundles.collect(), ..call }))
}

fn expand(call: syn::Result<Call>) -> TokenStream {
    call.and_then(Call::expand).unwrap_or_else(syn::Error::into_compile_error)
}

#[derive(Clone, Copy, PartialEq)]
enum Macro {
    Kernel,
    Function,
    Value,
}

#[derive(Clone)]
struct Call {
    kind: Macro,
    root: syn::Path,
    /// Whether each of the item's first conditions holds.
    answers: Vec<bool>,
    attribute: TokenStream,
    item: TokenStream,
    /// The paths that have been asked for, and the bundles that have come so far.
    asked: Vec<Wanted>,
    bundles: Vec<TokenStream>,
}

impl Call {
    /// Takes `crate = path` out of the attribute.
    fn new(kind: Macro, attribute: TokenStream, item: TokenStream, core: &str) -> syn::Result<Self> {
        let is_root = |part: &TokenStream| matches!(part.clone().into_iter().next(), Some(TokenTree::Ident(word)) if word == "crate");
        let path = |input: ParseStream| {
            input.parse::<syn::Token![crate]>()?;
            input.parse::<syn::Token![=]>()?;
            input.parse()
        };
        let mut parts = front::split_at_commas(attribute.clone());
        let (root, attribute) = match parts.iter().position(is_root) {
            Some(index) => {
                let usage = "expected the path of `tile-core`, as in `crate = facade::tile`";
                let root = path.parse2(parts.remove(index)).map_err(|error| syn::Error::new(error.span(), usage))?;
                (root, quote!(#(#parts),*))
            }
            None => (syn::parse_str(core)?, attribute),
        };
        let (answers, asked, bundles) = Default::default();
        Ok(Self { kind, root, answers, attribute, item, asked, bundles })
    }

    /// Reads what `to_tokens` writes before the bundles.
    fn parse(input: ParseStream) -> syn::Result<Self> {
        let (root, kind) = (input.parse()?, input.parse::<syn::LitInt>()?.base10_parse::<usize>()?);
        let kind = [Macro::Kernel, Macro::Function, Macro::Value][kind % 3];
        let group = || input.parse::<Group>().map(|group| group.stream());
        let answers = front::repeated::<syn::LitBool>.parse2(group()?)?.iter().map(|answer| answer.value).collect();
        let (attribute, item, asked) = (group()?, group()?, front::repeated.parse2(group()?)?);
        Ok(Self { kind, root, answers, attribute, item, asked, bundles: Vec::new() })
    }

    fn expand(self) -> syn::Result<TokenStream> {
        let paths = self.asked.iter().map(|wanted| wanted.path.clone());
        let definitions = Definitions::of(&Vec::from_iter(paths.zip(self.bundles.iter().cloned())))?;
        front::check_height(&self.item)?;
        match (syn::parse2(self.item.clone())?, self.kind) {
            (item, Macro::Value) => Ok(self.expand_value(item, &definitions)),
            (Item::Fn(ref item), _) if let Some(receiver) = item.sig.receiver() => {
                // The stub of a faulty item is a type, which an `impl` cannot hold either.
                let message = "code for the GPU stands outside any `impl` or `trait`: move it to the module, and call it from this method";
                let error = syn::Error::new_spanned(receiver, message).into_compile_error();
                Ok(TokenStream::from_iter([error, rust::plain_stub(item)]))
            }
            (Item::Fn(item), _) if self.asked.is_empty() && self.answers.is_empty() => {
                Ok(rust::outside_impls(&self.expand_code(item, &definitions), &self.root))
            }
            (Item::Fn(item), _) => Ok(self.expand_code(item, &definitions)),
            (other, _) => {
                let error = syn::Error::new(Span::call_site(), "this attribute goes on a function");
                Ok(TokenStream::from_iter([error.into_compile_error(), other.into_token_stream()]))
            }
        }
    }

    fn expand_value(&self, mut item: Item, definitions: &Rc<Definitions>) -> TokenStream {
        let aliases = front::aliases_in_fields(&mut item, definitions, &self.root);
        front::Replace(&aliases).visit_item_mut(&mut item);
        let rest = match front::check_value(&item, definitions) {
            _ if let (Item::Struct(item), false) = (&item, definitions.wanted().is_empty()) => {
                return self.fetch(&item.ident, definitions.wanted());
            }
            Ok(()) => rust::value(&item, definitions.bundle(item.clone(), Vec::new()), &self.root),
            Err(error) => {
                let error = (!definitions.has_faulty()).then(|| error.into_compile_error());
                let stub = rust::value_stub(&item, definitions.bundle(front::faulty(), Vec::new()));
                quote!(#error #stub)
            }
        };
        TokenStream::from_iter([rest, rust::alias_checks(&aliases, &self.root)])
    }

    fn expand_code(&self, mut item: ItemFn, definitions: &Rc<Definitions>) -> TokenStream {
        let mut checks = TokenStream::new();
        let compiled = match front::configure(&mut item, &self.answers) {
            // rustc expands only the side that it keeps.
            Ok(Some(condition)) => {
                let with_answer = |answer| Self { answers: [&self.answers[..], &[answer]].concat(), ..self.clone() };
                let (again, holds, fails) = (self.configured(), with_answer(true), with_answer(false));
                return quote!(#[cfg(#condition)] #again! { #holds } #[cfg(not(#condition))] #again! { #fails });
            }
            Ok(None) => {
                let aliases = front::aliases_in_signature(&mut item, definitions, &self.root);
                front::Replace(&aliases).visit_item_fn_mut(&mut item);
                checks = rust::alias_checks(&aliases, &self.root);
                self.compile(&mut item, definitions)
            }
            Err(error) => Err(error),
        };
        let rest = match compiled {
            Ok(tokens) => tokens,
            Err(_) if !definitions.wanted().is_empty() && !definitions.has_faulty() => {
                checks = TokenStream::new();
                self.fetch(&item.sig.ident, definitions.wanted())
            }
            Err(error) => self.stub(&item, error, definitions),
        };
        // Later expansions of a kernel are inside blocks, which its name must be outside of.
        let marker = (self.kind == Macro::Kernel && self.asked.is_empty()).then(|| rust::marker(&item));
        quote!(#marker #rest #checks)
    }

    /// Lets the code that uses a faulty item compile, so that one mistake gives one message.
    fn stub(&self, item: &ItemFn, error: syn::Error, definitions: &Rc<Definitions>) -> TokenStream {
        let is_unmarked =
            |wanted: &Wanted| definitions.unmarked.get().map(front::name_of) == Some(front::name_of(&wanted.path));
        let message = match self.asked.iter().position(is_unmarked) {
            _ if definitions.has_faulty() => TokenStream::new(),
            Some(index) => rust::report_missing(index, &self.asked[index], &self.root),
            None => error.into_compile_error(),
        };
        let stub = match self.kind {
            Macro::Kernel => {
                let (forward, backward) = (rust::kernel_stub(item, &self.root), self.backward_stub(item, definitions));
                quote!(#forward #backward)
            }
            _ => rust::function_stub(item, definitions.bundle(front::faulty(), Vec::new())),
        };
        quote!(#message #stub)
    }

    fn backward_stub(&self, item: &ItemFn, definitions: &Rc<Definitions>) -> Option<TokenStream> {
        let (request, attribute) = Request::take(&self.attribute).ok()?;
        let (request, signature) = (request?, front::Signature::of_kernel(attribute, item, definitions).ok()?);
        Some(rust::backward_stub(&signature, &request.inputs(&signature).ok()?, item, &self.root))
    }

    fn configured(&self) -> TokenStream {
        let root = &self.root;
        quote!(#root::__private::configured)
    }

    /// A function or a type must go on where it stands, to declare its macro there. So it cannot have the blocks that
    /// make a missing definition harmless.
    fn fetch(&self, name: &syn::Ident, wanted: Vec<Wanted>) -> TokenStream {
        let (again, next) = (self.configured(), Self { asked: [&self.asked[..], &wanted].concat(), ..self.clone() });
        if self.kind == Macro::Kernel {
            return rust::fetch_in_blocks(&wanted, self.asked.len(), &again, &next, &self.root);
        }
        rust::fetch_in_place(&wanted, name, &again, &next, &self.root)
    }

    fn compile(&self, item: &mut ItemFn, definitions: &Rc<Definitions>) -> syn::Result<TokenStream> {
        let warnings = TokenStream::from_iter(front::check_attributes(item)?.iter().map(rust::late_macro_warning));
        // A body that compiles as it is has its aliases only where their types do not matter.
        let error = match self.translate(item, definitions) {
            Ok(compiled) => return Ok(quote!(#warnings #compiled)),
            Err(error) => error,
        };
        let is_kernel = self.kind == Macro::Kernel;
        let aliases = front::find_aliases(item, is_kernel, definitions, &self.root);
        let is_explained = |wanted: &Wanted| aliases.iter().any(|alias| alias.explains(&wanted.path, is_kernel));
        if aliases.is_empty() || !definitions.wanted().iter().all(is_explained) {
            return Err(error);
        }
        definitions.forget_wanted();
        front::Replace(&aliases).visit_item_fn_mut(item);
        let compiled = self.translate(item, definitions).map_err(|error| front::with_aliases_noted(error, &aliases))?;
        let checks = rust::alias_checks(&aliases, &self.root);
        Ok(quote!(#warnings #compiled #checks))
    }

    fn translate(&self, item: &mut ItemFn, definitions: &Rc<Definitions>) -> syn::Result<TokenStream> {
        if self.kind == Macro::Kernel {
            let (request, attribute) = Request::take(&self.attribute)?;
            let kernel = Kernel::compile(attribute, item, definitions)?;
            let gradient = request.map(|request| gradient::derive(&request, &kernel, item, &self.root)).transpose()?;
            let backward = gradient.map(|gradient| rust::backward(&kernel.signature, gradient, item, &self.root));
            let forward = rust::kernel(kernel, item, &self.root);
            return Ok(quote!(#forward #backward));
        }
        let function = Function::compile(self.attribute.clone(), item, definitions)?;
        Ok(rust::function(&function, function.bundle(item, definitions), item, &self.root))
    }
}

impl ToTokens for Call {
    fn to_tokens(&self, tokens: &mut TokenStream) {
        let Self { kind, root, answers, attribute, item, asked, bundles } = self;
        let kind = *kind as u8;
        tokens.extend(quote!(#root #kind [#(#answers)*] (#attribute) { #item } [#(#asked)*] #({ #bundles })*));
    }
}
