//! Has rustc check what the macro, which cannot see a `#[tile_fn]`, assumed that it returns.

#[diagnostic::on_unimplemented(
    message = "this function returns `{Self}`, but the macro took it to return `{Assumed}`",
    note = "the macro cannot see another function, and assumes that it returns the type of its first argument",
    note = "say otherwise with `map::<{Self}>(f)` or `let y: {Self} = f(..);`"
)]
pub trait Returns<Assumed> {}

#[diagnostic::do_not_recommend]
impl<T> Returns<T> for T {}

/// Gives `value` back.
#[inline]
pub fn returned<Assumed, T: Returns<Assumed>>(value: T) -> T {
    value
}
