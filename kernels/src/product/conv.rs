//! Convolution over one to three spatial axes.

use super::kernels;
use super::matmul::check_bias;
use super::views::{Batch, padded, with_optional};
use crate::PerAxis;
use crate::operator::{checked, output_for, wrong_shape};
use crate::pool::{check_range, spatial_axes};
use tile_core::{Error, Float, Geometry, Result, Shape, Tensor, View, ViewMut};

/// The spatial axes of the kernel.
pub(crate) const SPATIAL: usize = 3;
/// Makes one axis of the batch and the groups.
const BY_GROUP: &[&[usize]] = &[&[0, 1], &[2], &[3], &[4], &[5]];

/// The options of a convolution over `D` spatial axes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
pub struct Conv<const D: usize> {
    pub(crate) stride: [usize; D],
    pub(crate) padding: [usize; D],
    pub(crate) dilation: [usize; D],
    groups: usize,
}

impl<const D: usize> Default for Conv<D> {
    fn default() -> Self {
        Self::new()
    }
}

impl<const D: usize> Conv<D> {
    /// A window at every position where it fits, over all the channels.
    pub fn new() -> Self {
        const { assert!(matches!(D, 1..=SPATIAL), "a convolution has 1, 2 or 3 spatial axes") }
        Self { stride: [1; D], padding: [0; D], dilation: [1; D], groups: 1 }
    }

    /// The distance between neighbouring windows. The default is 1.
    pub fn stride(self, stride: impl Into<PerAxis<D>>) -> Self {
        Self { stride: stride.into().0, ..self }
    }

    /// Zeros at both ends of each axis. The default is 0.
    pub fn padding(self, padding: impl Into<PerAxis<D>>) -> Self {
        Self { padding: padding.into().0, ..self }
    }

    /// The distance between a window's taps. The default is 1.
    pub fn dilation(self, dilation: impl Into<PerAxis<D>>) -> Self {
        Self { dilation: dilation.into().0, ..self }
    }

    /// Cuts the channels of the input and of the output into this many groups, which do not mix. The default is 1.
    pub fn groups(self, groups: usize) -> Self {
        Self { groups, ..self }
    }

    /// The shape of the result for an input and a weight of these shapes, or why they would be refused.
    pub fn output_shape(&self, x: impl AsRef<[usize]>, weight: impl AsRef<[usize]>) -> Result<Shape> {
        Ok(self.over(Shape::new(x)?, Shape::new(weight)?)?.1)
    }

    /// The windows as the kernel sees them, and the shape of the result.
    pub(crate) fn over(&self, x: Shape, weight: Shape) -> Result<(Geometry, Shape)> {
        let Self { stride, padding, dilation, groups } = *self;
        check_range("stride", &stride, 1)?;
        check_range("padding", &padding, 0)?;
        check_range("dilation", &dilation, 1)?;
        let (spatial, batch) = (spatial_axes(&x, D, 1..=2)?, &x[..x.len() - D - 1]);
        let channels = x[batch.len()];
        if groups == 0 || !channels.is_multiple_of(groups) {
            let allowed = format_args!("a divisor of the {channels} channels, as `x` is {x}");
            return Err(Error::argument("groups", groups, allowed));
        }
        let refuse = |allowed: &str| wrong_shape("weight", &weight, format_args!("{allowed}, as `x` is {x}"));
        if weight.len() != D + 2 || weight[1] != channels / groups || weight[2..].contains(&0) {
            let (each, kernel) = (channels / groups, ["W", "H, W", "D, H, W"][D - 1]);
            return Err(refuse(&format!("[O, {each}, {kernel}] with at least one tap")));
        }
        if !weight[0].is_multiple_of(groups) {
            return Err(wrong_shape("weight", &weight, format_args!("a multiple of groups, {groups}, along axis 0")));
        }
        let widened = |values: &[usize]| padded(values, SPATIAL + 2);
        let geometry = Geometry::sliding(widened(&weight[2..]))
            .stride(widened(&stride))
            .dilation(widened(&dilation))
            .pad([&[0; SPATIAL + 2][D..], &padding].concat());
        let outputs = geometry.output_shape(widened(spatial)).map_err(|error| match error {
            // Each option is in range, so all that is left to object to is a window that does not fit.
            Error::Argument { .. } => {
                refuse(&format!("one whose kernel fits the input with padding {padding:?} and dilation {dilation:?}"))
            }
            error => error,
        })?;
        Ok((geometry, Shape::new([batch, &weight[..1], &outputs[outputs.len() - D..]].concat())?))
    }

    fn launch<T: Float>(&self, x: View<T>, weight: View<T>, bias: Option<View<T>>, out: ViewMut<T>) -> Result<()> {
        let (input, filters) = (x.shape()?, weight.shape()?);
        let (geometry, shape) = self.over(input, filters)?;
        check_bias(bias.as_ref(), filters)?;
        let [pictures, taps, results] = self.by_group(input, filters, shape);
        let (bias, out) = (bias.map(|bias| bias.reshape(&taps[..3])), checked("out", out, shape)?.reshape(results));
        convolve(x.reshape(pictures), &geometry, weight.reshape(&taps), bias, out)
    }

    /// The shapes of the input, the weights and the result, as [`by_groups`] takes them.
    pub(crate) fn by_group(&self, x: Shape, weight: Shape, result: Shape) -> [Vec<usize>; 3] {
        let (batch, outputs) = (x[..x.len() - D - 1].iter().product(), weight[0] / self.groups);
        let with_spatial =
            |leading: &[usize], shape: Shape| [leading, &padded(&shape[shape.len() - D..], SPATIAL)].concat();
        [
            with_spatial(&[batch, self.groups, weight[1]], x),
            with_spatial(&[1, self.groups, outputs, weight[1]], weight),
            with_spatial(&[batch, self.groups, outputs], result),
        ]
    }
}

/// Calls `launch` on parts of a batch, with views as a convolution's kernel takes them. The first two axes of each are the batch,
/// which those of `weight` broadcast to. Then come the channels, in `weight` those of `out` first, and the spatial axes.
pub(crate) fn by_groups<T: Float>(
    x: View<T>,
    weight: View<T>,
    mut out: ViewMut<T>,
    launch: impl Fn(&Batch, View<T>, View<T>, ViewMut<T>) -> Result<()>,
) -> Result<()> {
    let (picture, filter) = (x.shape()?, weight.shape()?);
    let each = filter[2..].iter().fold(1usize, |each, &extent| each.saturating_mul(extent.max(1)));
    Batch::for_each_part(&picture[..2], each, |part| {
        let x = part.input(&x, &picture[2..])?.group(BY_GROUP);
        let weight = part.input(&weight, &filter[2..])?.group(&[&[2], &[0, 1], &[3], &[4], &[5], &[6]]);
        launch(part, x, weight, part.output(&mut out).group(BY_GROUP))
    })
}

/// The views are those of [`by_groups`], and a bias has the first three axes of the weights.
pub(crate) fn convolve<T: Float>(
    x: View<T>,
    geometry: &Geometry,
    weight: View<T>,
    bias: Option<View<T>>,
    out: ViewMut<T>,
) -> Result<()> {
    let outputs = weight.shape()?[2];
    with_optional(bias, &weight, |bias, biased| {
        by_groups(x, weight.clone(), out, |part, x, weight, out| {
            let bias = part.input(&bias, &[outputs])?.group(&BY_GROUP[..2]);
            kernels::conv::launch(x.device(), x, geometry, weight, bias, biased, out)
        })
    })
}

macro_rules! convolutions {
    ($($(#[$doc:meta])* fn $name:ident, $into:ident: $D:literal;)+) => {$(
        $(#[$doc])*
        pub fn $name<'a, 'w, T: Float>(
            x: impl Into<View<'a, T>>,
            weight: impl Into<View<'w, T>>,
            bias: Option<View<T>>,
            conv: Conv<$D>,
        ) -> Result<Tensor<T>> {
            let (x, weight) = (x.into(), weight.into());
            let mut out = output_for(&x, conv.output_shape(x.shape()?, weight.shape()?)?)?;
            conv.launch(x, weight, bias, out.as_view_mut())?;
            Ok(out)
        }

        #[doc = concat!("[`", stringify!($name), "`], written to `out`.")]
        pub fn $into<'a, 'w, 'b, T: Float>(
            x: impl Into<View<'a, T>>,
            weight: impl Into<View<'w, T>>,
            bias: Option<View<T>>,
            conv: Conv<$D>,
            out: impl Into<ViewMut<'b, T>>,
        ) -> Result<()> {
            conv.launch(x.into(), weight.into(), bias, out.into())
        }
    )+};
}

convolutions! {
    /// Convolves `[N, C, L]` or `[C, L]` with a `weight` of `[O, C / groups, taps]`, and adds a `bias` of `[O]`.
    fn conv1d, conv1d_into: 1;
    /// Convolves `[N, C, H, W]` or `[C, H, W]` with a `weight` of `[O, C / groups, taps…]`, and adds a `bias` of `[O]`.
    /// As in PyTorch, the taps are not flipped.
    ///
    /// ```
    /// # use tile_core::{Device, Tensor};
    /// # use tile_kernels::{Conv, conv2d};
    /// # let device = Device::cpu();
    /// let (x, weight) = (Tensor::full(&device, [1, 3, 4, 4], 1.0_f32)?, Tensor::full(&device, [1, 3, 3, 3], 1.0)?);
    /// let y = conv2d(&x, &weight, None, Conv::new().stride(2).padding(1))?;
    /// assert_eq!(y.to_vec()?, [12.0, 18.0, 18.0, 27.0]);
    /// # Ok::<(), tile_core::Error>(())
    /// ```
    fn conv2d, conv2d_into: 2;
    /// Convolves `[N, C, D, H, W]` or `[C, D, H, W]` with a `weight` of `[O, C / groups, taps…]`, and adds a `bias` of
    /// `[O]`.
    fn conv3d, conv3d_into: 3;
}
