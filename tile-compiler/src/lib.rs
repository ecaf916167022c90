//! The compiler behind `#[tile_kernel]` and `#[tile_fn]`. Use `tile-core`: nothing here is a stable
//! interface.
//!
//! The stages only point forward: `front` checks the Rust and builds the tile IR, `passes` groups that
//! into passes, `tile-backend` writes their modules, `validate` has naga check one of each, and `rust` writes the
//! launcher. `compile` takes a kernel through them. `gradient` derives more kernels from one, and has those compiled.

mod compile;
mod expand;
mod front;
mod gradient;
mod passes;
mod reductions;
mod rust;
mod validate;

pub use expand::{expand_configured, expand_function, expand_kernel, expand_value};

use compile::{Function, Kernel};
use front::Definitions;
use proc_macro2::{Span, TokenStream};
use syn::Item;
use tile_abi::Descriptor;
use tile_backend::ir;

/// The descriptor of a kernel, for tests of the compiler. It is the last of `items`, each of which names only those before it.
pub fn compile(attribute: TokenStream, items: TokenStream) -> syn::Result<Descriptor> {
    let (kernel, _) = compile_last(attribute, items)?;
    kernel.validate(|programs| &programs[1..]).map(|()| kernel.descriptor)
}

/// What the macro makes of `#[tile_kernel(gradient)]`, for tests likewise.
pub struct Derived {
    pub signature: Descriptor,
    pub plan: tile_abi::backward::Backward,
    /// Each with its source.
    pub kernels: Vec<(Descriptor, String)>,
}

/// The arguments are those of [`compile`]. It gives `None` if the attribute asks for no gradient.
pub fn derive(attribute: &TokenStream, items: TokenStream) -> syn::Result<Option<Derived>> {
    let (Some(request), attribute) = gradient::Request::take(attribute)? else { return Ok(None) };
    let (kernel, item) = compile_last(attribute, items)?;
    let derived = gradient::derive(&request, &kernel, &item, &syn::parse_quote!(::tile_core))?;
    let kernels =
        derived.kernels.into_iter().map(|(kernel, item)| (kernel.descriptor, quote::quote!(#item).to_string()));
    Ok(Some(Derived { signature: derived.signature, plan: derived.plan, kernels: kernels.collect() }))
}

fn compile_last(attribute: TokenStream, items: TokenStream) -> syn::Result<(Kernel, syn::ItemFn)> {
    front::check_height(&items)?;
    let mut items = syn::parse2::<syn::File>(items)?.items;
    let Some(Item::Fn(mut kernel)) = items.pop() else {
        return Err(syn::Error::new(Span::call_site(), "expected a kernel"));
    };
    let mut bundles = Vec::new();
    for other in items {
        let definitions = Definitions::of(&bundles)?;
        bundles.push(match other {
            Item::Fn(mut item) => {
                let own = item.attrs.iter().find(|attribute| attribute.path().is_ident("tile_fn"));
                let own = own.and_then(|own| own.meta.require_list().ok()).map(|list| list.tokens.clone());
                let function = Function::compile(own.unwrap_or_default(), &mut item, &definitions)?;
                (item.sig.ident.clone().into(), function.bundle(&item, &definitions).1)
            }
            Item::Struct(syn::ItemStruct { ref ident, .. }) | Item::Enum(syn::ItemEnum { ref ident, .. }) => {
                front::check_value(&other, &definitions)?;
                (ident.clone().into(), definitions.bundle(other.clone(), Vec::new()).1)
            }
            _ => continue,
        });
    }
    Ok((Kernel::compile(attribute, &mut kernel, &Definitions::of(&bundles)?)?, kernel))
}
