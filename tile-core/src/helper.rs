//! How rustc checks what the macro cannot see.

/// Stands in for the macro of a function or a type that has none, and hands on an empty bundle.
#[doc(hidden)]
#[macro_export]
macro_rules! __tile_undefined {
    ([$($next:tt)*] $($rest:tt)*) => { $($next)*! { $($rest)* {} } };
}

pub use __tile_undefined as undefined;

/// The same for a function, whose macro is in a module.
pub mod undefined {
    pub use __tile_undefined as source;
}

/// Defines the macro `name`, which hands on all of `bundles`. It is given a `$` to write that with.
#[doc(hidden)]
#[macro_export]
macro_rules! __tile_group {
    (($d:tt) $name:ident $($bundles:tt)*) => {
        macro_rules! $name {
            ([$d($d next:tt)*] $d($d rest:tt)*) => { $d($d next)*! { $d($d rest)* $($bundles)* } };
        }
    };
}

pub use __tile_group as group;

/// No type has it.
#[diagnostic::on_unimplemented(
    message = "this function cannot run on a GPU: mark its definition `#[tile_fn]`",
    label = "not a `#[tile_fn]`"
)]
pub trait TileFn {}

/// Fails to compile, as does a name that is no function's, with a message of rustc's that suggests the right one.
pub const fn unmarked<F: TileFn>(_: &F) {}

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

/// What a type may be whose definition the macro has not seen: its guess, or one that a function only hands on.
#[diagnostic::on_unimplemented(
    message = "the macro took this for an alias of `{Guess}`, but it is `{Self}`",
    label = "write the type itself, or give it `#[derive(TileValue)]`",
    note = "the macro goes by the nearest `type` of that name in this crate's files, whatever its `cfg`, and else takes `f32`"
)]
pub trait Unseen<Guess = f32> {}

#[diagnostic::do_not_recommend]
impl<T> Unseen<T> for T {}

/// Checks an alias.
pub const fn alias<T: Unseen<Guess>, Guess>() {}
