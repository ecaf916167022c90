//! The attributes of `tile-core`, which re-exports and documents them.

use proc_macro::TokenStream;
use proc_macro_crate::{FoundCrate, crate_name};

/// Compiles a function to WGSL, and makes it a type with a `launch` function.
///
/// The attribute lists the element types of each type parameter: `#[tile_kernel(T = [f32, f16])]`.
#[proc_macro_attribute]
pub fn tile_kernel(attribute: TokenStream, item: TokenStream) -> TokenStream {
    tile_compiler::expand_kernel(attribute.into(), item.into(), &core_name()).into()
}

/// Lets kernels call a function of scalars, from any module or crate. It stays a Rust function too.
#[proc_macro_attribute]
pub fn tile_fn(attribute: TokenStream, item: TokenStream) -> TokenStream {
    tile_compiler::expand_function(attribute.into(), item.into(), &core_name()).into()
}

/// What the user's Cargo.toml calls `tile-core`.
fn core_name() -> String {
    match crate_name("tile-core") {
        Ok(FoundCrate::Name(name)) => name,
        Ok(FoundCrate::Itself) | Err(_) => "tile_core".to_owned(),
    }
}
