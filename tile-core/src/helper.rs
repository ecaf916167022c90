//! How a kernel finds the WGSL of a function that it calls, and how rustc checks what the macro cannot see.

/// Implemented by the type that `#[tile_fn]` declares under its function's name.
///
/// # Safety
///
/// The function and all that it calls must be the compiler's, unchanged: they run without a guard against endless loops.
#[diagnostic::on_unimplemented(
    message = "this function cannot run on a GPU: mark its definition `#[tile_fn]`",
    label = "not a `#[tile_fn]`"
)]
pub unsafe trait TileFn {
    /// The compiled function.
    const FUNCTION: &'static tile_abi::Function;
}

/// Runs a printing macro, which an adapter leaves out. Inside an `Fn` it can neither change a variable nor leave a loop.
#[inline]
pub fn print_only(print: impl Fn()) {
    print();
}

#[diagnostic::on_unimplemented(
    message = "the macro took this for the language's function of that name",
    label = "import it under another name, with `use .. as ..`"
)]
pub trait Is<BuiltIn> {}

#[diagnostic::do_not_recommend]
impl<F> Is<F> for F {}

/// Gives `called` back, if it is the same function as the first.
#[inline]
pub fn built_in<BuiltIn, F: Is<BuiltIn>>(_: BuiltIn, called: F) -> F {
    called
}

#[diagnostic::on_unimplemented(
    message = "the macro took this for an alias of `f32`, but it is `{Self}`",
    label = "write the type itself",
    note = "the macro cannot see what an alias stands for; for several element types, give the kernel a type parameter"
)]
pub trait IsF32 {}

#[diagnostic::do_not_recommend]
impl IsF32 for f32 {}

/// Checks an alias.
pub const fn alias<T: IsF32>() {}
