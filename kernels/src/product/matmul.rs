//! Matrix products, and linear layers.

use super::kernels;
use super::views::{broadcast, padded, with_optional};
use crate::operator::{checked, wrong_shape};
use tile_core::{Float, Result, Shape, Tensor, View, ViewMut};

/// What [`linear`] applies to its result, after the bias.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Activation {
    /// `max(x, 0)`. NaN stays NaN.
    Relu,
    /// The exact GELU, `x * (1 + erf(x / √2)) / 2`.
    Gelu,
}

/// The shape that [`matmul`] gives, or why it would be refused.
pub fn matmul_shape(x: impl AsRef<[usize]>, other: impl AsRef<[usize]>) -> Result<Shape> {
    Ok(Product::new(Shape::new(x)?, Shape::new(other)?)?.shape)
}

/// `x @ other`: the product of the matrices in the last two axes. The axes before those broadcast. A vector is a row
/// on the left and a column on the right, and the result lacks that axis.
///
/// ```
/// # use tile_core::{Device, Tensor};
/// let x = Tensor::from_slice(&Device::cpu(), [2, 2], &[1.0_f32, 2.0, 3.0, 4.0])?;
/// assert_eq!(tile_kernels::matmul(&x, x.permute([1, 0]))?.to_vec()?, [5.0, 11.0, 11.0, 25.0]);
/// # Ok::<(), tile_core::Error>(())
/// ```
pub fn matmul<'a, 'w, T: Float>(x: impl Into<View<'a, T>>, other: impl Into<View<'w, T>>) -> Result<Tensor<T>> {
    let (x, other) = (x.into(), other.into());
    let mut out = Tensor::zeros(x.device(), matmul_shape(x.shape()?, other.shape()?)?)?;
    matmul_into(x, other, &mut out)?;
    Ok(out)
}

/// [`matmul`], written to `out`.
pub fn matmul_into<'a, 'w, 'b, T: Float>(
    x: impl Into<View<'a, T>>,
    other: impl Into<View<'w, T>>,
    out: impl Into<ViewMut<'b, T>>,
) -> Result<()> {
    let (x, other) = (x.into(), other.into());
    Product::new(x.shape()?, other.shape()?)?.launch(x, other, None, None, out.into())
}

/// The shape that [`linear`] gives, or why it would be refused.
pub fn linear_shape(x: impl AsRef<[usize]>, weight: impl AsRef<[usize]>) -> Result<Shape> {
    Ok(Product::linear(Shape::new(x)?, Shape::new(weight)?)?.shape)
}

/// `activation(x @ weightᵀ + bias)`, for `x` of shape `[…, K]`, `weight` of `[N, K]` and `bias` of `[N]`.
///
/// ```
/// # use tile_core::{Device, Tensor};
/// # use tile_kernels::{Activation, linear};
/// # let device = Device::cpu();
/// let x = Tensor::from_slice(&device, [2], &[1.0_f32, 2.0])?;
/// let weight = Tensor::from_slice(&device, [2, 2], &[3.0, 4.0, 1.0, -1.0])?;
/// let bias = Tensor::full(&device, [2], 0.5)?;
/// assert_eq!(linear(&x, &weight, None, None)?.to_vec()?, [11.0, -1.0]);
/// assert_eq!(linear(&x, &weight, Some(bias.as_view()), Some(Activation::Relu))?.to_vec()?, [11.5, 0.0]);
/// # Ok::<(), tile_core::Error>(())
/// ```
pub fn linear<'a, 'w, T: Float>(
    x: impl Into<View<'a, T>>,
    weight: impl Into<View<'w, T>>,
    bias: Option<View<T>>,
    activation: Option<Activation>,
) -> Result<Tensor<T>> {
    let (x, weight) = (x.into(), weight.into());
    let mut out = Tensor::zeros(x.device(), linear_shape(x.shape()?, weight.shape()?)?)?;
    linear_into(x, weight, bias, activation, &mut out)?;
    Ok(out)
}

/// [`linear`], written to `out`.
pub fn linear_into<'a, 'w, 'b, T: Float>(
    x: impl Into<View<'a, T>>,
    weight: impl Into<View<'w, T>>,
    bias: Option<View<T>>,
    activation: Option<Activation>,
    out: impl Into<ViewMut<'b, T>>,
) -> Result<()> {
    let (x, weight) = (x.into(), weight.into());
    let product = Product::linear(x.shape()?, weight.shape()?)?;
    check_bias(bias.as_ref(), weight.shape()?)?;
    product.launch(x, weight.permute([1, 0]), bias, activation, out.into())
}

/// A bias has a value for each index of the weight's first axis.
pub(crate) fn check_bias<T: Float>(bias: Option<&View<T>>, weight: Shape) -> Result<()> {
    match bias.map(View::shape).transpose()? {
        Some(bias) if bias != [weight[0]] => {
            Err(wrong_shape("bias", &bias, format_args!("[{}], as `weight` is {weight}", weight[0])))
        }
        _ => Ok(()),
    }
}

/// Two shapes that have been checked against each other.
pub(crate) struct Product {
    /// These three have one rank, with a matrix in the last two axes.
    pub x: Vec<usize>,
    pub other: Vec<usize>,
    pub out: Vec<usize>,
    /// The output's shape as the caller sees it.
    pub shape: Shape,
}

fn last_extent(x: Shape) -> Result<usize> {
    x.last().copied().ok_or_else(|| wrong_shape("x", &x, "of rank 1 or more"))
}

impl Product {
    pub fn new(x: Shape, other: Shape) -> Result<Self> {
        let (depth, rank) = (last_extent(x)?, x.len().max(other.len()).max(2));
        let left = padded(&x, rank);
        let right = if other.len() == 1 { padded(&[other[0], 1], rank) } else { padded(&other, rank) };
        let refuse = |allowed: &str| wrong_shape("other", &other, format_args!("{allowed}, as `x` is {x}"));
        if other.is_empty() || right[rank - 2] != depth {
            return Err(refuse(&format!("[…, {depth}, N] or [{depth}]")));
        }
        let Some(batch) = broadcast(&left[..rank - 2], &right[..rank - 2]) else {
            return Err(refuse(&format!("one whose batch axes broadcast with {:?}", &x[..x.len() - 2])));
        };
        let (rows, columns) = (left[rank - 2], right[rank - 1]);
        let kept = [(x.len() > 1).then_some(rows), (other.len() > 1).then_some(columns)];
        let shape = Shape::new(batch.iter().copied().chain(kept.into_iter().flatten()).collect::<Vec<_>>())?;
        Ok(Self { x: left, other: right, out: [batch, vec![rows, columns]].concat(), shape })
    }

    pub fn linear(x: Shape, weight: Shape) -> Result<Self> {
        match (last_extent(x)?, &*weight) {
            (depth, &[outputs, inputs]) if inputs == depth => Self::new(x, Shape::new([inputs, outputs])?),
            (depth, _) => Err(wrong_shape("weight", &weight, format_args!("[N, {depth}], as `x` is {x}"))),
        }
    }

    fn launch<T: Float>(
        &self,
        x: View<T>,
        other: View<T>,
        bias: Option<View<T>>,
        activation: Option<Activation>,
        out: ViewMut<T>,
    ) -> Result<()> {
        let groups = self.groups();
        let groups = groups.each_ref().map(Vec::as_slice);
        let (x, other) = (x.reshape(&self.x), other.reshape(&self.other).group(&groups));
        multiply(
            (x, groups),
            other,
            bias,
            activation,
            checked("out", out, self.shape)?.reshape(&self.out).group(&groups),
        )
    }

    /// The axes of the batch, of the rows and of the columns. A batch axis that only one side has gives that side more rows or
    /// columns, so nothing is repeated.
    pub fn groups(&self) -> [Vec<usize>; 3] {
        let (last, mut groups) = (self.out.len() - 1, [Vec::new(), Vec::new(), Vec::new()]);
        for axis in 0..last - 1 {
            let side = match (self.x[axis], self.other[axis]) {
                (_, 1) => 1,
                (1, _) => 2,
                _ => 0,
            };
            groups[side].push(axis);
        }
        groups[1].push(last - 1);
        groups[2].push(last);
        groups
    }
}

/// Each view is a batch of matrices, `x` once its axes are in `groups`.
pub(crate) fn multiply<T: Float>(
    (x, groups): (View<T>, [&[usize]; 3]),
    other: View<T>,
    bias: Option<View<T>>,
    activation: Option<Activation>,
    out: ViewMut<T>,
) -> Result<()> {
    let [relu, gelu] = [Activation::Relu, Activation::Gelu].map(|each| activation == Some(each));
    with_optional(bias, &x, |bias, biased| {
        let bias = if biased { bias } else { bias.broadcast([out.shape()?[2]]) };
        kernels::matmul::launch(x.device(), x.clone().group(&groups), other, bias, biased, relu, gelu, out)
    })
}
