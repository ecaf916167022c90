//! What every operator shares: its two forms, and how its output is made and checked.

use tile_core::{Element, Error, Layout, Result, Shape, Tensor, View, ViewMut};

/// Defines each `name` and `name_into` over a function that writes to given outputs. It is also given
/// the options laid `over` the input, which have the `shape` of the result.
macro_rules! operators {
    ($(
        $(#[$doc:meta])*
        fn $name:ident, $into:ident<T: $bound:ident>($options:ident: $type:ty) -> $element:ty = $run:expr;
    )+) => {$(
        $(#[$doc])*
        pub fn $name<'a, T: $bound>(
            x: impl Into<tile_core::View<'a, T>>,
            $options: impl Into<$type>,
        ) -> tile_core::Result<tile_core::Tensor<$element>> {
            let (x, $options) = (x.into(), $options.into());
            let laid = $options.over(&x.shape()?)?;
            let mut out = $crate::operator::output_for(&x, laid.shape())?;
            $run(x, &$options, &laid, out.as_view_mut())?;
            Ok(out)
        }

        #[doc = concat!("[`", stringify!($name), "`], written to `out`.")]
        pub fn $into<'a, 'b, T: $bound>(
            x: impl Into<tile_core::View<'a, T>>,
            $options: impl Into<$type>,
            out: impl Into<tile_core::ViewMut<'b, $element>>,
        ) -> tile_core::Result<()> {
            let (x, $options) = (x.into(), $options.into());
            let laid = $options.over(&x.shape()?)?;
            $run(x, &$options, &laid, out.into())
        }
    )+};
}

/// [`operators`] for pools that also say where each value was found.
macro_rules! operators_with_indices {
    ($(
        $(#[$doc:meta])*
        fn $name:ident, $into:ident($options:ident: $type:ty) = $run:expr;
    )+) => {$(
        $(#[$doc])*
        pub fn $name<'a, T: tile_core::Float>(
            x: impl Into<tile_core::View<'a, T>>,
            $options: impl Into<$type>,
        ) -> tile_core::Result<(tile_core::Tensor<T>, tile_core::Tensor<i32>)> {
            let (x, $options) = (x.into(), $options.into());
            let laid = $options.over(&x.shape()?)?;
            let mut out = $crate::operator::output_for(&x, laid.shape())?;
            let mut indices = $crate::operator::output_for(&x, laid.shape())?;
            $run(x, &$options, &laid, out.as_view_mut(), indices.as_view_mut())?;
            Ok((out, indices))
        }

        #[doc = concat!("[`", stringify!($name), "`], written to `out` and `indices`.")]
        pub fn $into<'a, 'b, 'c, T: tile_core::Float>(
            x: impl Into<tile_core::View<'a, T>>,
            $options: impl Into<$type>,
            out: impl Into<tile_core::ViewMut<'b, T>>,
            indices: impl Into<tile_core::ViewMut<'c, i32>>,
        ) -> tile_core::Result<()> {
            let (x, $options) = (x.into(), $options.into());
            let laid = $options.over(&x.shape()?)?;
            $run(x, &$options, &laid, out.into(), indices.into())
        }
    )+};
}

pub(crate) use {operators, operators_with_indices};

/// A tensor on the device of `x`, and in its layout unless axes were dropped.
pub(crate) fn output_for<T: Element, U: Element>(x: &View<T>, shape: Shape) -> Result<Tensor<U>> {
    let layout = if shape.len() == x.shape()?.len() { x.layout() } else { Layout::ChannelsFirst };
    Tensor::zeros_in(x.device(), shape, layout)
}

/// Runs an `_into` form on a new tensor with the shape and layout of `x`.
pub(crate) fn like<'a, T: Element>(
    x: View<'a, T>,
    run: impl FnOnce(View<'a, T>, &mut Tensor<T>) -> Result<()>,
) -> Result<Tensor<T>> {
    let mut out = output_for(&x, x.shape()?)?;
    run(x, &mut out)?;
    Ok(out)
}

/// Passes on an output that has the result's shape. Kernels see it reshaped, so the launch could
/// neither tell nor name the shape that the caller gave.
pub(crate) fn checked<'a, T: Element>(name: &str, out: ViewMut<'a, T>, result: Shape) -> Result<ViewMut<'a, T>> {
    match out.shape()? {
        shape if shape == result => Ok(out),
        shape => Err(wrong_shape(name, &shape, format_args!("{result}, the shape of the result"))),
    }
}

pub(crate) fn wrong_shape(name: &str, shape: &[usize], allowed: impl std::fmt::Display) -> Error {
    Error::argument(format_args!("the shape of `{name}`"), shape, allowed)
}
