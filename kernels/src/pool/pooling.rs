//! Windows laid over one input, and the launches that pool them.

use super::{check_range, kernels};
use crate::Nan;
use crate::operator::{checked, wrong_shape};
use std::ops::RangeInclusive;
use tile_core::{Element, Float, Geometry, Result, Shape, View, ViewMut};

/// The rank of every pool kernel: batch, channels and four spatial axes.
const RANK: usize = 6;
const MAX_SPATIAL: usize = RANK - 2;

#[derive(Clone, Copy)]
pub(crate) enum Extreme {
    Max,
    Min,
}

/// What an index counts within.
#[derive(Clone, Copy)]
pub(crate) enum Numbering {
    /// One channel of one batch entry, as in PyTorch.
    Plane,
    /// The whole input, as in ONNX.
    Tensor,
}

/// A pool whose options have been checked against its input's shape.
pub(crate) struct Pooling {
    pub geometry: Geometry,
    /// The shapes that the kernel sees.
    pub input: [usize; RANK],
    pub output: Shape,
    /// The output's shape as the caller sees it.
    shape: Shape,
}

/// The last `count` extents of `input`, which has one of the `leading` numbers of axes before them.
pub(crate) fn spatial_axes(input: &[usize], count: usize, leading: RangeInclusive<usize>) -> Result<&[usize]> {
    Shape::new(input)?;
    let Some(first) = input.len().checked_sub(count).filter(|first| leading.contains(first)) else {
        let unbatched = if leading.contains(&1) { " or [C, spatial…]" } else { "" };
        let axes = if count == 1 { "axis" } else { "axes" };
        return Err(wrong_shape("x", input, format_args!("[N, C, spatial…]{unbatched} with {count} spatial {axes}")));
    };
    if input[first..].contains(&0) {
        return Err(wrong_shape("x", input, "at least 1 on every spatial axis"));
    }
    Ok(&input[first..])
}

/// One entry for each of the kernel's axes: `spatial` at the end, and `rest` before it.
pub(super) fn widened(spatial: &[usize], rest: usize) -> [usize; RANK] {
    let mut axes = [rest; RANK];
    axes[RANK - spatial.len()..].copy_from_slice(spatial);
    axes
}

/// [`widened`], for a shape whose `leading` axes are batch and channels, or channels alone.
fn kernel_shape(leading: &[usize], spatial: &[usize]) -> [usize; RANK] {
    let mut axes = widened(spatial, 1);
    axes[2 - leading.len()..2].copy_from_slice(leading);
    axes
}

impl Pooling {
    /// `input` has passed [`spatial_axes`] with this `count`, and `geometry` is [`widened`].
    pub(super) fn new(input: &[usize], count: usize, geometry: Geometry) -> Result<Self> {
        let (leading, spatial) = input.split_at(input.len() - count);
        let input = kernel_shape(leading, spatial);
        let output = geometry.output_shape(input)?;
        let shape = Shape::new([leading, &output[RANK - count..]].concat())?;
        Ok(Self { geometry, input, output, shape })
    }

    pub fn adaptive(input: &[usize], output_size: &[usize]) -> Result<Self> {
        let count = spatial_axes(input, output_size.len(), 1..=2)?.len();
        check_range("output_size", output_size, 0)?;
        let outputs = kernel_shape(&input[..input.len() - count], output_size);
        Self::new(input, count, Geometry::adaptive(outputs))
    }

    pub fn global(input: &[usize]) -> Result<Self> {
        match input.len().checked_sub(2) {
            Some(count @ 1..=MAX_SPATIAL) => Self::adaptive(input, &[1; MAX_SPATIAL][..count]),
            _ => Err(wrong_shape("x", input, format_args!("[N, C, spatial…] with 1 to {MAX_SPATIAL} spatial axes"))),
        }
    }

    pub fn shape(&self) -> Shape {
        self.shape
    }

    pub fn average<T: Float>(
        &self,
        x: View<T>,
        count_include_pad: bool,
        divisor: Option<i32>,
        out: ViewMut<T>,
    ) -> Result<()> {
        let (x, out) = (x.reshape(self.input), self.output("out", out)?);
        kernels::avg_pool::launch(x.device(), x, &self.geometry, count_include_pad, divisor, out)
    }

    pub fn extreme<T: Float>(&self, extreme: Extreme, x: View<T>, nan: Nan, out: ViewMut<T>) -> Result<()> {
        let (x, out) = (x.reshape(self.input), self.output("out", out)?);
        match extreme {
            Extreme::Max => kernels::max_pool::launch(x.device(), x, &self.geometry, nan, out),
            Extreme::Min => kernels::min_pool::launch(x.device(), x, &self.geometry, nan, out),
        }
    }

    /// [`extreme`](Self::extreme), with row-major indices.
    pub fn locate<T: Float>(
        &self,
        extreme: Extreme,
        x: View<T>,
        nan: Nan,
        numbering: Numbering,
        out: ViewMut<T>,
        indices: ViewMut<i32>,
    ) -> Result<()> {
        let (x, out, indices) = (x.reshape(self.input), self.output("out", out)?, self.output("indices", indices)?);
        let plane = matches!(numbering, Numbering::Plane).then(|| self.spatial().iter().product());
        let (device, window) = (x.device(), &self.geometry);
        match extreme {
            Extreme::Max => kernels::max_pool_with_indices::launch(device, x, window, nan, plane, out, indices),
            Extreme::Min => kernels::min_pool_with_indices::launch(device, x, window, nan, plane, out, indices),
        }
    }

    pub fn locate_column_major<T: Float>(&self, x: View<T>, out: ViewMut<T>, indices: ViewMut<i32>) -> Result<()> {
        let (x, out, indices) = (x.reshape(self.input), self.output("out", out)?, self.output("indices", indices)?);
        let [steps, depth, height, width] = self.spatial();
        kernels::max_pool_column_major::launch(x.device(), x, &self.geometry, steps, depth, height, width, out, indices)
    }

    pub fn norm<T: Float>(&self, x: View<T>, p: u32, out: ViewMut<T>) -> Result<()> {
        let (x, out) = (x.reshape(self.input), self.output("out", out)?);
        match p {
            1 => kernels::l1_pool::launch(x.device(), x, &self.geometry, out),
            2 => kernels::l2_pool::launch(x.device(), x, &self.geometry, out),
            _ => kernels::lp_pool::launch(x.device(), x, &self.geometry, p as f32, out),
        }
    }

    /// The input's spatial extents. `Shape` has checked that their product fits.
    fn spatial(&self) -> [i32; MAX_SPATIAL] {
        std::array::from_fn(|axis| self.input[2 + axis] as i32)
    }

    fn output<'a, T: Element>(&self, name: &str, out: ViewMut<'a, T>) -> Result<ViewMut<'a, T>> {
        Ok(checked(name, out, self.shape)?.reshape(self.output))
    }
}
