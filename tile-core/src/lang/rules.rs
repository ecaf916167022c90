//! Which of two lanes is the extreme, with NaN and with ties.
//!
//! Each rule is associative and commutative, so a fold may apply it in any order. The conditions
//! use `|` and `&` so that they compile to vector code and not to branches.

use super::lane::Number;

/// What the maximum or minimum of a window makes of NaN.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Nan {
    /// Any NaN makes the result NaN.
    #[default]
    Propagate,
    /// NaN is skipped, unless every tap is NaN.
    Ignore,
}

/// A lane and where it was found: -1 for nowhere.
pub(super) type Found<V> = (V, i32);

pub(super) trait Extreme: 'static {
    /// The extreme of no lanes.
    fn identity<V: Number>() -> V;

    fn beats<V: Number>(a: V, b: V) -> bool;

    #[inline]
    fn propagating<V: Number>(a: V, b: V) -> V {
        if Self::beats(b, a) | V::is_nan(b) { b } else { a }
    }

    #[inline]
    fn ignoring<V: Number>(a: V, b: V) -> V {
        if Self::beats(b, a) | V::is_nan(a) { b } else { a }
    }

    /// The first NaN, or else the first extreme.
    #[inline]
    fn first_nan<V: Number>(a: Found<V>, b: Found<V>) -> Found<V> {
        Self::choose(a, b, V::is_nan(b.0) & (!V::is_nan(a.0) | is_earlier(b.1, a.1)))
    }

    /// The last NaN, or else the first extreme.
    #[inline]
    fn last_nan<V: Number>(a: Found<V>, b: Found<V>) -> Found<V> {
        Self::choose(a, b, V::is_nan(b.0) & (!V::is_nan(a.0) | (b.1 > a.1)))
    }

    /// The first extreme of the numbers, or else the last NaN.
    #[inline]
    fn numbers_first<V: Number>(a: Found<V>, b: Found<V>) -> Found<V> {
        Self::choose(a, b, V::is_nan(a.0) & (!V::is_nan(b.0) | (b.1 > a.1)))
    }

    #[inline]
    fn choose<V: Number>(a: Found<V>, b: Found<V>, b_wins_by_nan: bool) -> Found<V> {
        let b_wins = b_wins_by_nan | Self::beats(b.0, a.0) | ((b.0 == a.0) & is_earlier(b.1, a.1));
        (if b_wins { b.0 } else { a.0 }, if b_wins { b.1 } else { a.1 })
    }
}

/// Unsigned, so that nowhere comes last.
#[inline]
fn is_earlier(a: i32, b: i32) -> bool {
    (a as u32) < b as u32
}

pub(super) enum Greatest {}

pub(super) enum Least {}

impl Extreme for Greatest {
    fn identity<V: Number>() -> V {
        V::LOWEST
    }

    #[inline]
    fn beats<V: Number>(a: V, b: V) -> bool {
        a > b
    }
}

impl Extreme for Least {
    fn identity<V: Number>() -> V {
        V::HIGHEST
    }

    #[inline]
    fn beats<V: Number>(a: V, b: V) -> bool {
        a < b
    }
}
