//! Matrix products, convolution and attention.

use super::definition::Definition;
use super::operation::Operation;
use super::options::*;
use anyhow::{Result, bail, ensure};
use tile_core::{Float, Shape, View, ViewMut};
use tile_kernels::{Activation, Attention, Conv, attention_into, conv1d_into, conv2d_into, conv3d_into};
use tile_kernels::{backward, linear_into, linear_shape, matmul_into, matmul_shape};

fn required_shape(options: &Options, key: Key) -> Result<Shape> {
    Ok(Shape::new(options.required::<Vec<usize>>(key)?)?)
}

fn optional_shape(options: &Options, key: Key) -> Result<Option<Shape>> {
    Ok(options.get::<Vec<usize>>(key)?.map(Shape::new).transpose()?)
}

fn bias_shape(options: &Options, weight: Shape) -> Result<Option<Shape>> {
    Ok(options.is_set(BIAS)?.then(|| Shape::new(&weight[..1])).transpose()?)
}

/// A multiplication and an addition for each term of each output.
fn flops(output: Shape, terms: usize) -> f64 {
    2.0 * output.elements() as f64 * terms as f64
}

pub fn matmul<T: Float>(options: &Options, input: Shape) -> Result<Operation> {
    let other = required_shape(options, OTHER_SHAPE)?;
    let transposed: Vec<String> = options.get(TRANSPOSED)?.unwrap_or_default();
    let are_inputs = transposed.iter().all(|name| name == "x" || name == "other");
    ensure!(are_inputs, "transposed is {transposed:?}, but must name only x and other");
    let (shape, depth) = (matmul_shape(input, other)?, input[input.len() - 1]);
    let operation = Operation::new(T::DTYPE, shape, flops(shape, depth), |on| {
        matmul_into(on.x.view::<T>(), on.others[0].view(), on.y.view_mut())
    });
    let operation = operation.with_backward(2.0, |mut on| {
        backward::matmul(on.grad.view::<T>(), on.x.view(), on.others[0].view(), on.next(), on.next())
    });
    Ok(operation.with_input("other", other).with_transposed(transposed).with_definition(Definition::matmul(depth)))
}

pub fn linear<T: Float>(options: &Options, input: Shape) -> Result<Operation> {
    let weight = required_shape(options, WEIGHT_SHAPE)?;
    let activation = match options.get::<String>(ACTIVATION)?.as_deref() {
        None => None,
        Some("relu") => Some(Activation::Relu),
        Some("gelu") => Some(Activation::Gelu),
        Some(other) => bail!("activation is {other:?}, but must be relu or gelu"),
    };
    let (shape, depth) = (linear_shape(input, weight)?, weight[1]);
    let operation = Operation::new(T::DTYPE, shape, flops(shape, depth), move |on| {
        linear_into(on.x.view::<T>(), on.others[0].view(), on.optional(1), activation, on.y.view_mut())
    });
    let operation = operation.with_backward(2.0, move |mut on| {
        let (grad, weight, bias) = (on.grad.view::<T>(), on.others[0].view(), on.optional(1));
        backward::linear(grad, on.x.view(), weight, bias, activation, on.next(), on.next(), on.next())
    });
    let operation = operation.with_input("weight", weight).with_input("bias", bias_shape(options, weight)?);
    Ok(operation.with_definition(Definition::linear(depth, activation)))
}

pub fn conv<T: Float>(options: &Options, input: Shape) -> Result<Operation> {
    let weight = required_shape(options, FILTER_SHAPE)?;
    match weight.len() {
        3 => conv_of_rank::<T, 1>(options, input, weight, |x, w, bias, conv, y| conv1d_into(x, w, bias, conv, y)),
        4 => conv_of_rank::<T, 2>(options, input, weight, |x, w, bias, conv, y| conv2d_into(x, w, bias, conv, y)),
        5 => conv_of_rank::<T, 3>(options, input, weight, |x, w, bias, conv, y| conv3d_into(x, w, bias, conv, y)),
        _ => bail!("{} is {weight}, but must be of 3, 4 or 5 entries", FILTER_SHAPE.name),
    }
}

type ConvInto<T, const D: usize> = fn(View<T>, View<T>, Option<View<T>>, Conv<D>, ViewMut<T>) -> tile_core::Result<()>;

fn conv_of_rank<T: Float, const D: usize>(
    options: &Options,
    input: Shape,
    weight: Shape,
    run: ConvInto<T, D>,
) -> Result<Operation> {
    let sizes = |key, default| options.apply_sizes::<_, D>([default; D], key, |_, sizes| sizes);
    let (stride, padding, dilation) = (sizes(CONV_STRIDE, 1)?, sizes(CONV_PADDING, 0)?, sizes(DILATION, 1)?);
    let groups = options.get::<u32>(GROUPS)?.unwrap_or(1) as usize;
    let conv = Conv::new().stride(stride).padding(padding).dilation(dilation).groups(groups);
    let shape = conv.output_shape(input, weight)?;
    let axes = (0..D).map(|axis| [stride[axis], padding[axis], dilation[axis]]).collect();
    let definition = Definition::conv(weight, groups, axes);
    let operation = Operation::new(T::DTYPE, shape, flops(shape, definition.terms), move |on| {
        run(on.x.view(), on.others[0].view(), on.optional(1), conv, on.y.view_mut())
    });
    let operation = operation.with_backward(2.0, move |mut on| {
        backward::conv(on.grad.view::<T>(), on.x.view(), on.others[0].view(), conv, on.next(), on.next(), on.next())
    });
    let operation = operation.with_input("weight", weight).with_input("bias", bias_shape(options, weight)?);
    Ok(operation.with_layout_for(&["weight"]).with_definition(definition))
}

pub fn attention<T: Float>(options: &Options, input: Shape) -> Result<Operation> {
    let (key, mask) = (required_shape(options, KEY_SHAPE)?, optional_shape(options, MASK_SHAPE)?);
    let value = optional_shape(options, VALUE_SHAPE)?.unwrap_or(key);
    let (causal, scale) = (options.is_set(CAUSAL)?, options.get::<f32>(SCALE)?);
    let attention = Attention::new().causal(causal).scale(scale);
    let shape = attention.output_shape(input, key, value)?;
    let (heads, matrix) = shape.split_at(shape.len() - 2);
    let (queries, width, keys, depth) = (matrix[0], matrix[1], key[key.len() - 2], key[key.len() - 1]);
    // A causal mask takes a triangle off the first queries, and all that lies to the right of it.
    let (diagonal, all) = (queries.min(keys) as f64, queries as f64 * keys as f64);
    let seen = if causal { all - diagonal * keys as f64 + diagonal * (diagonal + 1.0) / 2.0 } else { all };
    let flops = 2.0 * heads.iter().product::<usize>() as f64 * seen * (depth + width) as f64;
    let operation = Operation::new(T::DTYPE, shape, flops, move |on| {
        let (key, value) = (on.others[0].view(), on.others[1].view());
        attention_into(on.x.view::<T>(), key, value, on.optional(2), attention, on.y.view_mut())
    });
    let operation = operation.with_backward(2.0, move |mut on| {
        let ([grad, query], key, value) =
            ([on.grad, on.x].map(|it| it.view::<T>()), on.others[0].view(), on.others[1].view());
        backward::attention(grad, query, key, value, on.optional(2), attention, on.next(), on.next(), on.next())
    });
    let scale = scale.map_or((depth.max(1) as f64).sqrt().recip(), f64::from);
    let operation = operation.with_input("key", key).with_input("value", value).with_input("mask", mask);
    Ok(operation.rounding_terms().with_definition(Definition::attention(keys, depth, causal, scale)))
}
