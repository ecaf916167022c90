//! ONNX's operators.

use super::gradients::for_floats;
use super::operation::{Operation, window_flops};
use super::options::*;
use super::pools::extreme;
use super::total::Total;
use anyhow::Result;
use tile_core::{Float, Num, Shape};
use tile_kernels::onnx::{self, AveragePool, LpPool, MaxPool, ReduceMean, StorageOrder};
use tile_kernels::{backward, global_pool_shape};

/// A `$Pool` with the attributes that all pools share, and its `kernel_shape`.
macro_rules! windows {
    ($Pool:ident, $options:ident) => {{
        let kernel: Vec<usize> = $options.required(KERNEL_SHAPE)?;
        let pool = $options.apply::<_, Vec<usize>>($Pool::new(&kernel), STRIDES, $Pool::strides)?;
        let pool = $options.apply::<_, Vec<usize>>(pool, DILATIONS, $Pool::dilations)?;
        let pool = $options.apply::<_, Vec<usize>>(pool, PADS, $Pool::pads)?;
        let pool = $options.apply(pool, CEIL_MODE, $Pool::ceil_mode)?;
        let auto_pad = $options.get::<String>(AUTO_PAD)?.map(|name| name.parse()).transpose()?;
        (pool.auto_pad(auto_pad.unwrap_or_default()), kernel)
    }};
}

pub fn average_pool<T: Float>(options: &Options, input: Shape) -> Result<Operation> {
    let (pool, kernel) = windows!(AveragePool, options);
    let pool = options.apply(pool, ONNX_COUNT_INCLUDE_PAD, AveragePool::count_include_pad)?;
    let shape = pool.output_shape(input)?;
    let flops = window_flops(shape, &kernel);
    let same = pool.clone();
    let operation = Operation::new(T::DTYPE, shape, flops, move |on| {
        onnx::average_pool_into(on.x.view::<T>(), &pool, on.y.view_mut())
    });
    Ok(operation
        .with_backward(1.0, move |mut on| backward::onnx::average_pool(on.grad.view::<T>(), &same, on.grad_x())))
}

pub fn max_pool<T: Float>(options: &Options, input: Shape) -> Result<Operation> {
    let (pool, kernel) = windows!(MaxPool, options);
    let order = if options.is_set(STORAGE_ORDER)? { StorageOrder::ColumnMajor } else { StorageOrder::RowMajor };
    let pool = pool.storage_order(order);
    let shape = pool.output_shape(input)?;
    let flops = window_flops(shape, &kernel);
    let same = pool.clone();
    let operation = extreme!(options, &pool, shape, flops, onnx::max_pool_into, onnx::max_pool_with_indices_into);
    Ok(operation.with_backward(1.0, move |mut on| {
        backward::onnx::max_pool(on.grad.view::<T>(), on.x.view(), &same, on.grad_x())
    }))
}

pub fn lp_pool<T: Float>(options: &Options, input: Shape) -> Result<Operation> {
    let (pool, kernel) = windows!(LpPool, options);
    let pool = options.apply(pool, P, LpPool::p)?;
    let shape = pool.output_shape(input)?;
    let flops = 2.0 * window_flops(shape, &kernel);
    let same = pool.clone();
    let operation =
        Operation::new(T::DTYPE, shape, flops, move |on| onnx::lp_pool_into(on.x.view::<T>(), &pool, on.y.view_mut()));
    Ok(operation.with_backward(1.0, move |mut on| {
        backward::onnx::lp_pool(on.grad.view::<T>(), on.x.view(), on.y.typed(), &same, on.grad_x())
    }))
}

pub fn global_average_pool<T: Float>(_: &Options, input: Shape) -> Result<Operation> {
    let (shape, flops) = (global_pool_shape(input)?, input.elements() as f64);
    let operation =
        Operation::new(T::DTYPE, shape, flops, |on| onnx::global_average_pool_into(on.x.view::<T>(), on.y.view_mut()));
    Ok(operation.with_backward(1.0, |mut on| backward::global_avg_pool(on.grad.view::<T>(), on.grad_x())))
}

pub fn global_max_pool<T: Float>(_: &Options, input: Shape) -> Result<Operation> {
    let (shape, flops) = (global_pool_shape(input)?, input.elements() as f64);
    let operation =
        Operation::new(T::DTYPE, shape, flops, |on| onnx::global_max_pool_into(on.x.view::<T>(), on.y.view_mut()));
    Ok(operation
        .exact(true)
        .with_backward(1.0, |mut on| backward::global_max_pool(on.grad.view::<T>(), on.x.view(), on.grad_x())))
}

pub fn reduce_mean<T: Num>(options: &Options, input: Shape) -> Result<Operation> {
    let mean = ReduceMean::new(options.get::<Vec<isize>>(AXES)?.unwrap_or_default());
    let mean = options.apply(mean, ONNX_KEEPDIMS, ReduceMean::keepdims)?;
    let mean = options.apply(mean, NOOP_WITH_EMPTY_AXES, ReduceMean::noop_with_empty_axes)?;
    let (shape, flops) = (mean.output_shape(input)?, input.elements() as f64);
    let total = Total::Mean(mean.clone().keepdims(true).output_shape(input)?);
    let same = mean.clone();
    let backward = for_floats!(|on, F| backward::onnx::reduce_mean(on.grad.view::<F>(), &same, on.grad_x()));
    let operation = Operation::new(T::DTYPE, shape, flops, move |on| {
        onnx::reduce_mean_into(on.x.view::<T>(), &mean, on.y.view_mut())
    });
    Ok(operation.with_total(Some(total)).with_backward(1.0, backward))
}
