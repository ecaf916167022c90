//! Dimensions and shapes as types.
//!
//! A trait that searches a shape for a name takes the position as a last parameter. Only one
//! position fits, so rustc infers it.

/// A dimension that is cut into tiles, one program each. It cannot be reduced, and every output
/// must have it.
#[diagnostic::on_unimplemented(message = "`{Self}` is not a `Grid` dimension")]
pub trait Grid: Dim {}

/// A dimension that each program sees all of, at any length.
#[diagnostic::on_unimplemented(
    message = "cannot reduce along `{Self}`: it is not a `Whole` dimension",
    label = "a program sees only part of a `Grid` dimension",
    note = "declare it as `{Self}: Whole`"
)]
pub trait Whole: Dim {}

/// An axis of extent 1, which broadcasts.
#[derive(Clone, Copy, Debug)]
pub enum One {}

/// An axis of weights that is as long as the window that they are combined with.
#[derive(Clone, Copy, Debug)]
pub enum Tap {}

/// The shape of an input with `N` unnamed axes, which is read through windows or by `gather`.
#[derive(Clone, Copy, Debug)]
pub enum Rank<const N: usize> {}

/// The `Grid` dimension at position `I` of a kernel's descriptor.
#[derive(Clone, Copy, Debug)]
pub enum GridDim<const I: usize> {}

/// The `Whole` dimension at position `I` of a kernel's descriptor.
#[derive(Clone, Copy, Debug)]
pub enum WholeDim<const I: usize> {}

#[diagnostic::on_unimplemented(
    message = "`{Self}` is not the name of a dimension",
    note = "a dimension is a generic parameter with the bound `Grid` or `Whole`"
)]
pub trait Dim: 'static {
    const INDEX: usize;
}

#[diagnostic::do_not_recommend]
impl<const I: usize> Dim for GridDim<I> {
    const INDEX: usize = I;
}
#[diagnostic::do_not_recommend]
impl<const I: usize> Dim for WholeDim<I> {
    const INDEX: usize = I;
}
#[diagnostic::do_not_recommend]
impl<const I: usize> Grid for GridDim<I> {}
#[diagnostic::do_not_recommend]
impl<const I: usize> Whole for WholeDim<I> {}

/// A name or `One`.
pub trait Entry: 'static {
    const DIM: Option<usize>;
}

impl<D: Dim> Entry for D {
    const DIM: Option<usize> = Some(D::INDEX);
}
impl Entry for One {
    const DIM: Option<usize> = None;
}

#[diagnostic::on_unimplemented(
    message = "`{Self}` is not the shape of a tile",
    note = "that is a tuple of up to six names and `One`s, such as `(N,)` or `(Row, One)`",
    note = "`Rank<N>` is read by `windows` or `gather`, and a shape with `Tap` by `taps`"
)]
pub trait TileShape: 'static {
    const DIMS: &'static [Option<usize>];
}

#[diagnostic::on_unimplemented(message = "windows need a name for every axis, which `{Self}` does not have")]
pub trait Names: TileShape {}

#[diagnostic::on_unimplemented(message = "shape `{Self}` does not have {N} axes")]
pub trait HasRank<const N: usize> {}

#[diagnostic::do_not_recommend]
impl<const N: usize> HasRank<N> for Rank<N> {}

#[diagnostic::on_unimplemented(
    message = "shapes `{Self}` and `{Other}` do not broadcast",
    note = "counting from their ends, each pair of entries must be the same name or have a `One`",
    note = "`to::<S>()` rearranges and repeats a tile by name"
)]
pub trait Broadcast<Other> {
    type Shape: TileShape;
}

/// Two entries that broadcast.
pub trait Join<Other> {
    type Entry: Entry;
}

impl<D: Dim> Join<D> for D {
    type Entry = D;
}
impl<D: Dim> Join<One> for D {
    type Entry = D;
}
impl<D: Dim> Join<D> for One {
    type Entry = D;
}
impl Join<One> for One {
    type Entry = One;
}

pub enum At<const POSITION: usize> {}

#[diagnostic::on_unimplemented(message = "shape `{Self}` has no dimension `{D}`")]
pub trait Has<D, Position> {
    /// The shape with `One` in place of `D`.
    type Reduced: TileShape;
}

/// An entry that is `One`, or a name of `S`.
pub trait FoundIn<S, Position> {}

impl<S> FoundIn<S, ()> for One {}
impl<D: Dim, S: Has<D, At<P>>, const P: usize> FoundIn<S, At<P>> for D {}

#[diagnostic::on_unimplemented(
    message = "shape `{S}` lacks a dimension of `{Self}`",
    note = "a reduction removes a dimension, and `to::<S>()` repeats a tile along a new one"
)]
pub trait Within<S, Positions> {}

/// An entry of weights that suits a window's dimension `D`.
pub trait WeightEntry<D> {}

impl<D: Dim> WeightEntry<D> for D {}
impl<D: Dim> WeightEntry<D> for One {}
impl<D: Dim> WeightEntry<D> for Tap {}

#[diagnostic::on_unimplemented(
    message = "weights of shape `{Self}` do not suit windows of shape `{S}`",
    note = "each axis must be `Tap`, `One`, or the window's name for it, after any names that the windows lack"
)]
pub trait WeightsFor<S> {
    /// `S`, after the names that the weights bring.
    type Shape: TileShape;
}

/// The impls for one rank. `$a` is an entry, and `$b` its partner in another tuple.
macro_rules! tuples {
    ($rank:literal: $($a:ident $b:ident $position:literal),*) => {
        #[diagnostic::do_not_recommend]
        impl<$($a: Entry),*> TileShape for ($($a,)*) {
            const DIMS: &'static [Option<usize>] = &[$($a::DIM),*];
        }
        #[diagnostic::do_not_recommend]
        impl<$($a: Dim),*> Names for ($($a,)*) {}
        #[diagnostic::do_not_recommend]
        impl<$($a),*> HasRank<$rank> for ($($a,)*) {}
        #[diagnostic::do_not_recommend]
        impl<$($a: Join<$b>, $b),*> Broadcast<($($b,)*)> for ($($a,)*) {
            type Shape = ($($a::Entry,)*);
        }
        #[diagnostic::do_not_recommend]
        impl<S, $($a: FoundIn<S, $b>, $b),*> Within<S, ($($b,)*)> for ($($a,)*) {}
        #[diagnostic::do_not_recommend]
        impl<$($a: WeightEntry<$b>, $b: Dim),*> WeightsFor<($($b,)*)> for ($($a,)*) {
            type Shape = ($($b,)*);
        }

        splits!([] $($a $b $position)*);
    };
}

/// The impls for each entry of a tuple, given those before and after it.
macro_rules! splits {
    ([$($before:ident)*]) => {};
    ([$($before:ident)*] $entry:ident $_:ident $position:literal $($after:ident $partner:ident $later:literal)*) => {
        #[diagnostic::do_not_recommend]
        impl<$($before: Entry,)* $entry: Dim, $($after: Entry),*> Has<$entry, At<$position>>
            for ($($before,)* $entry, $($after,)*)
        {
            type Reduced = ($($before,)* One, $($after,)*);
        }
        #[diagnostic::do_not_recommend]
        impl<$($before: Entry,)* $entry: Entry, $($after: Join<$partner>, $partner),*> Broadcast<($($partner,)*)>
            for ($($before,)* $entry, $($after,)*)
        {
            type Shape = ($($before,)* $entry, $($after::Entry,)*);
        }
        #[diagnostic::do_not_recommend]
        impl<$($before: Entry,)* $entry: Entry, $($after: Join<$partner>, $partner),*>
            Broadcast<($($before,)* $entry, $($partner,)*)> for ($($after,)*)
        {
            type Shape = ($($before,)* $entry, $($after::Entry,)*);
        }
        #[diagnostic::do_not_recommend]
        impl<$($before: Dim,)* $entry: Dim, $($after: WeightEntry<$partner>, $partner: Dim),*> WeightsFor<($($partner,)*)>
            for ($($before,)* $entry, $($after,)*)
        {
            type Shape = ($($before,)* $entry, $($partner,)*);
        }
        #[diagnostic::do_not_recommend]
        impl<$($before: Dim,)* $entry: Dim, $($after: WeightEntry<$partner>, $partner: Dim),*>
            WeightsFor<($($before,)* $entry, $($partner,)*)> for ($($after,)*)
        {
            type Shape = ($($before,)* $entry, $($partner,)*);
        }

        splits!([$($before)* $entry] $($after $partner $later)*);
    };
}

tuples!(0:);
tuples!(1: A0 B0 0);
tuples!(2: A0 B0 0, A1 B1 1);
tuples!(3: A0 B0 0, A1 B1 1, A2 B2 2);
tuples!(4: A0 B0 0, A1 B1 1, A2 B2 2, A3 B3 3);
tuples!(5: A0 B0 0, A1 B1 1, A2 B2 2, A3 B3 3, A4 B4 4);
tuples!(6: A0 B0 0, A1 B1 1, A2 B2 2, A3 B3 3, A4 B4 4, A5 B5 5);
