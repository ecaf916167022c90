//! The attributes of `tile-core`, which re-exports and documents them.

use proc_macro::TokenStream;
use proc_macro_crate::{Error, FoundCrate, crate_name};

/// Compiles a function to WGSL, and makes it a type with a `launch` function.
///
/// The attribute lists the element types of each type parameter: `#[tile_kernel(T = [f32, f16])]`.
/// With `gradient`, or `gradient(x, w)` for only some inputs, the type also has a `backward` function that the compiler derives.
/// Where `tile-core` is not a dependency and its prelude is not in scope, it also takes `crate = path::to::tile_core`.
#[proc_macro_attribute]
pub fn tile_kernel(attribute: TokenStream, item: TokenStream) -> TokenStream {
    tile_compiler::expand_kernel(attribute.into(), item.into(), &core_path()).into()
}

/// Lets kernels call a function of scalars or of tiles, from any module or crate. It stays a Rust function too.
///
/// `backward = name` gives it a gradient of your own: `name` takes its arguments, its result and the gradient of that, and gives
/// the gradients of its floats. It takes `crate = path` as [`macro@tile_kernel`] does.
#[proc_macro_attribute]
pub fn tile_fn(attribute: TokenStream, item: TokenStream) -> TokenStream {
    tile_compiler::expand_function(attribute.into(), item.into(), &core_path()).into()
}

/// Lets a `Copy` struct of numbers, or an enum without fields, be a kernel's parameter, a function's, or a lane.
#[proc_macro_derive(TileValue)]
pub fn tile_value(item: TokenStream) -> TokenStream {
    tile_compiler::expand_value(item.into(), &core_path()).into()
}

/// What the other macros expand to once they have asked rustc for a `cfg` condition or a definition.
#[doc(hidden)]
#[proc_macro]
pub fn configured(call: TokenStream) -> TokenStream {
    tile_compiler::expand_configured(call.into()).into()
}

/// Gives its arguments in place of its item.
#[doc(hidden)]
#[proc_macro_attribute]
pub fn replaced_by(items: TokenStream, _: TokenStream) -> TokenStream {
    items
}

/// What the user's Cargo.toml calls `tile-core`, or else what its prelude does.
fn core_path() -> String {
    match crate_name("tile-core") {
        Ok(FoundCrate::Name(name)) => format!("::{name}"),
        Err(Error::CrateNotFound { .. }) if !has_crate_called_tile_core() => "__tile_core".to_owned(),
        Ok(FoundCrate::Itself) | Err(_) => "::tile_core".to_owned(),
    }
}

/// A re-exporting crate may have been given that name. The manifest is searched by package, so this asks rustc's
/// own `--extern` arguments.
fn has_crate_called_tile_core() -> bool {
    std::env::args_os().any(|argument| argument.as_encoded_bytes().starts_with(b"tile_core="))
}
