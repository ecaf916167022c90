//! The reductions, under PyTorch's names.

use super::axes::{Axes, Reduction};
use super::kernels;
use crate::operator::operators;
use tile_core::{DType, Num, Result, View, ViewMut};

/// A function that checks the axes and launches one kernel.
macro_rules! launcher {
    ($kernel:ident $(, $check:ident)?) => {
        |x: View<T>, _, reduction: &Reduction, out| {
            $(reduction.$check(stringify!($kernel))?;)?
            let (x, out) = reduction.views(x, out)?;
            kernels::$kernel::launch(x.device(), x, out)
        }
    };
}

operators! {
    /// The mean over some axes.
    ///
    /// The mean of finite floats is finite, and of none is NaN. The mean of integers never
    /// overflows and is truncated toward zero; of none, it is an error.
    ///
    /// ```
    /// # use tile_core::{Device, Tensor};
    /// # use tile_kernels::{Axes, mean};
    /// let x = Tensor::from_slice(&Device::cpu(), [2, 2], &[1.0_f32, 2.0, 3.0, 6.0])?;
    /// assert_eq!(mean(&x, -1)?.to_vec()?, [1.5, 4.5]);
    /// assert_eq!(mean(&x, Axes::all().keepdims(true))?.shape(), [1, 1]);
    /// # Ok::<(), tile_core::Error>(())
    /// ```
    fn mean, mean_into<T: Num>(axes: Axes) -> T = launch_mean;

    /// The sum over some axes, which is 0 if they are empty. Integers wrap.
    fn sum, sum_into<T: Num>(axes: Axes) -> T = launcher!(sum);

    /// The largest value over some axes, or NaN if there is one: PyTorch's `amax`.
    fn max, max_into<T: Num>(axes: Axes) -> T = launcher!(max, of_something);

    /// The smallest value over some axes, or NaN if there is one: PyTorch's `amin`.
    fn min, min_into<T: Num>(axes: Axes) -> T = launcher!(min, of_something);

    /// The index of the first NaN, or else of the first largest value. Several axes count as one,
    /// in row-major order.
    fn argmax, argmax_into<T: Num>(axes: Axes) -> i32 = launcher!(argmax, of_something);

    /// The index of the first NaN, or else of the first smallest value. Several axes count as one,
    /// in row-major order.
    fn argmin, argmin_into<T: Num>(axes: Axes) -> i32 = launcher!(argmin, of_something);
}

pub(crate) fn launch_mean<T: Num, O>(x: View<T>, _options: &O, reduction: &Reduction, out: ViewMut<T>) -> Result<()> {
    if matches!(T::DTYPE, DType::I32 | DType::U32) {
        let (x, out) = reduction.of_something("integer mean")?.views(x, out)?;
        kernels::integer_mean::launch(x.device(), x, out)
    } else {
        let (x, out) = reduction.views(x, out)?;
        kernels::mean::launch(x.device(), x, T::DTYPE != DType::F16, out)
    }
}
