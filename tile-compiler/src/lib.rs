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

pub use expand::{expand_configured, expand_function, expand_kernel};

use compile::{Function, Kernel};
use proc_macro2::TokenStream;
use tile_abi::Descriptor;
use tile_backend::ir;

/// The descriptor of a kernel, for tests of the compiler.
pub fn compile(attribute: TokenStream, item: TokenStream) -> syn::Result<Descriptor> {
    front::check_height(&item)?;
    Ok(Kernel::compile(attribute, &mut syn::parse2(item)?)?.descriptor)
}

/// The WGSL of a `#[tile_fn]`, for tests of the compiler.
pub fn compile_function(item: TokenStream) -> syn::Result<tile_backend::write::Written> {
    front::check_height(&item)?;
    Ok(Function::compile(TokenStream::new(), &mut syn::parse2(item)?)?.written)
}
