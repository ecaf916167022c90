//! `dot`, and the shape of its result.
//!
//! rustc cannot tell that two generic parameters differ, so the macro says in a `where` clause which number each
//! dimension has. Lists here are nested pairs: `(A, (B, ()))`.

use super::axes::slot_of;
use super::lane::Number;
use super::shape::{GridDim, One, TileShape, Whole, WholeDim};
use super::tile::Tile;
use super::windows::{TapOperand, Windows};

/// Sums of products, by the names of dimensions: matrix products of a [`Tile`], and convolutions of [`Windows`].
pub trait Dot<Other>: Factor<Other> {
    /// Multiplies by `other` and sums along `K`, which is a `Whole` dimension or a tuple of them. Windows are summed
    /// over their taps too.
    ///
    /// The result has the names of `self` and then those that only `other` has, in order and without `K`. So `(B, M, K)`
    /// with `(B, K, N)`, `(B, N, K)` or `(N, K)` gives `(B, M, N)`. The names that weights bring to windows come first.
    fn dot<K: Summed>(self, other: Other) -> Tile<Self::Lane, <Self::Entries as Without<K>>::Shape>
    where
        Self::Entries: Without<K>,
    {
        contract::<K, _, _>(self, other).reshaped()
    }
}

/// [`Dot::dot`], but for the shape. A `#[tile_fn]` has this, since its dimensions have no numbers.
pub fn contract<K: Summed, A: Factor<B>, B>(a: A, b: B) -> Tile<A::Lane, ()> {
    K::DIMS.iter().fold(a.terms(b), |terms, &dim| terms.sum_along(slot_of(dim)))
}

impl<V: Number, S: Listed, Z: Listed> Dot<Tile<V, Z>> for Tile<V, S> {}
impl<V: Number, S: TileShape, R: TapOperand<V, S, Shape: Listed>> Dot<R> for Windows<V, S> {}

pub trait Factor<Other>: Sized {
    type Lane: Number;
    /// The entries of both shapes, as one list.
    type Entries;

    /// What `dot` sums along dimensions. It may have more of them than a shape can name.
    fn terms(self, other: Other) -> Tile<Self::Lane, ()>;
}

impl<V: Number, S: Listed, Z: Listed> Factor<Tile<V, Z>> for Tile<V, S> {
    type Lane = V;
    type Entries = S::Before<Z::Before<()>>;

    fn terms(self, other: Tile<V, Z>) -> Tile<V, ()> {
        self.reshaped::<()>() * other.reshaped::<()>()
    }
}

impl<V: Number, S: TileShape, R: TapOperand<V, S, Shape: Listed>> Factor<R> for Windows<V, S> {
    type Lane = V;
    type Entries = <R::Shape as Listed>::Before<()>;

    fn terms(self, other: R) -> Tile<V, ()> {
        (self * other).sum().reshaped()
    }
}

#[diagnostic::on_unimplemented(message = "`{Self}` is not a `Whole` dimension or a tuple of them")]
pub trait Summed {
    type List;
    const DIMS: &'static [usize];
}

#[diagnostic::do_not_recommend]
impl<D: Whole> Summed for D {
    type List = (D, ());
    const DIMS: &'static [usize] = &[D::INDEX];
}

/// The shape that has each name of a list once, but for those of `K`.
pub trait Without<K> {
    type Shape;
}

impl<K: Summed, List: Unseen<(One, K::List), ()>> Without<K> for List {
    type Shape = List::Shape;
}

/// The shape `Kept`, and then the entries of a list that are neither in `Seen` nor earlier in it.
pub trait Unseen<Seen, Kept> {
    type Shape;
}

impl<Seen, Kept> Unseen<Seen, Kept> for () {
    type Shape = Kept;
}

impl<E: Among<Seen>, Rest, Seen, Kept> Unseen<Seen, Kept> for (E, Rest)
where
    Kept: AppendUnless<E::Answer, E>,
    Rest: Unseen<(E, Seen), Kept::Shape>,
{
    type Shape = Rest::Shape;
}

pub trait AppendUnless<Answer, E> {
    type Shape;
}

impl<S, E> AppendUnless<Yes, E> for S {
    type Shape = S;
}

/// Whether an entry is in a list.
pub trait Among<List> {
    type Answer;
}

impl<E> Among<()> for E {
    type Answer = No;
}

impl<E: Numbered<Number: Is<First::Number>> + Among<Rest>, First: Numbered, Rest> Among<(First, Rest)> for E {
    type Answer = <E::Number as Is<First::Number>>::Or<<E as Among<Rest>>::Answer>;
}

pub enum Yes {}

pub enum No {}

/// An entry of a shape, as something that can be compared.
pub trait Numbered {
    /// An [`Nth`].
    type Number;
}

/// The dimension at position `I` of a kernel's descriptor.
pub enum Nth<const I: usize> {}

impl<const I: usize> Numbered for GridDim<I> {
    type Number = Nth<I>;
}
impl<const I: usize> Numbered for WholeDim<I> {
    type Number = Nth<I>;
}
impl Numbered for One {
    type Number = Self;
}

pub trait Is<Other> {
    /// `Yes` if the two are the same, and else `Otherwise`.
    type Or<Otherwise>;
}

macro_rules! distinct {
    () => {};
    ($first:ty $(, $other:ty)*) => {
        impl Is<$first> for $first {
            type Or<Otherwise> = Yes;
        }
        $(
            impl Is<$other> for $first {
                type Or<Otherwise> = Otherwise;
            }
            impl Is<$first> for $other {
                type Or<Otherwise> = Otherwise;
            }
        )*
        distinct!($($other),*);
    };
}

distinct!(One, Nth<0>, Nth<1>, Nth<2>, Nth<3>, Nth<4>, Nth<5>, Nth<6>, Nth<7>, Nth<8>, Nth<9>, Nth<10>, Nth<11>);

pub trait Listed {
    /// The entries of a shape, and then the list `Rest`.
    type Before<Rest>;
}

impl Listed for () {
    type Before<Rest> = Rest;
}

macro_rules! tuples {
    () => {};
    ($first:ident $($other:ident)*) => {
        impl<$first, $($other),*> Listed for ($first, $($other,)*) {
            type Before<Rest> = ($first, <($($other,)*) as Listed>::Before<Rest>);
        }
        impl<$first, $($other),*> AppendUnless<No, $first> for ($($other,)*) {
            type Shape = ($($other,)* $first,);
        }
        #[diagnostic::do_not_recommend]
        impl<$first: Whole, $($other: Whole),*> Summed for ($first, $($other,)*) {
            type List = <Self as Listed>::Before<()>;
            const DIMS: &'static [usize] = &[$first::INDEX, $($other::INDEX),*];
        }
        tuples!($($other)*);
    };
}

tuples!(A0 A1 A2 A3 A4 A5);
