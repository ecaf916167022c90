//! The gradients of the float operators, under their names.
//!
//! Each takes `grad`, the gradient of the operator's result, then what it needs of the operator's arguments or results, and
//! last the tensors that get the gradients of the inputs. Those have the inputs' shapes, and are overwritten. Where there
//! are several, each is an `Option`.
//!
//! ```
//! use tile_core::{Device, Tensor};
//! use tile_kernels::{MaxPool, backward, max_pool1d_with_indices};
//!
//! let (device, pool) = (Device::new(), MaxPool::new([2]).stride(1));
//! let x = Tensor::from_slice(&device, [1, 4], &[1.0_f32, 7.0, 3.0, 5.0])?;
//! let (y, indices) = max_pool1d_with_indices(&x, pool)?;
//! let (grad, mut grad_x) = (Tensor::full(&device, y.shape(), 1.0_f32)?, Tensor::zeros(&device, x.shape())?);
//! backward::max_pool(&grad, &indices, pool, &mut grad_x)?;
//! assert_eq!(grad_x.to_vec()?, [0.0, 2.0, 0.0, 1.0]);
//! # Ok::<(), tile_core::Error>(())
//! ```

mod attention;
mod conv;
mod index;
mod matmul;
pub mod onnx;
mod pools;
mod reductions;
mod rows;
mod scans;

pub use attention::attention;
pub use conv::conv;
pub use index::{index_add, index_select};
pub use matmul::{linear, matmul};
pub use pools::{adaptive_avg_pool, adaptive_max_pool, avg_pool, global_avg_pool, global_max_pool, max_pool, min_pool};
pub use reductions::{max, mean, min, sum};
pub use rows::{bias_gelu, layer_norm, rms_norm, softmax, transpose};
pub use scans::{cummax, cumsum};

use crate::operator::wrong_shape;
use crate::product::views::with_optional;
use tile_core::{Device, Element, Kernel, Result, Shape, Tensor, View, ViewMut};

pub(crate) fn kernels() -> Vec<&'static Kernel> {
    let families = [
        pools::kernels,
        reductions::kernels,
        rows::kernels,
        scans::kernels,
        matmul::kernels,
        conv::kernels,
        attention::kernels,
    ];
    families.iter().flat_map(|kernels| kernels()).collect()
}

/// Passes on an input that has the shape of the operator's result.
fn of_result<'a, T: Element>(name: &str, view: impl Into<View<'a, T>>, result: Shape) -> Result<View<'a, T>> {
    let view = view.into();
    match view.shape()? {
        shape if shape == result => Ok(view),
        shape => Err(wrong_shape(name, &shape, format_args!("{result}, the shape of the operator's result"))),
    }
}

/// Passes on the place for the gradient of the input `name`, if it has that input's shape.
fn gradient_of<'a, T: Element>(name: &str, gradient: ViewMut<'a, T>, input: Shape) -> Result<ViewMut<'a, T>> {
    match gradient.shape()? {
        shape if shape == input => Ok(gradient),
        shape => Err(wrong_shape(&format!("grad_{name}"), &shape, format_args!("{input}, as `{name}` is"))),
    }
}

/// [`gradient_of`], for one that need not be wanted.
fn wanted<'a, T: Element>(
    name: &str,
    gradient: Option<ViewMut<'a, T>>,
    input: Shape,
) -> Result<Option<ViewMut<'a, T>>> {
    gradient.map(|gradient| gradient_of(name, gradient, input)).transpose()
}

/// Calls a derived `backward` with a stand-in for an input of which it takes only the shape, as the operator is linear.
fn with_unread<T: Element>(any: &View<T>, shape: &[usize], backward: impl FnOnce(View<T>) -> Result<()>) -> Result<()> {
    with_optional(None, any, |scalar, _| backward(scalar.broadcast(shape)))
}

/// Calls `write` with a gradient that a kernel makes anyway, or with scratch in its place if it is not wanted.
fn or_scratch<T: Element, R>(
    gradient: Option<ViewMut<T>>,
    (device, shape): (&Device, Shape),
    write: impl FnOnce(ViewMut<T>) -> Result<R>,
) -> Result<R> {
    match gradient {
        Some(gradient) => write(gradient),
        None => write(Tensor::zeros(device, shape)?.as_view_mut()),
    }
}
