//! Reductions over axes.

use super::gradients::{Backward, for_floats};
use super::operation::Operation;
use super::options::{AXES, AXIS, KEEPDIMS, Options};
use super::total::Total;
use anyhow::Result;
use tile_core::{Element, Num, Shape};
use tile_kernels::{Axes, backward};

fn axes(options: &Options) -> Result<Axes> {
    Ok(options.get::<Vec<isize>>(AXES)?.map_or_else(Axes::all, Axes::new))
}

fn axis(options: &Options) -> Result<Axes> {
    Ok(options.required::<isize>(AXIS)?.into())
}

fn mean_backward(on: Backward, axes: &Axes) -> tile_core::Result<()> {
    for_floats!(|on, F| backward::mean(on.grad.view::<F>(), axes, on.grad_x()))(on)
}

fn sum_backward(on: Backward, axes: &Axes) -> tile_core::Result<()> {
    for_floats!(|on, F| backward::sum(on.grad.view::<F>(), axes, on.grad_x()))(on)
}

fn max_backward(on: Backward, axes: &Axes) -> tile_core::Result<()> {
    for_floats!(|on, F| backward::max(on.grad.view::<F>(), on.x.view(), axes, on.grad_x()))(on)
}

fn min_backward(on: Backward, axes: &Axes) -> tile_core::Result<()> {
    for_floats!(|on, F| backward::min(on.grad.view::<F>(), on.x.view(), axes, on.grad_x()))(on)
}

macro_rules! reductions {
    ($($name:ident = $into:ident($axes:ident) -> $element:ty, exact: $exact:literal, total: $total:expr, backward: $backward:expr;)+) => {$(
        pub fn $name<T: Num>(options: &Options, input: Shape) -> Result<Operation> {
            let axes = options.apply($axes(options)?, KEEPDIMS, Axes::keepdims)?;
            let (shape, flops) = (axes.output_shape(input)?, input.elements() as f64);
            let total: Option<fn(Shape) -> Total> = $total;
            let kept = axes.clone().keepdims(true).output_shape(input)?;
            let backward: Option<fn(Backward, &Axes) -> tile_core::Result<()>> = $backward;
            let same_axes = axes.clone();
            let operation = Operation::new(<$element as Element>::DTYPE, shape, flops, move |on| {
                tile_kernels::$into(on.x.view::<T>(), &axes, on.y.view_mut())
            });
            let operation = operation.exact($exact).with_total(total.map(|total| total(kept)));
            Ok(match backward {
                Some(backward) => operation.with_backward(1.0, move |on| backward(on, &same_axes)),
                None => operation,
            })
        }
    )+};
}

reductions! {
    mean = mean_into(axes) -> T, exact: false, total: Some(Total::Mean), backward: Some(mean_backward);
    sum = sum_into(axes) -> T, exact: false, total: Some(Total::Sum), backward: Some(sum_backward);
    max = max_into(axes) -> T, exact: true, total: None, backward: Some(max_backward);
    min = min_into(axes) -> T, exact: true, total: None, backward: Some(min_backward);
    argmax = argmax_into(axis) -> i32, exact: true, total: None, backward: None;
    argmin = argmin_into(axis) -> i32, exact: true, total: None, backward: None;
}
