//! The table of operators that every command works from.

mod definition;
mod flags;
mod gradients;
mod indexing;
mod onnx;
mod operation;
mod options;
mod pools;
mod products;
mod reductions;
mod rows;
mod scans;
mod total;

pub use definition::{Definition, Values};
pub use flags::Invocation;
pub use gradients::GRAD;
pub use operation::Operation;
pub use options::{GRADIENTS, INDICES, Options};

use crate::array::is_integer;
use crate::output::one_of;
use anyhow::{Result, anyhow};
use options::*;
use tile_core::{DType, Element, Shape, bf16, f16};

type Build = fn(&Options, Shape) -> Result<Operation>;

pub struct Operator {
    pub name: &'static str,
    pub summary: &'static str,
    pub keys: &'static [Key],
    builds: &'static [(DType, Build)],
}

macro_rules! table {
    ($($name:literal, $summary:literal: $module:ident::$build:ident<$types:ident>($($key:ident),*);)+) => {
        &[$(Operator {
            name: $name,
            summary: $summary,
            keys: &[$($key),*],
            builds: table!(@$types $module $build),
        }),+]
    };
    (@floats $module:ident $build:ident) => { table!(@for $module $build: f32 f16 bf16) };
    (@numbers $module:ident $build:ident) => { table!(@for $module $build: f32 f16 bf16 i32 u32) };
    (@indices $module:ident $build:ident) => { &[(DType::I32, $module::$build)] };
    (@for $module:ident $build:ident: $($T:ident)+) => { &[$(($T::DTYPE, $module::$build::<$T>)),+] };
}

pub const OPERATORS: &[Operator] = table! {
    "avg_pool", "The mean of each window":
        pools::avg_pool<floats>(KERNEL, STRIDE, PADDING, CEIL_MODE, COUNT_INCLUDE_PAD, DIVISOR_OVERRIDE, GRADIENTS);
    "max_pool", "The largest value of each window":
        pools::max_pool<floats>(KERNEL, STRIDE, PADDING, DILATION, CEIL_MODE, INDICES, PROPAGATE_NAN, GRADIENTS);
    "min_pool", "The smallest value of each window":
        pools::min_pool<floats>(KERNEL, STRIDE, PADDING, DILATION, CEIL_MODE, INDICES, PROPAGATE_NAN, GRADIENTS);
    "adaptive_avg_pool", "The means of windows that give a chosen size":
        pools::adaptive_avg_pool<floats>(OUTPUT_SIZE, GRADIENTS);
    "adaptive_max_pool", "The largest values of windows that give a chosen size":
        pools::adaptive_max_pool<floats>(OUTPUT_SIZE, INDICES, GRADIENTS);

    "mean", "The mean over some axes": reductions::mean<numbers>(AXES, KEEPDIMS, GRADIENTS);
    "sum", "The sum over some axes": reductions::sum<numbers>(AXES, KEEPDIMS, GRADIENTS);
    "max", "The largest value over some axes": reductions::max<numbers>(AXES, KEEPDIMS, GRADIENTS);
    "min", "The smallest value over some axes": reductions::min<numbers>(AXES, KEEPDIMS, GRADIENTS);
    "argmax", "The index of the largest value along an axis": reductions::argmax<numbers>(AXIS, KEEPDIMS);
    "argmin", "The index of the smallest value along an axis": reductions::argmin<numbers>(AXIS, KEEPDIMS);

    "softmax", "Softmax along the last axis": rows::softmax<floats>(GRADIENTS);
    "layer_norm", "Layer normalisation along the last axis": rows::layer_norm<floats>(EPS, GRADIENTS);
    "rms_norm", "RMS normalisation along the last axis": rows::rms_norm<floats>(EPS, GRADIENTS);
    "bias_gelu", "The tanh form of GELU, after adding a bias": rows::bias_gelu<floats>(GRADIENTS);
    "transpose", "A matrix's transpose": rows::transpose<numbers>(GRADIENTS);

    "cumsum", "The running sum along an axis": scans::cumsum<numbers>(ALONG, GRADIENTS);
    "cummax", "The running maximum along an axis": scans::cummax<numbers>(ALONG, GRADIENTS);
    "bincount", "How often each value occurs": indexing::bincount<indices>(BINS);
    "index_select", "The slices along an axis that some indices name":
        indexing::index_select<numbers>(ALONG, INDEX_SHAPE, GRADIENTS);
    "index_add", "Adds slices of a source where some indices say":
        indexing::index_add<numbers>(ALONG, INDEX_SHAPE, GRADIENTS);

    "matmul", "A matrix product, with batch axes that broadcast":
        products::matmul<floats>(OTHER_SHAPE, TRANSPOSED, GRADIENTS);
    "linear", "A product with transposed weights, then a bias and an activation":
        products::linear<floats>(WEIGHT_SHAPE, BIAS, ACTIVATION, GRADIENTS);
    "conv", "Convolution over 1 to 3 spatial axes":
        products::conv<floats>(FILTER_SHAPE, BIAS, CONV_STRIDE, CONV_PADDING, DILATION, GROUPS, GRADIENTS);
    "attention", "Scaled dot-product attention, with x as the queries":
        products::attention<floats>(KEY_SHAPE, VALUE_SHAPE, MASK_SHAPE, CAUSAL, SCALE, GRADIENTS);

    "onnx.AveragePool", "ONNX's mean of each window":
        onnx::average_pool<floats>(
            KERNEL_SHAPE, STRIDES, DILATIONS, PADS, AUTO_PAD, CEIL_MODE, ONNX_COUNT_INCLUDE_PAD, GRADIENTS
        );
    "onnx.MaxPool", "ONNX's largest value of each window":
        onnx::max_pool<floats>(
            KERNEL_SHAPE, STRIDES, DILATIONS, PADS, AUTO_PAD, CEIL_MODE, STORAGE_ORDER, INDICES, GRADIENTS
        );
    "onnx.LpPool", "ONNX's p-norm of each window":
        onnx::lp_pool<floats>(KERNEL_SHAPE, STRIDES, DILATIONS, PADS, AUTO_PAD, CEIL_MODE, P, GRADIENTS);
    "onnx.GlobalAveragePool", "The mean of each channel": onnx::global_average_pool<floats>(GRADIENTS);
    "onnx.GlobalMaxPool", "The largest value of each channel": onnx::global_max_pool<floats>(GRADIENTS);
    "onnx.ReduceMean", "ONNX's mean over some axes":
        onnx::reduce_mean<numbers>(AXES, ONNX_KEEPDIMS, NOOP_WITH_EMPTY_AXES, GRADIENTS);
};

impl Operator {
    pub fn named(name: &str) -> Result<&'static Self> {
        let names = || one_of(OPERATORS.iter().map(|operator| operator.name));
        let found = OPERATORS.iter().find(|operator| operator.name == name);
        found.ok_or_else(|| anyhow!("op is {name:?}, but must be {}", names()))
    }

    pub fn is_onnx(&self) -> bool {
        self.name.starts_with("onnx.")
    }

    pub fn dtypes(&self) -> impl Iterator<Item = DType> {
        self.builds.iter().map(|&(dtype, _)| dtype)
    }

    /// `f32`, if it takes floats.
    pub fn usual_dtype(&self) -> DType {
        self.builds[0].0
    }

    pub fn build(&self, options: &Options, dtype: DType, input: Shape) -> Result<Operation> {
        match self.builds.iter().find(|&&(served, _)| served == dtype) {
            Some(_) if options.is_set(GRADIENTS)? && is_integer(dtype) => {
                Err(anyhow!("dtype is {dtype}, but must be f32, f16 or bf16 for gradients"))
            }
            Some((_, build)) => Ok(build(options, input)?.with_gradients(options.is_set(GRADIENTS)?)),
            None => Err(anyhow!("dtype is {dtype}, but must be {} for {}", one_of(self.dtypes()), self.name)),
        }
    }
}
