//! PyTorch's pools.

use super::operation::{Operation, window_flops};
use super::options::*;
use anyhow::{Result, bail};
use tile_core::{Float, Shape};
use tile_kernels::{AdaptivePool, AvgPool, MaxPool, Nan, backward};

/// Evaluates `$body` with the list `$key` as the array `$size`, and with each `$function` as the
/// operator of that rank.
macro_rules! by_rank {
    (
        $options:ident[$key:ident] as $size:ident,
        $($function:ident = [$one:ident, $two:ident, $three:ident],)+
        $body:block
    ) => {
        match *$options.required::<Vec<usize>>($key)? {
            [length] => {
                use tile_kernels::{$($one as $function),+};
                let $size = [length];
                $body
            }
            [height, width] => {
                use tile_kernels::{$($two as $function),+};
                let $size = [height, width];
                $body
            }
            [depth, height, width] => {
                use tile_kernels::{$($three as $function),+};
                let $size = [depth, height, width];
                $body
            }
            ref sizes => bail!("{} is {sizes:?}, but must be of 1, 2 or 3 entries", $key.name),
        }
    };
}

/// An operation that runs `$values`, or `$located` if indices are wanted. A `$backward` pass takes those.
macro_rules! extreme {
    ($options:ident, $pool:expr, $shape:expr, $flops:expr, $values:path, $located:path, $backward:path) => {
        extreme!($options, $pool, $shape, $flops, $values, $located)
            .with_backward(1.0, move |mut on| $backward(on.grad.view::<T>(), on.indices(), $pool, on.grad_x()))
            .with_indices_for_backward()
    };
    ($options:ident, $pool:expr, $shape:expr, $flops:expr, $values:path, $located:path) => {
        Operation::new(T::DTYPE, $shape, $flops, move |on| match on.indices {
            None => $values(on.x.view::<T>(), $pool, on.y.view_mut()),
            Some(indices) => $located(on.x.view::<T>(), $pool, on.y.view_mut(), indices.view_mut()),
        })
        .exact(true)
        .with_indices($options.is_set(INDICES)?)
    };
}

pub(super) use extreme;

fn avg_options<const D: usize>(kernel: [usize; D], options: &Options) -> Result<AvgPool<D>> {
    let pool = options.apply_sizes::<_, D>(AvgPool::new(kernel), STRIDE, AvgPool::stride)?;
    let pool = options.apply_sizes::<_, D>(pool, PADDING, AvgPool::padding)?;
    let pool = options.apply(pool, CEIL_MODE, AvgPool::ceil_mode)?;
    let pool = options.apply(pool, COUNT_INCLUDE_PAD, AvgPool::count_include_pad)?;
    Ok(pool.divisor_override(options.get::<i32>(DIVISOR_OVERRIDE)?))
}

fn max_options<const D: usize>(kernel: [usize; D], options: &Options) -> Result<MaxPool<D>> {
    let pool = options.apply_sizes::<_, D>(MaxPool::new(kernel), STRIDE, MaxPool::stride)?;
    let pool = options.apply_sizes::<_, D>(pool, PADDING, MaxPool::padding)?;
    let pool = options.apply_sizes::<_, D>(pool, DILATION, MaxPool::dilation)?;
    let pool = options.apply(pool, CEIL_MODE, MaxPool::ceil_mode)?;
    options.apply(pool, PROPAGATE_NAN, |pool, propagate| pool.nan(if propagate { Nan::Propagate } else { Nan::Ignore }))
}

pub fn avg_pool<T: Float>(options: &Options, input: Shape) -> Result<Operation> {
    by_rank!(options[KERNEL] as kernel, run = [avg_pool1d_into, avg_pool2d_into, avg_pool3d_into], {
        let pool = avg_options(kernel, options)?;
        let shape = pool.output_shape(input)?;
        let flops = window_flops(shape, &kernel);
        let operation = Operation::new(T::DTYPE, shape, flops, move |on| run(on.x.view::<T>(), pool, on.y.view_mut()));
        Ok(operation.with_backward(1.0, move |mut on| backward::avg_pool(on.grad.view::<T>(), pool, on.grad_x())))
    })
}

pub fn max_pool<T: Float>(options: &Options, input: Shape) -> Result<Operation> {
    by_rank!(
        options[KERNEL] as kernel,
        values = [max_pool1d_into, max_pool2d_into, max_pool3d_into],
        located = [max_pool1d_with_indices_into, max_pool2d_with_indices_into, max_pool3d_with_indices_into],
        {
            let pool = max_options(kernel, options)?;
            let shape = pool.output_shape(input)?;
            Ok(extreme!(options, pool, shape, window_flops(shape, &kernel), values, located, backward::max_pool))
        }
    )
}

pub fn min_pool<T: Float>(options: &Options, input: Shape) -> Result<Operation> {
    by_rank!(
        options[KERNEL] as kernel,
        values = [min_pool1d_into, min_pool2d_into, min_pool3d_into],
        located = [min_pool1d_with_indices_into, min_pool2d_with_indices_into, min_pool3d_with_indices_into],
        {
            let pool = max_options(kernel, options)?;
            let shape = pool.output_shape(input)?;
            Ok(extreme!(options, pool, shape, window_flops(shape, &kernel), values, located, backward::min_pool))
        }
    )
}

pub fn adaptive_avg_pool<T: Float>(options: &Options, input: Shape) -> Result<Operation> {
    by_rank!(
        options[OUTPUT_SIZE] as size,
        run = [adaptive_avg_pool1d_into, adaptive_avg_pool2d_into, adaptive_avg_pool3d_into],
        {
            let (shape, flops) = (AdaptivePool::new(size).output_shape(input)?, input.elements() as f64);
            let operation =
                Operation::new(T::DTYPE, shape, flops, move |on| run(on.x.view::<T>(), size, on.y.view_mut()));
            Ok(operation.with_backward(1.0, move |mut on| {
                backward::adaptive_avg_pool(on.grad.view::<T>(), size.into(), on.grad_x())
            }))
        }
    )
}

pub fn adaptive_max_pool<T: Float>(options: &Options, input: Shape) -> Result<Operation> {
    by_rank!(
        options[OUTPUT_SIZE] as size,
        values = [adaptive_max_pool1d_into, adaptive_max_pool2d_into, adaptive_max_pool3d_into],
        located = [
            adaptive_max_pool1d_with_indices_into,
            adaptive_max_pool2d_with_indices_into,
            adaptive_max_pool3d_with_indices_into
        ],
        {
            let shape = AdaptivePool::new(size).output_shape(input)?;
            let (pool, flops) = (AdaptivePool::new(size), input.elements() as f64);
            Ok(extreme!(options, pool, shape, flops, values, located, backward::adaptive_max_pool))
        }
    )
}
