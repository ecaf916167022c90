//! The operators of tiles and windows.

use super::lane::{Bits, Integer, Number, Signed};
use super::products;
use super::shape::TileShape;
use super::tile::{Operand, Tile};
use super::windows::{TapOperand, Windows};
use super::wrapping;
use std::ops;

macro_rules! tile_operators {
    ($($operator:ident $method:ident, $assign:ident $assign_method:ident: $bound:ident $lanes:tt => $f:path;)*) => {$(
        impl<V: $bound, S, R: Operand<V, S>> ops::$operator<R> for Tile<V, S> {
            type Output = Tile<V, R::Shape>;

            fn $method(self, other: R) -> Self::Output {
                self.combine::<V, V, R>(other, $f)
            }
        }

        assigning!($operator $method, $assign $assign_method: $bound);
        scalar_on_the_left!($operator $method $lanes $f);
    )*};
}

macro_rules! assigning {
    ($operator:ident $method:ident, $assign:ident $assign_method:ident: $bound:ident) => {
        impl<V: $bound, S, R: Operand<V, S, Shape = S>> ops::$assign<R> for Tile<V, S> {
            fn $assign_method(&mut self, other: R) {
                *self = ops::$operator::$method(*self, other);
            }
        }
    };
}

macro_rules! scalar_on_the_left {
    ($operator:ident $method:ident [$($lane:ty),*] $f:path) => {$(
        #[diagnostic::do_not_recommend]
        impl<S> ops::$operator<Tile<$lane, S>> for $lane {
            type Output = Tile<$lane, S>;

            fn $method(self, tile: Tile<$lane, S>) -> Self::Output {
                tile.map(move |lane| $f(self, lane))
            }
        }
    )*};
}

tile_operators! {
    Add add, AddAssign add_assign: Number [f32, i32, u32, i64] => wrapping::add;
    Sub sub, SubAssign sub_assign: Number [f32, i32, u32, i64] => wrapping::sub;
    Div div, DivAssign div_assign: Number [f32, i32, u32, i64] => wrapping::div;
    Rem rem, RemAssign rem_assign: Number [f32, i32, u32, i64] => wrapping::rem;
    BitAnd bitand, BitAndAssign bitand_assign: Bits [bool, i32, u32, i64] => ops::BitAnd::bitand;
    BitOr bitor, BitOrAssign bitor_assign: Bits [bool, i32, u32, i64] => ops::BitOr::bitor;
    BitXor bitxor, BitXorAssign bitxor_assign: Bits [bool, i32, u32, i64] => ops::BitXor::bitxor;
    Shl shl, ShlAssign shl_assign: Integer [i32, u32, i64] => wrapping::shl;
    Shr shr, ShrAssign shr_assign: Integer [i32, u32, i64] => wrapping::shr;
}

impl<V: Number, S, R: Operand<V, S>> ops::Mul<R> for Tile<V, S> {
    type Output = Tile<V, R::Shape>;

    fn mul(self, other: R) -> Self::Output {
        Tile::of(products::multiply::<V>(self.handle(), other.into_handle()))
    }
}

assigning!(Mul mul, MulAssign mul_assign: Number);
scalar_on_the_left!(Mul mul [f32, i32, u32, i64] wrapping::mul);

impl<V: Signed, S> ops::Neg for Tile<V, S> {
    type Output = Self;

    fn neg(self) -> Self {
        self.map(wrapping::neg)
    }
}

impl<V: Bits, S> ops::Not for Tile<V, S> {
    type Output = Self;

    fn not(self) -> Self {
        self.map(V::not)
    }
}

macro_rules! window_operators {
    ($($operator:ident $method:ident),*) => {$(
        impl<V: Number, S: TileShape, R: TapOperand<V, S>> ops::$operator<R> for Windows<V, S> {
            type Output = Windows<V, R::Shape>;

            fn $method(self, other: R) -> Self::Output {
                self.combine(other, wrapping::$method)
            }
        }
    )*};
}

window_operators!(Add add, Sub sub, Div div);

impl<V: Number, S: TileShape, R: TapOperand<V, S>> ops::Mul<R> for Windows<V, S> {
    type Output = Windows<V, R::Shape>;

    fn mul(self, other: R) -> Self::Output {
        self.join(other, products::multiply::<V>)
    }
}
