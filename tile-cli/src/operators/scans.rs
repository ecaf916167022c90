//! Running sums and maxima.

use super::operation::Operation;
use super::options::{ALONG, Options};
use anyhow::Result;
use tile_core::{Num, Shape};
use tile_kernels::{Axes, cummax_into, cumsum_into};

fn axis(options: &Options, input: Shape) -> Result<isize> {
    let axis = options.required::<i32>(ALONG)? as isize;
    Ok(Axes::from(axis).output_shape(input).map(|_| axis)?)
}

pub fn cumsum<T: Num>(options: &Options, input: Shape) -> Result<Operation> {
    let (axis, flops) = (axis(options, input)?, input.elements() as f64);
    Ok(Operation::new(T::DTYPE, input, flops, move |on| cumsum_into(on.x.view::<T>(), axis, on.y.view_mut())))
}

pub fn cummax<T: Num>(options: &Options, input: Shape) -> Result<Operation> {
    let (axis, flops) = (axis(options, input)?, input.elements() as f64);
    Ok(Operation::new(T::DTYPE, input, flops, move |on| cummax_into(on.x.view::<T>(), axis, on.y.view_mut()))
        .exact(true))
}
