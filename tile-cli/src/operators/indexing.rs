//! Operators that take a tensor of indices.

use super::gradients::for_floats;
use super::operation::Operation;
use super::options::{ALONG, BINS, INDEX_SHAPE, Options};
use anyhow::{Result, anyhow};
use tile_core::{DType, Num, Shape};
use tile_kernels::{backward, bincount_into, index_add_into, index_select_into, index_select_shape};

pub fn bincount(options: &Options, input: Shape) -> Result<Operation> {
    let bins = options.required::<i32>(BINS)?;
    let bins = usize::try_from(bins).map_err(|_| anyhow!("bins is {bins}, but must be at least 0"))?;
    let operation = Operation::new(DType::I32, Shape::new([bins])?, input.elements() as f64, |on| {
        bincount_into(on.x.view(), on.y.view_mut())
    });
    Ok(operation.with_indices_in("x", bins))
}

/// The axis, its extent, the shape of the indices, and that of the slices that they name.
fn indexing(options: &Options, input: Shape) -> Result<(isize, usize, Shape, Shape)> {
    let (axis, index) =
        (options.required::<i32>(ALONG)? as isize, Shape::new(options.required::<Vec<usize>>(INDEX_SHAPE)?)?);
    let selected = index_select_shape(input, axis, index)?;
    Ok((axis, input[axis.rem_euclid(input.len() as isize) as usize], index, selected))
}

pub fn index_select<T: Num>(options: &Options, input: Shape) -> Result<Operation> {
    let (axis, extent, index, selected) = indexing(options, input)?;
    let operation = Operation::new(T::DTYPE, selected, 0.0, move |on| {
        index_select_into(on.x.view::<T>(), axis, on.others[0].view(), on.y.view_mut())
    });
    let backward =
        for_floats!(|on, F| backward::index_select(on.grad.view::<F>(), axis, on.others[0].view(), on.grad_x()));
    let operation = operation.with_backward(1.0, backward);
    Ok(operation.with_input("index", index).with_indices_in("index", extent).taking(selected.elements()).exact(true))
}

pub fn index_add<T: Num>(options: &Options, input: Shape) -> Result<Operation> {
    let (axis, extent, index, source) = indexing(options, input)?;
    let operation = Operation::new(T::DTYPE, input, source.elements() as f64, move |on| {
        index_add_into(on.x.view::<T>(), axis, on.others[0].view(), on.others[1].view(), on.y.view_mut())
    });
    let backward =
        for_floats!(|on, F| backward::index_add(on.grad.view::<F>(), axis, on.others[0].view(), on.next(), on.next()));
    let operation = operation.with_backward(0.0, backward);
    Ok(operation.with_input("index", index).with_indices_in("index", extent).with_input("source", source))
}
