//! What rustc runs on the constants that a macro cannot see, to check them and to make words of them.

/// Every type has this for itself alone.
#[diagnostic::on_unimplemented(
    message = "this constant is `{Self}`, but the macro took it for `{Assumed}`",
    label = "say its type, as in `NAME as i32`",
    note = "the macro cannot see a constant from outside: it assumes the type of what that meets, or else `f32`"
)]
pub trait HasType<Assumed> {}

#[diagnostic::do_not_recommend]
impl<T> HasType<T> for T {}

/// Gives `constant` back.
pub const fn assumed<Assumed, T: HasType<Assumed>>(constant: T) -> T {
    constant
}

/// The number of items in a range.
pub const fn length(first: i128, end: i128) -> i128 {
    if end > first { end - first } else { 0 }
}

/// The count of a loop, or of a nest of loops.
pub const fn turns(turns: i128) -> u32 {
    assert!(
        turns <= tile_abi::MAX_TURNS as i128,
        "a loop and the loops around it take at most 16384 turns together: launch more than once"
    );
    turns as u32
}

/// An end of a range whose type the macro does not know.
pub const fn bound(bound: i128) -> u32 {
    assert!(bound as i32 as i128 == bound, "this range does not fit `i32`: say its type, as in `A as u32..B as u32`");
    bound as u32
}

/// An argument of `around`.
pub const fn radius(radius: i128) -> u32 {
    assert!(radius <= tile_abi::Radius::MAX as i128, "a radius is from 0 to 536870912");
    radius as u32
}

/// The number of a tap, in a window that reaches from `first` to `last`.
pub const fn tap(offset: i128, first: i128, last: i128) -> u32 {
    assert!(first <= offset && offset <= last, "this offset is outside the window");
    (offset - first) as u32
}

/// The length of an array that is read at run-time indices.
pub const fn table(length: usize) -> u32 {
    assert!(
        0 < length && length <= tile_abi::MAX_TABLE,
        "a constant that is looped over, or indexed at run time, has 1 to 64 items: copy it first, as in `let items: [f32; 256] = NAME;`"
    );
    length as u32
}

/// An index into such an array, where one past its end means the last item.
pub const fn item(index: usize, length: usize) -> usize {
    if index < length { index } else { length - 1 }
}
