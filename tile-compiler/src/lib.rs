//! The compiler behind `#[tile_kernel]` and `#[tile_fn]`. Use `tile-core`: nothing here is a stable
//! interface.
//!
//! The stages only point forward: `front` checks the Rust and builds the tile IR, `passes` groups that
//! into passes, `tile-backend` writes their modules, `validate` has naga check one of each, and `rust` writes the
//! launcher. `compile` takes a kernel through them.

mod compile;
mod expand;
mod front;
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
                let function = Function::compile(TokenStream::new(), &mut item, &definitions)?;
                (item.sig.ident.clone().into(), function.bundle(&item, &definitions).1)
            }
            Item::Struct(syn::ItemStruct { ref ident, .. }) | Item::Enum(syn::ItemEnum { ref ident, .. }) => {
                front::check_value(&other, &definitions)?;
                (ident.clone().into(), definitions.bundle(other.clone(), Vec::new()).1)
            }
            _ => continue,
        });
    }
    Ok(Kernel::compile(attribute, &mut kernel, &Definitions::of(&bundles)?)?.descriptor)
}
