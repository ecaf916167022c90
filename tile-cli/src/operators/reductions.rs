//! Reductions over axes.

use super::operation::Operation;
use super::options::{AXES, AXIS, KEEPDIMS, Options};
use super::total::Total;
use anyhow::Result;
use tile_core::{Element, Num, Shape};
use tile_kernels::Axes;

fn axes(options: &Options) -> Result<Axes> {
    Ok(options.get::<Vec<isize>>(AXES)?.map_or_else(Axes::all, Axes::new))
}

fn axis(options: &Options) -> Result<Axes> {
    Ok(options.required::<isize>(AXIS)?.into())
}

macro_rules! reductions {
    ($($name:ident = $into:ident($axes:ident) -> $element:ty, exact: $exact:literal, total: $total:expr;)+) => {$(
        pub fn $name<T: Num>(options: &Options, input: Shape) -> Result<Operation> {
            let axes = options.apply($axes(options)?, KEEPDIMS, Axes::keepdims)?;
            let (shape, flops) = (axes.output_shape(input)?, input.elements() as f64);
            let total: Option<fn(Shape) -> Total> = $total;
            let kept = axes.clone().keepdims(true).output_shape(input)?;
            let operation = Operation::new(<$element as Element>::DTYPE, shape, flops, move |on| {
                tile_kernels::$into(on.x.view::<T>(), &axes, on.y.view_mut())
            });
            Ok(operation.exact($exact).with_total(total.map(|total| total(kept))))
        }
    )+};
}

reductions! {
    mean = mean_into(axes) -> T, exact: false, total: Some(Total::Mean);
    sum = sum_into(axes) -> T, exact: false, total: Some(Total::Sum);
    max = max_into(axes) -> T, exact: true, total: None;
    min = min_into(axes) -> T, exact: true, total: None;
    argmax = argmax_into(axis) -> i32, exact: true, total: None;
    argmin = argmin_into(axis) -> i32, exact: true, total: None;
}
