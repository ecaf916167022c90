//! The scans' gradients, which are scans from the other end.

use super::{gradient_of, of_result, with_unread};
use crate::Axes;
use crate::scan::kernels;
use tile_core::prelude::*;
use tile_core::{Kernel, Result, View, ViewMut};

pub(super) fn kernels() -> Vec<&'static Kernel> {
    [kernels::cumsum::backward_kernels(), vec![cummax_backward::kernel()]].concat()
}

/// A record gets its own gradient, and those that follow it up to the next record.
#[tile_kernel(T = [f32, f16, bf16])]
fn cummax_backward<T: Float, Row: Grid, Col: Whole>(
    grad: In<T, (Row, Col)>,
    x: In<T, (Row, Col)>,
    y: In<T, (Row, Col)>,
    grad_x: Out<T, (Row, Col)>,
) {
    let is_record = x.load().eq(y.load()) | x.load().is_nan();
    let stretches = is_record.select(0.0, grad.load()).zip(is_record);
    let join = |later: (f32, bool), own: (f32, bool)| if own.1 { own } else { (later.0 + own.0, later.1) };
    let (following, _) = stretches.scan_reverse_exclusive::<Col>((0.0, false), join).unzip();
    grad_x.store(is_record.select(grad.load() + following, 0.0));
}

/// Of [`cumsum`](crate::cumsum).
pub fn cumsum<'g, 'o, T: Float>(
    grad: impl Into<View<'g, T>>,
    axis: isize,
    grad_x: impl Into<ViewMut<'o, T>>,
) -> Result<()> {
    let grad_x = grad_x.into();
    let (rows, grad) = (Axes::from(axis).over(&grad_x.shape()?)?, of_result("grad", grad, grad_x.shape()?)?);
    let grad_x = grad_x.group(&rows.groups());
    with_unread(&grad, &grad_x.shape()?, |x| {
        kernels::cumsum::backward(x.device(), x, grad.clone().group(&rows.groups()), Some(grad_x))
    })
}

/// Of [`cummax`](crate::cummax), which made `y` of `x`. A gradient goes to the last of equal maxima, as in PyTorch.
pub fn cummax<'g, 'a, 'o, T: Float>(
    grad: impl Into<View<'g, T>>,
    x: impl Into<View<'a, T>>,
    y: impl Into<View<'a, T>>,
    axis: isize,
    grad_x: impl Into<ViewMut<'o, T>>,
) -> Result<()> {
    let x = x.into();
    let (shape, rows) = (x.shape()?, Axes::from(axis).over(&x.shape()?)?);
    let (grad, y, groups) = (of_result("grad", grad, shape)?, of_result("y", y, shape)?, rows.groups());
    let grad_x = gradient_of("x", grad_x.into(), shape)?.group(&groups);
    cummax_backward::launch(x.device(), grad.group(&groups), x.group(&groups), y.group(&groups), grad_x)
}
