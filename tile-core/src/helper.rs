//! How a kernel finds the WGSL of a function that it calls.

/// Implemented by the type that `#[tile_fn]` declares under its function's name.
#[diagnostic::on_unimplemented(
    message = "this function cannot run on a GPU: mark its definition `#[tile_fn]`",
    label = "not a `#[tile_fn]`"
)]
pub trait TileFn {
    /// The compiled function.
    const FUNCTION: &'static tile_abi::Function;
}
