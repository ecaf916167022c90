//! An output that is written at computed indices.

use super::axes::slot_of;
use super::lane::{Number, Primitive};
use super::products::node_of;
use super::rules::{Extreme, Greatest, Least};
use super::shape::{HasRank, TileShape};
use super::tile::{Operand, Tile};
use crate::cpu::{Handle, Scattered, Target};
use crate::{DType, Num};
use std::marker::PhantomData;
use std::sync::Arc;

/// A tensor of shape `S` that lanes are combined into, at computed indices. It starts from what the tensor holds, and a
/// launch takes a `&mut Tensor<T>` or a `ViewMut<T>` for it.
///
/// A kernel may call one of the methods any number of times. Each takes a tile of indices for each axis, and leaves out
/// the lanes where one is out of range. The macro also takes `u32` indices, tiles that broadcast, and scalars.
pub struct Scatter<T, S>(pub(super) Handle, pub(super) PhantomData<fn() -> (T, S)>);

/// The function on the bits of two lanes of a type.
macro_rules! on_bits {
    ($dtype:expr, $combine:expr) => {
        match $dtype {
            DType::I32 => |a, b| $combine(a as i32, b as i32) as u32,
            DType::U32 => |a: u32, b| $combine(a, b),
            _ => |a, b| f32::to_bits($combine(f32::from_bits(a), f32::from_bits(b))),
        }
    };
}

macro_rules! combiners {
    ($($(#[$doc:meta])* $method:ident: $combine:expr;)*) => {
        impl<T: Num, S: TileShape> Scatter<T, S> {$(
            $(#[$doc])*
            pub fn $method<Z, R: Operand<T::Value, Z>, const N: usize>(&self, indices: [Tile<i32, Z>; N], values: R)
            where
                S: HasRank<N>,
            {
                self.combine(indices, values, on_bits!(T::DTYPE, $combine));
            }
        )*}
    };
}

combiners! {
    /// Adds each lane of `values` to the element at its indices. Floats are summed in `f32` or better, and in any order,
    /// so the last bits of a sum can differ between runs.
    add: Number::plus;
    /// Lowers each element to the least of its values. NaN propagates.
    min: Least::propagating;
    /// Raises each element to the greatest of its values. NaN propagates.
    max: Greatest::propagating;
}

impl<T: Num, S> Scatter<T, S> {
    fn combine<Z, R: Operand<T::Value, Z>, const N: usize>(
        &self,
        indices: [Tile<i32, Z>; N],
        values: R,
        combine: fn(u32, u32) -> u32,
    ) {
        let bits = node_of::<T::Value>(values.into_handle()).map(|lane| match T::DTYPE {
            DType::I32 | DType::U32 => Primitive::as_u32(lane),
            _ => Primitive::as_f32(lane).to_bits(),
        });
        let slots = R::Shape::DIMS.iter().flatten().map(|&dim| slot_of(dim)).collect();
        self.0
            .get::<Arc<Target>>()
            .scatter(slots, &Scattered { indices: indices.map(Tile::node).into(), bits, combine });
    }
}
