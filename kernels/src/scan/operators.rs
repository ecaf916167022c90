use super::kernels;
use crate::operator::like;
use crate::reduce::axes::as_rows;
use tile_core::{Num, Result, Tensor, View, ViewMut};

/// The sum of each element and all that come before it along `axis`. Floats are summed in `f32` and rounded once, and
/// integers wrap.
///
/// ```
/// # use tile_core::{Device, Tensor};
/// let x = Tensor::from_slice(&Device::cpu(), [2, 3], &[1, 2, 3, 4, 5, 6])?;
/// assert_eq!(tile_kernels::cumsum(&x, -1)?.to_vec()?, [1, 3, 6, 4, 9, 15]);
/// # Ok::<(), tile_core::Error>(())
/// ```
pub fn cumsum<'a, T: Num>(x: impl Into<View<'a, T>>, axis: isize) -> Result<Tensor<T>> {
    like(x.into(), |x, out| cumsum_into(x, axis, out))
}

/// [`cumsum`], written to `out`.
pub fn cumsum_into<'a, 'b, T: Num>(
    x: impl Into<View<'a, T>>,
    axis: isize,
    out: impl Into<ViewMut<'b, T>>,
) -> Result<()> {
    let (x, out) = as_rows(x.into(), axis, out.into())?;
    kernels::cumsum::launch(x.device(), x, out)
}

/// The greatest element so far along `axis`, which is NaN from the first NaN on.
pub fn cummax<'a, T: Num>(x: impl Into<View<'a, T>>, axis: isize) -> Result<Tensor<T>> {
    like(x.into(), |x, out| cummax_into(x, axis, out))
}

/// [`cummax`], written to `out`.
pub fn cummax_into<'a, 'b, T: Num>(
    x: impl Into<View<'a, T>>,
    axis: isize,
    out: impl Into<ViewMut<'b, T>>,
) -> Result<()> {
    let (x, out) = as_rows(x.into(), axis, out.into())?;
    kernels::cummax::launch(x.device(), x, out)
}
