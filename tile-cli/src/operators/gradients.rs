//! What an operation's backward pass reads and writes.

use crate::tensor::{AnyTensor, Input};
use std::slice::IterMut;
use tile_core::{Element, View, ViewMut};

/// The input that holds the gradient of `y`.
pub const GRAD: &str = "grad";

/// The forward pass has been queued.
pub struct Backward<'a> {
    pub grad: Input<'a>,
    pub x: Input<'a>,
    pub others: &'a [Input<'a>],
    pub y: &'a AnyTensor,
    pub indices: Option<&'a AnyTensor>,
    /// Those of `x` and of the others that have one, in order.
    pub gradients: IterMut<'a, AnyTensor>,
}

impl<'a> Backward<'a> {
    /// The next input's gradient, if there is another.
    pub fn next<T: Element>(&mut self) -> Option<ViewMut<'a, T>> {
        self.gradients.next().map(AnyTensor::view_mut)
    }

    pub fn grad_x<T: Element>(&mut self) -> ViewMut<'a, T> {
        self.next().expect("`x` has a gradient")
    }

    pub fn indices(&self) -> &'a tile_core::Tensor<i32> {
        self.indices.expect("the operation asked for indices").typed()
    }

    /// One of the `others` that an operation may lack.
    pub fn optional<T: Element>(&self, index: usize) -> Option<View<'a, T>> {
        self.others.get(index).map(|input| input.view())
    }
}

/// A backward pass for any float type, which `$body` knows as `$F`.
macro_rules! for_floats {
    (|$on:ident, $F:ident| $body:expr) => {
        move |mut $on: $crate::operators::gradients::Backward| {
            $crate::array::with_element!($on.x.1.dtype, $F => $body, F32 f32, F16 tile_core::f16, BF16 tile_core::bf16)
        }
    };
}

pub(super) use for_floats;
