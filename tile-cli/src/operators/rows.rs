//! Operators that work along the last axis, and transposition.

use super::gradients::for_floats;
use super::operation::{Operands, Operation};
use super::options::{EPS, Options};
use anyhow::Result;
use tile_core::{Element, Float, Shape};
use tile_kernels::{
    backward, bias_gelu_into, layer_norm_into, rms_norm_into, softmax_into, transpose_into, transpose_shape,
};

/// `vectors` names the inputs that lie along the last axis.
fn by_row<T: Float>(
    input: Shape,
    vectors: &[&'static str],
    flops_an_element: f64,
    launch: impl Fn(Operands) -> tile_core::Result<()> + Send + Sync + 'static,
) -> Result<Operation> {
    let row = Shape::new([input.last().copied().unwrap_or(1)])?;
    let operation = Operation::new(T::DTYPE, input, flops_an_element * input.elements() as f64, launch);
    Ok(vectors.iter().fold(operation, |operation, name| operation.with_input(name, row)))
}

fn eps(options: &Options) -> Result<f32> {
    Ok(options.get(EPS)?.unwrap_or(1e-5))
}

pub fn softmax<T: Float>(_: &Options, input: Shape) -> Result<Operation> {
    let operation = by_row::<T>(input, &[], 5.0, |on| softmax_into(on.x.view::<T>(), -1, on.y.view_mut()))?;
    Ok(operation.with_backward(1.0, |mut on| backward::softmax(on.grad.view::<T>(), on.x.view(), -1, on.grad_x())))
}

pub fn layer_norm<T: Float>(options: &Options, input: Shape) -> Result<Operation> {
    let eps = eps(options)?;
    let operation = by_row::<T>(input, &["weight", "bias"], 7.0, move |on| {
        layer_norm_into(on.x.view::<T>(), on.others[0].view(), on.others[1].view(), eps, on.y.view_mut())
    })?;
    Ok(operation.with_backward(2.0, move |mut on| {
        backward::layer_norm(
            on.grad.view::<T>(),
            on.x.view(),
            on.others[0].view(),
            eps,
            on.next(),
            on.next(),
            on.next(),
        )
    }))
}

pub fn rms_norm<T: Float>(options: &Options, input: Shape) -> Result<Operation> {
    let eps = eps(options)?;
    let operation = by_row::<T>(input, &["weight"], 4.0, move |on| {
        rms_norm_into(on.x.view::<T>(), on.others[0].view(), eps, on.y.view_mut())
    })?;
    Ok(operation.with_backward(2.0, move |mut on| {
        backward::rms_norm(on.grad.view::<T>(), on.x.view(), on.others[0].view(), eps, on.next(), on.next())
    }))
}

pub fn bias_gelu<T: Float>(_: &Options, input: Shape) -> Result<Operation> {
    let operation = by_row::<T>(input, &["bias"], 8.0, |on| {
        bias_gelu_into(on.x.view::<T>(), on.others[0].view(), on.y.view_mut())
    })?;
    Ok(operation.with_backward(2.0, |mut on| {
        backward::bias_gelu(on.grad.view::<T>(), on.x.view(), on.others[0].view(), on.next(), on.next())
    }))
}

pub fn transpose<T: Element>(_: &Options, input: Shape) -> Result<Operation> {
    let shape = transpose_shape(input)?;
    let operation = Operation::new(T::DTYPE, shape, 0.0, |on| transpose_into(on.x.view::<T>(), on.y.view_mut()));
    Ok(operation
        .exact(true)
        .with_backward(1.0, for_floats!(|on, F| backward::transpose(on.grad.view::<F>(), on.grad_x()))))
}
