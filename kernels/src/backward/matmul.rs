//! The gradients of a matrix product are two more.

use super::{of_result, wanted};
use crate::product::matmul::{Product, check_bias, multiply};
use crate::{Activation, functions, linear_into, sum_into};
use tile_core::prelude::*;
use tile_core::{Kernel, Result, Shape, View, ViewMut};

pub(super) fn kernels() -> Vec<&'static Kernel> {
    vec![activation_backward::kernel()]
}

/// Turns what an activation was given into the gradient of that.
#[tile_kernel(T = [f32, f16, bf16])]
fn activation_backward<T: Float, N: Grid>(grad: In<T, (N,)>, is_gelu: bool, sums: InOut<T, (N,)>) {
    let (grad, x) = (grad.load(), sums.load());
    sums.store(if is_gelu { functions::gelu_backward(x, 0.0, grad) } else { x.le(0.0).select(0.0, grad) });
}

impl Product {
    /// `grad` has the result's shape, and each gradient that of its input.
    pub(super) fn backward<T: Float>(
        &self,
        grad: View<T>,
        x: View<T>,
        other: View<T>,
        grad_x: Option<ViewMut<T>>,
        grad_other: Option<ViewMut<T>>,
    ) -> Result<()> {
        // A batch axis that one side is repeated along is among the rows or the columns, and so is summed with them.
        let groups = self.groups();
        let [batch, rows, columns] = groups.each_ref().map(Vec::as_slice);
        let (straight, swapped) = ([batch, rows, columns], [batch, columns, rows]);
        let grad = grad.reshape(&self.out);
        if let Some(grad_x) = grad_x {
            let other = other.reshape(&self.other).group(&swapped);
            multiply((grad.clone(), straight), other, None, None, grad_x.reshape(&self.x).group(&straight))?;
        }
        let Some(grad_other) = grad_other else { return Ok(()) };
        let grad_other = grad_other.reshape(&self.other).group(&straight);
        multiply((x.reshape(&self.x), swapped), grad.group(&straight), None, None, grad_other)
    }
}

/// Of [`matmul`](crate::matmul). An input's gradient is summed over the batch axes that it was broadcast along.
pub fn matmul<'g, 'a, 'w, T: Float>(
    grad: impl Into<View<'g, T>>,
    x: impl Into<View<'a, T>>,
    other: impl Into<View<'w, T>>,
    grad_x: Option<ViewMut<T>>,
    grad_other: Option<ViewMut<T>>,
) -> Result<()> {
    let (x, other) = (x.into(), other.into());
    let product = Product::new(x.shape()?, other.shape()?)?;
    let (grad_x, grad_other) = (wanted("x", grad_x, x.shape()?)?, wanted("other", grad_other, other.shape()?)?);
    product.backward(of_result("grad", grad, product.shape)?, x, other, grad_x, grad_other)
}

/// Of [`linear`](crate::linear). With an activation it makes the forward product again, in scratch of the size of `grad`.
#[expect(clippy::too_many_arguments, reason = "the operator's own, and a gradient for each")]
pub fn linear<'g, 'a, 'w, T: Float>(
    grad: impl Into<View<'g, T>>,
    x: impl Into<View<'a, T>>,
    weight: impl Into<View<'w, T>>,
    bias: Option<View<T>>,
    activation: Option<Activation>,
    grad_x: Option<ViewMut<T>>,
    grad_weight: Option<ViewMut<T>>,
    grad_bias: Option<ViewMut<T>>,
) -> Result<()> {
    let (x, weight) = (x.into(), weight.into());
    let (product, filters) = (Product::linear(x.shape()?, weight.shape()?)?, weight.shape()?);
    check_bias(bias.as_ref(), filters)?;
    let (grad, shape) = (of_result("grad", grad, product.shape)?, product.shape);
    let (grad_x, grad_weight) = (wanted("x", grad_x, x.shape()?)?, wanted("weight", grad_weight, filters)?);
    let grad_bias = wanted("bias", grad_bias, Shape::new(&filters[..1])?)?;
    let through = |activation| {
        let (mut sums, every_axis) = (Tensor::zeros(x.device(), shape)?, Vec::from_iter(0..shape.len()));
        linear_into(x.clone(), weight.clone(), bias, None, &mut sums)?;
        let (flat, is_gelu) = (grad.clone().group(&[&every_axis]), activation == Activation::Gelu);
        activation_backward::launch(x.device(), flat, is_gelu, sums.view_mut([shape.elements()])).map(|()| sums)
    };
    let activated = activation.map(through).transpose()?;
    let grad = activated.as_ref().map_or(grad, Tensor::as_view);
    if let Some(grad_bias) = grad_bias {
        // A vector gets an axis to be summed along.
        sum_into(grad.clone().reshape(&product.out), &*Vec::from_iter(0..product.out.len() as isize - 1), grad_bias)?;
    }
    product.backward(grad, x, weight.permute([1, 0]), grad_x, grad_weight.map(|it| it.permute([1, 0])))
}
