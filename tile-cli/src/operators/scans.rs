//! Running sums and maxima.

use super::gradients::for_floats;
use super::operation::Operation;
use super::options::{ALONG, Options};
use anyhow::Result;
use tile_core::{Num, Shape};
use tile_kernels::{Axes, backward, cummax_into, cumsum_into};

fn axis(options: &Options, input: Shape) -> Result<isize> {
    let axis = options.required::<i32>(ALONG)? as isize;
    Ok(Axes::from(axis).output_shape(input).map(|_| axis)?)
}

pub fn cumsum<T: Num>(options: &Options, input: Shape) -> Result<Operation> {
    let (axis, flops) = (axis(options, input)?, input.elements() as f64);
    let operation =
        Operation::new(T::DTYPE, input, flops, move |on| cumsum_into(on.x.view::<T>(), axis, on.y.view_mut()));
    Ok(operation.with_backward(1.0, for_floats!(|on, F| backward::cumsum(on.grad.view::<F>(), axis, on.grad_x()))))
}

pub fn cummax<T: Num>(options: &Options, input: Shape) -> Result<Operation> {
    let (axis, flops) = (axis(options, input)?, input.elements() as f64);
    let operation =
        Operation::new(T::DTYPE, input, flops, move |on| cummax_into(on.x.view::<T>(), axis, on.y.view_mut()));
    let backward =
        for_floats!(|on, F| backward::cummax(on.grad.view::<F>(), on.x.view(), on.y.typed(), axis, on.grad_x()));
    Ok(operation.exact(true).with_backward(1.0, backward))
}
